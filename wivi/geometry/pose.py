"""The pose of a ground robot."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

Angle = TypeVar("Angle", float, np.ndarray)


def wrap_angle(angle_rad: Angle) -> Angle:
    """The same direction, in [-pi, pi)."""
    return (angle_rad + math.pi) % math.tau - math.pi


@dataclass(frozen=True, slots=True)
class Pose:
    """A planar pose with a height, in metres and radians. An unknown heading is NaN.

    Poses compose as transforms do: `map_from_base = map_from_odom @ odom_from_base`.
    """

    x: float = 0.0
    y: float = 0.0
    yaw_rad: float = 0.0
    z: float = 0.0
    floor: str = ""
    """The floor whose map frame this is in. It is empty in a building with one floor."""

    @classmethod
    def from_matrix(cls, matrix: np.ndarray) -> Pose:
        """The planar part of a (4, 4) transform."""
        x, y, z = matrix[:3, 3].tolist()
        return cls(x, y, math.atan2(matrix[1, 0], matrix[0, 0]), z)

    @property
    def has_heading(self) -> bool:
        return not math.isnan(self.yaw_rad)

    @property
    def xy(self) -> np.ndarray:
        return np.array([self.x, self.y])

    @property
    def vector(self) -> np.ndarray:
        """(3,) x, y and yaw: the order of every covariance in this package."""
        return np.array([self.x, self.y, self.yaw_rad])

    @property
    def matrix(self) -> np.ndarray:
        """(4, 4) homogeneous transform."""
        cos, sin = math.cos(self.yaw_rad), math.sin(self.yaw_rad)
        return np.array(
            [[cos, -sin, 0, self.x], [sin, cos, 0, self.y], [0, 0, 1, self.z], [0, 0, 0, 1.0]]
        )

    def inverse(self) -> Pose:
        cos, sin = math.cos(self.yaw_rad), math.sin(self.yaw_rad)
        return Pose(
            -cos * self.x - sin * self.y, sin * self.x - cos * self.y, -self.yaw_rad, -self.z
        )

    def distance_to(self, other: Pose) -> float:
        """Metres across the floor. Poses on different floors are infinitely far apart."""
        if self.floor != other.floor:
            return math.inf
        return math.hypot(self.x - other.x, self.y - other.y)

    def turn_to(self, other: Pose) -> float:
        """The signed turn, in radians, that gives this pose the other's heading."""
        return wrap_angle(other.yaw_rad - self.yaw_rad)

    def is_near(self, other: Pose, distance_m: float, turn_rad: float = math.inf) -> bool:
        """Whether the two are the same within these limits. An unknown heading matches any."""
        return self.distance_to(other) <= distance_m and not abs(self.turn_to(other)) > turn_rad

    def __matmul__(self, other: Pose) -> Pose:
        if other == IDENTITY:  # Keeps the position of a pose whose heading is unknown.
            return self
        cos, sin = math.cos(self.yaw_rad), math.sin(self.yaw_rad)
        return Pose(
            self.x + cos * other.x - sin * other.y,
            self.y + sin * other.x + cos * other.y,
            wrap_angle(self.yaw_rad + other.yaw_rad),
            self.z + other.z,
            self.floor,
        )


IDENTITY = Pose()


def compose(poses: np.ndarray, step: Pose) -> np.ndarray:
    """`pose @ step` for (N, 3) x, y and yaw."""
    x, y, yaw = poses.T
    cos, sin = np.cos(yaw), np.sin(yaw)
    turned = wrap_angle(yaw + step.yaw_rad)
    return np.array([x + cos * step.x - sin * step.y, y + sin * step.x + cos * step.y, turned]).T
