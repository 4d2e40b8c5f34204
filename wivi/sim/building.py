"""Rooms on both sides of a corridor, and their map."""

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
    """It spans from the map's origin to `size_m`. Rooms count eastwards, the south row first."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self._bays = max(1, site.rooms // 2)
        depth_m = DEPTH_M if site.rooms == 1 else 2 * DEPTH_M + CORRIDOR_M
        self.size_m = np.array([self._bays * WIDTH_M, depth_m])
        self.rooms = [self._room(index) for index in range(site.rooms)]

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

    @cached_property
    def occupancy(self) -> OccupancyMap:
        """The map as it was on day 0."""
        if self.site.day:
            return Building(replace(self.site, day=0)).occupancy
        columns, rows = np.round((self.size_m + 2 * _MARGIN_M) / _RESOLUTION_M).astype(int)
        cells = np.full((rows, columns), UNKNOWN, np.int8)
        occupancy = OccupancyMap(cells, _RESOLUTION_M, Pose(-_MARGIN_M, -_MARGIN_M))
        margin = round(_MARGIN_M / _RESOLUTION_M)
        cells[margin:-margin, margin:-margin] = OCCUPIED
        cells[margin + 1 : -margin - 1, margin + 1 : -margin - 1] = FREE
        for room in self.rooms:
            for panel in (*room.walls, *room.furniture):
                behind = panel.corners - 0.03 * panel.normal
                outline = occupancy.to_cells(behind[:, :2])[:, ::-1].astype(np.int32)
                cv2.fillConvexPoly(cells, outline, OCCUPIED)
        return occupancy

    def _room(self, index: int) -> Room:
        """The north row is the south row turned about the centre, with other rooms in it."""
        is_north = index >= self._bays
        bay = self.site.rooms - 1 - index if is_north else index
        is_twin = is_north and bay == 0
        room = furnished_room(self.site, 0 if is_twin else index, (bay == 0, bay == self._bays - 1))
        for wall in _TWIN_WALLS_THAT_DIFFER if is_twin else ():
            room.walls[wall] = replace(room.walls[wall], seed=room.walls[wall].seed + 1)
        pose = self.twin(Pose(bay * WIDTH_M)) if is_north else Pose(bay * WIDTH_M)
        parts = room.walls, room.other_surfaces, room.furniture
        return Room(*([self._decorated(panel.placed(pose)) for panel in part] for part in parts))

    def _decorated(self, panel: Panel) -> Panel:
        if self.site.redecorated != self.quarter(panel.centre[:2]):
            return panel
        panel = replace(panel, seed=panel.seed + 2)
        if panel.colour in PAINTS:
            return replace(panel, colour=PAINTS[PAINTS.index(panel.colour) - 2])
        if panel.painter is textures.planks:
            return replace(panel, painter=textures.tiles, colour=(132, 146, 160))
        return panel
