"""The panorama descriptor: the columns of all cameras, laid around one circle of bearings.

Two panoramas from one place differ only by a turn, whichever way the robot faced. So they compare
places at any heading, and the turn that fits best is the heading. A panorama is kept as its
Fourier series, in which a turn is a product.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from wivi.geometry.camera import Camera
from wivi.geometry.pose import wrap_angle
from wivi.retrieval.whitening import unit

BEARINGS_RAD = np.linspace(0, math.tau, 48, endpoint=False)
STEP_RAD = math.tau / len(BEARINGS_RAD)
BLUR_RAD = 0.18
"""About the parallax between neighbouring survey points."""

_HARMONICS = np.arange(12)
# All but the first also stand for their negative twin.
_BLUR = np.exp(-0.5 * (_HARMONICS * BLUR_RAD) ** 2) * np.where(_HARMONICS, math.sqrt(2), 1)


@dataclass(frozen=True)
class FieldOfView:
    """The bearings that a camera sees, from the robot's base."""

    yaw_rad: float
    width_rad: float

    @staticmethod
    @lru_cache(maxsize=64)
    def of(camera: Camera) -> FieldOfView:
        width, height = camera.size
        left, right = camera.rays(np.array([[0.1 * width, height / 2], [0.9 * width, height / 2]]))
        axis = camera.base_from_optical[:3, 2]
        return FieldOfView(
            math.atan2(axis[1], axis[0]), math.acos(np.clip(left @ right, -1, 1)) / 0.8
        )

    def turned(self, yaw_rad: float) -> FieldOfView:
        return FieldOfView(self.yaw_rad + yaw_rad, self.width_rad)

    def bearings_rad(self, columns: int) -> np.ndarray:
        return self.yaw_rad + self.width_rad * (0.5 - (np.arange(columns) + 0.5) / columns)


Columns = tuple[FieldOfView, np.ndarray]
"""Where an image looked, and its (columns, size) descriptors."""


def panorama_of(views: Sequence[Columns], yaw_rad: float = 0.0) -> np.ndarray:
    """(harmonics, size) complex64 of length 1; in the map frame if the robot faced `yaw_rad`."""
    blur = _BLUR.astype(np.float32)[:, None]
    parts = [
        (blur * _phases(-yaw_rad - field.bearings_rad(len(columns))).T) @ columns
        for field, columns in views
    ]
    return unit(np.sum([unit(part.ravel()) for part in parts], axis=0)).reshape(parts[0].shape)


def turned(panoramas: np.ndarray, turns_rad: np.ndarray) -> np.ndarray:
    """Turns each of (panoramas, harmonics, size) by its own angle."""
    return panoramas * _phases(-turns_rad)[..., None]


def seen_by(views: Sequence[Columns], yaw_rad: float) -> np.ndarray:
    """Those of BEARINGS_RAD at which the views' panorama holds anything to speak of."""
    yaws_rad, widths_rad = np.transpose([(s.yaw_rad + yaw_rad, s.width_rad) for s, _ in views])
    aside_rad = np.abs(wrap_angle(BEARINGS_RAD[:, None] - yaws_rad))
    return BEARINGS_RAD[(aside_rad < widths_rad / 2 + 0.75 * BLUR_RAD).any(axis=1)]


def within(panoramas: np.ndarray, bearings_rad: np.ndarray) -> np.ndarray:
    """(panoramas, N) real vectors whose products are the panoramas' at these bearings alone."""
    if len(bearings_rad) == len(BEARINGS_RAD):
        return panoramas.view(np.float32).reshape(len(panoramas), -1)
    waves = _phases(bearings_rad[::2]) * np.where(_HARMONICS, math.sqrt(2), 1).astype(np.float32)
    return (waves @ panoramas).real.reshape(len(panoramas), -1)


def correlate(panorama: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(others, bearings) similarities, with `panorama` turned by each of BEARINGS_RAD."""
    by_harmonic = (others.swapaxes(0, 1) @ panorama.conj()[..., None])[..., 0]
    return (by_harmonic.T @ _AT_BEARINGS.T).real


def best_turn_rad(similarities: np.ndarray, near: int | None = None) -> float:
    """The peak of (bearings,) similarities, between steps; the one beside `near`, if given."""
    steps = np.arange(len(similarities)) if near is None else near + np.arange(-2, 3)
    peak = steps[np.take(similarities, steps, mode="wrap").argmax()]
    before, at, after = np.take(similarities, peak + np.arange(-1, 2), mode="wrap")
    between = (after - before) / max(2 * (2 * at - before - after), 1e-9)
    return wrap_angle(float(peak + np.clip(between, -0.5, 0.5)) * STEP_RAD)


def _phases(angles_rad: np.ndarray) -> np.ndarray:
    """(angles, harmonics)."""
    return np.exp(1j * angles_rad[:, None] * _HARMONICS).astype(np.complex64)


_AT_BEARINGS = _phases(BEARINGS_RAD)
