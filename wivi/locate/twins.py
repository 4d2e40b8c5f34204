"""Places that training found to look alike, so that a fix at one always examines the other."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

REACH_M = 3.0
"""A likeness that was found at one spot is tried this far around it."""
MOST_TWINS = 5


@dataclass(frozen=True, eq=False)
class Twins:
    """Each is a move of the floor, `turn * xy + shift`, from a spot to its twin. All (twins,)."""

    xy: np.ndarray
    turn: np.ndarray
    shift: np.ndarray
    likeness: np.ndarray
    """The merit with which the images of the spot fitted its twin."""

    def of(self, stance: np.ndarray, enough: float) -> Iterator[np.ndarray]:
        """Distinct stances whose likeness to this one is `enough`, the most alike first."""
        here = complex(*stance[:2])
        near = np.flatnonzero((np.abs(self.xy - here) < REACH_M) & (self.likeness >= enough))
        for _ in range(MOST_TWINS):
            if not len(near):
                return
            turn, there = self.turn[near], self.turn[near] * here + self.shift[near]
            best = self.likeness[near].argmax()
            yaw = stance[2] + np.angle(turn[best])
            yield np.array([there[best].real, there[best].imag, yaw, *stance[3:]])
            near = near[np.abs(there - there[best]) + np.abs(turn - turn[best]) > 0.3]
