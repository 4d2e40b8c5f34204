"""Finds the WiFi fingerprints that a newer survey of the same ground contradicts."""

import numpy as np
from scipy.spatial import KDTree

from wivi.survey.points import spacing_m

_CHANGE_OVER_STEP = 1.6
_STEPS, _POOLED_POINTS = 4, 8


def superseded(
    features: np.ndarray, point: np.ndarray, day: np.ndarray, points: np.ndarray
) -> np.ndarray:
    """(rows,) bool, for (rows, features) fingerprints with their reference points and days.

    A day is superseded where its fingerprints differ more from the newest ones at the same points
    than from its own at the next points: there, time has changed more than distance does.
    """
    result = np.zeros(len(features), bool)
    newest: dict[int, np.ndarray] = {}
    for today in np.unique(day)[::-1]:
        rows = np.flatnonzero(day == today)
        visited, which = np.unique(point[rows], return_inverse=True)
        means = np.zeros((len(visited), features.shape[1]))
        np.add.at(means, which, features[rows] / np.bincount(which)[which, None])
        shared = np.flatnonzero([p in newest for p in visited])
        if len(shared) and len(visited) > 1:
            xyz = points[visited]
            beside = KDTree(xyz).query(xyz[shared], range(2, min(_STEPS + 1, len(xyz)) + 1))[1]
            step = np.square(means[beside] - means[shared, None]).sum(axis=2).mean(axis=1)
            change = np.square([newest[p] for p in visited[shared]] - means[shared]).sum(axis=1)
            pooled = range(1, min(_POOLED_POINTS, len(shared)) + 1)
            distance_m, near = KDTree(xyz[shared]).query(xyz, pooled)
            changed = change[near].sum(axis=1) > _CHANGE_OVER_STEP * step[near].sum(axis=1)
            result[rows] = (changed & (distance_m[:, 0] < 1.2 * spacing_m(points)))[which]
        newest = dict(zip(visited, means, strict=True)) | newest
    return result
