"""A robot's true pose through time, and what its wheels and its SLAM system make of it."""

import math
from dataclasses import replace

import numpy as np

from wivi.geometry.pose import Pose
from wivi.sim.odometer import Odometer
from wivi.sim.site import Site
from wivi.sim.trajectory import Trajectory

_SLAM_ERROR_M = 0.01


class Robot:
    """It stands until it is given a trajectory."""

    def __init__(self, site: Site, pose: Pose, time_s: float) -> None:
        self.site, self.time_s = site, time_s
        self._ride: tuple[str, float] | None = None
        self.odometer = Odometer(site.random("odometry", site.day))
        self.velocity = np.zeros(3)
        """Forwards, sideways and turning, over the last step."""
        self.put_at(pose)

    def put_at(self, pose: Pose) -> None:
        """Stops the robot there. The wheels notice nothing of being carried."""
        self.follow(Trajectory.through(pose, np.empty((0, 2))))

    def follow(self, trajectory: Trajectory) -> None:
        self._trajectory, self._began_s = trajectory, self.time_s
        self.pose = self.pose_at(self.time_s)

    def ride(self, floor: str, duration_s: float) -> None:
        """Stands in the closed lift for that long, and is then at the same place on that floor."""
        self.put_at(self.pose)
        self._ride = floor, self.time_s + duration_s

    @property
    def in_lift(self) -> bool:
        return self._ride is not None

    def advance_to(self, time_s: float) -> None:
        pose = self.pose_at(time_s)
        step = self.pose.inverse() @ pose
        self.odometer.moved(step)
        self.velocity = step.vector / max(time_s - self.time_s, 1e-9)
        self.pose, self.time_s = pose, time_s
        if self._ride and time_s >= self._ride[1]:
            self.put_at(self.site.to_map(self.site.to_plan(pose), self._ride[0]))
            self._ride = None

    def pose_at(self, time_s: float) -> Pose:
        return self._trajectory.pose_at(time_s - self._began_s)

    @property
    def remaining_s(self) -> float:
        return max(0.0, self._began_s + self._trajectory.duration_s - self.time_s)

    @property
    def slam_pose(self) -> Pose:
        """A SLAM map is slightly warped, so its error depends on the place."""
        x, y = self.pose.x, self.pose.y
        return replace(
            self.pose, x=x + _SLAM_ERROR_M * math.sin(y), y=y + _SLAM_ERROR_M * math.cos(x)
        )
