"""Training, as every method shares it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

import cv2
import numpy as np
import scipy.linalg  # noqa: F401 - SciPy's own BLAS must be loaded before it can be limited.
from threadpoolctl import threadpool_limits

from wivi.errors import WiviError
from wivi.geometry.camera import Camera
from wivi.methods import find_method
from wivi.model.album import write_album
from wivi.model.manifest import CsiLink, Manifest
from wivi.model.writer import ModelWriter, check_destination
from wivi.survey.sample import Survey
from wivi.train.settings import TrainSettings

TRAINING_EXTRA = {"onnx", "onnxscript", "sklearn", "timm", "torch", "torchvision"}


def train(survey: Survey, out: Path, settings: TrainSettings | None = None) -> None:
    """Fits a method to the survey. A model already at `out` stays whole until the new one is."""
    settings = settings or TrainSettings()
    check_destination(out)
    manifest = replace(describe(survey, settings.method), grid_m=settings.grid_m)
    model = ModelWriter()
    if floor := survey.floor:
        model.arrays(
            "floor", cells=floor.cells, resolution_m=floor.resolution_m, origin=floor.origin.vector
        )
    with training_libraries(settings.threads):
        fit = resolve_name(find_method(manifest.method).fit)
        fit(survey, replace(settings, method=manifest.method), model)
    write_album(survey, model)
    model.save(out, manifest)


@contextmanager
def training_libraries(threads: int) -> Iterator[None]:
    """Limits the libraries' threads, and says how to install one that is missing."""
    cv2.setNumThreads(threads)
    try:
        # The matrices are small, and on a busy robot BLAS's threads only spin.
        with threadpool_limits({"blas": 1, "openmp": threads}):
            yield
    except ModuleNotFoundError as error:
        if error.name not in TRAINING_EXTRA:
            raise
        raise WiviError(
            f"Training needs {error.name}. In WiVi's folder, run `pip install '.[train]'`; "
            "or train on another computer and copy the model here."
        ) from error


def describe(survey: Survey, method: str | None = None) -> Manifest:
    """The survey's signals, and the method that suits them unless one is named."""
    if not survey.samples:
        raise WiviError("The survey has no samples to train on. `wivi import` adds some.")
    cameras: dict[str, Camera | None] = {}
    shapes: dict[tuple[str, str], Counter[tuple[int, ...]]] = defaultdict(Counter)
    access_points: set[str] = set()
    has_heading, csi_window_s = False, 0.0
    for sample in survey.samples:
        has_heading |= sample.pose.has_heading
        for frame in sample.observation.frames:
            cameras[frame.camera] = frame.calibration or cameras.get(frame.camera)
        for window in sample.observation.csi:
            shapes[window.link][window.values.shape[1:]] += len(window)
            csi_window_s = max(csi_window_s, float(np.ptp(window.stamps_s)))
        for scan in sample.observation.scans:
            access_points.update(scan.rssi_dbm)
    links = tuple(CsiLink(*link, *seen.most_common(1)[0][0]) for link, seen in shapes.items())
    return Manifest(
        method=method or ("jvwl" if access_points and not links else "lrf-wivi"),
        samples=len(survey.samples),
        cameras=cameras,
        csi_links=links,
        access_points=tuple(sorted(access_points)),
        has_heading=has_heading,
        csi_window_s=csi_window_s,
        newest_visit=survey.newest_visit,
    )
