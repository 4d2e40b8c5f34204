"""Wheel odometry that drifts."""

import math

import numpy as np

from wivi.geometry.pose import Pose

_DISTANCE_SCALE, _TURN_SCALE, _VEER_RAD_PER_M = 1.015, 0.99, 0.006
_SLIP_PER_ROOT_M = 0.008


class Odometer:
    def __init__(self, noise: np.random.Generator) -> None:
        self._noise = noise
        self.odom_from_base = Pose()

    def moved(self, step: Pose) -> Pose:
        """Counts a true step, given in the frame of the base before it."""
        distance_m = math.hypot(step.x, step.y)
        spread = _SLIP_PER_ROOT_M * math.sqrt(distance_m + 0.3 * abs(step.yaw_rad))
        slip = self._noise.normal(0, spread, 3) * [1, 0.3, 1]
        counted = step.vector * [_DISTANCE_SCALE, _DISTANCE_SCALE, _TURN_SCALE] + slip
        counted[2] += _VEER_RAD_PER_M * distance_m
        self.odom_from_base @= Pose(*counted.tolist())
        return self.odom_from_base
