"""The order in which to visit stops: S-shaped where there is room, and short everywhere.

Sweeping whole lanes, as JVWL does in its corridor, would leave and enter every room once a lane.
So this is a short tour in which a step across the lanes costs extra.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from wivi.surveyor.plan.space import FreeSpace

CROSSING_COST = 0.25
"""Added for each metre across the lanes."""
_MIN_GAIN_M = 0.01
_LONGEST_MOVED_RUN = 3


def drive_distances(space: FreeSpace, cells: np.ndarray) -> np.ndarray:
    """(N, N) metres of driving between N distinct cells, by way of the ones between them."""
    reach_m, _, nearest = dijkstra(
        space.graph, indices=cells, min_only=True, return_predecessors=True
    )
    by_cell = np.argsort(cells)
    owner = by_cell[np.searchsorted(cells, nearest, sorter=by_cell)]
    steps = space.graph.tocoo()
    border = owner[steps.row] != owner[steps.col]
    near, far = steps.row[border], steps.col[border]
    metres = reach_m[near] + steps.data[border] + reach_m[far]
    by_length = np.argsort(metres)
    pairs = owner[near] * len(cells) + owner[far]
    best = by_length[np.unique(pairs[by_length], return_index=True)[1]]
    shape = (len(cells), len(cells))
    neighbours = sparse.csr_matrix((metres[best], (owner[near[best]], owner[far[best]])), shape)
    distances_m = np.empty(shape, np.float32)
    for rows in np.array_split(np.arange(len(cells)), 1 + len(cells) // 256):
        distances_m[rows] = dijkstra(neighbours, indices=rows)
    return distances_m


def driving_order(distances_m: np.ndarray, across_m: np.ndarray, first: int) -> np.ndarray:
    """A permutation of N stops that begins with `first`; `across_m` is each one's (N,) lane."""
    count = len(across_m)
    # A last stop that is no distance from any other lets the route end anywhere.
    cost = np.zeros((count + 1, count + 1), np.float32)
    for stop in range(count):
        cost[stop, :count] = distances_m[stop] + CROSSING_COST * abs(across_m - across_m[stop])
    order = np.append(_nearest_first(cost[:count, :count], first), count)
    while _reverse_stretches(cost, order) + _move_runs(cost, order):
        pass
    return order[:-1]


def _nearest_first(cost: np.ndarray, first: int) -> list[int]:
    order, visited = [first], np.zeros(len(cost), np.float32)
    while len(order) < len(cost):
        visited[order[-1]] = np.inf
        order.append(int((cost[order[-1]] + visited).argmin()))
    return order


def _reverse_stretches(cost: np.ndarray, order: np.ndarray) -> int:
    """One pass of 2-opt, in place; returns the number of changes."""
    changes, legs = 0, cost[order[:-1], order[1:]]
    for i in range(1, len(order) - 2):
        joins = cost[order[i - 1]][order[i:-1]] + cost[order[i]][order[i + 1 :]]
        gains = legs[i - 1] + legs[i:] - joins
        if gains.max() > _MIN_GAIN_M:
            end = i + gains.argmax() + 1
            order[i:end] = order[i:end][::-1]
            changes, legs = changes + 1, cost[order[:-1], order[1:]]
    return changes


def _move_runs(cost: np.ndarray, order: np.ndarray) -> int:
    """One pass of Or-opt, in place: a few stops move to where they are less of a detour."""
    changes, legs = 0, cost[order[:-1], order[1:]]
    for length in range(1, _LONGEST_MOVED_RUN + 1):
        for i in range(1, len(order) - length):
            run, end = order[i : i + length], i + length
            saving = legs[i - 1] + legs[end - 1] - cost[order[i - 1], order[end]]
            head, tail = cost[run[0]][order], cost[run[-1]][order]
            detours = np.array([head[:-1] + tail[1:], tail[:-1] + head[1:]]) - legs
            detours[:, i - 1 : end] = np.inf
            if saving - detours.min() > _MIN_GAIN_M:
                backwards, leg = divmod(int(detours.argmin()), len(legs))
                rest = np.delete(order, slice(i, end))
                place = leg + 1 if leg < i else leg + 1 - length
                order[:] = np.insert(rest, place, run[::-1] if backwards else run)
                changes, legs = changes + 1, cost[order[:-1], order[1:]]
    return changes
