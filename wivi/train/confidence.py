"""Fitting the confidence model to queries whose true pose is known."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from wivi.geometry.pose import Pose
from wivi.locate.candidates import planar
from wivi.locate.confidence import MEASUREMENTS, ConfidenceModel
from wivi.locate.search import PoseSearch

_RIGHT_M, _RIGHT_RAD = 0.5, 0.15
_UNSOLVED_SHARE = 0.02
_LOOK_ALIKE_SHARE = 0.06
"""The odds of a look-alike place among the examples. The fit gives likelihood ratios, which also
hold under the smaller odds that `weigh` assumes."""
_LEAST_WEIGHT = 0.1
_MAX_CANDIDATES = 6
_FREE_SIGN = ("constant", "usual")
_HELD = "replaced_on_walls"
"""A survey has no example of this, and a few buildings have too few. Its weight is not fitted."""
_AGAINST = ("missing", "gone", "rival")
"""Measurements that begin so can only count against a place, and most others only for it."""


@dataclass(frozen=True, eq=False)
class Example:
    measurements: np.ndarray
    """(candidates, measurements)."""
    right: np.ndarray
    """(candidates,) bool; none, if the search missed the true pose."""

    @classmethod
    def of(cls, search: PoseSearch | None, truth: Pose) -> Example | None:
        """None if the search has no candidate. `truth` is in the building frame."""
        if not search or not search.found:
            return None
        poses = [each.candidate.pose for each in search.found]
        right = [planar(pose).is_near(truth, _RIGHT_M, _RIGHT_RAD) for pose in poses]
        return cls(search.measurements(), np.array(right))


def fit_confidence(
    examples: Sequence[Example],
    prior: ConfidenceModel,
    stiffness: float,
    missed_odds: float,
    least: float = 0.0,
) -> ConfidenceModel:
    """The weights that make the truth likeliest under `weigh`, held near the prior's.

    WiFi is left out, so that the images' evidence is right with it and without it. The examples
    with no right candidate count, together, `missed_odds` times as much as the others. A weight in
    favour of a place keeps at `least` this share of the prior's.
    """
    shape = len(examples), _MAX_CANDIDATES
    measurements = np.zeros((*shape, len(prior.weights)))
    absent, right = np.full(shape, -1e3), np.zeros(shape, bool)
    for row, example in enumerate(examples):
        count = min(len(example.right), _MAX_CANDIDATES)
        measurements[row] = example.measurements[0]
        measurements[row, :count] = example.measurements[:count]
        absent[row, :count], right[row, :count] = 0, example.right[:count]
    missed = ~right.any(axis=1)
    right = np.column_stack([right, missed])
    weights = np.where(missed, min(missed_odds * (~missed).sum() / max(missed.sum(), 1), 1), 1)

    def loss(values: np.ndarray) -> float:
        geometry, appearance = ConfidenceModel(values).ratios(measurements)
        best = geometry.max(axis=1).clip(0)
        elsewhere = np.log(_LOOK_ALIKE_SHARE * np.exp(best) + _UNSOLVED_SHARE)
        logits = np.column_stack([geometry + appearance + absent, elsewhere])
        nats = logsumexp(logits, axis=1) - logsumexp(np.where(right, logits, -np.inf), axis=1)
        return float(weights @ nats + stiffness * np.square(values - prior.weights).sum())

    bounds = [
        _bounds(name, weight, least)
        for name, weight in zip(MEASUREMENTS, prior.weights, strict=True)
    ]
    return ConfidenceModel(minimize(loss, prior.weights, bounds=bounds, options={"maxiter": 150}).x)


def _bounds(name: str, prior: float, least: float) -> tuple[float | None, float | None]:
    if name == _HELD:
        return prior, prior
    if name in _FREE_SIGN:
        return None, None
    return (None, -_LEAST_WEIGHT) if name.startswith(_AGAINST) else (least * prior, None)
