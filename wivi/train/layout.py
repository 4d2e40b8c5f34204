"""Where and when a survey's samples were taken."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Layout:
    points: np.ndarray
    """(points, 3) reference points."""
    poses: np.ndarray
    """(samples, 4) x, y, yaw and z."""
    point: np.ndarray
    """(samples,) each one's reference point."""
    day: np.ndarray
    """(samples,) each one's day; newer days have larger numbers."""

    def same_stay(self, sample: int) -> np.ndarray:
        """(samples,) bool: those taken in a row with this one, before the robot moved on."""
        moved = np.linalg.norm(self.poses[:, :2] - self.poses[sample, :2], axis=1) > 0.15
        stays = np.cumsum(moved | (self.day != self.day[sample]))
        return (stays == stays[sample]) & ~moved & (self.day == self.day[sample])

    def same_place(self, sample: int) -> np.ndarray:
        """(samples,) bool."""
        return (self.point == self.point[sample]) | self.same_stay(sample)

    def surrounded(self, sample: int, reach_m: float) -> bool:
        """Whether other points lie evenly about the sample's, as they do not at an edge."""
        offsets = np.delete(self.points, self.point[sample], 0) - self.points[self.point[sample]]
        near = offsets[np.linalg.norm(offsets, axis=1) < reach_m]
        return len(near) > 1 and bool(np.linalg.norm(near.mean(axis=0)) < 0.2 * reach_m)
