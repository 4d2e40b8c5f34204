"""From what was measured of each candidate to its evidence: a small model with fitted weights."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
from scipy.ndimage import maximum_filter

from wivi.estimate import Evidence, sigma_m
from wivi.locate.candidates import PoseCandidate
from wivi.locate.verification import Verification

MAX_GEOMETRY, MAX_APPEARANCE = 12.0, 2.0
"""In nats. However well a place matches, a copy of it would match as well."""
GEOMETRY = ("constant", "inlier_area", "confirmed_area", "confirmed_share", "spread", "precision")
APPEARANCE = (
    "usual",
    "area",
    "share",
    "missing",
    "missing_in_plain_sight",
    "missing_on_walls",
    "gone_plain",
    "confirmed_on_walls",
    "detour",
    "rival_explains",
    "rival_contradicts",
)
"""The names of the measurements; `measure` defines them."""


@dataclass(frozen=True, eq=False)
class ConfidenceModel:
    weights: np.ndarray
    """For GEOMETRY, and then for APPEARANCE."""

    @classmethod
    def from_dict(cls, weights: Mapping[str, float]) -> ConfidenceModel:
        return cls(np.array([weights[name] for name in GEOMETRY + APPEARANCE]))

    def to_dict(self) -> dict[str, float]:
        return dict(zip(GEOMETRY + APPEARANCE, self.weights.round(3).tolist(), strict=True))

    def ratios(self, measurements: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`Evidence.geometry` and `Evidence.appearance`, for (..., measurements)."""
        terms = measurements * self.weights
        geometry, appearance = terms[..., : len(GEOMETRY)], terms[..., len(GEOMETRY) :]
        return (
            MAX_GEOMETRY - np.logaddexp(0, MAX_GEOMETRY - geometry.sum(axis=-1)),
            MAX_APPEARANCE - np.logaddexp(0, MAX_APPEARANCE - appearance.sum(axis=-1)),
        )

    def evidence(self, measurements: np.ndarray, wifi: float) -> Evidence:
        details = dict(zip(GEOMETRY + APPEARANCE, measurements.tolist(), strict=True))
        geometry, appearance = self.ratios(measurements)
        return Evidence(float(geometry), float(appearance), wifi, details)


@cache
def prior_model() -> ConfidenceModel:
    """Fitted on simulated buildings by `python -m benchmarks.confidence_prior`."""
    text = files(__package__).joinpath("confidence_prior.json").read_text()
    return ConfidenceModel.from_dict(json.loads(text))


def measure(
    candidates: Sequence[PoseCandidate], checks: Sequence[Verification], detours_m: Sequence[float]
) -> np.ndarray:
    """(candidates, measurements). Areas are counted in patches."""
    expected, confirmed, plain, raised = (
        np.array([getattr(check, name) for check in checks])
        for name in ("expected", "confirmed", "plain", "raised")
    )
    missing = expected * (1 - confirmed)
    # A person, or anything else that stands on the floor, also hides what is below a patch.
    below = np.maximum.accumulate(confirmed[:, :, ::-1], axis=2)[:, :, ::-1]
    nearby = maximum_filter(confirmed, (1, 1, 3, 3))
    isolated = missing * (1 - 0.7 * nearby)

    def area(patches: np.ndarray) -> np.ndarray:
        return patches.reshape(len(candidates), -1).sum(axis=1)

    share = (area(expected * confirmed) + 1) / (area(expected) + 4)
    flat = [patches.reshape(len(candidates), -1) for patches in (confirmed, 1 - nearby, missing)]
    explains, contradicts = (flat[0] @ other.T for other in flat[1:])
    columns = {
        "constant": 1,
        "inlier_area": np.log([len(np.unique(each.inliers.buckets())) for each in candidates]),
        "confirmed_area": np.log1p(area(confirmed)),
        "confirmed_share": share,
        "spread": np.log([_spread_m(each) + 0.05 for each in candidates]),
        "precision": -np.log(
            [sigma_m(np.linalg.inv(each.information)) + 0.01 for each in candidates]
        ),
        "usual": 1,
        "area": np.log1p(area(confirmed)),
        "share": share,
        "missing": np.log1p(area(isolated)),
        "missing_in_plain_sight": np.log1p(area(isolated * below)),
        "missing_on_walls": np.log1p(area(isolated * below * raised)),
        "gone_plain": np.log1p(area(missing * plain * below)),
        "confirmed_on_walls": np.log1p(area(confirmed * raised)),
        "detour": np.minimum(detours_m, 2),
        "rival_explains": np.sqrt(1 + (explains - explains.T).max(axis=0)) - 1,
        "rival_contradicts": np.sqrt(1 + (contradicts - contradicts.T).max(axis=0)) - 1,
    }
    return np.column_stack(np.broadcast_arrays(*(columns[name] for name in GEOMETRY + APPEARANCE)))


def _spread_m(candidate: PoseCandidate) -> float:
    """How far the inliers reach across the floor. A small spread may be one object that moved."""
    xy = candidate.inliers.points[:, :2]
    distances_m = np.sort(np.hypot(*(xy - np.sort(xy, axis=0)[len(xy) // 2]).T))
    return float(distances_m[int(0.8 * len(xy))])
