"""Whether the SLAM pose is fit to label a sample."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from wivi.estimate import Hypothesis, sigma_m
from wivi.geometry.pose import Pose

FAR_M, FAR_RAD = 0.75, 0.5
"""Beyond these, two poses of the robot contradict each other: one of them is wrong."""
TWO_PUBLISHERS = "two programs publish map→odom"


def disagrees(
    fix: Hypothesis, slam: Pose, distance_m: float = FAR_M, turn_rad: float = FAR_RAD
) -> bool:
    """Whether a fix is further from the SLAM pose than the limits plus three of its own sigmas.

    A SLAM pose that names no floor is taken to be on the fix's.
    """
    distance_m += 3 * sigma_m(fix.covariance)
    turn_rad += 3 * math.sqrt(fix.covariance[2, 2])
    return not fix.pose.is_near(
        replace(slam, floor=slam.floor or fix.pose.floor), distance_m, turn_rad
    )


@dataclass(frozen=True)
class SlamLimits:
    """Wide enough for a healthy AMCL.

    On a TurtleBot's recording it lagged by up to 3.1 s, reported sigmas of up to 0.65 m and
    0.55 rad, and corrected itself in steps of up to 0.07 m and 0.04 rad.
    """

    age_s: float = 4.0
    sigma_m: float = 1.0
    sigma_rad: float = 0.8
    jump_m: float = 0.3
    jump_rad: float = 0.2
    settle_s: float = 3.0
    """How long after a jump the pose is still in doubt."""

    def uncertainty(self, covariance: np.ndarray) -> str | None:
        """If SLAM's (3, 3) covariance is too wide for a label, a phrase that says so."""
        sigmas = math.inf, math.inf
        if np.isfinite(covariance).all():
            sigmas = sigma_m(np.abs(covariance)), math.sqrt(abs(covariance[2, 2]))
        if sigmas[0] <= self.sigma_m and sigmas[1] <= self.sigma_rad:
            return None
        return "the SLAM pose is uncertain ({:.1f} m, {:.1f} rad)".format(*sigmas)


@dataclass(frozen=True)
class SlamReading:
    map_from_odom: Pose
    odom_from_base: Pose
    stamp_s: float
    """The older of the two transforms' newest stamps."""

    @property
    def pose(self) -> Pose:
        return self.map_from_odom @ self.odom_from_base

    def reckoned_from(self, earlier: SlamReading) -> Pose:
        """Where odometry alone has led since an earlier reading."""
        return earlier.map_from_odom @ self.odom_from_base

    def is_near(self, earlier: SlamReading, distance_m: float, turn_rad: float) -> bool:
        """Whether odometry since an earlier reading leads to about this pose.

        It is measured at the robot: far from odom's origin, a slight turn moves map→odom by metres.
        """
        return self.reckoned_from(earlier).is_near(self.pose, distance_m, turn_rad)


class PublisherConflict:
    """Finds two programs publishing map→odom, which makes the pose flip between their values."""

    _STEP_M, _STEP_RAD = 0.1, 0.05
    _FLIPS, _WITHIN_S = 6, 5.0

    def __init__(self) -> None:
        self._last: SlamReading | None = None
        self._left: SlamReading | None = None
        """The value that the latest step moved away from."""
        self._flips_s: deque[float] = deque(maxlen=self._FLIPS)

    def update(self, reading: SlamReading, now_s: float) -> None:
        last, self._last = self._last, reading
        if last is None or reading.is_near(last, self._STEP_M, self._STEP_RAD):
            return
        before = reading.reckoned_from(last)
        half_m = max(before.distance_to(reading.pose), self._STEP_M) / 2
        half_rad = max(abs(before.turn_to(reading.pose)), self._STEP_RAD) / 2
        if self._left and reading.is_near(self._left, half_m, half_rad):
            self._flips_s.append(now_s)
        self._left = last

    def since_s(self, now_s: float) -> float | None:
        """If the pose has lately flipped back and forth, when those flips began."""
        flips_s = self._flips_s
        if len(flips_s) == self._FLIPS and now_s - flips_s[0] <= self._WITHIN_S:
            return flips_s[0]
        return None


class SlamTrust:
    def __init__(self, limits: SlamLimits) -> None:
        self.limits = limits
        self.reset()

    def reset(self) -> None:
        self.reading: SlamReading | None = None
        self._jumped_s = -math.inf
        self._conflict = PublisherConflict()
        self._uncertainty: str | None = None

    def update(self, reading: SlamReading, now_s: float) -> SlamReading | None:
        """Takes the newest transforms. If the pose has jumped, returns the reading before."""
        before, self.reading = self.reading, reading
        self._conflict.update(reading, now_s)
        if before is None or reading.is_near(before, self.limits.jump_m, self.limits.jump_rad):
            return None
        self._jumped_s = now_s
        return before

    def update_covariance(self, covariance: np.ndarray) -> None:
        """(3, 3), as SLAM reports it. It stands until the next, since AMCL is silent at rest."""
        self._uncertainty = self.limits.uncertainty(covariance)

    def doubt(self, now_s: float) -> str | None:
        """Why no sample may be taken now, if so."""
        if self.reading is None:
            return "there is no SLAM pose on TF"
        if now_s - self.reading.stamp_s > self.limits.age_s:
            return "the SLAM pose is stale"
        if self._conflict.since_s(now_s) is not None:
            return TWO_PUBLISHERS
        if now_s - self._jumped_s < self.limits.settle_s:
            return "the SLAM pose has just jumped"
        return self._uncertainty
