"""Training, as every method shares it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

import cv2
import scipy.linalg  # noqa: F401 - SciPy's own BLAS must be loaded before it can be limited.
from threadpoolctl import threadpool_limits

from wivi.errors import WiviError
from wivi.methods import find_method
from wivi.model.describe import describe
from wivi.model.storage import check_destination
from wivi.model.writer import ModelWriter
from wivi.survey.check import check_survey
from wivi.survey.sample import Survey
from wivi.train.settings import TrainSettings

_PAPERS_EXTRA = {"onnxscript", "sklearn", "timm", "torch", "torchvision"}


def train(survey: Survey, out: Path, settings: TrainSettings | None = None) -> None:
    """Fits a method to the survey. A model already at `out` stays whole until the new one is."""
    settings = settings or TrainSettings()
    check_destination(out)
    checked, model = check_survey(survey), ModelWriter()
    for note in checked.notes:
        model.note(note, logging.WARNING)
    survey = checked.survey
    manifest = replace(describe(survey, settings.method), grid_m=settings.grid_m)
    survey = survey.in_building_frame()
    manifest = replace(manifest, floors=survey.layout)
    for index, name in enumerate(survey.layout.names):
        if grid := survey.maps.get(name):
            origin = grid.origin.vector
            model.arrays(
                f"map_{index}", cells=grid.cells, resolution_m=grid.resolution_m, origin=origin
            )
    with training_libraries(settings.threads):
        fit = resolve_name(find_method(manifest.method).fit)
        fit(survey, replace(settings, method=manifest.method), model)
    model.save(out, manifest)


def check_requirements(settings: TrainSettings, has_images: bool) -> None:
    """Raises WiviError if training would lack a library, or the backbone's weights."""
    method = settings.method or "lrf-wivi"
    with training_libraries(settings.threads):
        resolve_name(find_method(method).fit)
        if has_images and not method.endswith("-paper"):
            from wivi.train.backbone import backbone_onnx  # Imports onnx, which is slow.

            backbone_onnx(settings)


@contextmanager
def training_libraries(threads: int) -> Iterator[None]:
    """Limits the libraries' threads, and says how to install one that is missing."""
    cv2.setNumThreads(threads)
    try:
        # The matrices are small, and on a busy robot BLAS's threads only spin.
        with threadpool_limits({"blas": 1, "openmp": threads}):
            yield
    except ModuleNotFoundError as error:
        if error.name not in _PAPERS_EXTRA:
            raise
        raise WiviError(
            f"The published methods need {error.name} for training. In WiVi's folder, run "
            "`pip install '.[papers]'`. Or train on another computer and copy the model here."
        ) from error
