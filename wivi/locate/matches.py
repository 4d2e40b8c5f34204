"""Corners paired with landmarks, and the stance that lines them up."""

from __future__ import annotations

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
        observed = self.bearing + self.sway @ stance[3:]
        return wrapped(bearing_of(self._across(stance), self.up) - observed)

    def refine(self, stance: np.ndarray, scale_rad: float) -> tuple[np.ndarray, np.ndarray]:
        """One Gauss-Newton step that discounts errors over `scale_rad`, and its information."""
        errors, across = self.errors(stance), self._across(stance)
        back = -np.exp(-1j * stance[2])
        moves = np.column_stack([np.full((len(self), 2), (back, 1j * back)), -1j * self.centre])
        jacobian = np.column_stack(
            [bearing_change(across[:, None], self.up[:, None], moves) - (0, 0, 1), -self.sway]
        )
        weights = (1 + np.abs(errors / scale_rad) ** 2) ** -2 / BEARING_SIGMA_RAD**2
        weighted = jacobian.conj().T * weights
        information = (weighted @ jacobian).real + _PRIOR
        gradient = (weighted @ errors).real + _PRIOR[:, 3:] @ stance[3:]
        return stance - np.linalg.solve(information, gradient), information

    def _across(self, stance: np.ndarray) -> np.ndarray:
        return (self.xy - complex(*stance[:2])) * np.exp(-1j * stance[2]) - self.centre
