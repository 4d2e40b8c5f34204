"""Finding the labels of one drive that its odometry contradicts.

The drive is cut into segments wherever a label jumps. Segments that odometry joins again, as when
SLAM jumps away and back, form a group. Of two groups that meet at a jump, one is wrong.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from wivi.geometry.pose import IDENTITY, Pose, wrap_angle
from wivi.survey.slam import FAR_M, FAR_RAD, SlamLimits

JUMPED = "SLAM jumped away and back"
CONTRADICTED = "odometry contradicts their labels"
FLIPPING = "their labels flip between two values, as when two programs publish map→odom"

# The most that odometry errs by: a share of each distance or turn, and radians for each metre.
_DRIFT, _DRIFT_RAD_M = 0.15, 0.05
_UNSEEN_SPEED_M_S = 0.25
"""Between two samples that are far apart in time, the robot may have driven a detour."""
_MAX_PAUSE_S, _STILL_M = 600.0, 0.05
_MAJORITY = 3
_MIN_FLIPS = 6
_MAX_WRONG_PATH_M = 100.0
"""SLAM does not stay wrong for longer than this, unless it has only drifted."""
_SEGMENTS_REMEMBERED = 20


class Step(NamedTuple):
    """One sample of a drive."""

    stamp_s: float
    label: Pose
    odometry: Pose
    is_off_map: bool = False


def is_in_order(xy: np.ndarray) -> bool:
    """Whether (N, 2) positions follow a path, rather than being shuffled. A few count as one."""
    if len(xy) < 20:
        return True
    next_m, fourth_m = (np.linalg.norm(xy[lag:] - xy[:-lag], axis=1).mean() for lag in (1, 4))
    return bool(fourth_m >= 1.3 * next_m)


def contradicted(steps: Sequence[Step]) -> dict[int, str]:
    """The index of each step whose label is wrong, with the reason."""
    if len(steps) < 2 or not is_in_order(np.array([step.odometry.xy for step in steps])):
        return {}
    wrong: dict[int, str] = {}
    while len(left := [index for index in range(len(steps)) if index not in wrong]) > 1:
        found = {left[index]: why for index, why in _Drive([steps[i] for i in left]).wrong()}
        if not found:
            break
        wrong |= found  # With these gone, a jump that they hid may show.
    return wrong


class _Drive:
    def __init__(self, steps: Sequence[Step]) -> None:
        self._steps = steps
        pairs = list(pairwise(steps))
        self._moved_m = np.array([a.odometry.distance_to(b.odometry) for a, b in pairs])
        self._path_m = np.concatenate([[0], np.cumsum(self._moved_m)])
        self._errors = np.array([self._error(index, index + 1) for index in range(len(pairs))])
        self._pauses_s = np.array([b.stamp_s - a.stamp_s for a, b in pairs])
        detour_m = _UNSEEN_SPEED_M_S * self._pauses_s * (self._moved_m > _STILL_M)
        driven_m = np.maximum(self._moved_m, detour_m)
        turned_rad = np.array([abs(a.odometry.turn_to(b.odometry)) for a, b in pairs])
        drift = np.column_stack([_DRIFT * driven_m, _DRIFT * turned_rad + _DRIFT_RAD_M * driven_m])
        sizes = _sizes(self._errors)
        # Noisy labels raise the limits. A few steps say too little about the noise.
        noise = np.median(sizes, axis=0) * (4, 6) * (len(pairs) >= 10)
        self._limits = np.clip(
            noise, (SlamLimits.jump_m, SlamLimits.jump_rad), (FAR_M, 2 * FAR_RAD)
        )
        self._jumps = (sizes > self._limits + drift).any(axis=1)
        self._far = (sizes > np.maximum(self._limits, (FAR_M, FAR_RAD)) + drift).any(axis=1)
        self._breaks = self._odometry_faults()

    def wrong(self) -> Iterator[tuple[int, str]]:
        for run in np.split(np.arange(len(self._steps)), np.flatnonzero(self._breaks) + 1):
            segments = np.split(run, np.flatnonzero(self._jumps[run[:-1]]) + 1)
            numbers = self._group(segments)
            groups: dict[int, list[int]] = {}
            for number, segment in zip(numbers, segments, strict=True):
                groups.setdefault(number, []).extend(segment.tolist())
            meetings = Counter(frozenset(pair) for pair in pairwise(numbers))
            for (first, second), segment in zip(pairwise(numbers), segments, strict=False):
                if count := meetings.pop(frozenset((first, second)), 0):
                    losers, why = self._judge(groups[first], groups[second], segment[-1], count)
                    yield from ((index, why) for index in losers)

    def _error(self, first: int, second: int) -> np.ndarray:
        """(3,) a label, less where odometry leads from an earlier label: x, y and yaw."""
        a, b = self._steps[first], self._steps[second]
        reckoned = a.label @ a.odometry.inverse() @ b.odometry
        return np.append(b.label.xy - reckoned.xy, reckoned.turn_to(b.label))

    def _odometry_faults(self) -> np.ndarray:
        """(steps - 1,) where the odometry began again or stuck, and so says nothing."""
        steps, moved_m = self._steps, self._moved_m
        labels_m = np.array([a.label.distance_to(b.label) for a, b in pairwise(steps)])
        at_origin = np.array([step.odometry.is_near(IDENTITY, _STILL_M, 0.05) for step in steps])
        leaps = (moved_m > labels_m + self._limits[0]) & (
            moved_m > 2 * np.quantile(moved_m, 0.8, method="lower")
        )
        stands = np.array([a.odometry.is_near(b.odometry, 1e-3, 1e-3) for a, b in pairwise(steps)])
        still = np.pad(self._jumps & stands, 1)
        stuck = still[1:-1] & (still[:-2] | still[2:])
        restarts = leaps | (at_origin[1:] & ~at_origin[:-1])
        return (self._jumps & (restarts | stuck)) | (self._pauses_s > _MAX_PAUSE_S)

    def _group(self, segments: list[np.ndarray]) -> list[int]:
        """A number for each segment. One that jumps back to an earlier segment shares its."""
        numbers: list[int] = []
        for index, segment in enumerate(segments):
            earlier = range(index - 2, max(index - _SEGMENTS_REMEMBERED, 0) - 1, -1)
            joined = (i for i in earlier if self._returns(segments[i][-1], segment[0]))
            numbers.append(next((numbers[i] for i in joined), index))
        return numbers

    def _returns(self, left: int, back: int) -> bool:
        """Odometry drifts meanwhile, so it is enough to jump most of the way back."""
        away, again = self._errors[left], self._errors[back - 1]
        limits = np.maximum(np.minimum(_sizes(away), _sizes(again)) / 2, self._limits / 2)
        return any(
            (_sizes(error) <= limits).all() for error in (self._error(left, back), away + again)
        )

    def _judge(
        self, before: list[int], after: list[int], last: int, meetings: int
    ) -> tuple[list[int], str]:
        """The wrong steps of two groups that first meet after step `last`, and why."""
        fewer, more = sorted((before, after), key=len)
        inner, outer = sorted((before, after), key=lambda group: group[-1] - group[0])
        is_enclosed = outer[0] < inner[0] and inner[-1] < outer[-1]
        if meetings == 1 and not is_enclosed and not self._far[last]:
            return [], ""
        why = FLIPPING if meetings >= _MIN_FLIPS else JUMPED if is_enclosed else CONTRADICTED
        off_map = [np.mean([self._steps[i].is_off_map for i in group]) for group in (before, after)]
        if abs(off_map[0] - off_map[1]) > 0.1:
            return (before if off_map[0] > off_map[1] else after), why
        if why == FLIPPING:
            return (fewer if len(more) > _MAJORITY * len(fewer) else before + after), why
        if is_enclosed:
            return (outer if len(inner) > _MAJORITY * len(outer) else inner), why
        # SLAM may have drifted, and then corrected itself.
        jump_m = _sizes(self._errors[last])[0]
        reach_m = jump_m / _DRIFT
        lately = [
            i for i in before if 0 <= self._path_m[last] - self._path_m[i] <= reach_m and i <= last
        ]
        misses_m = [_sizes(self._error(index, last + 1))[0] for index in lately]
        if jump_m > FAR_M and min(misses_m) < jump_m / 3:
            return lately[int(np.argmin(misses_m)) + 1 :], why
        is_long = self._path_m[fewer[-1]] - self._path_m[fewer[0]] > _MAX_WRONG_PATH_M
        return (lately if is_long else fewer), why


def _sizes(errors: np.ndarray) -> np.ndarray:
    """(..., 3) x, y and yaw to (..., 2) metres and radians."""
    turn_rad = wrap_angle(errors[..., 2])
    return np.stack([np.hypot(errors[..., 0], errors[..., 1]), np.abs(turn_rad)], axis=-1)
