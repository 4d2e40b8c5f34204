"""Telling look-alike places apart by what differs between them.

Twin places share most of their corners, so counting matches cannot see that one poster is missing.
The referee looks at each spot where any of the places has a landmark, and compares the query there
with the survey's pictures of each. A spot counts only if one place explains it and another clearly
does not. What the places share says nothing, and neither does a person who hides the spot.

Posters do get hung up and taken down. So one thing too many, or one too few, makes a place
unlikely but does not rule it out; that takes two changes, or WiFi.
"""

from collections.abc import Sequence
from itertools import permutations

import numpy as np

from wivi.landmarks.atlas import Atlas
from wivi.locate.sight import Sight
from wivi.locate.spots import NOISE, Spots, Testimony
from wivi.locate.verify import Fit

CLEARLY = 0.5
"""The log of the ratio by which one place must explain a spot better than the other."""
PARALLAX_RAD = 0.25
"""A picture taken from this far round the spot differs for that reason alone."""
NEIGHBOURHOOD_RAD = 0.06
THING_M, THING_RAD = 1.0, 0.15
"""Spots this near to each other, or in line with each other, may belong to one thing."""
HANGS_ABOVE_M = 0.8
PER_SPOT, PER_CHANGE = 1.5, 2.8
"""Log odds."""


def contradictions(sight: Sight, atlas: Atlas, fits: Sequence[Fit]) -> np.ndarray:
    """(fits, fits) log odds against the row's fit, from what only the column's fit explains."""
    spots = Spots(sight, atlas, fits)
    heard = [spots.testimony(fit) for fit in fits]
    odds = np.zeros((len(fits), len(fits)))
    for accused, rival in permutations(range(len(fits)), 2):
        odds[accused, rival] = _against(heard[accused], heard[rival].misfit, spots)
    return odds


def explained_share(sight: Sight, atlas: Atlas, fit: Fit) -> float:
    """Of the spots where a fit expects a landmark, the share that look as it expects.

    It is discounted where the survey has few good pictures of them.
    """
    spots = Spots(sight, atlas, [fit])
    testimony = spots.testimony(fit)
    weight = _trust(testimony.parallax_rad)
    return float(weight @ _explains(testimony.misfit, spots) / (weight.sum() + 8))


def _explains(misfit: np.ndarray, spots: Spots) -> np.ndarray:
    return misfit < 2 * NOISE + spots.contrast / 3


def _trust(parallax_rad: np.ndarray) -> np.ndarray:
    return np.exp(-((parallax_rad / PARALLAX_RAD) ** 2))


def _against(testimony: Testimony, rival_misfit: np.ndarray, spots: Spots) -> float:
    # One picture is not enough, since someone may have walked through it.
    testifies = (testimony.pictures >= 2) & ~testimony.matched
    at = np.flatnonzero(testifies & _explains(rival_misfit, spots))
    distortion = 2 * testimony.parallax_rad[at] * spots.contrast[at]
    ratio = (testimony.misfit[at] + NOISE) / (rival_misfit[at] + NOISE + distortion)
    excess = np.log(ratio) - CLEARLY
    at, excess = at[excess > 0], excess[excess > 0]
    weight = excess * _trust(testimony.parallax_rad[at])
    # A thing covers several spots; a lone spot is a landmark at the wrong range.
    together = np.abs(spots.bearings[at, None] - spots.bearings[at]) < NEIGHBOURHOOD_RAD
    odds = PER_SPOT * np.minimum(weight, together @ weight - weight)

    total = 0.0
    while odds.any():
        xy, middle = spots.xy[at], spots.xy[at[odds.argmax()]]
        near = (np.abs(xy - middle) < THING_M) | (np.abs(np.angle(xy / middle)) < THING_RAD)
        changes = _changes(testimony, spots, at[near & (odds > 0)])
        total += min(odds[near].sum(), changes * PER_CHANGE)
        odds[near] = 0
    return total


def _changes(testimony: Testimony, spots: Spots, thing: np.ndarray) -> int:
    """One thing swapped for another on a wall is two changes.

    What reaches down to the floor is one, whatever lies behind it: it may have walked off.
    """
    appeared = spots.contrast[thing].max() > 2 * NOISE
    vanished = testimony.contrast[thing].max() > 2 * NOISE
    return 2 if appeared and vanished and spots.height_m[thing].min() > HANGS_ABOVE_M else 1
