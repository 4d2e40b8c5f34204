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
from wivi.features.rig import View
from wivi.locate.candidates import PoseCandidate
from wivi.locate.replacement import replaced_landmarks
from wivi.locate.verification import Verification

MAX_GEOMETRY, MAX_APPEARANCE = 10.0, 1.2
"""In nats. However well a place matches, a copy of it would match as well."""
_AMPLE_AREA, _SURVEY_LUCK = 3.0, 0.2
"""Logs of the area with inliers: one that is plenty, and what exact copies differ by."""
_OBJECT_AREA, _OBJECT_NATS = 2.5, 1.7
"""Under this log of the confirmed area, a match may be of one object, such as a door. Each unit
less raises the log odds of a look-alike by so much, since objects have more copies than rooms."""
_USUAL_FOUND = 30
"""How many strong landmarks a good match confirms. What is missing is scaled to that."""
_FEW_REPLACED = 3.0
"""So many landmarks may seem replaced at the true place, as where a door frame hides them."""
GEOMETRY = ("constant", "inlier_area", "confirmed_area", "confirmed_share", "spread", "precision")
APPEARANCE = (
    "usual",
    "area",
    "share",
    "strong_on_walls",
    "share_in_sight",
    "missing",
    "missing_on_walls",
    "gone_from_walls",
)
CONTRADICTIONS = (
    "replaced_on_walls",
    "rival_matches_more",
    "rival_has_more",
    "rival_has_more_on_walls",
    "rival_lacks_less",
    "rival_lacks_less_on_walls",
    "rival_contradicts",
)
"""These count against a place however well the rest of it matches."""
MEASUREMENTS = GEOMETRY + APPEARANCE + CONTRADICTIONS
"""Their names. `measure` defines them."""


