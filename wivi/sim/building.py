"""Rooms on both sides of a corridor, on one floor or several, and their maps."""

import math
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from wivi.geometry.occupancy import FREE, OCCUPIED, UNKNOWN, OccupancyMap
from wivi.geometry.pose import Pose
from wivi.sim import textures
from wivi.sim.panel import Panel
from wivi.sim.room import CORRIDOR_M, DEPTH_M, PAINTS, WIDTH_M, Room, furnished_room
from wivi.sim.site import Site

_RESOLUTION_M, _MARGIN_M = 0.05, 0.5
_TWIN_WALLS_THAT_DIFFER = (2, 5)


class Building:
    """The plan spans from its origin to `size_m`. Rooms count eastwards, the south row first."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self._bays = max(1, site.rooms // 2)
        depth_m = DEPTH_M if site.rooms == 1 else 2 * DEPTH_M + CORRIDOR_M
        self.size_m = np.array([self._bays * WIDTH_M, depth_m])
        self.floors = {
            floor: [self._room(index, level) for index in range(site.rooms)]
            for level, floor in enumerate(site.floor_names)
        }
        """Each floor's rooms, in the frame of the plan."""

    @property
    def room_centres(self) -> np.ndarray:
        """(rooms, 2) x, y."""
        rows_y = [DEPTH_M / 2, self.size_m[1] - DEPTH_M / 2]
        centres = [((bay + 0.5) * WIDTH_M, y) for y in rows_y for bay in range(self._bays)]
        return np.array(centres[: self.site.rooms])

    def quarter(self, xy: np.ndarray) -> np.ndarray:
        """(N, 2) points to their (N,) quarters, numbered as in `Site.redecorated`."""
        return (np.asarray(xy) > self.size_m / 2) @ [1, 2]

    def twin(self, pose: Pose) -> Pose:
        """The pose in the last room that looks like one in the first, and the reverse."""
        width_m, depth_m = self.size_m.tolist()
        return Pose(width_m, depth_m, math.pi) @ pose

    def room_at(self, xy: np.ndarray) -> np.ndarray:
        """(N,) indices of the rooms that hold (N, 2) points of the plan; -1 in the corridor."""
        inside = (np.abs(xy[:, None] - self.room_centres) <= (WIDTH_M / 2, DEPTH_M / 2)).all(axis=2)
        return np.where(inside.any(axis=1), inside.argmax(axis=1), -1)

    def lift(self, floor: str) -> Pose:
        """Where the robot stands during a ride: at the corridor's west end, facing east."""
        x_m = 0.7 if self.site.rooms > 1 else WIDTH_M / 2
        return self.site.to_map(Pose(x_m, float(self.size_m[1]) / 2), floor)

    @property
    def occupancy(self) -> OccupancyMap:
        """The first floor's map."""
        return self.maps[self.site.floor_names[0]]

    @cached_property
    def maps(self) -> dict[str, OccupancyMap]:
        """Each floor's map as it was on day 0, in that floor's own frame."""
        if self.site.day:
            return Building(replace(self.site, day=0)).maps
        return {floor: self._map(floor) for floor in self.floors}

    def _map(self, floor: str) -> OccupancyMap:
        columns, rows = np.round((self.size_m + 2 * _MARGIN_M) / _RESOLUTION_M).astype(int)
        cells = np.full((rows, columns), UNKNOWN, np.int8)
        plan = OccupancyMap(cells, _RESOLUTION_M, Pose(-_MARGIN_M, -_MARGIN_M))
        margin = round(_MARGIN_M / _RESOLUTION_M)
        cells[margin:-margin, margin:-margin] = OCCUPIED
        cells[margin + 1 : -margin - 1, margin + 1 : -margin - 1] = FREE
        for room in self.floors[floor]:
            for panel in (*room.walls, *room.furniture):
                behind = panel.corners - 0.03 * panel.normal
                outline = plan.to_cells(behind[:, :2])[:, ::-1].astype(np.int32)
                cv2.fillConvexPoly(cells, outline, OCCUPIED)
        return replace(plan, origin=replace(self.site.to_map(plan.origin, floor), floor=""))

    def _room(self, index: int, level: int) -> Room:
        """The north row is the south row turned about the centre, with other rooms in it."""
        site, is_north = self.site, index >= self._bays
        bay = site.rooms - 1 - index if is_north else index
        is_twin = is_north and bay == 0 and site.room_likeness != "none"
        design = 0 if is_twin else index
        # The ways in which this room differs from its design, each with a number of its own.
        changes = [(site.room_likeness, 0)] * is_twin + [(site.floor_likeness, level)] * (level > 0)
        refurnished = [number for likeness, number in changes if likeness == "furniture"]
        room = furnished_room(site, design, (bay == 0, bay == self._bays - 1), refurnished)
        for likeness, number in changes:
            if likeness == "posters":
                walls = site.random("posters", design, number).permutation(len(room.walls))[::3]
                for wall in walls if number else _TWIN_WALLS_THAT_DIFFER:
                    room.walls[wall] = _repainted(room.walls[wall], 1 + 10 * number)
        parts = [room.walls, room.other_surfaces, room.furniture]
        if level and site.floor_likeness == "none":
            parts = [[_repainted(panel, 10 * level) for panel in part] for part in parts]
        pose = self.twin(Pose(bay * WIDTH_M)) if is_north else Pose(bay * WIDTH_M)
        return Room(*([self._decorated(panel.placed(pose)) for panel in part] for part in parts))

    def _decorated(self, panel: Panel) -> Panel:
        if self.site.redecorated != self.quarter(panel.centre[:2]):
            return panel
        panel = _repainted(panel, 2)
        if panel.colour in PAINTS:
            return replace(panel, colour=PAINTS[PAINTS.index(panel.colour) - 2])
        if panel.painter is textures.planks:
            return replace(panel, painter=textures.tiles, colour=(132, 146, 160))
        return panel


def _repainted(panel: Panel, number: int) -> Panel:
    return replace(panel, seed=panel.seed + number)
