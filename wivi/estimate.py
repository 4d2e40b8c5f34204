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


@dataclass(frozen=True)
class Evidence:
    """What one observation says of one pose, as log-likelihood ratios. Zero says nothing."""

    geometry: float = 0.0
    """For "the images show a place with this structure", against a match by chance."""
    appearance: float = 0.0
    """For "the images show this very place", against a place that only looks like it."""
    wifi: float = 0.0
    """For "the WiFi was heard here", against somewhere else."""
    details: Mapping[str, float] = field(default_factory=dict)
    """The measurements behind those three, by name."""

    @property
    def total(self) -> float:
        return self.geometry + self.appearance + self.wifi


@dataclass(frozen=True, eq=False)
class Hypothesis:
    pose: Pose
    covariance: np.ndarray
    """(3, 3) over x, y and yaw; an unknown heading has UNKNOWN_VARIANCE."""
    probability: float = 1.0
    """Over all hypotheses these add up to less than 1. The rest is `Estimate.elsewhere`."""
    evidence: Evidence = Evidence()
    from_landmarks: bool = False
    """Whether the pose was solved from landmarks, rather than interpolated or heard."""


@dataclass(frozen=True, eq=False)
class CameraCheck:
    """How one camera's image agrees with the best hypothesis."""

    expected: int
    """How many landmarks the camera should see from there."""
    confirmed: int
    """How many of those its image shows."""
    rotation_rad: np.ndarray | None = None
    """(3,) the turn about the base's x, y and z that the camera's mount needs to fit the pose.

    None if the image fits at no small turn.
    """
    pose: Pose | None = None
    """The pose of the base that this camera alone gives, if it fits."""
    covariance: np.ndarray | None = None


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
    cameras: Mapping[str, CameraCheck] = field(default_factory=dict)
    """For each camera that shows anything, if the best hypothesis is from landmarks."""
    camera_faults: Mapping[str, str] = field(default_factory=dict)
    """For each camera that was corrected or left out, a sentence that says why."""

    @property
    def elsewhere(self) -> float:
        """The probability that the robot is at none of the hypotheses."""
        return max(1 - sum(hypothesis.probability for hypothesis in self.hypotheses), 0.0)

    @property
    def plausible(self) -> int:
        """How many hypotheses count: the best guess, and each other one of at least 1%."""
        return len(self.hypotheses[:1]) + sum(h.probability >= 0.01 for h in self.hypotheses[1:])

    @property
    def floor(self) -> str:
        """The best guess's floor. It is empty for a model without floors."""
        return self.hypotheses[0].pose.floor if self.hypotheses else ""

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
