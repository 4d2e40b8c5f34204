"""Reference points, and the splits that hold out whole places or whole days.

A random split of samples leaks: neighbours in time share their light, people and radio channel.
"""

import numpy as np
from scipy.spatial import KDTree

MOVING_GRID_M = 1.0
"""The spacing of reference points along a survey that was taken on the move."""

_STOP_RADII_M = (0.05, 0.08, 0.12, 0.18, 0.27, 0.4)
_NIGHT_S = 6 * 3600.0
_PAUSE_STEPS = 5
"""A pause of this many usual intervals between samples ends a walk."""
_MIN_WALKS, _OVERLAP_SPACINGS = 12, 3.0


def reference_points(
    poses: np.ndarray, grid_m: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Groups (samples, 4) x, y, yaw, z into (points, 3) xyz, and gives each sample's point.

    Without `grid_m`, the points are the survey's stops if it has any.
    """
    xyz = poses[:, [0, 1, 3]]
    if grid_m is None:
        for radius_m in _STOP_RADII_M:
            points, _ = _cluster(xyz, radius_m)
            gap_m = float(np.quantile(_gaps_m(points), 0.1))
            if len(xyz) >= 2 * len(points) and gap_m > 2.5 * radius_m:
                return _cluster(xyz, 0.45 * min(gap_m, MOVING_GRID_M))
    return _cluster(xyz, 0.75 * (grid_m or MOVING_GRID_M))


def spacing_m(points: np.ndarray) -> float:
    """The median distance from one of (points, 2 or 3) to its nearest neighbour."""
    return float(np.median(_gaps_m(points)))


def survey_days(stamps_s: np.ndarray, visits: np.ndarray) -> np.ndarray:
    """(samples,) day numbers from 0, oldest first. A new visit or a night starts a new day."""
    order = np.lexsort((stamps_s, visits))
    starts = (np.diff(visits[order]) != 0) | (np.diff(stamps_s[order]) > _NIGHT_S)
    days = np.zeros(len(order), int)
    days[order[1:]] = np.cumsum(starts)
    return days


def held_out_folds(
    points: np.ndarray, days: np.ndarray, count: int = 5, groups: np.ndarray | None = None
) -> np.ndarray:
    """(samples,) fold numbers below `count`, from each sample's point and day.

    Folds are whole days if nearly every point was seen on several, and whole places otherwise.
    The places of one of the `place_groups` stay together.
    """
    if _revisited(points, days):  # In runs of days, because what changes tends to stay changed.
        order = np.unique(days, return_inverse=True)[1]
        return order * min(count, order.max() + 1) // (order.max() + 1)
    # Shuffled, because a fixed stride would hold out whole rows of a grid.
    order = np.unique(points if groups is None else groups, return_inverse=True)[1]
    return np.random.default_rng(0).permutation(order.max() + 1)[order] % count


def place_groups(xy: np.ndarray, points: np.ndarray, stamps_s: np.ndarray) -> np.ndarray:
    """(samples,) the groups of places to give `held_out_folds`, for samples in order of capture.

    The samples of one walk share their errors, such as a phone's cached readings or a drift of the
    labels. So the groups are whole walks if there are many that overlap, and else single points.
    """
    pauses_s = np.abs(np.diff(stamps_s, prepend=stamps_s[0]))
    walks = np.cumsum(pauses_s > _PAUSE_STEPS * np.median(pauses_s))
    _, first, point = np.unique(points, return_index=True, return_inverse=True)
    spots, groups = xy[first], walks[first]
    if len(np.unique(groups)) < _MIN_WALKS:
        return points
    reach_m = _OVERLAP_SPACINGS * spacing_m(spots)
    pairs = KDTree(spots).query_pairs(reach_m, output_type="ndarray")
    overlapping = np.unique(pairs[groups[pairs[:, 0]] != groups[pairs[:, 1]]])
    return groups[point] if 3 * len(overlapping) >= len(spots) else points


def _revisited(points: np.ndarray, days: np.ndarray) -> bool:
    """Whether nine in ten samples lie at a point that was also surveyed on another day."""
    days_at_point = np.bincount(np.unique(np.column_stack([points, days]), axis=0)[:, 0])
    return bool(np.mean(days_at_point[points] > 1) >= 0.9)


def _gaps_m(points: np.ndarray) -> np.ndarray:
    if len(points) < 2:
        return np.array([MOVING_GRID_M])
    return KDTree(points).query(points, k=2)[0][:, 1]


def _cluster(xyz: np.ndarray, radius_m: float) -> tuple[np.ndarray, np.ndarray]:
    """Picks centres more than `radius_m` apart, where samples are densest first."""
    _, first, counts = np.unique(
        np.round(xyz / (radius_m / 4)), axis=0, return_index=True, return_counts=True
    )
    spots = xyz[first]
    tree = KDTree(spots)
    density = np.array([counts[near].sum() for near in tree.query_ball_point(spots, radius_m / 4)])
    covered = np.zeros(len(spots), bool)
    centres = []
    for spot in np.lexsort((first, -density)):
        if not covered[spot]:
            centres.append(first[spot])
            covered[tree.query_ball_point(spots[spot], radius_m)] = True
    point = KDTree(xyz[np.sort(centres)]).query(xyz)[1]
    sums = np.column_stack([np.bincount(point, axis) for axis in xyz.T])
    return sums / np.bincount(point)[:, None], point
