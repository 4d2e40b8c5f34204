"""Where the robot can be at all."""

import numpy as np
from scipy.spatial import KDTree

from wivi.geometry.occupancy import FREE, OccupancyMap

_LEAST_SPACING_M = 0.75


class Ground:
    """The surroundings of the reference points, less the walls if there is a floor map."""

    def __init__(self, points: np.ndarray, occupancy: OccupancyMap | None) -> None:
        self.xy = points[:, :2]
        self._heights_m = points[:, 2]
        self._tree = KDTree(self.xy)
        gaps_m = self._tree.query(self.xy, k=2)[0][:, 1] if len(points) > 1 else [0.0]
        self.spacing_m = max(float(np.percentile(gaps_m, 75)), _LEAST_SPACING_M)
        # A map on which the survey itself runs through walls is the map of something else.
        self._occupancy = (
            occupancy if occupancy and np.mean(occupancy.at(self.xy) == FREE) > 0.8 else None
        )

    def is_open(self, xy: np.ndarray) -> np.ndarray:
        """(N,) bool for (N, 2) positions."""
        if self._occupancy:
            return self._occupancy.at(xy) == FREE
        return np.isfinite(self._tree.query(xy, distance_upper_bound=1.5 * self.spacing_m)[0])

    def height_m(self, xy: np.ndarray) -> float:
        return float(self._heights_m[self._tree.query(xy)[1]])
