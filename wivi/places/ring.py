"""Lays the columns of all cameras around one ring of bearings.

Two rings from one place differ only by a turn, whichever way the robot faced. So rings compare
places at any heading, and the turn that fits best is the heading.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wivi.geometry.camera import Camera
from wivi.geometry.pose import wrap_angle
from wivi.places.columns import unit

BEARINGS_RAD = np.linspace(0, math.tau, 36, endpoint=False)
STEP_RAD = math.tau / len(BEARINGS_RAD)
BLUR_RAD = 0.18
"""About the parallax between neighbouring survey points."""

_TURNS = (np.arange(len(BEARINGS_RAD)) - np.arange(len(BEARINGS_RAD))[:, None]) % len(BEARINGS_RAD)


@dataclass(frozen=True)
class Sector:
    """The bearings that a camera sees, from the robot's base."""

    yaw_rad: float
    width_rad: float

    @classmethod
    def of(cls, camera: Camera) -> Sector:
        width, height = camera.size
        left, right = camera.rays(np.array([[0.1 * width, height / 2], [0.9 * width, height / 2]]))
        axis = camera.base_from_optical[:3, 2]
        return cls(math.atan2(axis[1], axis[0]), math.acos(np.clip(left @ right, -1, 1)) / 0.8)

    def turned(self, yaw_rad: float) -> Sector:
        return Sector(self.yaw_rad + yaw_rad, self.width_rad)

    def spread(self, columns: int) -> np.ndarray:
        """(bearings, columns) weights of each column at each bearing."""
        bearings_rad = self.yaw_rad + self.width_rad * (0.5 - (np.arange(columns) + 0.5) / columns)
        apart_rad = wrap_angle(BEARINGS_RAD[:, None] - bearings_rad)
        near = np.abs(apart_rad) < 4 * BLUR_RAD  # Smaller weights would be slow, denormal floats.
        return (near * np.exp(-0.5 * (apart_rad / BLUR_RAD) ** 2)).astype(np.float32)


View = tuple[Sector, np.ndarray]
"""Where an image looked, and its (columns, size) descriptors."""


def ring_of(views: Sequence[View], yaw_rad: float = 0.0) -> np.ndarray:
    """(bearings, size) of length 1 in all, in the map frame if the robot faced `yaw_rad`."""
    parts = [sector.turned(yaw_rad).spread(len(columns)) @ columns for sector, columns in views]
    return unit(sum(unit(part.ravel()) for part in parts)).reshape(parts[0].shape)


def seen_by(views: Sequence[View], yaw_rad: float) -> np.ndarray:
    """(bearings,) bool: where the views' ring holds anything to speak of."""
    spreads = [sector.turned(yaw_rad).spread(len(columns)) for sector, columns in views]
    return np.hstack(spreads).max(axis=1) > 0.5


def correlate(ring: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(others, bearings) similarities, with `ring` turned by each of BEARINGS_RAD."""
    return others.reshape(len(others), -1) @ ring[_TURNS].reshape(len(ring), -1).T


def best_turn_rad(similarities: np.ndarray, near: int | None = None) -> float:
    """The peak of (bearings,) similarities, between steps; the one beside `near`, if given."""
    steps = np.arange(len(similarities)) if near is None else near + np.arange(-2, 3)
    peak = steps[np.take(similarities, steps, mode="wrap").argmax()]
    before, at, after = np.take(similarities, peak + np.arange(-1, 2), mode="wrap")
    between = (after - before) / max(2 * (2 * at - before - after), 1e-9)
    return wrap_angle(float(peak + np.clip(between, -0.5, 0.5)) * STEP_RAD)
