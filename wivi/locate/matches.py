"""Corners paired with landmarks, and the stance that lines them up."""

from __future__ import annotations

import cmath
from dataclasses import dataclass

import numpy as np

from wivi.landmarks.atlas import Atlas
from wivi.landmarks.bearings import SWAY_SIGMA_RAD, bearing_change, bearing_of, wrapped
from wivi.locate.sight import Sight

BEARING_SIGMA_RAD = 0.003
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
        across = self._across(stance)
        errors, back = self._errors(across, stance), -cmath.exp(-1j * stance[2])
        rows = np.empty((6, len(self)), complex)  # The Jacobian's five, then the errors.
        rows[0], rows[1], rows[2] = back, 1j * back, -1j * self.centre
        rows[:3] = bearing_change(across, self.up, rows[:3])
        rows[2] -= 1
        rows[3:5], rows[5] = -self.sway.T, errors
        rows *= 1 / BEARING_SIGMA_RAD / (1 + (np.abs(errors) / scale_rad) ** 2)
        products = rows.view(float) @ rows.view(float).T
        information = products[:5, :5] + _PRIOR
        gradient = products[:5, 5] + _PRIOR[:, 3:] @ stance[3:]
        return stance - np.linalg.solve(information, gradient), information

    def _across(self, stance: np.ndarray) -> np.ndarray:
        return (self.xy - complex(*stance[:2])) * cmath.exp(-1j * stance[2]) - self.centre

    def _errors(self, across: np.ndarray, stance: np.ndarray) -> np.ndarray:
        return wrapped(bearing_of(across, self.up) - self.bearing - self.sway @ stance[3:])
