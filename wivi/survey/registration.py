"""Finding the rigid motion that lays one SLAM map on another, or why there is none.

A correlation of coarse images at every heading proposes motions, and ICP on the walls refines them.
"""

import math
from dataclasses import replace

import cv2
import numpy as np
from scipy import fft, ndimage
from scipy.spatial import KDTree

from wivi.errors import WiviError
from wivi.geometry.occupancy import FREE, OCCUPIED, OccupancyMap
from wivi.geometry.pose import IDENTITY, Pose

WALL_TOLERANCE_M = 0.15
"""A wall that has moved by less is the same wall."""
_MAX_MISFIT, _MAX_LOCAL_MISFIT = 0.4, 0.6
"""The share of the walls that may differ, in the whole map and around one surveyed place."""
_COARSE_CELLS, _MAX_COARSE_CELLS, _MIN_COARSE_M = 128, 512, 0.15
_HEADING_STEP_DEG, _PEAKS_A_HEADING, _CANDIDATES = 2, 3, 40
_MIN_WALL_CELLS = 50
_DISTINCT_M = 0.5
"""Two motions are different answers if they put the walls this far apart."""
_PART_SPACING_M, _PART_RADIUS_M = 3.0, 4.0
_MAX_SAMPLES_AMISS = 0.02
"""Of the survey's samples, how many may lie in parts of the map that do not fit."""


class _Walls:
    """The wall cells that face free space. How thick a wall is drawn varies between maps."""

    def __init__(self, occupancy: OccupancyMap, which: str) -> None:
        self.occupancy = occupancy
        beside_free = cv2.dilate((occupancy.cells == FREE).astype(np.uint8), np.ones((3, 3))) > 0
        xy = occupancy.to_map(np.argwhere(beside_free & (occupancy.cells == OCCUPIED)))
        if len(xy) < _MIN_WALL_CELLS:
            raise WiviError(f"The {which} map has too few walls to be aligned.")
        self.xy = np.random.default_rng(0).permutation(xy)
        """(N, 2), shuffled so that any first few are a fair sample."""
        self.tree = KDTree(self.xy)
        self.extent_m = float(np.hypot(*np.ptp(xy, axis=0)))

    def distances_m(self, xy: np.ndarray) -> np.ndarray:
        return self.tree.query(xy)[0]

    def image(self, centre: np.ndarray, size: int, cell_m: float) -> np.ndarray:
        """(size, size) by y and x, around `centre`: 1 at walls, -0.3 in free space, else 0."""
        steps_m = (np.arange(size) - (size - 1) / 2) * cell_m
        grid = np.stack(np.meshgrid(steps_m, steps_m), axis=-1) + centre
        image = np.where(self.occupancy.at(grid) == FREE, -0.3, 0.0).astype(np.float32)
        columns, rows = np.rint((self.xy - centre) / cell_m + (size - 1) / 2).astype(int).T
        image[rows.clip(0, size - 1), columns.clip(0, size - 1)] = 1
        return cv2.GaussianBlur(image, (0, 0), 0.7)


def register(old: OccupancyMap, new: OccupancyMap, surveyed_xy: np.ndarray) -> Pose:
    """new_from_old. It must be unique, and hold around each of (N, 2) points in the old map."""
    source, target = _Walls(old, "surveyed"), _Walls(new, "new")
    tolerance_m = max(WALL_TOLERANCE_M, old.resolution_m, new.resolution_m)
    motions, misfits = _candidates(source, target, tolerance_m, 180)
    best = _icp(source.xy[:20_000], target, motions[misfits.argmin()], 2 * tolerance_m, tolerance_m)
    if (misfit := _misfit(source, target, best, tolerance_m)) > _MAX_MISFIT:
        raise WiviError(
            f"The two maps do not fit: at best, {misfit:.0%} of the walls differ. The new map "
            "shows another place, or one of the two is bent or scaled."
        )
    _check_rigid(source, target, best, surveyed_xy, tolerance_m)
    for motion, other in zip(motions, misfits, strict=True):
        apart_m = _apart_m(source.xy[:600], best, motion)
        if apart_m > _DISTINCT_M and other < 1.25 * misfit + 0.03:
            raise WiviError(
                f"The two maps fit in more than one way, {apart_m:.1f} m and "
                f"{abs(math.degrees(best.turn_to(motion))):.0f}° apart, with {misfit:.0%} and "
                f"{other:.0%} of the walls differing. The building is too symmetric to choose "
                "between them, so survey again in the new map."
            )
    return best


def frame_shift_m(old: OccupancyMap, new: OccupancyMap) -> float:
    """How far the walls have moved together, if the new map is the old with its origin moved.

    Zero unless that explains most of the difference. Only turns of a few degrees are tried.
    """
    try:
        source, target = _Walls(old, "surveyed"), _Walls(new, "new")
    except WiviError:
        return 0.0
    tolerance_m = max(WALL_TOLERANCE_M, old.resolution_m, new.resolution_m)
    motions, misfits = _candidates(source, target, tolerance_m, _HEADING_STEP_DEG)
    if misfits.min() >= _misfit(source, target, IDENTITY, tolerance_m) / 2:
        return 0.0
    return _apart_m(source.xy[:600], motions[misfits.argmin()], IDENTITY)


