"""The distinct positions that WiFi alone suggests, each with its covariance."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from wivi.geometry.floors import GAP_M
from wivi.wifi.cells import Cells

MAX_MODES = 32
_NEGLIGIBLE = 0.002
"""The share of the probability under which a mode is not reported."""
_VALLEY = 0.1
"""Two peaks are distinct if the way between them sinks under this share of the lower one."""
_OVERLAP = 6.0
"""The squared Mahalanobis distance under which two modes are one."""
_PULL = 2.0
"""The squared Mahalanobis distance by which other modes may move the best one's position."""
_MOST_OF_SURVEY = 0.75
"""A mode with this share of the whole survey's variance does not single out a place."""


@dataclass(frozen=True, eq=False)
class Mode:
    cells: np.ndarray
    """Indices of the cells that belong to it."""
    share: float
    """Its share of the probability."""
    xy: np.ndarray
    spread: np.ndarray
    """(2, 2) covariance of its cells about `xy`, before calibration."""


def find_modes(
    cells: Cells, probabilities: np.ndarray, spread_scale: float, blur_m: float
) -> list[Mode]:
    """The modes of (cells,) probabilities, heaviest first. Look-alike places are never averaged.

    Modes are joined if their covariances overlap; `RadioMap` explains the last two arguments.
    """

    def mode_of(members: np.ndarray, xy: np.ndarray | None = None) -> Mode:
        share = probabilities[members].sum()
        weights, spots = probabilities[members] / share, cells.xy[members]
        xy = weights @ spots if xy is None else xy
        spread = (weights * (spots - xy).T) @ (spots - xy) + np.eye(2) * cells.step_m**2 / 12
        return Mode(members, float(share), xy, spread)

    blur = blur_m**2 / spread_scale * np.eye(2)
    modes: list[Mode] = []
    for mode in map(mode_of, _basins(cells, probabilities)):
        for index, other in enumerate(modes):
            if _squared_distance(mode.xy, other, mode.spread + 2 * blur) < _OVERLAP * spread_scale:
                modes[index] = mode_of(np.r_[other.cells, mode.cells])
                break
        else:
            modes.append(mode)
    best, *others = sorted(modes, key=lambda mode: -mode.share)

    # The median has the least expected error. The other modes pull it, but only within the best.
    on_floor = [mode for mode in modes if math.dist(mode.xy, best.xy) < GAP_M]
    likely = np.concatenate([mode.cells for mode in on_floor])
    xy = _median(cells, likely, probabilities, best.xy)
    if _squared_distance(xy, best, blur) > _PULL * spread_scale:
        xy = _median(cells, best.cells, probabilities, best.xy)
    parts = [mode_of(best.cells, xy)]
    if np.trace(best.spread) > _MOST_OF_SURVEY * cells.variance_m2 and len(best.cells) > 1:
        # The same pose with half the probability, and the far half of the mode as its rival.
        along = (cells.xy[best.cells] - xy) @ np.linalg.eigh(best.spread)[1][:, -1]
        rival = mode_of(best.cells[along > min(0, np.median(along)) - 1e-9])
        half = best.share / 2
        parts = [Mode(m.cells, half, m.xy, m.spread) for m in (parts[0], rival)]
    return [*parts, *others]


def _basins(cells: Cells, probabilities: np.ndarray) -> list[np.ndarray]:
    """The cells of each distinct peak, heaviest first: a watershed without shallow valleys."""
    likely = np.flatnonzero(probabilities > 1e-4 * probabilities.max())
    likely = likely[np.argsort(-probabilities[likely], kind="stable")]
    heights = probabilities[likely]
    # Cells go by their rank from here on, so a peak has the smallest number in its basin.
    ranks = np.arange(len(likely))
    rank_of = np.full(len(probabilities) + 1, len(likely))
    rank_of[likely] = ranks
    beside = np.minimum(rank_of[cells.neighbours[likely]], ranks[:, None])
    peak = beside.min(axis=1)
    while (peak != peak[peak]).any():
        peak = peak[peak]

    saddles, sides = np.nonzero(peak[beside] != peak[:, None])
    pairs = np.sort([peak[saddles], peak[beside[saddles, sides]]], axis=0)
    highest = np.sort(np.unique(pairs[0] * len(likely) + pairs[1], return_index=True)[1])
    parent = list(range(len(likely)))

    def root(rank: int) -> int:
        while parent[rank] != rank:
            rank = parent[rank]
        return rank

    for saddle, pair in zip(saddles[highest], pairs.T[highest].tolist(), strict=True):
        higher, lower = sorted(map(root, pair))
        if heights[saddle] > _VALLEY * heights[lower]:
            parent[lower] = higher
    peaks, basin = np.unique(peak, return_inverse=True)
    basin = np.array([root(rank) for rank in peaks.tolist()])[basin]
    masses = np.bincount(basin, heights)
    heaviest = np.argsort(-masses, kind="stable")[:MAX_MODES]
    kept = heaviest[masses[heaviest] > _NEGLIGIBLE * masses.max()]
    return [likely[basin == name] for name in kept]


def _median(
    cells: Cells, members: np.ndarray, probabilities: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """The geometric median of some cells, by Weiszfeld's iteration."""
    spots, weights, xy = cells.xy[members], probabilities[members], start
    for _ in range(12):
        pull = weights / (np.hypot(*(spots - xy).T) + 0.1 * cells.step_m)
        xy = pull @ spots / pull.sum()
    return xy


def _squared_distance(xy: np.ndarray, mode: Mode, extra: np.ndarray | float) -> float:
    (xx, cross), (_, yy) = (mode.spread + extra).tolist()
    x, y = (xy - mode.xy).tolist()
    return float((yy * x * x - 2 * cross * x * y + xx * y * y) / (xx * yy - cross * cross))
