"""Where the survey's images were taken from, and which of them see the same things."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

NEIGHBOURS = 8
MIN_BASELINE_M = 0.2
MAX_TURN_RAD = 1.0
METRES_PER_RAD = 1.5
"""How far a camera must move for its image to change as much as it does in a turn."""

# Neighbours are sought around these offsets from a view, so that baselines vary in length and
# direction however dense or sparse the survey is.
_PROBES_M = np.concatenate(
    [
        radius * np.exp(1j * (np.arange(4) * np.pi / 2 + ring * np.pi / 4))
        for ring, radius in enumerate([0.6, 1.1, 0.3, 1.7, 2.5, 4.0])
    ]
)


@dataclass(frozen=True, eq=False)
class Viewpoints:
    """Where each image was taken from, in the frame of the robot's base. All are (views,)."""

    sample: np.ndarray
    centre: np.ndarray
    height_m: np.ndarray

    def placed(self, stances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each view's centre in the map and its (5,) stance, given those of the samples."""
        x, y, yaw = stances[self.sample, :3].T
        return x + 1j * y + np.exp(1j * yaw) * self.centre, stances[self.sample]


class ViewIndex:
    """Finds, `among` some views, those taken nearest to a given camera and facing its way."""

    def __init__(self, centres: np.ndarray, azimuths_rad: np.ndarray, among: np.ndarray) -> None:
        self._centres, self._facing = centres, np.exp(1j * azimuths_rad)
        self._among = among
        self._tree = KDTree(_key(centres, self._facing)[among])

    def nearest(self, centres: np.ndarray, azimuths_rad: np.ndarray, count: int) -> np.ndarray:
        """(..., count) views; the last is repeated if the survey has too few."""
        ranks = np.minimum(np.arange(count) + 1, len(self._among))
        return self._among[self._tree.query(_key(centres, np.exp(1j * azimuths_rad)), ranks)[1]]

    def neighbours(self) -> dict[int, np.ndarray]:
        """For each indexed view, up to NEIGHBOURS others to triangulate it with."""
        probes = self._centres[:, None] + self._facing[:, None] * _PROBES_M
        found = self.nearest(probes, np.angle(self._facing)[:, None], 2)
        found = found.transpose(0, 2, 1).reshape(len(probes), -1)
        apart = np.abs(self._centres[found] - self._centres[:, None]) >= MIN_BASELINE_M
        alike = np.abs(np.angle(self._facing[found] / self._facing[:, None])) <= MAX_TURN_RAD
        usable = apart & alike
        return {
            view: np.array(
                list(dict.fromkeys(found[view, usable[view]].tolist()))[:NEIGHBOURS], int
            )
            for view in self._among
        }


def _key(centres: np.ndarray, facing: np.ndarray) -> np.ndarray:
    return np.stack(np.broadcast_arrays(centres, METRES_PER_RAD * facing), axis=-1).view(float)
