"""One furnished room and the half of the corridor in front of its door.

In a room's own frame, x runs along the corridor and y from the outer wall to the corridor's middle.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from wivi.geometry.pose import Pose
from wivi.sim import textures
from wivi.sim.furniture import PIECES
from wivi.sim.panel import Colour, Painter, Panel
from wivi.sim.site import Site

WIDTH_M, DEPTH_M, HEIGHT_M = 4.5, 4.0, 2.6
CORRIDOR_M = 2.0
WALL_M = 0.05
"""Half a wall's thickness."""

PAINTS: tuple[Colour, ...] = (
    (232, 226, 212),
    (196, 214, 222),
    (206, 220, 196),
    (236, 208, 184),
    (218, 208, 226),
    (238, 226, 180),
)
_DOOR_WIDTH_M, _DOOR_HEIGHT_M = 1.3, 2.1
_FURNITURE_PLACES = (
    Pose(1.4, 0.07, 0.0),
    Pose(3.1, 0.07, 0.0),
    Pose(0.07, 2.0, -math.pi / 2),
    Pose(WIDTH_M - 0.07, 2.0, math.pi / 2),
)
Point = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Room:
    walls: list[Panel]
    """Those that reach the floor."""
    other_surfaces: list[Panel]
    furniture: list[Panel]

    @property
    def panels(self) -> list[Panel]:
        """Furniture first: it hides walls, and a hidden pixel costs less to draw."""
        return [*self.furniture, *self.walls, *self.other_surfaces]


def furnished_room(
    site: Site, design: int, closed_ends: tuple[bool, bool], refurnished: Sequence[int] = ()
) -> Room:
    """`closed_ends` says whether the corridor stops at this room's left and right side.

    Each number in `refurnished` replaces two pieces of furniture by others.
    """
    random = site.random("room", design)
    paint = PAINTS[(design + site.seed) % len(PAINTS)]
    x0, x1, y0, y1 = WALL_M, WIDTH_M - WALL_M, WALL_M, DEPTH_M - WALL_M
    sides = [(x0, y1), (x0, y0), (x1, y0), (x1, y1)]
    wood = (188, 150, 110) if design % 2 == 0 else (150, 128, 112)
    surfaces = _floor_and_ceiling(0, DEPTH_M, textures.planks, wood)
    if site.rooms == 1:
        walls = _walls([*sides, sides[0]], paint)
    else:
        left = float(random.uniform(0.9, WIDTH_M - 0.9 - _DOOR_WIDTH_M))
        right, front, middle = left + _DOOR_WIDTH_M, DEPTH_M + WALL_M, DEPTH_M + CORRIDOR_M / 2
        walls = [
            *_walls([(left, y1), *sides, (right, y1)], paint),
            *_walls([(0, front), (left, front), (left, y1)], PAINTS[0]),
            *_walls([(right, y1), (right, front), (WIDTH_M, front)], PAINTS[0]),
            *_walls([(x0, middle), (x0, front)] if closed_ends[0] else [], PAINTS[0]),
            *_walls([(x1, front), (x1, middle)] if closed_ends[1] else [], PAINTS[0]),
        ]
        surfaces += _floor_and_ceiling(DEPTH_M, middle, textures.tiles, (170, 174, 178))
        surfaces += _lintel(left, paint)
    furniture = _furniture(site, design, refurnished)
    return Room(_seeded(walls, random), _seeded(surfaces, random), furniture)


def _walls(outline: list[Point], colour: Colour) -> list[Panel]:
    """Walls that face left along the outline, in panels wide enough for one poster."""
    up, panels = np.array([0, 0, HEIGHT_M]), []
    for start, end in pairwise(outline):
        joints = np.linspace((*start, 0), (*end, 0), math.ceil(math.dist(start, end) / 2.3) + 1)
        panels += [Panel(b, a - b, up, textures.wall, colour) for a, b in pairwise(joints)]
    return panels


def _floor_and_ceiling(y0: float, y1: float, painter: Painter, colour: Colour) -> list[Panel]:
    """In halves or quarters, so that a quarter of any building can be redecorated."""
    panels = []
    for near, far in pairwise(np.linspace(y0, y1, math.ceil((y1 - y0) / 2) + 1)):
        x, y, z = np.diag([WIDTH_M / 2, far - near, HEIGHT_M])
        for corner in np.array([(0, near, 0), (WIDTH_M / 2, near, 0)]):
            panels.append(Panel(corner, x, y, painter, colour))
            panels.append(Panel(corner + y + z, x, -y, textures.ceiling, (226, 226, 224)))
    return panels


def _lintel(left: float, paint: Colour) -> list[Panel]:
    corner = np.array([left, DEPTH_M - WALL_M, _DOOR_HEIGHT_M])
    x, y, z = np.diag([_DOOR_WIDTH_M, 2 * WALL_M, HEIGHT_M - _DOOR_HEIGHT_M])
    return [
        Panel(corner, x, z, textures.plain, paint),
        Panel(corner + x + y, -x, z, textures.plain, PAINTS[0]),
        Panel(corner + y, x, -y, textures.plain, PAINTS[0]),
    ]


def _furniture(site: Site, design: int, refurnished: Sequence[int]) -> list[Panel]:
    """On a later day, half of the pieces have slid along their wall and some hold other things."""
    kinds = site.random("kinds", design).permutation(len(PIECES))
    randoms = [site.random("piece", design, index) for index in range(len(_FURNITURE_PLACES))]
    for number in refurnished:
        change = site.random("refurnished", design, number)
        for index in change.choice(len(randoms), 2, replace=False):
            kinds[index] = (kinds[index] + change.integers(1, len(PIECES))) % len(PIECES)
            randoms[index] = site.random("other piece", design, index, number)
    panels = []
    for index, (place, random) in enumerate(zip(_FURNITURE_PLACES, randoms, strict=True)):
        today = site.random("moves", design, index, site.day)
        piece = _seeded(PIECES[kinds[index]](random), random)
        if site.day and today.random() < 0.5:
            place = place @ Pose(today.choice([-1, 1]) * today.uniform(0.08, 0.18))
        if site.day and today.random() < 0.25:
            piece = _seeded(piece, today)
        panels += [panel.placed(place) for panel in piece]
    return panels


def _seeded(panels: list[Panel], random: np.random.Generator) -> list[Panel]:
    return [replace(panel, seed=int(random.integers(2**31))) for panel in panels]
