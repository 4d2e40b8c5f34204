"""Training `jvwl-paper`."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import torch

from wivi.errors import WiviError
from wivi.model.writer import ModelWriter
from wivi.papers import shared_cnn
from wivi.papers.centroid import weighted_centroid
from wivi.papers.jvwl.coarse import Coarse
from wivi.papers.jvwl.network import Regressor
from wivi.papers.jvwl.radio_map import RadioMap
from wivi.papers.loop import Examples, Head, Schedule, predict, train_new
from wivi.papers.networks import fit_networks, head_schedule, survey_folds
from wivi.papers.published import error_covariance
from wivi.papers.shared_cnn import SharedCnn
from wivi.papers.signals import Signals
from wivi.survey.points import reference_points, spacing_m
from wivi.survey.sample import Survey
from wivi.train.settings import TrainSettings

SCHEDULE = Schedule(epochs=100, rate=1e-3, batch=32)
GRID_M = 1.5
"""The paper's best. On a finer grid, the J* areas are too small to hold RSSI's errors."""


def fit(survey: Survey, settings: TrainSettings, model: ModelWriter) -> None:
    torch.set_num_threads(settings.threads)
    signals = replace(Signals.of(survey), links=())
    if not signals.access_points:
        raise WiviError("jvwl-paper needs RSSI scans, and the survey has none.")
    radio = RadioMap.fit(survey, signals.access_points, choose_grid_m(survey, signals, settings))
    coarse = radio.coarse
    model.arrays("points", xyz=coarse.points)
    model.arrays("svm", **vars(coarse.svm))
    model.arrays("areas", **vars(coarse.areas))
    model.details["signals"] = asdict(signals)
    model.note(
        f"JVWL as published, with {len(coarse.areas.centres)} areas "
        f"over {len(coarse.points)} reference points."
    )
    _keep_errors("coarse", weighted_centroid(radio.held_out, coarse.points) - radio.xyz, model)
    if signals.cameras:
        cnn = backbone(signals.cameras, partial(model.note, level=logging.WARNING))
        _fit_fine(survey, radio, cnn, settings, model)


def choose_grid_m(survey: Survey, signals: Signals, settings: TrainSettings) -> float | None:
    """None keeps the survey's own points, as the SVM alone always does."""
    if settings.grid_m or not signals.cameras:
        return settings.grid_m
    return GRID_M if spacing_m(reference_points(survey.poses)[0]) < GRID_M else None


def backbone(cameras: Sequence[str], warn: Callable[[str], None]) -> SharedCnn:
    """GoogLeNet, or else ResNet-18, whose weights are on another server."""
    try:
        return shared_cnn.googlenet(cameras)
    except OSError as error:
        warn(
            f"GoogLeNet's weights could not be downloaded ({error}), "
            f"so JVWL's backbone is {shared_cnn.RESNET}, which is not the paper's."
        )
        return shared_cnn.resnet(cameras)


def fine_examples(
    survey: Survey, views: np.ndarray, radio: RadioMap
) -> tuple[Examples, np.ndarray]:
    """The samples that have an image, and their indices in the survey."""
    usable = np.flatnonzero(views.any(axis=(1, 2, 3)))
    xyz = survey.poses[usable][:, [0, 1, 3]]
    inputs = {"views": views[usable], "candidates": radio.training_candidates(xyz)}
    return Examples(inputs, xyz), usable


def fine_positions(head: Head, coarse: Coarse, queries: Examples) -> np.ndarray:
    """(queries, 3), each within its candidate areas."""
    pairs = zip(predict(head, queries), queries.inputs["candidates"][:, 0], strict=True)
    return np.array([coarse.confine(xyz, candidates) for xyz, candidates in pairs])


def _fit_fine(
    survey: Survey, radio: RadioMap, cnn: SharedCnn, settings: TrainSettings, model: ModelWriter
) -> None:
    examples, usable = fine_examples(survey, cnn.survey_features(survey), radio)
    held = survey_folds(survey, usable, "images") == 0
    build = partial(Regressor, len(cnn.cameras) * cnn.width, radio.coarse)
    schedule = head_schedule(SCHEDULE, settings, has_images=True)
    trial = train_new(build, examples[~held], schedule, settings.seed, "Training a held-out trial")
    truth = examples.targets[held]
    inputs = {"views": examples.inputs["views"][held], "candidates": radio.candidates_at(truth)}
    _keep_errors(
        "fine", fine_positions(trial, radio.coarse, Examples(inputs, truth)) - truth, model
    )
    fit_networks(
        build, examples, schedule, cnn, lambda i: survey.samples[usable[i]], settings, model
    )


def _keep_errors(stage: str, errors_m: np.ndarray, model: ModelWriter) -> None:
    model.details[f"{stage}_covariance"] = error_covariance(errors_m)
    mean_m = np.linalg.norm(errors_m[:, :2], axis=1).mean()
    model.note(f"The {stage} stage's mean held-out error is {mean_m:.2f} m.")
