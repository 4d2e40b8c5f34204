"""Telling a picture or a sign that differs from the survey's from one that somebody hides.

A person stands on the floor, so whoever hides a part of a wall also covers the horizon below it.
Nobody stands there if the image confirms a landmark in between, or shows a plain wall.
"""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter

from wivi.features.keypoints import PIXELS_PER_RAD
from wivi.features.rig import View
from wivi.locate.verification import PATCH_RAD, SHAPE, Verification

_PLAIN_GRADIENT, _TEXTURED_GRADIENT = 0.008, 0.02
_FITTING_SHARE = 0.4
"""A camera that confirms less than this share of what the best one does may have been knocked."""
_CONFIRMED_WEIGHT = 3.0
"""How many missing landmarks one that is confirmed beside them outweighs."""
_NEGLIGIBLE = 1.5
"""An image that lacks fewer landmarks than this is not examined, which saves time."""


def replaced_landmarks(views: Sequence[View], check: Verification) -> float:
    """About how many strong landmarks the most changed piece of wall has lost, in plain sight."""
    fitting = (check.shares / (_FITTING_SHARE * check.shares.max() + 1e-6)).clip(max=1)
    on_walls = check.raised * (1 - check.confirmed) * fitting[:, None, None]
    missing = on_walls * _net(check.strong_missing, check.strong_confirmed, 0.5)
    most = 0.0
    for index in np.flatnonzero(missing.sum(axis=(1, 2)) > _NEGLIGIBLE).tolist():
        lacking, found = check.strong_missing[index], check.strong_confirmed[index]
        rows_below = np.arange(SHAPE[0])[:, None] - _horizon_row(views[index])
        intact = check.confirmed[index] * (found > lacking + 0.2) * (rows_below < 1.5)
        lost = missing[index] * _at_or_below(intact)
        # A wall that is plain all over may stand in front of the landmarks. So above a plain wall,
        # only landmarks count in whose place the image shows something else.
        other = on_walls[index] * _net(
            (lacking - 1.5 * check.strong_plain[index]).clip(0), found, 0.5
        )
        if other.sum() > _NEGLIGIBLE:
            lost = np.maximum(lost, other * _hangs_on_plain_wall(views[index], rows_below < 0.5))
        both = np.array([lost, found * check.raised[index]])
        lost, found = 9 * uniform_filter(both, (1, 3, 3), mode="constant").clip(0)
        most = max(most, float(_net(lost, found, 2.0).max()))
    return most


def _net(missing: np.ndarray, confirmed: np.ndarray, by_chance: float) -> np.ndarray:
    """The missing landmarks, or fewer where they are few or have confirmed ones among them."""
    return missing * missing / (missing + _CONFIRMED_WEIGHT * confirmed + by_chance)


def _horizon_row(view: View) -> float:
    return float(view.levels[0].image.corner[1]) / PATCH_RAD


def _at_or_below(patches: np.ndarray) -> np.ndarray:
    return np.maximum.accumulate(patches[::-1])[::-1]


def _hangs_on_plain_wall(view: View, above_horizon: np.ndarray) -> np.ndarray:
    """SHAPE bool: the textured patches that have a plain one between them and the horizon."""
    level = min(view.levels, key=lambda each: abs(each.image.pixels_per_rad - PIXELS_PER_RAD / 2))
    edges, inside = level.upright_edges(PATCH_RAD, SHAPE)
    plain = (maximum_filter1d(edges, 3, axis=1) < _PLAIN_GRADIENT) & inside & above_horizon
    return (edges > _TEXTURED_GRADIENT) & _at_or_below(plain)
