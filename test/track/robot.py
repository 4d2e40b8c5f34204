"""A simulated robot that feeds a tracker, and the building of look-alikes that it drives in."""

import math
from dataclasses import dataclass, replace

import numpy as np

from wivi import Estimate, Observation, Pose, Status
from wivi.evaluate.scores import is_wrong
from wivi.sim.odometer import Odometer
from wivi.sim.site import Site
from wivi.track.tracker import Tracker

COPIES = Site(rooms=2, floors=3, room_likeness="exact", floor_likeness="exact")
"""Six copies of one room. The survey covers the first room and the corridor of floors 1 and 2."""


@dataclass
class Result:
    estimate: Estimate
    truth: Pose | None

    @property
    def error_m(self):
        return self.estimate.pose.distance_to(self.truth)

    @property
    def ok(self):
        return self.estimate.status is Status.OK

    @property
    def sure_and_wrong(self):
        return self.ok and is_wrong(self.estimate.hypotheses[0], self.truth)

    @property
    def inside_99(self):
        miss = self.estimate.pose.xy - self.truth.xy
        return miss @ np.linalg.solve(self.estimate.covariance[:2, :2], miss) < 9.21


class Robot:
    """Its wheels are 1.5% too large, and veer."""

    def __init__(self, simulator, localizer):
        self.simulator, self.tracker = simulator, Tracker(localizer)
        self.cameras = list(simulator.cameras)
        self.odometer = Odometer(np.random.default_rng(0))
        self.pose, self.stamp_s = None, 100.0
        self._in_plan = None

    def move(self, pose, period_s=0.8, wheels=True):
        """A pose of None is in the lift. Without `wheels`, the odometry notices nothing."""
        before = self._in_plan
        self._in_plan = self.simulator.site.to_plan(pose) if pose else before
        self.pose, self.stamp_s = pose, self.stamp_s + period_s
        step = before.inverse() @ self._in_plan if before and wheels else Pose()
        self.tracker.add_odometry(self.stamp_s, self.odometer.moved(step))

    def observe(self, images=True, wifi=True):
        simulator, pose, stamp_s = self.simulator, self.pose, self.stamp_s
        frames = [simulator.frame(camera, pose, stamp_s) for camera in self.cameras if images]
        return Observation(frames, (), [simulator.scan(pose, stamp_s)] if wifi else [], stamp_s)

    def drive(self, poses, period_s=0.8, wheels=True, condition=None, **signals):
        results = []
        for pose in poses:
            self.move(pose, period_s, wheels)
            observation = self.observe(**signals)
            estimate = self.tracker.update(condition(observation) if condition else observation)
            results.append(Result(estimate, pose))
        return results


def circle(simulator, rows, first=0, room=0, floor="", step_m=0.4, radius_m=0.8):
    """Poses on a circle about the centre of a room."""
    building = simulator.building
    centre = Pose(*building.room_centres[0].tolist())
    centre = building.twin(centre) if room else centre
    turns = (Pose(yaw_rad=row * step_m / radius_m) for row in range(first, first + rows))
    poses = (centre @ turn @ Pose(radius_m, 0, math.pi / 2) for turn in turns)
    return [simulator.site.to_map(pose, floor) for pose in poses]


def unlit(observation):
    """Nothing but sensor noise."""
    random = np.random.default_rng(round(observation.stamp_s * 100))
    noise = random.integers(0, 4, (240, 320), np.uint8)
    return replace(observation, frames=[replace(f, image=noise) for f in observation.frames])
