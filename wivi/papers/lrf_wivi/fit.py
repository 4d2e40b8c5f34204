"""Training `lrf-wivi-paper`."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import torch
from scipy.special import softmax

from wivi.errors import WiviError
from wivi.model.manifest import CsiLink
from wivi.model.writer import ModelWriter
from wivi.papers import shared_cnn
from wivi.papers.centroid import weighted_centroid
from wivi.papers.loop import Examples, Schedule, predict, train_new
from wivi.papers.lrf_wivi.csi_map import PACKETS, Picture, amplitude_and_phase, csi_map
from wivi.papers.lrf_wivi.network import LrfWivi
from wivi.papers.networks import fit_networks, head_schedule, survey_folds
from wivi.papers.published import error_covariance
from wivi.papers.signals import Signals
from wivi.signals.observation import Observation
from wivi.survey.points import reference_points
from wivi.survey.sample import Survey
from wivi.train.settings import TrainSettings

SCHEDULE = Schedule(epochs=30, rate=1e-3, batch=32)
_MOST_TAKES = 4


def fit(survey: Survey, settings: TrainSettings, model: ModelWriter) -> None:
    torch.set_num_threads(settings.threads)
    signals = replace(Signals.of(survey), access_points=())
    if not signals.cameras and not signals.links:
        raise WiviError("lrf-wivi-paper needs CSI or images, and the survey has only RSSI scans.")
    points, point = reference_points(survey.poses, settings.grid_m)
    inputs, cnn = {}, None
    if signals.links:
        inputs["csi"] = survey_csi_maps(signals.links, survey)
    if signals.cameras:
        cnn = shared_cnn.resnet(signals.cameras)
        inputs["views"] = cnn.survey_features(survey)
    examples = Examples(inputs, point)
    usable = np.flatnonzero(examples.with_signal)
    examples = examples[usable]
    held = survey_folds(survey, usable, "CSI and images") == 0

    build = partial(LrfWivi, inputs, len(points))
    schedule = head_schedule(SCHEDULE, settings, cnn is not None)
    trial = train_new(build, examples[~held], schedule, settings.seed, "Training a held-out trial")
    found = weighted_centroid(softmax(predict(trial, examples[held]), axis=1), points)
    errors_m = found[:, :2] - survey.poses[usable[held], :2]
    fit_networks(
        build, examples, schedule, cnn, lambda i: survey.samples[usable[i]], settings, model
    )

    model.arrays("points", xyz=points)
    model.details |= {"signals": asdict(signals), "covariance": error_covariance(errors_m)}
    sources = " and ".join({"csi": "CSI", "views": "images"}[name] for name in inputs)
    model.note(
        f"LRF-WiVi as published, from {sources}, over {len(points)} reference points. "
        f"The mean held-out error is {np.linalg.norm(errors_m, axis=1).mean():.2f} m."
    )


def csi_maps(
    links: Sequence[CsiLink],
    observations: Iterable[Observation],
    picture: Picture = amplitude_and_phase,
    takes: int = 1,
) -> np.ndarray:
    """(observations, takes, branches, channels, 30, 30), in half precision to save memory."""
    return np.array(
        [
            np.array([csi_map(links, seen.csi, take, picture) for take in range(takes)], np.float16)
            for seen in observations
        ]
    )


def survey_csi_maps(
    links: Sequence[CsiLink], survey: Survey, picture: Picture = amplitude_and_phase
) -> np.ndarray:
    """As `csi_maps`, with as many takes as a typical sample has packets for."""
    packets = [max(map(len, s.observation.csi)) for s in survey.samples if s.observation.csi]
    takes = int(np.clip(np.median(packets) // PACKETS, 1, _MOST_TAKES))
    return csi_maps(links, (sample.observation for sample in survey.samples), picture, takes)
