"""Interpolation of values that were measured at scattered spots, as sparse matrices."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from wivi.survey.points import spacing_m
from wivi.wifi.cells import gaussian

_NEIGHBOURS = 24
_RANGES, _NUGGETS = (3, 8, 20), (0.01, 0.05, 0.25, 1.0)
"""The choices for `Kriging`. The ranges are in spacings of the spots."""
_MAX_TRIAL_SPOTS = 300


@dataclass(frozen=True)
class Kriging:
    """A Gaussian process with a Matérn kernel. Only nearby spots count, so the cost is linear."""

    range_m: float
    nugget: float

    @classmethod
    def fit(cls, spots: np.ndarray, values: csr_array, groups: np.ndarray) -> Kriging:
        """The smoothness that best predicts (spots, N) values from those of other groups."""
        tried = np.random.default_rng(0).permutation(len(spots))[:_MAX_TRIAL_SPOTS]
        near = neighbours_in_other_groups(spots, groups)[tried]

        def error(kriging: Kriging) -> float:
            predicted = kriging.weights(spots, spots[tried], near) @ values
            return float(np.square((predicted - values[tried]).data).sum())

        step_m = max(spacing_m(spots), 0.01)
        choices = itertools.product(_RANGES, _NUGGETS)
        return min((cls(step_m * steps, nugget) for steps, nugget in choices), key=error)

    def weights(self, spots: np.ndarray, at: np.ndarray, near: np.ndarray) -> csr_array:
        """(at, spots), using the (at, neighbours) spots that `near` lists."""
        x, y = np.moveaxis((spots[near] - at[:, None]) / self.range_m, -1, 0)
        among = _matern(x[:, :, None] - x[:, None], y[:, :, None] - y[:, None])
        among += self.nugget * np.eye(near.shape[1])
        weights = np.linalg.solve(among, _matern(x, y)[..., None])[..., 0]
        return _rows_summing_to_one(weights, near, len(spots))


def neighbours(spots: np.ndarray, at: np.ndarray) -> np.ndarray:
    """(at, neighbours) indices of the nearest spots."""
    return KDTree(spots).query(at, k=range(1, min(_NEIGHBOURS, len(spots)) + 1))[1]


def neighbours_in_other_groups(spots: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(spots, neighbours) for predicting each spot without its group. A lone spot gets itself."""
    near = KDTree(spots).query(spots, k=range(1, min(4 * _NEIGHBOURS, len(spots)) + 1))[1]
    own_group = groups[near] == groups[:, None]
    own_group = own_group + (near == np.arange(len(spots))[:, None]).astype(int)
    order = np.argsort(own_group, axis=1, kind="stable")
    return np.take_along_axis(near, order[:, : np.clip(len(spots) - 1, 1, _NEIGHBOURS)], axis=1)


def local_mean(spots: np.ndarray, at: np.ndarray, near: np.ndarray) -> csr_array:
    """(at, spots) weights of a plain, broad average."""
    distance_m = np.linalg.norm(spots[near] - at[:, None], axis=2)
    weights = gaussian(distance_m, 3 * spacing_m(spots) + 0.01) + 1e-9
    return _rows_summing_to_one(weights, near, len(spots))


def _matern(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    distance = np.sqrt(x * x + y * y)
    return (1 + distance) * np.exp(-distance) + 10  # The constant frees the local mean.


def _rows_summing_to_one(weights: np.ndarray, columns: np.ndarray, width: int) -> csr_array:
    starts = np.arange(len(weights) + 1) * weights.shape[1]
    shares = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return csr_array((shares.ravel(), columns.ravel(), starts), shape=(len(weights), width))
