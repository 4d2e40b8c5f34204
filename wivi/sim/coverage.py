"""Which parts of a simulated building a survey covers, and which others look the same."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import cv2
import numpy as np

from wivi.geometry.pose import Pose
from wivi.sim import drives
from wivi.sim.building import Building
from wivi.sim.simulator import Simulator
from wivi.sim.trajectory import Trajectory
from wivi.surveyor.plan.route import plan_route
from wivi.surveyor.plan.space import FreeSpace

_SPACING_M = 1.5
_DIFFERENT_GREY_LEVELS, _DIFFERENT_SHARE = 20, 0.005
"""Two views differ if this share of their pixels differs by this much."""


class Coverage:
    """The survey visits some rooms, and the corridor of each floor that has one of them."""

    def __init__(self, building: Building, rooms: Collection[tuple[str, int]]) -> None:
        """`rooms` holds the floor and the index of each surveyed room."""
        self.building, self.rooms = building, set(rooms)
        self.floors = sorted({floor for floor, _ in rooms})
        self._spaces = {
            floor: FreeSpace(occupancy, drives.RADIUS_M)
            for floor, occupancy in building.maps.items()
        }

    @classmethod
    def at_random(cls, building: Building, random: np.random.Generator) -> Coverage:
        """The first room, which may have look-alikes, and up to two others."""
        first, *others = [
            (f, index) for f in building.floors for index in range(building.site.rooms)
        ]
        chosen = random.permutation(len(others))[: random.choice([0, 0, 1, 1, 2])]
        return cls(building, [first, *(others[index] for index in chosen)])

    def covers(self, pose: Pose) -> bool:
        room = int(self.building.room_at(self.building.site.to_plan(pose).xy[None])[0])
        return pose.floor in self.floors if room < 0 else (pose.floor, room) in self.rooms

    def visit(self, floor: str, stops: Sequence[np.ndarray] | np.ndarray) -> Trajectory:
        return drives.visit(self._spaces[floor], np.array(stops), floor)

    def route(self, floor: str, turn_around: bool) -> Trajectory:
        """The survey of one floor. With `turn_around`, the robot makes a full turn now and then."""

        def covered(stops: np.ndarray) -> np.ndarray:
            return np.flatnonzero([self.covers(Pose(x, y, floor=floor)) for x, y in stops])

        route = self.visit(floor, plan_route(self._spaces[floor], _SPACING_M, covered).stops)
        return drives.with_full_turns(route) if turn_around else route

    def looks_surveyed(self, simulator: Simulator, pose: Pose, cameras: Collection[str]) -> bool:
        """Whether these cameras see the same as at another pose that is covered, but for light."""
        site = self.building.site
        in_plan = site.to_plan(pose)
        places = [in_plan, self.building.twin(in_plan)][: min(site.rooms, 2)]
        others = (site.to_map(place, floor) for floor in self.floors for place in places)

        def same(camera: str, other: Pose) -> bool:
            here, there = (simulator.render(camera, each, lit=False) for each in (pose, other))
            difference = cv2.cvtColor(cv2.absdiff(here, there), cv2.COLOR_RGB2GRAY)
            return bool(np.mean(difference > _DIFFERENT_GREY_LEVELS) < _DIFFERENT_SHARE)

        return bool(cameras) and any(
            all(same(camera, other) for camera in cameras) for other in others if self.covers(other)
        )
