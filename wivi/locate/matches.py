"""Corners paired with landmarks, and the stance that lines them up."""

from __future__ import annotations

import cmath
from dataclasses import dataclass

import numpy as np

from wivi.landmarks.atlas import Atlas
from wivi.landmarks.bearings import SWAY_SIGMA_RAD, bearing_change, bearing_of, wrapped
from wivi.locate.sight import Sight

BEARING_SIGMA_RAD = 0.003
CELL_RAD = 0.25

_DRAWS = np.random.default_rng(0).random((64, 4))
_PRIOR = np.diag([1e-2, 1e-2, 1e-2, SWAY_SIGMA_RAD**-2, SWAY_SIGMA_RAD**-2])


@dataclass(frozen=True, eq=False)
class Matches:
    """All are (matches,), but `sway`, which is (matches, 2)."""

    corner: np.ndarray
    bearing: np.ndarray
    sway: np.ndarray
    centre: np.ndarray
    """Of the camera, on the base."""
    landmark: np.ndarray
    xy: np.ndarray
    """Of the landmark, in the map."""
    up: np.ndarray
    """From the camera to the landmark."""

    @classmethod
    def of(cls, sight: Sight, corners: np.ndarray, atlas: Atlas, landmarks: np.ndarray) -> Matches:
        strips = sight.strip[corners]
        return cls(
            corners,
            sight.bearings[corners],
            sight.sway[corners],
            sight.centres[strips],
            landmarks,
            atlas.landmark_xy[landmarks],
            atlas.landmark_height_m[landmarks] - sight.heights_m[strips],
        )

    def __len__(self) -> int:
        return len(self.corner)

    def __getitem__(self, chosen: np.ndarray) -> Matches:
        return Matches(*(values[chosen] for values in vars(self).values()))

    def errors(self, stance: np.ndarray) -> np.ndarray:
        """Expected less observed bearings."""
        return self._errors(self._across(stance), stance)

    def refine(self, stance: np.ndarray, scale_rad: float) -> tuple[np.ndarray, np.ndarray]:
        """One Gauss-Newton step that discounts errors over `scale_rad`, and its information."""
        rows = self._linearised(stance)
        rows *= 1 / (1 + (np.abs(rows[5]) * (BEARING_SIGMA_RAD / scale_rad)) ** 2)
        products = rows.view(float) @ rows.view(float).T
        return stance + _step(products, stance), products[:5, :5] + _PRIOR

    def consensus(self, stance: np.ndarray, tolerance_rad: float) -> np.ndarray:
        """The stance nearby that most of the scene agrees with, rather than most corners.

        A bookshelf holds more corners than the rest of a room, and may have been nudged since the
        survey. Least squares would settle between the two; a vote by area picks the room.
        """
        cells = np.rint(self.bearing.real / CELL_RAD) + 100 * np.rint(self.bearing.imag / CELL_RAD)
        _, cell, crowd = np.unique(cells, return_inverse=True, return_counts=True)
        votes = 1 / (crowd[cell] + 4)
        drawn = np.searchsorted(votes.cumsum(), _DRAWS * votes.sum())
        rows = self._linearised(stance)
        few = np.ascontiguousarray(rows[:, drawn].transpose(1, 0, 2)).view(float)
        steps = _step(few @ few.transpose(0, 2, 1), stance)
        moves = np.column_stack([steps, np.ones(len(steps))]).astype(np.float32)
        errors = np.abs((moves @ rows.view(float).astype(np.float32)).view(np.complex64))
        agreement = np.maximum(tolerance_rad / BEARING_SIGMA_RAD - errors, 0)
        return stance + steps[(agreement @ votes).argmax()]

    def _linearised(self, stance: np.ndarray) -> np.ndarray:
        """(6, matches) derivatives of the errors by the stance, then the errors; all in sigmas."""
        across, back = self._across(stance), -cmath.exp(-1j * stance[2])
        rows = np.empty((6, len(self)), complex)
        rows[0], rows[1], rows[2] = back, 1j * back, -1j * self.centre
        rows[:3] = bearing_change(across, self.up, rows[:3])
        rows[2] -= 1
        rows[3:5], rows[5] = -self.sway.T, self._errors(across, stance)
        return rows * (1 / BEARING_SIGMA_RAD)

    def _across(self, stance: np.ndarray) -> np.ndarray:
        return (self.xy - complex(*stance[:2])) * cmath.exp(-1j * stance[2]) - self.centre

    def _errors(self, across: np.ndarray, stance: np.ndarray) -> np.ndarray:
        return wrapped(bearing_of(across, self.up) - self.bearing - self.sway @ stance[3:])


def _step(products: np.ndarray, stance: np.ndarray) -> np.ndarray:
    """The least-squares step, from (..., 6, 6) products of linearised rows."""
    gradient = products[..., :5, 5:] + _PRIOR[:, 3:] @ stance[3:, None]
    return -np.linalg.solve(products[..., :5, :5] + _PRIOR, gradient)[..., 0]