def _candidates(
    source: _Walls, target: _Walls, tolerance_m: float, turn_deg: int
) -> tuple[list[Pose], np.ndarray]:
    """Motions that fit locally, and the (motions,) share of the walls that then differ."""
    cell_m = max(
        source.extent_m / _COARSE_CELLS, target.extent_m / _MAX_COARSE_CELLS, _MIN_COARSE_M
    )
    motions = [
        _icp(source.xy[:600], target, motion, 2 * cell_m, tolerance_m)
        for motion in _proposals(source, target, cell_m, turn_deg)
    ]
    return motions, np.array([_misfit(source, target, one, tolerance_m) for one in motions])


def _moved(motion: Pose, xy: np.ndarray) -> np.ndarray:
    return xy @ motion.matrix[:2, :2].T + motion.xy


def _apart_m(xy: np.ndarray, first: Pose, second: Pose) -> float:
    return float(np.linalg.norm(_moved(first, xy) - _moved(second, xy), axis=1).mean())


def _proposals(source: _Walls, target: _Walls, cell_m: float, turn_deg: int) -> list[Pose]:
    """The best distinct peaks of the correlation, over headings within `turn_deg` of zero."""
    centres = [(walls.xy.min(axis=0) + walls.xy.max(axis=0)) / 2 for walls in (source, target)]
    small, large = (math.ceil(walls.extent_m / cell_m) + 6 for walls in (source, target))
    template, size = source.image(centres[0], small, cell_m), fft.next_fast_len(small + large, True)
    spectrum = fft.rfft2(target.image(centres[1], large, cell_m), (size, size))
    peaks = []
    for yaw_rad in map(math.radians, range(-turn_deg, turn_deg + 1, _HEADING_STEP_DEG)):
        turn = cv2.getRotationMatrix2D(((small - 1) / 2,) * 2, -math.degrees(yaw_rad), 1.0)
        turned = cv2.warpAffine(template, turn, (small, small))
        scores = fft.irfft2(spectrum * fft.rfft2(turned, (size, size)).conj(), (size, size))
        is_peak = scores == ndimage.maximum_filter(scores, 5, mode="wrap")
        cells, heights = np.argwhere(is_peak), scores[is_peak]
        for index in np.argsort(-heights)[:_PEAKS_A_HEADING]:
            shift = (cells[index, ::-1] + small) % size - small + (small - large) / 2
            x, y = (centres[1] + shift * cell_m).tolist()
            peaks.append((heights[index], Pose(x, y, yaw_rad) @ Pose(*(-centres[0]).tolist())))
    motions: list[Pose] = []
    for _, motion in sorted(peaks, key=lambda peak: -peak[0]):
        if all(_apart_m(source.xy[:50], motion, other) > 2 * cell_m for other in motions):
            motions.append(motion)
            if len(motions) == _CANDIDATES:
                break
    return motions


def _icp(xy: np.ndarray, target: _Walls, motion: Pose, start_m: float, end_m: float) -> Pose:
    """Iterative closest points, pairing within a distance that shrinks from start to end."""
    for reach_m in np.geomspace(start_m, end_m, 30):
        distances_m, nearest = target.tree.query(_moved(motion, xy), distance_upper_bound=reach_m)
        if (paired := np.isfinite(distances_m)).sum() < 3:
            break
        first, second = xy[paired], target.xy[nearest[paired]]
        (xx, x_y), (y_x, yy) = (first - first.mean(axis=0)).T @ (second - second.mean(axis=0))
        turn = Pose(yaw_rad=math.atan2(x_y - y_x, xx + yy))
        x, y = (second.mean(axis=0) - _moved(turn, first.mean(axis=0))).tolist()
        motion = replace(turn, x=x, y=y)
    return motion


def _misfit(source: _Walls, target: _Walls, motion: Pose, tolerance_m: float) -> float:
    """The share of old walls that are gone, or of new ones in old free space, if that is more."""
    gone = target.distances_m(_moved(motion, source.xy[:3000])) > tolerance_m
    new = _moved(motion.inverse(), target.xy[:3000])
    is_added = source.distances_m(new) > tolerance_m
    in_free_space = is_added & (source.occupancy.at(new) == FREE)
    return max(gone.mean(), in_free_space.sum() / max((in_free_space | ~is_added).sum(), 1))


def _check_rigid(
    source: _Walls, target: _Walls, motion: Pose, surveyed_xy: np.ndarray, tolerance_m: float
) -> None:
    """Each surveyed part of the map must fit where the whole does, and no better beside it."""
    cells, counts = np.unique(np.round(surveyed_xy / _PART_SPACING_M), axis=0, return_counts=True)
    misfits = []
    for centre, count in zip(cells * _PART_SPACING_M, counts, strict=True):
        xy = source.xy[sorted(source.tree.query_ball_point(centre, _PART_RADIUS_M))[:300]]
        if len(xy) < _MIN_WALL_CELLS:
            continue
        local = _icp(xy, target, motion, 5 * tolerance_m, tolerance_m)
        whole, alone = (
            np.mean(target.distances_m(_moved(one, xy)) <= tolerance_m) for one in (motion, local)
        )
        has_moved = _apart_m(xy, motion, local) > tolerance_m and alone > whole + 0.1
        if has_moved or whole < 1 - _MAX_LOCAL_MISFIT:
            misfits.append((int(count), *centre.tolist()))
    if (count := sum(misfit[0] for misfit in misfits)) > _MAX_SAMPLES_AMISS * len(surveyed_xy):
        _, x, y = max(misfits)
        raise WiviError(
            f"No rigid motion fits the whole survey: {count} of its {len(surveyed_xy)} samples lie "
            f"where the walls have moved against the rest, as around ({x:.0f}, {y:.0f}) in the "
            "old map. Delete that area with `wivi prune --area`, or survey again in the new map."
        )
