"""Laying out the cells at which WiFi is evaluated, and finding the free space beyond them."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from wivi.geometry.occupancy import FREE, OCCUPIED
from wivi.survey.points import spacing_m
from wivi.wifi.cells import Cells, gaussian

_BRIDGED_SPACINGS = 3.0
_MIN_GAP_M = 0.5
_AROUND = np.array([complex(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)])


def cells_around(points: np.ndarray, occupancy_at: Callable[[np.ndarray], np.ndarray]) -> Cells:
    """A lattice that bridges the gaps between (points, 3), and reaches one step beyond them."""
    xy = points[:, :2]
    step_m = max(spacing_m(xy) / 2, 0.01)
    tree = KDTree(xy)
    pairs = xy[tree.query_pairs(2 * _BRIDGED_SPACINGS * step_m, output_type="ndarray")]
    bridges = [share * pairs[:, 0] + (1 - share) * pairs[:, 1] for share in (0.25, 0.5, 0.75)]
    # As complex numbers, because NumPy finds their unique values much faster than unique rows.
    steps = np.unique(np.round((np.vstack([xy, *bridges]) - xy[0]) / step_m) @ (1, 1j))
    steps = np.unique(steps[:, None] + _AROUND)
    lattice = xy[0] + step_m * np.column_stack([steps.real, steps.imag])
    distance_m, nearest = tree.query(lattice)
    kept = (distance_m > 0.55 * step_m) & (occupancy_at(lattice) != OCCUPIED)
    return Cells(np.vstack([xy, lattice[kept]]), np.r_[: len(xy), nearest[kept]], np.array(step_m))


def unsurveyed_spread(
    cells: Cells, occupancy_at: Callable[[np.ndarray], np.ndarray], reach_m: float
) -> np.ndarray:
    """(points, 2, 2) the covariance that unsurveyed free space adds to an answer at each point.

    WiFi passes through walls. So a robot in the next room sounds like one at the survey's edge,
    the more so the nearer it is, and `reach_m` is the standard deviation of that nearness.
    """
    steps = np.mgrid[-6:7, -6:7].reshape(2, -1).T
    offsets = steps[np.hypot(*steps.T) <= 6] * reach_m / 3
    around = (cells.xy[: cells.points.max() + 1, None] + offsets).reshape(-1, 2)
    free = occupancy_at(around) == FREE
    unsurveyed = free.copy()
    gap_m = max(float(cells.step_m), _MIN_GAP_M)
    unsurveyed[free] = np.isinf(cells.tree.query(around[free], distance_upper_bound=gap_m)[0])
    nearness = gaussian(np.hypot(*offsets.T), reach_m)
    shares = unsurveyed.reshape(-1, len(offsets)) * nearness
    shares /= (free.reshape(-1, len(offsets)) @ nearness).clip(1)[:, None]
    return np.einsum("po,oi,oj->pij", shares, offsets, offsets).astype(np.float32)
