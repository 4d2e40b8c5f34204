"""Locating held-out samples as a user would, to learn how far the model can be trusted."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import asdict, replace

import numpy as np

from wivi.estimate import Estimate, Status
from wivi.geometry.pose import Pose
from wivi.locate.confidence import ConfidenceModel, prior_model
from wivi.locate.pipeline import Query, StagedLocalizer
from wivi.locate.refinement import NoiseModel
from wivi.locate.search import PoseSearch
from wivi.model.writer import ModelWriter
from wivi.progress import progress
from wivi.signals.observation import Observation
from wivi.survey.points import held_out_folds
from wivi.survey.sample import Survey
from wivi.train.confidence import Example, fit_confidence
from wivi.train.degradations import degraded
from wivi.train.images import frames_as_captured
from wivi.train.layout import Layout

_CALIBRATION_QUERIES, _REPORT_QUERIES, _ENOUGH = 180, (50, 600), 12
_STIFFNESS, _MISSED_ODDS = 0.15, 0.05
"""How firmly the prior holds the confidence model, and how much the negatives count."""
_KEPT_SHARE = 0.7
"""A survey shows no other building, so it must not unlearn what rejects one."""
_FOLDS = 8
_RIGHT_M = 0.5
_MARGIN = 1.2
"""A held-out sample is scored against its adjusted pose, which shares its keypoints' noise."""
_CHI2_90 = np.array([4.605, 2.706])
"""With two degrees of freedom, and with one."""


class HeldOutTrial:
    """Each sample is located by a model that lacks all of its place."""

    def __init__(
        self,
        survey: Survey,
        layout: Layout,
        wifi: Mapping[int, np.ndarray],
        random: np.random.Generator,
        among: np.ndarray,
    ) -> None:
        """`layout` has the adjusted poses, and `wifi` each sample's held-out log ratios.

        Only the samples in `among` are tried.
        """
        self._among = among
        self._survey, self._layout, self._wifi, self._random = survey, layout, wifi, random

    def calibrate(
        self, localizer: StagedLocalizer, negatives: Sequence[Example], model: ModelWriter
    ) -> ConfidenceModel:
        """Fits the noise and the confidence, on samples as they are and on degraded copies."""
        assert localizer.landmarks
        examples, shares, plain = [], [], 0
        misses: list[tuple[float, float]] = []
        samples = self._samples(localizer, _CALIBRATION_QUERIES)
        hard = set(samples.tolist()) - set(samples[::3].tolist())
        for sample, query, estimate in self._locate(localizer, samples, hard, "Calibrating"):
            truth = Pose(*self._layout.poses[sample])
            examples.append(Example.of(query.search, truth))
            if sample not in hard:
                plain += 1
                shares += [
                    h.evidence.details["confirmed_share"]
                    for h in estimate.hypotheses[:1]
                    if "confirmed_share" in h.evidence.details
                ]
                misses += filter(None, [_miss(query.search, truth)])
        positives = [example for example in examples if example]
        confidence = prior_model()
        if len(positives) >= _ENOUGH:
            confidence = fit_confidence(
                [*positives, *negatives], confidence, _STIFFNESS, _MISSED_ODDS, _KEPT_SHARE
            )
        model.details["confidence"] = confidence.to_dict()
        model.details["usual_share"] = float(np.median(shares or [1.0]))
        model.details["noise"] = asdict(_scaled(localizer.landmarks.noise, np.array(misses)))
        model.details["unsolved_share"] = (plain - len(misses) + 1) / (plain + 2)
        return confidence

    def report(self, localizer: StagedLocalizer, model: ModelWriter) -> None:
        """Notes what the user can expect, and stores where."""
        count = np.clip(len(self._layout.points) // 4, *_REPORT_QUERIES)
        samples, rows = self._samples(localizer, int(count)), []
        for sample, _, estimate in self._locate(localizer, samples, (), "Trying held-out places"):
            label, best = Pose(*self._survey.poses[sample]), estimate.hypotheses[:1]
            error_m = best[0].pose.distance_to(label) if best else np.inf
            solved = bool(best) and best[0].from_landmarks
            rows.append((label.x, label.y, error_m, list(Status).index(estimate.status), solved))
        if not rows:
            return
        x, y, errors_m, statuses, from_landmarks = np.transpose(rows)
        model.arrays("trial", xy=np.c_[x, y], error_m=errors_m, status=statuses.astype(np.int8))
        if localizer.images:
            model.note(
                f"Of {len(rows)} held-out samples, {np.mean(statuses == 0):.0%} were ok and "
                f"{from_landmarks.mean():.0%} were placed by landmarks. The median distance from "
                f"their labels was {np.median(errors_m):.3f} m."
            )

    def _samples(self, localizer: StagedLocalizer, count: int) -> np.ndarray:
        """At random, but from as many reference points as possible."""
        point, order = self._layout.point, self._random.permutation(len(self._layout.point))
        if localizer.images:
            order = order[np.isin(order, localizer.images.samples)]
        first = np.isin(np.arange(len(order)), np.unique(point[order], return_index=True)[1])
        chosen = np.r_[order[first], order[~first]]
        return chosen[np.isin(chosen, self._among)][:count]

    def _locate(
        self, localizer: StagedLocalizer, samples: np.ndarray, hard: Container[int], title: str
    ) -> Iterator[tuple[int, Query, Estimate]]:
        point = self._layout.point
        folds, fold, rest = held_out_folds(point, np.zeros_like(point), _FOLDS), None, localizer
        for sample in progress(sorted(samples.tolist(), key=folds.item), title):
            hidden = folds == folds[sample]
            if hidden[localizer.images.samples if localizer.images else ...].all():
                continue
            if localizer.landmarks and fold != folds[sample]:
                fold, rest = folds[sample], copy(localizer)
                shown = localizer.landmarks.map.without(hidden)
                rest.landmarks = (
                    replace(localizer.landmarks, map=shown) if shown.counts.any() else None
                )
            frames = frames_as_captured(
                self._survey.samples[sample], localizer.manifest.calibrations
            )
            query = rest.query(
                Observation(degraded(frames, self._random) if sample in hard else frames)
            )
            query.wifi, query.hidden_samples = self._wifi.get(sample), hidden
            yield sample, query, rest.answer(query, (), False)


def _miss(search: PoseSearch | None, truth: Pose) -> tuple[float, float] | None:
    """The squared errors of position and heading, in the sigmas of the candidate at the truth."""
    if not (found := search and search.found_at(truth, _RIGHT_M)):
        return None
    covariance = np.linalg.inv(found[0].candidate.information)
    x, y, yaw = found[0].candidate.pose[:3].tolist()
    error, turn_rad = np.array([x, y]) - truth.xy, truth.turn_to(Pose(x, y, yaw))
    return error @ np.linalg.solve(covariance[:2, :2], error), turn_rad**2 / covariance[2, 2]


def _scaled(noise: NoiseModel, misses: np.ndarray) -> NoiseModel:
    if len(misses) < _ENOUGH:
        return noise
    scales = _MARGIN * np.sqrt(np.maximum(np.quantile(misses, 0.9, axis=0) / _CHI2_90, 1))
    return replace(noise, position_scale=float(scales[0]), yaw_scale=float(scales[1]))
