"""The prior odds that a good match is a look-alike of the true place, for one survey.

The odds are high where the building repeats itself and the survey has left many views out.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from wivi.estimate import Hypothesis
from wivi.geometry.occupancy import FREE
from wivi.locate.confidence import MEASUREMENTS, ConfidenceModel, prior_model
from wivi.locate.posterior import LOOK_ALIKE_INSTEAD, UNSURVEYED, weigh
from wivi.model.landmarks import LandmarkMap
from wivi.survey.sample import Survey

_HEADINGS, _SEEN_WITHIN_M, _SURVEYED_WITHIN_M = 12, 0.8, 1.5
_BY_CHANCE = 0.03
"""So many held-out samples are missed in any survey, and `weigh` allows for them."""
_MUCH_UNSURVEYED = 0.2
_MAX_NATS = 2.5
_CREDIBLE = 0.95


def caution_nats(
    survey: Survey, landmark_map: LandmarkMap, has_wifi: bool, aliased: float, missed: float
) -> float:
    """The log of this survey's odds over the usual ones.

    `aliased` is the share of places that fit somewhere that WiFi cannot rule out, and `missed` is
    the share of held-out samples whose true pose was not found.
    """
    odds = UNSURVEYED + aliased * max(missed + _unseen_share(landmark_map) - _BY_CHANCE, 0)
    if not has_wifi:  # Then only the images can show that a room or a floor is another one.
        odds += UNSURVEYED * (1 + min(_unsurveyed_share(survey) / _MUCH_UNSURVEYED, 1))
    return min(math.log(odds / UNSURVEYED), _MAX_NATS)


def aliased_share(look_alikes: Sequence[Sequence[Hypothesis]], fitted: ConfidenceModel) -> float:
    """The share of places with a credible match elsewhere, from each place's `look_alikes`.

    In plain rooms, the fitted model trusts weaker matches than the prior does. Then its share
    counts, less the share that `weigh` assumes of any survey.
    """

    def share(model: ConfidenceModel) -> float:
        places = sum(any(_is_credible(match, model) for match in place) for place in look_alikes)
        return places / max(len(look_alikes), 1)

    return max(share(prior_model()), share(fitted) - LOOK_ALIKE_INSTEAD)


def _is_credible(match: Hypothesis, model: ConfidenceModel) -> bool:
    measurements = np.array([match.evidence.details[name] for name in MEASUREMENTS])
    alone = replace(match, evidence=model.evidence(measurements, 0.0))
    return weigh([alone], 1.0)[0].probability > _CREDIBLE


def _unseen_share(landmark_map: LandmarkMap) -> float:
    """Of the headings at the surveyed spots, those in which no keyframe nearby looks."""
    xy, headings = landmark_map.centre[:, :2], np.arange(_HEADINGS) * math.tau / _HEADINGS
    facing = np.cos(landmark_map.azimuth_rad[:, None] - headings)
    looks = facing > np.cos(0.6 * landmark_map.width_rad)[:, None]
    spots = xy[np.unique(np.rint(xy), axis=0, return_index=True)[1]]
    around = KDTree(xy).query_ball_point(spots, _SEEN_WITHIN_M)
    return float(np.mean([~looks[near].any(axis=0) for near in around]))


def _unsurveyed_share(survey: Survey) -> float:
    """Of the maps' free space."""
    free = [np.empty((0, 2))]
    for floor in survey.maps.keys() & survey.layout.names:
        grid, shift = survey.maps[floor], np.array([survey.layout.shift_m(floor), 0])
        free.append(grid.to_map(4 * np.argwhere(grid.cells[::4, ::4] == FREE)) + shift)
    distances_m = KDTree(survey.poses[:, :2]).query(np.vstack(free))[0]
    return float(np.mean(distances_m > _SURVEYED_WITHIN_M)) if len(distances_m) else 0.0
