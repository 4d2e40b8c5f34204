"""The positions at which WiFi is evaluated: the reference points, and a lattice between them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

_KERNEL_RADIUS = 3.0
"""In standard deviations."""


@dataclass(frozen=True, eq=False)
class Cells:
    xy: np.ndarray
    """(cells, 2). The first ones are the reference points, in their order."""
    points: np.ndarray
    """(cells,) the nearest reference point."""
    step_m: np.ndarray
    """() the spacing of the lattice, which is half that of the reference points."""

    def __len__(self) -> int:
        return len(self.xy)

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

    def kernels(self, sigma_m: float) -> csr_array:
        """(points, cells) a Gaussian of height 1 around each reference point."""
        if sigma_m not in self._kernels:
            points = KDTree(self.xy[: self.points.max() + 1])
            radius_m = _KERNEL_RADIUS * sigma_m
            near = points.sparse_distance_matrix(self.tree, radius_m, output_type="ndarray")
            heights = gaussian(near["v"], sigma_m).astype(np.float32)
            indices = near["i"].astype(np.int32), near["j"].astype(np.int32)
            self._kernels[sigma_m] = csr_array((heights, indices), shape=(points.n, len(self)))
        return self._kernels[sigma_m]

    @cached_property
    def _kernels(self) -> dict[float, csr_array]:
        return {}


def gaussian(distance_m: np.ndarray, sigma_m: float) -> np.ndarray:
    return np.exp(-0.5 * (distance_m / sigma_m) ** 2)


def interpolation(
    known: KDTree, xy: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For (N, 2) positions, (N, count) indices of the nearest known ones, weights and distances.

    The weights (Franke and Little) vanish at the last neighbour, so the result has no jumps.
    """
    distance_m, near = known.query(xy, k=range(1, min(count, known.n) + 1))
    weights = ((distance_m[:, -1:] + 1e-6) / (distance_m + 1e-6) - 1) ** 2 + 1e-12
    return near, weights / weights.sum(axis=1, keepdims=True), distance_m
