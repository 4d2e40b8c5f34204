"""Places that training found to look alike, so that a fix at one always weighs the others."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from wivi.geometry.pose import wrap_angle

_REACH_M = 2.5
"""A likeness that was found at one spot is tried this far around it."""
MAX_ALIASES = 40


@dataclass(frozen=True, eq=False)
class AliasedPlaces:
    """Pairs of poses from which the survey's images fit alike. Each pair stands in both orders."""

    here: np.ndarray
    """(pairs, 3) x, y and yaw, as is `there`."""
    there: np.ndarray

    def of(self, pose: np.ndarray) -> list[np.ndarray]:
        """The distinct look-alikes of a (5,) pose, and theirs in turn."""
        found = [pose]
        for source in found:
            pairs = self._tree.query_ball_point(source[:2], _REACH_M)
            here, there = self.here[pairs], self.there[pairs]
            turn = there[:, 2] - here[:, 2]
            (x, y), cos, sin = (source[:2] - here[:, :2]).T, np.cos(turn), np.sin(turn)
            moved = there + np.column_stack([cos * x - sin * y, sin * x + cos * y, 0 * x])
            moved[:, 2] = source[2] + turn
            moved = moved[np.argsort(np.hypot(x, y))]
            for known in found:
                moved = moved[_differ(moved, known)]
            while len(moved) and len(found) <= MAX_ALIASES:
                found.append(np.r_[moved[0], pose[3:]])
                moved = moved[_differ(moved, moved[0])]
        return found[1:]

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.here[:, :2])


def _differ(poses: np.ndarray, other: np.ndarray) -> np.ndarray:
    turn_rad = np.abs(wrap_angle(poses[:, 2] - other[2]))
    return np.hypot(*(poses[:, :2] - other[:2]).T) + turn_rad > 0.5
