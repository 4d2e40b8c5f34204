"""The last minute of odometry, written by one thread and read by another."""

from __future__ import annotations

import math
import threading
from dataclasses import dataclass

import numpy as np

from wivi.geometry.history import TransformHistory, has_jumped_back
from wivi.geometry.pose import Pose, wrap_angle

KEPT_S = 60.0
EXTRAPOLATED_S = 0.3
"""An image may be this much newer than the newest odometry."""
TOP_SPEED_M_S, TOP_TURN_RAD_S = 5.0, 10.0
_GAP_S, _GAP_M = 10.0, 3.0
"""Across a longer gap between two readings, the path and so the drift are not known."""


@dataclass(frozen=True, slots=True)
class Reading:
    stamp_s: float
    pose: Pose
    """odom_from_base."""
    driven_m: float = 0.0
    """Along the whole path so far."""
    turned_rad: float = 0.0
    """Left and right added up."""


class Odometry:
    def __init__(self) -> None:
        self._history = TransformHistory(extra=2)
        self.newest: Reading | None = None
        self._lock = threading.Lock()

    def add(self, stamp_s: float, pose: Pose) -> bool:
        """False if this cannot follow the last reading: the clock or the odometry has restarted."""
        if not math.isfinite(stamp_s + pose.x + pose.y + pose.yaw_rad):
            return True
        pose = Pose(pose.x, pose.y, pose.yaw_rad)  # A height from wheels is only drift.
        with self._lock:
            last = self.newest or Reading(-math.inf, pose)
            elapsed_s = stamp_s - last.stamp_s
            step_m, turn_rad = last.pose.distance_to(pose), abs(last.pose.turn_to(pose))
            if has_jumped_back(last.stamp_s, stamp_s):
                return False
            if max(step_m / TOP_SPEED_M_S, turn_rad / TOP_TURN_RAD_S) > abs(elapsed_s) + 0.1:
                return False
            if elapsed_s > _GAP_S and step_m > _GAP_M:
                return False
            if elapsed_s > 0:
                totals = last.driven_m + step_m, last.turned_rad + turn_rad
                quaternion = math.cos(pose.yaw_rad / 2), 0.0, 0.0, math.sin(pose.yaw_rad / 2)
                self._history.insert(stamp_s, (pose.x, pose.y, 0.0, *quaternion, *totals))
                self._history.keep_last(KEPT_S)
                self.newest = Reading(stamp_s, pose, *totals)
        return True

    def at(self, stamp_s: float) -> Reading | None:
        with self._lock:
            if self.newest and self.newest.stamp_s == stamp_s:
                return self.newest
            # One reading gives no speed to extrapolate with.
            entry = self._history.at(stamp_s, 0.0, EXTRAPOLATED_S * (len(self._history) > 1))
        if entry is None:
            return None
        x, y, _, cos, _, _, sin, *totals = entry
        return Reading(stamp_s, Pose(x, y, wrap_angle(2 * math.atan2(sin, cos))), *totals)

    def pose_at(self, stamp_s: float) -> Pose | None:
        reading = self.at(stamp_s)
        return reading.pose if reading else None

    def poses_at(self, stamps_s: np.ndarray) -> np.ndarray:
        """(3, ...) x, y and an unwrapped yaw. Beyond the history, the robot is taken to stand."""
        with self._lock:
            known_s, entries = self._history.between(float(stamps_s.min()), float(stamps_s.max()))
        yaw_rad = np.unwrap(2 * np.arctan2(entries[:, 6], entries[:, 3]))
        return np.array([np.interp(stamps_s, known_s, v) for v in (*entries.T[:2], yaw_rad)])
