"""The last minute of odometry, written by one thread and read by another."""

from __future__ import annotations

import math
import threading
from bisect import bisect_left
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from wivi.geometry.pose import Pose, wrap_angle

KEPT_S = 60.0
EXTRAPOLATED_S = 0.3
"""An image may be this much newer than the newest odometry."""
REORDERED_S = 0.5
"""A stamp this far back is a message out of order. Further back, the clock has jumped."""
TOP_SPEED_M_S, TOP_TURN_RAD_S = 5.0, 10.0

_STAMP = attrgetter("stamp_s")


@dataclass(frozen=True, slots=True)
class Reading:
    stamp_s: float
    pose: Pose
    """odom_from_base."""
    driven_m: float = 0.0
    """Along the whole path so far."""
    turned_rad: float = 0.0
    """Left and right added up."""

    def towards(self, other: Reading, stamp_s: float) -> Reading:
        """Interpolates, or extrapolates, at a constant speed."""
        share = (stamp_s - self.stamp_s) / (other.stamp_s - self.stamp_s)
        x, y = (self.pose.xy + share * (other.pose.xy - self.pose.xy)).tolist()
        return Reading(
            stamp_s,
            Pose(x, y, wrap_angle(self.pose.yaw_rad + share * self.pose.turn_to(other.pose))),
            self.driven_m + share * (other.driven_m - self.driven_m),
            self.turned_rad + share * (other.turned_rad - self.turned_rad),
        )


class Odometry:
    def __init__(self) -> None:
        self._readings: list[Reading] = []
        self._lock = threading.Lock()

    @property
    def newest(self) -> Reading | None:
        with self._lock:
            return self._readings[-1] if self._readings else None

    def add(self, stamp_s: float, pose: Pose) -> bool:
        """False if this cannot follow the last reading: the clock or the odometry has restarted."""
        if not math.isfinite(stamp_s + pose.x + pose.y + pose.yaw_rad):
            return True
        pose = Pose(pose.x, pose.y, pose.yaw_rad)  # A height from wheels is only drift.
        with self._lock:
            readings = self._readings
            last = readings[-1] if readings else Reading(-math.inf, pose)
            elapsed_s = stamp_s - last.stamp_s
            step_m, turn_rad = last.pose.distance_to(pose), abs(last.pose.turn_to(pose))
            if elapsed_s < -REORDERED_S:
                return False
            if max(step_m / TOP_SPEED_M_S, turn_rad / TOP_TURN_RAD_S) > abs(elapsed_s) + 0.1:
                return False
            if elapsed_s > 0:
                readings.append(
                    Reading(stamp_s, pose, last.driven_m + step_m, last.turned_rad + turn_rad)
                )
                if readings[0].stamp_s < stamp_s - 2 * KEPT_S:
                    del readings[: bisect_left(readings, stamp_s - KEPT_S, key=_STAMP) - 1]
        return True

    def at(self, stamp_s: float) -> Reading | None:
        with self._lock:
            readings = self._readings
            index = bisect_left(readings, stamp_s, key=_STAMP)
            if index < len(readings):
                if readings[index].stamp_s == stamp_s:
                    return readings[index]
                return readings[index - 1].towards(readings[index], stamp_s) if index else None
            if len(readings) < 2 or (ahead_s := stamp_s - readings[-1].stamp_s) > EXTRAPOLATED_S:
                return None
            # The speed is taken over as long a span as it is used for, which tames jitter.
            earlier = bisect_left(readings, readings[-1].stamp_s - ahead_s, key=_STAMP) - 1
            return readings[max(earlier, 0)].towards(readings[-1], stamp_s)

    def pose_at(self, stamp_s: float) -> Pose | None:
        reading = self.at(stamp_s)
        return reading.pose if reading else None

    def path(self, start: Reading, end: Reading, step_m: float, most: int = 20) -> list[Reading]:
        """Readings after `start`, about `step_m` apart, of which `end` is the last."""
        steps = min(math.ceil((end.driven_m - start.driven_m) / step_m), most)
        stamps_s = np.linspace(start.stamp_s, end.stamp_s, max(steps, 1) + 1)[1:-1]
        return [*filter(None, map(self.at, stamps_s.tolist())), end]
