"""Locating held-out samples as a user would, to learn how far the model can be trusted."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import asdict, dataclass, replace

import numpy as np

from wivi.estimate import Estimate, Status
from wivi.geometry.pose import Pose
from wivi.locate.pipeline import Query, StagedLocalizer
from wivi.locate.refinement import NoiseModel
from wivi.model.writer import ModelWriter
from wivi.progress import progress
from wivi.signals.observation import Observation
from wivi.survey.points import held_out_folds
from wivi.survey.sample import Survey
from wivi.train.layout import Layout

_MIN_QUERIES, _MAX_QUERIES, _ENOUGH = 100, 600, 12
_FOLDS = 8
_RIGHT_M, _RIGHT_RAD = 0.5, 0.2
_MARGIN = 1.2
"""A held-out sample is scored against its adjusted pose, which shares its keypoints' noise."""
_CHI2_90 = np.array([4.605, 2.706])
"""With two degrees of freedom, and with one."""


@dataclass(frozen=True, eq=False)
class Trial:
    sample: int
    truth: Pose
    query: Query
    estimate: Estimate


def try_held_out(
    localizer: StagedLocalizer,
    survey: Survey,
    layout: Layout,
    wifi: Mapping[int, np.ndarray],
    random: np.random.Generator,
    model: ModelWriter,
) -> None:
    """Fits the noise and the confidence, and reports what the user can expect."""
    order = random.permutation(len(layout.point))
    if localizer.images:
        order = order[np.isin(order, localizer.images.samples)]
    # One sample from each reference point comes first.
    first = np.isin(np.arange(len(order)), np.unique(layout.point[order], return_index=True)[1])
    count = int(np.clip(len(layout.points) // 4, _MIN_QUERIES, _MAX_QUERIES))
    samples = np.r_[order[first], order[~first]][:count]
    rows, misses = [], []
    trials = _trials(localizer, survey, layout, wifi, samples)
    for trial in progress(trials, "Trying held-out places", len(samples)):
        estimate, label = trial.estimate, Pose(*survey.poses[trial.sample])
        error_m = estimate.pose.distance_to(label) if estimate.pose else np.inf
        rows.append((label.x, label.y, error_m, list(Status).index(estimate.status)))
        misses.append(_miss(trial))
    if not rows:
        return
    table = np.array(rows)
    model.arrays("trial", xy=table[:, :2], error_m=table[:, 2], status=table[:, 3].astype(np.int8))
    solved = np.array([miss for miss in misses if miss is not None])
    if localizer.landmarks:
        model.details["unsolved_share"] = (len(rows) - len(solved) + 1) / (len(rows) + 2)
        model.details["noise"] = asdict(_scaled(localizer.landmarks.noise, solved))
    if localizer.images:
        model.note(
            f"Of {len(rows)} held-out samples, {np.mean(table[:, 3] == 0):.0%} were ok and "
            f"{len(solved) / len(rows):.0%} were placed by landmarks. The median distance from "
            f"their labels was {np.median(table[:, 2]):.3f} m."
        )


def _trials(
    localizer: StagedLocalizer,
    survey: Survey,
    layout: Layout,
    wifi: Mapping[int, np.ndarray],
    samples: np.ndarray,
) -> Iterator[Trial]:
    """Each sample, located by a model that lacks all of its place."""
    folds = held_out_folds(layout.point, np.zeros_like(layout.point), _FOLDS)
    for fold in np.unique(folds[samples]):
        hidden, rest = folds == fold, copy(localizer)
        if hidden[localizer.images.samples if localizer.images else ...].all():
            continue
        if localizer.landmarks:
            shown = localizer.landmarks.map.without(hidden)
            rest.landmarks = replace(localizer.landmarks, map=shown) if shown.counts.any() else None
        for sample in samples[hidden[samples]].tolist():
            query = rest.query(Observation(survey.samples[sample].observation.frames))
            query.wifi, query.hidden_samples = wifi.get(sample), hidden
            yield Trial(sample, Pose(*layout.poses[sample]), query, rest.answer(query, (), False))


def _miss(trial: Trial) -> tuple[float, float] | None:
    """The squared errors of position and heading, in the sigmas of the candidate at the truth."""
    search = trial.query.search
    if not (found := search and search.examined_at(trial.truth, _RIGHT_M)):
        return None
    covariance = np.linalg.inv(found.candidate.information)
    x, y, yaw = found.candidate.pose[:3].tolist()
    error, turn_rad = np.array([x, y]) - trial.truth.xy, trial.truth.turn_to(Pose(x, y, yaw))
    return error @ np.linalg.solve(covariance[:2, :2], error), turn_rad**2 / covariance[2, 2]


def _scaled(noise: NoiseModel, misses: np.ndarray) -> NoiseModel:
    if len(misses) < _ENOUGH:
        return noise
    scales = _MARGIN * np.sqrt(np.maximum(np.quantile(misses, 0.9, axis=0) / _CHI2_90, 1))
    return replace(noise, position_scale=float(scales[0]), yaw_scale=float(scales[1]))
