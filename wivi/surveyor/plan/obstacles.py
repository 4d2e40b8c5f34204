"""The grid that plans are made on."""

import math

import numpy as np

from wivi.geometry.occupancy import FREE, OCCUPIED, OccupancyMap

MAX_FREE_CELLS = 1_500_000
MAX_CELLS = 16_000_000


def planning_grid(occupancy: OccupancyMap, keep_out: OccupancyMap | None = None) -> OccupancyMap:
    """The floor with the mask's occupied cells as walls; coarser, if it is very large.

    The mask may have a resolution and an origin of its own, as in Nav2's keep-out filter.
    """
    excess = max(
        (occupancy.cells == FREE).sum() / MAX_FREE_CELLS, occupancy.cells.size / MAX_CELLS, 1
    )
    grid = _coarsened(occupancy, math.ceil(math.sqrt(excess)))
    if keep_out is not None:
        free = np.argwhere(grid.cells == FREE)
        covered = free[keep_out.at(grid.to_map(free)) == OCCUPIED]
        # A line in a finer mask can pass between the centres of the floor's cells.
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
