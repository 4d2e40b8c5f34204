"""The directions to face at each stop, so that the cameras see all around."""

import math
from collections.abc import Sequence

import numpy as np

from wivi.geometry.camera import Camera

MAX_HEADINGS = 12
_UNCALIBRATED_VIEW_RAD = math.radians(65)
"""What a typical webcam sees from left to right."""
_RAYS = 24
"""How many rays are taken along one line of an image."""


def even_turns(count: int) -> np.ndarray:
    """(count,) radians that divide a full turn evenly."""
    return np.arange(count) * math.tau / count


def turns_for(rig: Sequence[Camera | None]) -> np.ndarray:
    """The fewest turns, in radians from the first heading, after which no direction is far from a
    surveyed view. An image in any direction then shares at least half of its width with the survey.

    A rig with an uncalibrated camera is taken to be webcams that are spaced evenly.
    """
    if not rig:
        return even_turns(1)
    views = [_bearings(camera) for camera in rig if camera]
    if len(views) < len(rig):
        view = np.linspace(-0.5, 0.5, _RAYS) * _UNCALIBRATED_VIEW_RAD
        views = [view + turn for turn in even_turns(len(rig))]
    allowed_rad = min(math.tau - _widest_gap(view) for view in views) / 2
    bearings = np.concatenate(views)
    for count in range(1, MAX_HEADINGS):
        # A front and a back camera see nothing new after half a turn, so they divide only that.
        for symmetry in range(1, len(rig) + 1):
            turns = even_turns(count) / symmetry
            if _widest_gap(np.add.outer(turns, bearings)) <= allowed_rad:
                return turns
    return even_turns(MAX_HEADINGS)


def _bearings(camera: Camera) -> np.ndarray:
    """The directions, seen from above, of rays through the image's middle row and column."""
    along, middle = np.linspace(0, 1, _RAYS), np.full(_RAYS, 0.5)
    cross = np.column_stack([np.append(along, middle), np.append(middle, along)])
    rays = camera.rays(cross * (np.array(camera.size) - 1))
    x, y, _ = camera.base_from_optical[:3, :3] @ rays.T
    return np.arctan2(y, x)


def _widest_gap(bearings: np.ndarray) -> float:
    ordered = np.sort(bearings.ravel() % math.tau)
    return float(np.diff(ordered, append=ordered[0] + math.tau).max())
