"""The floors of a building, laid side by side in one plane.

Each floor has its own map frame. Training and the search for a pose use one building frame, in
which the floors lie far apart, so that no distance, neighbourhood or interpolation joins two.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from wivi.geometry.occupancy import UNKNOWN, OccupancyMap
from wivi.geometry.pose import Pose

GAP_M = 200.0


@dataclass(frozen=True)
class FloorLayout:
    names: tuple[str, ...] = ("",)
    shifts_m: tuple[float, ...] = (0.0,)
    """What is added to each floor's x in the building frame."""
    borders_m: tuple[float, ...] = ()
    """The building frame's x between each floor and the next."""

    @classmethod
    def around(cls, x_m: np.ndarray, floors: np.ndarray) -> FloorLayout:
        """For (samples,) positions and the names of their floors. The first floor is not moved."""
        names = list(dict.fromkeys(floors.tolist())) or [""]
        shifts_m, borders_m = [0.0], []
        for last, name in pairwise(names):
            borders_m.append(float(x_m[floors == last].max()) + shifts_m[-1] + GAP_M / 2)
            shifts_m.append(float(np.ceil(borders_m[-1] + GAP_M / 2 - x_m[floors == name].min())))
        return cls(tuple(names), tuple(shifts_m), tuple(borders_m))

    def shift_m(self, floor: str) -> float:
        return self.shifts_m[self.names.index(floor)]

    def index_at(self, x_m: np.ndarray | float) -> np.ndarray:
        """Indices into `names`, for x in the building frame."""
        return np.searchsorted(self.borders_m, x_m)

    def to_building(self, pose: Pose) -> Pose:
        return replace(pose, x=pose.x + self.shift_m(pose.floor), floor="")

    def to_floor(self, pose: Pose) -> Pose:
        index = self.index_at(pose.x)
        return replace(pose, x=pose.x - self.shifts_m[index], floor=self.names[index])

    def occupancy_at(self, maps: Mapping[str, OccupancyMap], xy: np.ndarray) -> np.ndarray:
        """(N,) states of the cells under (N, 2) points of the building frame."""
        states, floors = np.full(len(xy), UNKNOWN, np.int8), self.index_at(xy[:, 0])
        for index, (name, shift_m) in enumerate(zip(self.names, self.shifts_m, strict=True)):
            if name in maps:
                states[floors == index] = maps[name].at(xy[floors == index] - (shift_m, 0))
        return states
