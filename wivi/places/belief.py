"""What the places stage makes of one observation."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from wivi.estimate import Area
from wivi.places.gallery import Match


@dataclass(frozen=True, eq=False)
class Belief:
    point_probabilities: np.ndarray
    """(points,)."""
    areas: tuple[Area, ...] = ()
    """JVWL's, from WiFi alone, when the survey has RSSI."""
    similarities: Mapping[str, np.ndarray] = field(default_factory=dict)
    """For each camera whose image is not blank, (views,) similarities to `Places.views`."""
    wifi: np.ndarray | None = None
    """(cells,) log-likelihoods."""
    match: Match | None = None
    stamp_s: float = 0.0
