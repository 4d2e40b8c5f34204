"""The positions at which WiFi is judged: the reference points, and the floor between them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from wivi.geometry.occupancy import OCCUPIED
from wivi.survey.points import spacing_m

_BRIDGED_SPACINGS = 3.0
_AROUND = np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)])


@dataclass(frozen=True, eq=False)
class Cells:
    xy: np.ndarray
    """(cells, 2). The first ones are the reference points, in their order."""
    points: np.ndarray
    """(cells,) the nearest reference point."""
    step_m: np.ndarray
    """() half the spacing of the reference points."""

    @classmethod
    def around(cls, points: np.ndarray, occupancy_at: Callable[[np.ndarray], np.ndarray]) -> Cells:
        """A lattice that bridges the gaps between (points, 3), and reaches one step beyond."""
        xy = points[:, :2]
        step_m = max(spacing_m(xy) / 2, 0.01)
        tree = KDTree(xy)
        pairs = xy[tree.query_pairs(2 * _BRIDGED_SPACINGS * step_m, output_type="ndarray")]
        bridges = [share * pairs[:, 0] + (1 - share) * pairs[:, 1] for share in (0.25, 0.5, 0.75)]
        steps = np.unique(np.round((np.vstack([xy, *bridges]) - xy[0]) / step_m), axis=0)
        lattice = xy[0] + step_m * np.unique((steps[:, None] + _AROUND).reshape(-1, 2), axis=0)
        distance_m, nearest = tree.query(lattice)
        kept = distance_m > 0.55 * step_m
        kept &= occupancy_at(lattice) != OCCUPIED
        return cls(
            np.vstack([xy, lattice[kept]]), np.r_[: len(xy), nearest[kept]], np.array(step_m)
        )

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.xy)

    @cached_property
    def neighbours(self) -> np.ndarray:
        """(cells, 10) each cell and those beside it, filled up with the number of cells."""
        return self.tree.query(self.xy, k=10, distance_upper_bound=1.6 * float(self.step_m))[1]

    @cached_property
    def variance_m2(self) -> float:
        return float(self.xy.var(axis=0).sum())

    def at(self, values: np.ndarray, xy: np.ndarray) -> np.ndarray:
        """Interpolates (cells,) values at (N, 2) positions, without jumps (Franke and Little)."""
        distance_m, near = self.tree.query(xy, k=range(1, min(6, len(self.xy)) + 1))
        weights = (distance_m[:, -1:] / (distance_m + 1e-6) - 1) ** 2 + 1e-12
        return (weights * values[near]).sum(axis=1) / weights.sum(axis=1)
