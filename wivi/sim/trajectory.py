"""The motion of a robot that turns on the spot and drives in straight lines."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from wivi.geometry.pose import Pose, wrap_angle


@dataclass(frozen=True)
class Speeds:
    drive_m_s: float = 0.5
    turn_rad_s: float = 1.0


@dataclass(frozen=True, eq=False)
class Trajectory:
    times_s: np.ndarray
    """(N,) from 0."""
    poses: np.ndarray
    """(N, 3) x, y and a yaw that is not wrapped."""
    floor: str = ""

    @classmethod
    def through(
        cls,
        start: Pose,
        corners: np.ndarray,
        end_yaw_rad: float | None = None,
        speeds: Speeds | None = None,
    ) -> Trajectory:
        """From the start to each of (N, 2) corners in turn."""
        speeds, poses = speeds or Speeds(), [start.vector]

        def turn_to(yaw_rad: float) -> None:
            x, y, heading_rad = poses[-1]
            poses.append(np.array([x, y, heading_rad + wrap_angle(yaw_rad - heading_rad)]))

        for corner in corners:
            east_m, north_m = corner - poses[-1][:2]
            if math.hypot(east_m, north_m) > 1e-3:
                turn_to(math.atan2(north_m, east_m))
                poses.append(np.append(corner, poses[-1][2]))
        if end_yaw_rad is not None:
            turn_to(end_yaw_rad)
        steps = np.diff(poses, axis=0, prepend=poses[:1])
        driving_s = np.linalg.norm(steps[:, :2], axis=1) / speeds.drive_m_s
        turning_s = np.abs(steps[:, 2]) / speeds.turn_rad_s
        return cls(np.cumsum(driving_s + turning_s), np.array(poses), start.floor)

    @property
    def duration_s(self) -> float:
        return float(self.times_s[-1])

    def pose_at(self, time_s: float) -> Pose:
        """Before the start and after the end, the robot stands."""
        x, y, yaw_rad = (float(np.interp(time_s, self.times_s, axis)) for axis in self.poses.T)
        return Pose(x, y, wrap_angle(yaw_rad), floor=self.floor)

    def every(self, period_s: float) -> list[Pose]:
        return [self.pose_at(time_s) for time_s in np.arange(0, self.duration_s, period_s).tolist()]
