"""The paths by which WiFi reaches the robot: the direct one, and echoes off walls and furniture."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from wivi.sim.building import Building

_POWER_AT_1_M_DBM = -36.0
_WALL_LOSS_DB, _FLOOR_LOSS_DB = 5.0, 14.0
_STOREY_M = 3.0
_STRONGEST_PATHS = 24
_ECHO_RANGE_M = 7.0
_HEIGHT_M = 2.2


@dataclass(frozen=True, eq=False)
class Paths:
    gains: np.ndarray
    """(paths,) complex amplitudes, in square roots of milliwatts."""
    lengths_m: np.ndarray
    """(paths,)"""
    departures: np.ndarray
    """(paths, 3) unit directions from the access point."""
    arrivals: np.ndarray
    """(paths, 3) unit directions from the robot."""


class Propagation:
    """To receivers on one floor, in the frame of the plan with z = 0 on that floor."""

    def __init__(self, building: Building, floor: str) -> None:
        site, rooms = building.site, building.floors[floor]
        self._walls = np.array([wall.corners[:2, :2] for room in rooms for wall in room.walls])
        reflectors = [panel for room in rooms for panel in (*room.walls, *room.furniture[::5])]
        self._points = np.array([panel.centre + 0.06 * panel.normal for panel in reflectors])
        phases = np.array([panel.seed % 360 for panel in reflectors])
        self._reflection = 0.4 * np.exp(1j * np.radians(phases))
        by_level = [_place_access_points(building, level) for level in range(site.floors)]
        self.floors_up = np.repeat(np.arange(site.floors), len(by_level[0])) - site.level(floor)
        """(access points,) how many floors above the receivers each one is."""
        self.access_points = np.vstack(by_level) + np.outer(self.floors_up, (0, 0, _STOREY_M))
        """(access points, 3) positions of those on all floors."""
        self._walls_to_points: dict[int, np.ndarray] = {}
        self._reflectors_near = lru_cache(maxsize=1)(self._find_reflectors)

    def paths(self, access_point: int, receiver: np.ndarray) -> Paths:
        """From an access point, by index, to a (3,) position."""
        sender = self.access_points[access_point]
        if access_point not in self._walls_to_points:
            self._walls_to_points[access_point] = self._walls_between(sender, self._points)
        near, walls_to_near = self._reflectors_near(*receiver.tolist())
        via = np.vstack([(sender + receiver) / 2, self._points[near]])
        walls = np.append(self._walls_between(receiver, sender[None]), walls_to_near)
        walls[1:] += self._walls_to_points[access_point][near]
        legs = np.stack([via - sender, via - receiver])
        legs_m = np.linalg.norm(legs, axis=-1)
        lengths_m = legs_m.sum(axis=0)
        gains = np.append(1, self._reflection[near]) / lengths_m**1.25
        loss_db = _WALL_LOSS_DB * walls + _FLOOR_LOSS_DB * abs(self.floors_up[access_point])
        gains *= 10 ** ((_POWER_AT_1_M_DBM - loss_db) / 20)
        best = np.argsort(-np.abs(gains))[:_STRONGEST_PATHS]
        return Paths(gains[best], lengths_m[best], *(legs / legs_m[..., None])[:, best])

    def _find_reflectors(self, *receiver: float) -> tuple[np.ndarray, np.ndarray]:
        """The indices of those that give echoes, and the number of walls in front of each."""
        near = np.flatnonzero(np.linalg.norm(self._points - receiver, axis=1) < _ECHO_RANGE_M)
        return near, self._walls_between(np.array(receiver), self._points[near])

    def _walls_between(self, start: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """(N,) how many walls lie between a point and (N, 3) others. A wall has two faces."""
        x = self._walls[..., 0]
        span = np.append(ends[:, 0], start[0])
        walls = self._walls[(x.max(axis=1) > span.min()) & (x.min(axis=1) < span.max())]
        a, b = ((walls - start[:2]) @ [1, 1j]).T
        rays = ((ends - start)[:, :2] @ [1, 1j])[:, None]
        straddled = _side(rays, a) != _side(rays, b)
        return np.sum(straddled & (_side(b - a, -a) != _side(b - a, rays - a)), axis=1) / 2


def _side(direction: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Whether a point is to the left of a direction, both as complex numbers."""
    return direction.real * point.imag > direction.imag * point.real


def _place_access_points(building: Building, level: int) -> np.ndarray:
    """They zigzag from west to east, about one to every two rooms."""
    count = max(4, building.site.rooms // 2)
    order = np.arange(count)
    shares = np.column_stack([(order + 0.5) / count, 0.2 + 0.6 * ((order + level) % 2)])
    jitter = building.site.random("access points").uniform(-0.3, 0.3, (level + 1, count, 2))
    shares += jitter[level] / count
    if not level and (moved := building.site.moved_access_point) is not None:
        shares[moved % count, 1] = 1 - shares[moved % count, 1]
    return np.column_stack([shares * building.size_m, np.full(count, _HEIGHT_M)])
