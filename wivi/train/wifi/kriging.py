"""Interpolation of values that were measured at scattered spots, as sparse matrices."""

import itertools

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from wivi.survey.points import spacing_m

_NEIGHBOURS = 24


def best_kriging(
    spots: np.ndarray, values: np.ndarray, cells: np.ndarray
) -> tuple[csr_array, csr_array]:
    """The smoothness that best predicts each spot from the others: to the spots, and to cells."""
    ranges_m = max(spacing_m(spots), 0.01) * np.array([3, 8, 20])
    tried = {
        (range_m, nugget): _kriging(spots, spots, range_m, nugget, skip=min(1, len(spots) - 1))
        for range_m, nugget in itertools.product(ranges_m, (0.01, 0.05, 0.25))
    }
    range_m, nugget = min(tried, key=lambda key: np.square(tried[key] @ values - values).sum())
    return tried[range_m, nugget], _kriging(spots, cells, range_m, nugget, skip=0)


def _kriging(
    spots: np.ndarray, at: np.ndarray, range_m: float, nugget: float, skip: int
) -> csr_array:
    """(at, spots) weights. Each row uses only its nearest spots, so the cost is linear."""

    def matern(offsets: np.ndarray) -> np.ndarray:
        distance = np.hypot(offsets[..., 0], offsets[..., 1]) / range_m
        return (1 + distance) * np.exp(-distance) + 10  # The constant frees the local mean.

    near = KDTree(spots).query(at, k=range(1 + skip, min(_NEIGHBOURS, len(spots)) + 1))[1]
    among = matern(spots[near][:, :, None] - spots[near][:, None]) + nugget * np.eye(near.shape[1])
    weights = np.linalg.solve(among, matern(spots[near] - at[:, None])[..., None])
    return _rows_summing_to_one(weights[..., 0], near, len(spots))


def local_mean(spots: np.ndarray, at: np.ndarray) -> csr_array:
    """(at, spots) weights of a plain, broad average."""
    distance_m, near = KDTree(spots).query(at, k=range(1, min(_NEIGHBOURS, len(spots)) + 1))
    weights = np.exp(-0.5 * (distance_m / (3 * spacing_m(spots) + 0.01)) ** 2) + 1e-9
    return _rows_summing_to_one(weights, near, len(spots))


def _rows_summing_to_one(weights: np.ndarray, columns: np.ndarray, width: int) -> csr_array:
    starts = np.arange(len(weights) + 1) * weights.shape[1]
    shares = weights / weights.sum(axis=1, keepdims=True)
    return csr_array((shares.ravel(), columns.ravel(), starts), shape=(len(weights), width))
