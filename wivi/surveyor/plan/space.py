"""The part of a map that a round robot can reach, and paths across it."""

import math
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra

from wivi.errors import WiviError
from wivi.geometry.occupancy import FREE, OCCUPIED, OccupancyMap

RADIUS_M = 0.25
MAX_FREE_CELLS, MAX_CELLS = 1_500_000, 16_000_000
"""A larger map is planned on a coarser grid."""
START_TOLERANCE_M = 0.5
"""A robot may stand closer to a wall than it would plan to go, at its dock for instance."""


class FreeSpace:
    """The cells that the robot's centre can reach from its start. Unknown space is a wall.

    Without a start, it is the largest free region.
    """

    def __init__(
        self,
        occupancy: OccupancyMap,
        radius_m: float = RADIUS_M,
        start_xy: np.ndarray | None = None,
        keep_out: OccupancyMap | None = None,
    ) -> None:
        self.occupancy = _planning_grid(occupancy, keep_out)
        self.radius_m = radius_m
        self.start_xy = start_xy
        free = np.pad(self.occupancy.cells == FREE, 1)
        clearance_m = ndimage.distance_transform_edt(free)[1:-1, 1:-1] * self.occupancy.resolution_m
        self.reachable = self._region(clearance_m > radius_m + 1e-9)
        """(rows, columns) mask over `occupancy`."""
        self.xy = self.occupancy.to_map(np.argwhere(self.reachable))
        """(cells, 2) centres of the reachable cells."""
        self.clearance_m = clearance_m[self.reachable]
        """(cells,) distance from each to the centre of the nearest obstacle's cell."""

    def nearest(self, xy: np.ndarray) -> int:
        """The index of the reachable cell that is closest to a point."""
        return int(np.square(self.xy - xy).sum(axis=1).argmin())

    def contains(self, xy: np.ndarray) -> np.ndarray:
        """(N,) whether the robot can reach each of (N, 2) points."""
        cells = self.occupancy.to_cells(xy)
        clipped = np.clip(cells, 0, np.array(self.reachable.shape) - 1)
        return (cells == clipped).all(axis=-1) & self.reachable[clipped[..., 0], clipped[..., 1]]

    def path(self, from_xy: np.ndarray, to_xy: np.ndarray) -> np.ndarray | None:
        """(N, 2) corners of a short collision-free path, both ends included, if there is one."""
        ends = np.array([from_xy, to_xy], float)
        if self._is_straight(*ends):
            return ends
        source, target = self.nearest(ends[0]), self.nearest(ends[1])
        if not self.contains(ends[1]) or math.dist(ends[0], self.xy[source]) > START_TOLERANCE_M:
            return None
        for limit_m in (3 * math.dist(*ends) + 3, math.inf):  # Most detours are short.
            drive_m, towards_target = dijkstra(
                self.graph, indices=target, limit=limit_m, return_predecessors=True
            )
            if np.isfinite(drive_m[source]):
                break
        cells = [source]
        while cells[-1] != target:
            cells.append(towards_target[cells[-1]])
        points = np.vstack([ends[0], self.xy[cells], ends[1]])
        corners = [points[0]]
        for last, following in pairwise(points[1:]):
            if not self._is_straight(corners[-1], following):
                corners.append(last)
        return np.array([*corners, points[-1]])

    @cached_property
    def graph(self) -> sparse.csr_matrix:
        """(cells, cells) metres between neighbours. No step cuts a corner."""
        index = np.full(np.add(self.reachable.shape, 2), -1, np.int32)
        rows, columns = np.argwhere(self.reachable).T + 1
        index[rows, columns] = np.arange(len(rows))
        steps = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]
        neighbours = np.column_stack([index[rows + i, columns + j] for i, j in steps])
        sides = [np.minimum(index[rows + i, columns], index[rows, columns + j]) for i, j in steps]
        is_open = (neighbours >= 0) & (np.column_stack(sides) >= 0)
        metres = np.broadcast_to(np.hypot(*np.transpose(steps)), is_open.shape)[is_open]
        starts = np.concatenate([[0], is_open.sum(axis=1).cumsum()])
        return sparse.csr_matrix(
            (metres * self.occupancy.resolution_m, neighbours[is_open], starts),
            (len(rows), len(rows)),
        )

    def _is_straight(self, from_xy: np.ndarray, to_xy: np.ndarray) -> bool:
        return bool(self.contains(points_along(from_xy, to_xy, self.occupancy.resolution_m)).all())

    def _region(self, fits: np.ndarray) -> np.ndarray:
        regions, count = ndimage.label(fits)
        if not count:
            raise WiviError(
                f"The map has no free space for a robot of radius {self.radius_m:g} m. "
                "Check the radius, the keep-out mask, and the map's `negate` and thresholds."
            )
        if self.start_xy is None:
            return regions == np.bincount(regions[fits]).argmax()
        distances_m = np.linalg.norm(
            self.occupancy.to_map(np.argwhere(fits)) - self.start_xy, axis=1
        )
        is_free = self.occupancy.at(self.start_xy) == FREE
        if not (is_free and distances_m.min() <= self.radius_m + START_TOLERANCE_M):
            x, y = self.start_xy
            raise WiviError(
                f"The start ({x:.2f}, {y:.2f}) is not in free space: the nearest place for a robot "
                f"of radius {self.radius_m:g} m is {distances_m.min():.2f} m from it."
            )
        return regions == regions[fits][distances_m.argmin()]


def points_along(from_xy: np.ndarray, to_xy: np.ndarray, cell_m: float) -> np.ndarray:
    """(N, 2) points on a line, several in each cell that it crosses."""
    return np.linspace(from_xy, to_xy, 2 + int(4 * math.dist(from_xy, to_xy) / cell_m))


def _planning_grid(occupancy: OccupancyMap, keep_out: OccupancyMap | None = None) -> OccupancyMap:
    """The map with the mask's occupied cells as walls; coarser, if it is very large.

    The mask may have a resolution and an origin of its own, as in Nav2's keep-out filter.
    """
    excess = max(
        (occupancy.cells == FREE).sum() / MAX_FREE_CELLS, occupancy.cells.size / MAX_CELLS, 1
    )
    grid = _coarsened(occupancy, math.ceil(math.sqrt(excess)))
    if keep_out is not None:
        free = np.argwhere(grid.cells == FREE)
        covered = free[keep_out.at(grid.to_map(free)) == OCCUPIED]
        # A line in a finer mask can pass between the centres of the map's cells.
        touched = grid.to_cells(keep_out.to_map(np.argwhere(keep_out.cells == OCCUPIED)))
        touched = touched[((touched >= 0) & (touched < grid.cells.shape)).all(axis=1)]
        grid.cells[tuple(np.vstack([covered, touched]).T)] = OCCUPIED
    return grid


def _coarsened(occupancy: OccupancyMap, factor: int) -> OccupancyMap:
    """A copy, in which a cell is free only if all that it covers is."""
    rows, columns = np.array(occupancy.cells.shape) // factor
    blocks = occupancy.cells[: rows * factor, : columns * factor].reshape(
        rows, factor, columns, factor
    )
    highest, lowest = blocks.max(axis=(1, 3)), blocks.min(axis=(1, 3))
    cells = np.where(highest == OCCUPIED, highest, lowest)
    return OccupancyMap(cells, occupancy.resolution_m * factor, occupancy.origin)
