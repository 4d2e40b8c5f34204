"""Finds the WiFi fingerprints that a newer survey of the same ground contradicts."""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from wivi.survey.points import spacing_m

_CHANGE_OVER_STEP = 1.6
_STEPS, _POOLED_POINTS = 4, 8


def superseded(
    features: np.ndarray | csr_array, point: np.ndarray, day: np.ndarray, points: np.ndarray
) -> np.ndarray:
    """(rows,) bool, for (rows, features) fingerprints with their reference points and days.

    A day is superseded where its fingerprints differ more from the newest ones at the same points
    than from its own at the next points: there, time has changed more than distance does.
    """
    result = np.zeros(len(day), bool)
    if len(np.unique(day)) < 2:
        return result
    visits, visit = np.unique(np.column_stack([day, point]), axis=0, return_inverse=True)
    visit = visit.ravel()
    shares = 1 / np.bincount(visit)[visit]
    means = csr_array((shares, (visit, np.arange(len(day)))), dtype=np.float32) @ features

    def squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        offsets = means[first] - means[second]
        return (offsets * offsets).sum(axis=1)

    newest = np.full(len(points), -1)
    np.maximum.at(newest, visits[:, 1], np.arange(len(visits)))
    reach_m = 1.2 * spacing_m(points)
    old = np.zeros(len(visits), bool)
    for today in np.unique(day):
        visited = np.flatnonzero(visits[:, 0] == today)
        xyz, latest = points[visits[visited, 1]], newest[visits[visited, 1]]
        shared = np.flatnonzero(latest != visited)
        if len(shared) and len(visited) > 1:
            beside = KDTree(xyz).query(xyz[shared], range(2, min(_STEPS + 1, len(xyz)) + 1))[1]
            step = np.mean([squared_distances(visited[shared], b) for b in visited[beside].T], 0)
            change = squared_distances(visited[shared], latest[shared])
            pooled = range(1, min(_POOLED_POINTS, len(shared)) + 1)
            distance_m, near = KDTree(xyz[shared]).query(xyz, pooled)
            changed = change[near].sum(axis=1) > _CHANGE_OVER_STEP * step[near].sum(axis=1)
            old[visited] = changed & (distance_m[:, 0] < reach_m)
    return old[visit]
