"""How far off the answers were on held-out samples, as a model of the next answer's error."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wivi.estimate import UNKNOWN_VARIANCE
from wivi.geometry.pose import Pose
from wivi.places.gallery import Blend

_ENOUGH = 12
ELLIPSE_95, _ELLIPSE_90, _INTERVAL_90 = 5.991, 4.605, 2.706
"""Quantiles of chi-squared, with two degrees of freedom and with one."""


@dataclass(frozen=True)
class PlaceErrors:
    """The defaults are cautious. They stand when a survey is too small to hold anything out."""

    wifi_scale: float = 2.0
    """Multiplies the spread of WiFi's likelihood."""
    look_m: float = 0.2
    look_rad: float = 0.1
    """Standard deviations, per unit of `_doubt`."""
    usual_explained: float = 0.5

    def with_look(self, answers: Sequence[tuple[Blend, Pose]]) -> PlaceErrors:
        """From held-out answers, each with the true pose."""
        if len(answers) < _ENOUGH:
            return self
        misses_m = [fit.pose.distance_to(truth) / _doubt(fit) for fit, truth in answers]
        turns_rad = [abs(fit.pose.turn_to(truth)) / _doubt(fit) for fit, truth in answers]
        return replace(
            self,
            look_m=max(float(np.quantile(misses_m, 0.9)) / math.sqrt(_ELLIPSE_90), 0.01),
            look_rad=max(
                float(np.quantile(np.nan_to_num(turns_rad), 0.9)) / math.sqrt(_INTERVAL_90), 0.003
            ),
            usual_explained=float(np.median([fit.explained for fit, _ in answers])),
        )

    def deviation_m(self, fit: Blend) -> float:
        """A long step from the best ring is never precise, whatever held-out samples showed."""
        return max(self.look_m * _doubt(fit), 0.15 * fit.pose.distance_to(fit.best_ring))

    def of_fit(self, fit: Blend) -> np.ndarray:
        position, heading = self.deviation_m(fit) ** 2, (self.look_rad * _doubt(fit)) ** 2
        return np.diag([position, position, heading if fit.pose.has_heading else UNKNOWN_VARIANCE])


def _doubt(fit: Blend) -> float:
    """Grows only slowly with what is unexplained, for most of that is a change of light."""
    explained = min(max(fit.explained, 0.01), 0.95)
    return ((1 - explained) / explained) ** 0.25 / fit.seen
