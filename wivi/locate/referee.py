"""Telling look-alike places apart by what differs between them.

Twin places share most of their corners, so counting matches cannot see that one poster is missing.
The referee looks at each spot where any of the places has a landmark, and compares the query there
with the survey's pictures of each. A spot counts only if one place explains it and another clearly
does not. What the places share says nothing, and neither does a person who hides the spot.

Posters do get hung up and taken down. So one thing too many, or one too few, makes a place
unlikely but does not rule it out; that takes two changes, or WiFi.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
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
HANGS_ABOVE_M, ABOVE_FURNITURE_M = 0.8, 1.1
AMPLE_MATCHES = 0.9
"""For each spot that is expected on the walls. So many vouch for a place, whatever has changed."""
MOST_UNEXPLAINED, MOST_CHANGED_THINGS = 0.18, 1.5
PER_SPOT, PER_CHANGE = 1.5, 2.8
"""Log odds."""


class Referee:
    """Compares a query with the pictures around each of some fits, once and only if asked."""

    def __init__(self, sight: Sight, atlas: Atlas, fits: Sequence[Fit]) -> None:
        self._sight, self._atlas, self._fits = sight, atlas, fits

    def duels(self) -> np.ndarray:
        """(fits, fits) log odds against the row's fit, from what only the column's explains."""
        heard = self._testimonies
        odds = np.zeros((len(heard), len(heard)))
        for accused, rival in permutations(range(len(heard)), 2):
            odds[accused, rival] = _against(heard[accused], heard[rival].misfit, self._spots)
        return odds

    def explained_share(self, fit: int) -> float:
        """Of the spots where a fit expects a landmark, the share that look as it expects.

        It is discounted where the survey has few good pictures of them.
        """
        weight, testimony = self._weights(fit), self._testimonies[fit]
        return float(weight @ _explains(testimony.misfit, self._spots) / (weight.sum() + 8))

    def walls_differ(self, fit: int) -> bool:
        """Whether much has changed above the furniture, and in several places.

        Then this may be a look-alike place that was never surveyed, and so has no rival.
        """
        spots, testimony = self._spots, self._testimonies[fit]
        weight = self._weights(fit) * (spots.height_m > ABOVE_FURNITURE_M)
        heights_m = self._atlas.landmark_height_m[self._fits[fit].inliers.landmark]
        if np.sum(heights_m > ABOVE_FURNITURE_M) > AMPLE_MATCHES * (weight.sum() + 4):
            return False
        unexplained = weight @ ~_explains(testimony.misfit, spots) / (weight.sum() + 4)
        allowed = 2.5 * NOISE + spots.contrast * (0.4 + np.minimum(testimony.parallax_rad, 1))
        changed = weight * (_testifies(testimony) & (testimony.misfit > allowed))
        things = sum(min(changed[thing].sum() / 2, 1) for thing in _things(changed, spots.xy))
        return unexplained > MOST_UNEXPLAINED and things > MOST_CHANGED_THINGS

    @cached_property
    def _spots(self) -> Spots:
        return Spots(self._sight, self._atlas, self._fits)

    @cached_property
    def _testimonies(self) -> list[Testimony]:
        return [self._spots.testimony(fit) for fit in self._fits]

    def _weights(self, fit: int) -> np.ndarray:
        return _trust(self._testimonies[fit].parallax_rad) * self._spots.expected[:, fit]


def _testifies(testimony: Testimony) -> np.ndarray:
    """One picture is not enough, since someone may have walked through it."""
    return (testimony.pictures >= 2) & ~testimony.matched


def _explains(misfit: np.ndarray, spots: Spots) -> np.ndarray:
    return misfit < 2 * NOISE + spots.contrast / 3


def _trust(parallax_rad: np.ndarray) -> np.ndarray:
    return np.exp(-((parallax_rad / PARALLAX_RAD) ** 2))


def _against(testimony: Testimony, rival_misfit: np.ndarray, spots: Spots) -> float:
    at = np.flatnonzero(_testifies(testimony) & _explains(rival_misfit, spots))
    distortion = 2 * testimony.parallax_rad[at] * spots.contrast[at]
    ratio = (testimony.misfit[at] + NOISE) / (rival_misfit[at] + NOISE + distortion)
    excess = np.log(ratio) - CLEARLY
    at, excess = at[excess > 0], excess[excess > 0]
    weight = excess * _trust(testimony.parallax_rad[at])
    # A thing covers several spots; a lone spot is a landmark at the wrong range.
    together = np.abs(spots.bearings[at, None] - spots.bearings[at]) < NEIGHBOURHOOD_RAD
    odds = PER_SPOT * np.minimum(weight, together @ weight - weight)

    return sum(
        min(odds[thing].sum(), PER_CHANGE * _changes(testimony, spots, at[thing]))
        for thing in _things(odds, spots.xy[at])
    )


def _things(weight: np.ndarray, xy: np.ndarray) -> Iterator[np.ndarray]:
    """The indices of the spots with any weight, gathered around the heaviest in turn."""
    left = np.flatnonzero(weight)
    while len(left):
        middle = xy[left[weight[left].argmax()]]
        near = np.abs(xy[left] - middle) < THING_M
        near |= np.abs(np.angle(xy[left] / middle)) < THING_RAD
        yield left[near]
        left = left[~near]


def _changes(testimony: Testimony, spots: Spots, thing: np.ndarray) -> int:
    """One thing swapped for another on a wall is two changes.

    What reaches down to the floor is one, whatever lies behind it: it may have walked off.
    """
    appeared = spots.contrast[thing].max() > 2 * NOISE
    vanished = testimony.contrast[thing].max() > 2 * NOISE
    return 2 if appeared and vanished and spots.height_m[thing].min() > HANGS_ABOVE_M else 1
