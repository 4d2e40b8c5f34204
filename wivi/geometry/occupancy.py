"""A SLAM map of the floor."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wivi.geometry.pose import Pose

FREE, OCCUPIED, UNKNOWN = 0, 100, -1


@dataclass(frozen=True, eq=False)
class OccupancyMap:
    """An occupancy grid, laid out as nav_msgs/OccupancyGrid is."""

    cells: np.ndarray
    """(rows, columns) int8 of FREE, OCCUPIED and UNKNOWN; rows run along the origin's y axis."""
    resolution_m: float
    origin: Pose
    """The outer corner of cell (0, 0) in the map frame."""

    def to_map(self, cells: np.ndarray) -> np.ndarray:
        """(N, 2) rows and columns to the (N, 2) x, y of those cells' centres."""
        local = (np.asarray(cells)[..., ::-1] + 0.5) * self.resolution_m
        return local @ self.origin.matrix[:2, :2].T + self.origin.xy

    def to_cells(self, xy: np.ndarray) -> np.ndarray:
        """(N, 2) x, y to (N, 2) rows and columns, which may lie outside the grid."""
        local = (np.asarray(xy) - self.origin.xy) @ self.origin.matrix[:2, :2]
        return np.floor(local[..., ::-1] / self.resolution_m).astype(int)

    def at(self, xy: np.ndarray) -> np.ndarray:
        """(N,) states of the cells under (N, 2) points; UNKNOWN outside the grid."""
        cells = self.to_cells(xy)
        clipped = np.clip(cells, 0, np.array(self.cells.shape) - 1)
        inside = (cells == clipped).all(axis=-1)
        return np.where(inside, self.cells[clipped[..., 0], clipped[..., 1]], UNKNOWN)