@dataclass(frozen=True, eq=False)
class ConfidenceModel:
    weights: np.ndarray
    """One for each of MEASUREMENTS."""
    caution_nats: float = 0.0
    """Taken from all appearance, in a survey whose look-alikes are likelier than usual."""

    @classmethod
    def from_dict(cls, weights: Mapping[str, float], caution_nats: float = 0.0) -> ConfidenceModel:
        return cls(np.array([weights[name] for name in MEASUREMENTS]), caution_nats)

    def to_dict(self) -> dict[str, float]:
        return dict(zip(MEASUREMENTS, self.weights.round(3).tolist(), strict=True))

    def ratios(self, measurements: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`Evidence.geometry` and `Evidence.appearance`, for (..., measurements)."""
        terms = measurements * self.weights
        geometry, appearance, contradictions = np.split(
            terms, np.cumsum([len(GEOMETRY), len(APPEARANCE)]), -1
        )
        return (
            MAX_GEOMETRY - np.logaddexp(0, MAX_GEOMETRY - geometry.sum(axis=-1)),
            MAX_APPEARANCE
            - np.logaddexp(0, MAX_APPEARANCE - appearance.sum(axis=-1))
            + contradictions.sum(axis=-1),
        )

    def evidence(self, measurements: np.ndarray, wifi: float) -> Evidence:
        details = dict(zip(MEASUREMENTS, measurements.tolist(), strict=True))
        geometry, appearance = self.ratios(measurements)
        small = max(_OBJECT_AREA - details["confirmed_area"], 0.0)
        appearance -= self.caution_nats + _OBJECT_NATS * small
        return Evidence(float(geometry), float(appearance), wifi, details)


@cache
def prior_model() -> ConfidenceModel:
    """Fitted on simulated buildings by `python -m benchmarks prior`."""
    text = files(__package__).joinpath("confidence_prior.json").read_text()
    return ConfidenceModel.from_dict(json.loads(text))


def measure(
    views: Sequence[View], candidates: Sequence[PoseCandidate], checks: Sequence[Verification]
) -> np.ndarray:
    """(candidates, measurements). Areas are counted in patches."""
    names = (
        "expected",
        "confirmed",
        "raised",
        "strong_missing",
        "strong_plain",
        "strong_confirmed",
        "strong_expected",
    )
    expected, confirmed, raised, lacking, plain, found, known = (
        np.array([getattr(check, name) for check in checks]) for name in names
    )

    def area(patches: np.ndarray) -> np.ndarray:
        return patches.reshape(len(candidates), -1).sum(axis=1)

    def overlap(theirs: np.ndarray, ours: np.ndarray) -> np.ndarray:
        """(rivals, candidates) the area where a rival has `theirs` and the candidate has `ours`."""
        return theirs.reshape(len(candidates), -1) @ ours.reshape(len(candidates), -1).T

    # Small differences matter only against a rival that explains the rest as well.
    shared = overlap(confirmed, confirmed)
    alike = np.minimum(shared / (0.8 * shared.diagonal() + 1e-6), 1) ** 6

    def lead_of_rival(theirs: np.ndarray, ours: np.ndarray) -> np.ndarray:
        areas = overlap(theirs, ours)
        return (alike * np.log1p((areas - areas.T).clip(0))).max(axis=0)

    # A person, or anything else that stands on the floor, also hides what is below a patch.
    below = np.maximum.accumulate(confirmed[:, :, ::-1], axis=2)[:, :, ::-1]
    hidden = (1 - below) * (np.maximum.accumulate(expected[:, :, ::-1], axis=2)[:, :, ::-1] > 0.3)
    in_sight = np.maximum(1 - maximum_filter(hidden, (1, 1, 1, 3)), confirmed)
    missing = lacking * lacking / (lacking + found + 0.5)
    unknown = np.exp(-3 * maximum_filter(known, (1, 1, 3, 3)))
    intact = np.exp(-3 * maximum_filter(lacking, (1, 1, 3, 3)))
    share = (area(expected * confirmed) + 1) / (area(expected) + 4)
    inlier_area = np.log([each.area for each in candidates])
    replaced = np.array([replaced_landmarks(views, check) for check in checks])
    columns = {
        "constant": 1,
        "inlier_area": inlier_area,
        "confirmed_area": np.log1p(area(confirmed)),
        "confirmed_share": share,
        "spread": np.log([_spread_m(each) + 0.05 for each in candidates]),
        "precision": -np.log(
            [sigma_m(np.linalg.inv(each.information)) + 0.01 for each in candidates]
        ),
        "usual": 1,
        "area": np.minimum(inlier_area, _AMPLE_AREA),
        "share": np.log(share),
        "strong_on_walls": np.log1p(area(found * raised)),
        "share_in_sight": (area(expected * confirmed) + 1) / (area(expected * in_sight) + 4),
        "missing": np.log1p(_USUAL_FOUND * area(missing * in_sight) / (area(found) + 1)),
        "missing_on_walls": np.log1p(area(missing * in_sight * raised)),
        "gone_from_walls": np.log1p(area(plain * in_sight * raised)),
        "replaced_on_walls": np.log1p((replaced / _FEW_REPLACED) ** 2),
        "rival_matches_more": np.maximum(inlier_area.max() - inlier_area - _SURVEY_LUCK, 0),
        "rival_has_more": lead_of_rival(found, unknown),
        "rival_has_more_on_walls": lead_of_rival(found * raised, unknown),
        "rival_lacks_less": lead_of_rival(intact, missing),
        "rival_lacks_less_on_walls": lead_of_rival(intact, missing * raised),
        "rival_contradicts": lead_of_rival(found / (found + lacking + 0.5), missing),
    }
    return np.column_stack(np.broadcast_arrays(*(columns[name] for name in MEASUREMENTS)))


def _spread_m(candidate: PoseCandidate) -> float:
    """How far the inliers reach across the floor. A small spread may be one object that moved."""
    xy = candidate.inliers.points[:, :2]
    distances_m = np.sort(np.hypot(*(xy - np.sort(xy, axis=0)[len(xy) // 2]).T))
    return float(distances_m[int(0.8 * len(xy))])
