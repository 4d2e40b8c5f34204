"""The painted rectangles that everything in the building is made of."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wivi.geometry.pose import Pose

Colour = tuple[int, int, int]
Painter = Callable[[np.ndarray, np.random.Generator], None]
"""Draws on (height, width, 3) pixels that already have the panel's colour."""


@dataclass(frozen=True, eq=False)
class Panel:
    corner: np.ndarray
    """(3,) the lower left corner, as seen from the front."""
    right: np.ndarray
    """(3,) the lower edge."""
    up: np.ndarray
    """(3,) the left edge."""
    painter: Painter
    colour: Colour
    seed: int = 0

    @property
    def corners(self) -> np.ndarray:
        """(4, 3) anticlockwise from the lower left."""
        return self.corner + np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) @ [self.right, self.up]

    @property
    def centre(self) -> np.ndarray:
        return self.corner + (self.right + self.up) / 2

    @cached_property
    def normal(self) -> np.ndarray:
        """(3,) the unit vector out of the front."""
        normal = np.cross(self.right, self.up)
        return normal / np.linalg.norm(normal)

    def placed(self, pose: Pose) -> Panel:
        turn, shift = pose.matrix[:3, :3], pose.matrix[:3, 3]
        return replace(
            self, corner=turn @ self.corner + shift, right=turn @ self.right, up=turn @ self.up
        )


def box(
    low: tuple[float, float, float],
    size: tuple[float, float, float],
    painter: Painter,
    colour: Colour,
    front: Painter | None = None,
) -> list[Panel]:
    """The faces of a box whose front looks along +y."""
    start = np.array(low, float)
    x, y, z = np.diag(size)
    faces = [
        Panel(start + x + y, -x, z, front or painter, colour),
        Panel(start, x, z, painter, colour),
        Panel(start + x, y, z, painter, colour),
        Panel(start + y, -y, z, painter, colour),
        Panel(start + z, x, y, painter, colour),
    ]
    return faces if low[2] == 0 else [*faces, Panel(start + y, x, -y, painter, colour)]
