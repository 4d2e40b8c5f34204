"""Estimators for what can change about a camera after training: its clock and its mount."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from wivi.estimate import Hypothesis, sigma_m
from wivi.geometry.pose import wrap_angle
from wivi.signals.odometry import Odometry
from wivi.track.kalman import Motion
from wivi.track.settings import TrackSettings

_OFFSETS_S = np.arange(-60, 261) * 0.005
"""What may have to be added to a camera's stamps."""
_MISSTAMPED, _MISSTAMPED_AGAIN = 0.01, 0.3
"""The prior probability that a camera's time offset is not the survey's: if its stamps were right
in the survey, and if they were wrong. A driver that stamps wrongly may restart with any offset."""
_MAX_NATS = 25.0
"""No offset is ruled out more firmly than this, since a driver may restart with another."""
_WINDOW = 9


@dataclass(frozen=True, eq=False)
class CameraFix:
    """The base's pose at the capture of one image, by that image alone."""

    stamp_s: float
    """As the driver gave it."""
    hypothesis: Hypothesis


class TimeOffset:
    """A histogram filter over a camera's time offset.

    The motion between two images equals the odometry's between the true times of capture. That
    tells the offset whenever the robot starts, stops or turns, and never at a constant speed.
    """

    def __init__(self, settings: TrackSettings, surveyed_s: float = 0.0) -> None:
        """`surveyed_s` is the offset that training found."""
        self._changed = _MISSTAMPED_AGAIN if surveyed_s else _MISSTAMPED
        self._surveyed = int(np.abs(_OFFSETS_S - surveyed_s).argmin())
        self._settings = settings
        self._log_likelihood = np.zeros(len(_OFFSETS_S))
        self._waiting: deque[CameraFix] = deque(maxlen=_WINDOW)
        self.offset_s, self.sigma_s = self._estimate()

    def add(self, fix: CameraFix, odometry: Odometry) -> None:
        """A fix waits until the odometry covers every time at which it may have been taken."""
        self._waiting.append(fix)
        waiting, newest = self._waiting, odometry.newest
        while len(waiting) > 1 and newest and newest.stamp_s > waiting[1].stamp_s + _OFFSETS_S[-1]:
            self._weigh(waiting.popleft(), waiting[0], odometry)

    def _weigh(self, first: CameraFix, second: CameraFix, odometry: Odometry) -> None:
        start, end = (odometry.at(s.stamp_s + self.offset_s) for s in (first, second))
        before, after = first.hypothesis, second.hypothesis
        if not (start and end and math.isfinite(seen_m := before.pose.distance_to(after.pose))):
            return
        motion = Motion.between(start, end, self._settings)
        covariance = before.covariance + after.covariance
        poses = odometry.poses_at(np.add.outer([first.stamp_s, second.stamp_s], _OFFSETS_S))
        x, y, yaw_rad = poses[:, 1] - poses[:, 0]
        # Distance and turn do not depend on how the camera is mounted.
        squared = (np.hypot(x, y) - seen_m) ** 2 / (motion.variance_m2 + sigma_m(covariance) ** 2)
        miss_rad = wrap_angle(yaw_rad - before.pose.turn_to(after.pose))
        squared += miss_rad**2 / (motion.variance_rad2 + covariance[2, 2])
        if squared.min() > _MAX_NATS:  # No offset explains it: a wrong place, or a slipping wheel.
            return
        total = self._log_likelihood - 3 * np.log1p(squared / 4)
        self._log_likelihood = np.maximum(total - total.max(), -_MAX_NATS)
        self.offset_s, self.sigma_s = self._estimate()

    def _estimate(self) -> tuple[float, float]:
        """The likeliest offset, and the root of the mean squared error of that."""
        likelihood = np.exp(self._log_likelihood)
        posterior = self._changed * likelihood / len(likelihood)
        unchanged = (1 - self._changed) * likelihood[self._surveyed]
        best = posterior.argmax() if posterior.sum() > unchanged else self._surveyed
        posterior[self._surveyed] += unchanged
        squares = (_OFFSETS_S - _OFFSETS_S[best]) ** 2
        return float(_OFFSETS_S[best]), math.sqrt(posterior @ squares / posterior.sum())


class SteadyAngle:
    """The median of the last few measurements of an angle, or zero while that is insignificant."""

    def __init__(self, min_rad: float) -> None:
        self.angle_rad = 0.0
        self._min_rad = min_rad
        self._measured: deque[float] = deque(maxlen=_WINDOW)

    @property
    def is_steady(self) -> bool:
        """Whether the last measurement, if there is one, agrees with the angle."""
        return not self._measured or abs(self._measured[-1] - self.angle_rad) < self._min_rad

    def doubt_rad(self, applied_rad: float) -> float:
        """How far the last three measurements are from an angle, beyond their usual error."""
        if len(self._measured) < 3:
            return 0.0
        latest = sorted(list(self._measured)[-3:])[1]
        return max(abs(latest - applied_rad) - self._min_rad, 0.0)

    def add(self, angle_rad: float) -> None:
        self._measured.append(angle_rad)
        count = len(self._measured)
        if 2 * count < _WINDOW:
            return
        median = sorted(self._measured)[count // 2]
        deviation = sorted(abs(angle - median) for angle in self._measured)[count // 2]
        error_rad = 1.86 * deviation / math.sqrt(count)  # That of a median, from the MAD.
        if abs(median) < (self._min_rad / 2 if self.angle_rad else self._min_rad):
            self.angle_rad = 0.0
        elif abs(median - self.angle_rad) > max(3 * error_rad, self._min_rad / 8):
            self.angle_rad = median
