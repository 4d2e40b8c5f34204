"""Which keyframes to match one image of a query with."""

import numpy as np

from wivi.model.landmarks import LandmarkMap

_SHORTLIST = 128
_SAME_SPOT_M, _SAME_SPOT_VIEWS, _PER_SPOT = 0.8, 0.4, 3
_DOUBT_WEIGHT, _MAX_DOUBT = 0.2, 6.0
"""An unlikely place loses at most about one standard deviation of similarity."""


def likely_keyframes(
    landmark_map: LandmarkMap,
    similarities: np.ndarray,
    probabilities: np.ndarray,
    usable: np.ndarray,
) -> np.ndarray:
    """The `usable` keyframes that are likeliest, best first. All arguments are (keyframes,).

    Only a few come from one spot. Otherwise a well-surveyed place would crowd out its look-alike,
    and a rival that is never examined is a wrong pose given with confidence.
    """
    doubt = -np.log(np.maximum(probabilities / probabilities.max(), np.exp(-_MAX_DOUBT)))
    costs = np.where(usable, _DOUBT_WEIGHT * similarities.std() * doubt - similarities, np.inf)
    top = np.argpartition(costs, min(_SHORTLIST, len(costs) - 1))[:_SHORTLIST]
    top = top[np.argsort(costs[top])]
    top = top[usable[top]]
    x, y, _ = (landmark_map.centre[top] - landmark_map.centre[top[:1]]).astype(np.float32).T
    azimuths = landmark_map.azimuth_rad[top]
    near = (x[:, None] - x) ** 2 + (y[:, None] - y) ** 2 < _SAME_SPOT_M**2
    near &= np.cos(azimuths[:, None] - azimuths) > np.cos(
        _SAME_SPOT_VIEWS * landmark_map.width_rad[top]
    )
    return top[np.tril(near).sum(axis=1) <= _PER_SPOT]
