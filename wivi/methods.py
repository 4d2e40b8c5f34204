"""The methods by name. Their code is imported on use, so a robot never imports torch."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name

import cv2

from wivi.errors import WiviError
from wivi.locate.localizer import Localizer
from wivi.model.folder import Model


@dataclass(frozen=True)
class Method:
    fit: str
    """A function (Survey, TrainSettings, ModelWriter) that writes `points` and its other parts."""
    localizer: str
    """A subclass of Localizer."""


_STAGED = Method("wivi.train.stages:fit", "wivi.locate.pipeline:StagedLocalizer")

METHODS = {
    "lrf-wivi": _STAGED,
    "jvwl": _STAGED,
    "lrf-wivi-paper": Method(
        "wivi.papers.lrf_wivi.fit:fit", "wivi.papers.lrf_wivi.localizer:LrfWiviPaper"
    ),
    "jvwl-paper": Method("wivi.papers.jvwl.fit:fit", "wivi.papers.jvwl.localizer:JvwlPaper"),
}


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise WiviError(f"There is no method '{name}'. The methods are {', '.join(METHODS)}.")
    return METHODS[name]


def load_model(folder: str | PathLike[str], threads: int = 1) -> Localizer:
    """Opens a folder that `wivi train` wrote. `threads` also sets OpenCV's, for the process."""
    model = Model(Path(folder).expanduser(), threads)
    cv2.setNumThreads(threads)
    localizer = resolve_name(find_method(model.manifest.method).localizer)
    try:
        return localizer(model)
    except (KeyError, TypeError) as error:  # The files have checksums, but the manifest has none.
        raise WiviError(f"The model {folder} is damaged ({error!r}). Train it again.") from error
