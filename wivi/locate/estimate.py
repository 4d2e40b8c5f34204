"""A localizer's answer."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from wivi.geometry.pose import Pose

UNKNOWN_VARIANCE = 1e6


class Status(str, Enum):
    OK = "ok"
    """One hypothesis stands out, and the covariance describes it."""
    AMBIGUOUS = "ambiguous"
    """Several distinct poses fit."""
    LOST = "lost"
    """No surveyed place fits."""


@dataclass(frozen=True, eq=False)
class Hypothesis:
    pose: Pose
    covariance: np.ndarray
    """(3, 3) over x, y and yaw; an unknown heading has UNKNOWN_VARIANCE."""
    probability: float = 1.0


@dataclass(frozen=True)
class Area:
    """A circle that WiFi alone finds likely."""

    x: float
    y: float
    radius_m: float
    probability: float


@dataclass(frozen=True, eq=False)
class Estimate:
    status: Status
    hypotheses: tuple[Hypothesis, ...] = ()
    """Distinct poses, likeliest first; empty only when there was no usable signal."""
    reason: str = ""
    """A sentence for people on why the status is what it is."""
    stamp_s: float = 0.0
    point_probabilities: np.ndarray | None = None
    """(points,) over `Localizer.points`."""
    areas: tuple[Area, ...] = ()
    matches: Mapping[str, tuple[int, str]] = field(default_factory=dict)
    """For each camera, the survey image that it matched: the sample's index and its camera."""

    @property
    def pose(self) -> Pose | None:
        """The best guess, whatever the status."""
        return self.hypotheses[0].pose if self.hypotheses else None

    @property
    def covariance(self) -> np.ndarray | None:
        return self.hypotheses[0].covariance if self.hypotheses else None


def sigma_m(covariance: np.ndarray) -> float:
    """The standard deviation of the position, in its least certain direction."""
    (xx, xy), (_, yy) = covariance[:2, :2].tolist()
    return math.sqrt((xx + yy) / 2 + math.hypot((xx - yy) / 2, xy))
