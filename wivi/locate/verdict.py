"""Which fit is right, and how sure that is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from wivi.estimate import Estimate, Hypothesis, Status, sigma_m
from wivi.landmarks.atlas import Atlas
from wivi.locate.referee import Referee
from wivi.locate.sight import Sight
from wivi.locate.verify import MIN_SUPPORT, Fit

USUAL_ENOUGH = 0.8
"""A fit that matches this share of the usual number of corners needs no second look."""
MIN_EXPLAINED = 0.6
"""Otherwise this share of its spots must look as they did in the survey."""
MIN_STRENGTH, SURE_STRENGTH, AMPLE_STRENGTH = 0.35, 0.5, 1.3
"""Of the usual share of corners: to count at all, to be `ok`, to need no look at the walls."""
SURE = 0.98
MAX_SIGMA_M = 0.15
MIN_EXTENT_M = 0.6
"""Landmarks that spread less than this may all be on one door, or on a thing that was moved."""

# Log odds. Sight and WiFi each have a ceiling, so that a flat conflict is left ambiguous.
MOST_FROM_SIGHT = 12.0
MOST_FROM_WIFI = 9.0
WIFI_WEIGHT = 0.6
"""WiFi was calibrated on the survey's own days, and drifts after them."""

WifiLikelihood = Callable[[np.ndarray], np.ndarray | None]
"""From (N, 2) positions to log-likelihoods, which are zero at the likeliest place of all."""


@dataclass(frozen=True)
class GeometryErrors:
    """How the geometry did on places that were held out of the survey."""

    usual_support: float
    """How many corners the true pose matches."""
    usual_share: float
    """The same, as a share of the query's corners."""
    position_scale: float
    """What a fit's standard deviations must be multiplied by; likewise for yaw."""
    yaw_scale: float


@dataclass(frozen=True)
class Verdict:
    atlas: Atlas
    errors: GeometryErrors

    def decide(
        self, sight: Sight, rivals: Sequence[Fit], wifi: WifiLikelihood, expected: bool = False
    ) -> Estimate | None:
        """None if no fit is credible. An `expected` place is not suspected of being unsurveyed."""
        if not rivals:
            return None
        referee = Referee(sight, self.atlas, rivals)
        heard = _heard(wifi, rivals)
        odds = self._odds(referee, rivals, heard) if len(rivals) > 1 else np.ones(1)
        order = np.argsort(-odds, kind="stable")
        fit = rivals[order[0]]
        strength = self._strength(sight, fit)
        # Doors and floor tiles also match in other buildings; the walls between them do not.
        few = fit.support < USUAL_ENOUGH * self.errors.usual_support
        if strength < MIN_STRENGTH or (few and referee.explained_share(order[0]) < MIN_EXPLAINED):
            return None

        best, *others = (self._hypothesis(rivals[i], odds[i] / odds.sum()) for i in order)
        if best.probability < SURE:
            doubt = f"a place {best.pose.distance_to(others[0].pose):.1f} m away looks the same"
        elif -WIFI_WEIGHT * heard[order[0]] > MOST_FROM_WIFI:
            doubt = "WiFi says that this is elsewhere"
        elif strength < SURE_STRENGTH:
            doubt = "that is far fewer than usual"
        elif sigma_m(best.covariance) > MAX_SIGMA_M or _extent_m(fit) < MIN_EXTENT_M:
            doubt = "they cover too little of the scene"
        elif not expected and strength < AMPLE_STRENGTH and referee.walls_differ(order[0]):
            doubt = "the walls differ from the survey's"
        else:
            doubt = ""
        matched = f"{fit.support} of {len(sight)} corners match"
        if doubt:
            return Estimate(Status.AMBIGUOUS, (best, *others), f"{matched}, but {doubt}.")
        return Estimate(Status.OK, (best, *others), f"{matched}.")

    def settled(self, sight: Sight, fits: Sequence[Fit], wifi: WifiLikelihood) -> bool:
        """Whether the search may stop: the fits are about as good as usual, and WiFi allows one."""
        allowed = -WIFI_WEIGHT * _heard(wifi, fits).max() < MOST_FROM_WIFI / 2
        return allowed and self._strength(sight, fits[0]) >= USUAL_ENOUGH

    def _strength(self, sight: Sight, fit: Fit) -> float:
        """The share of the query's corners that match, over the usual share."""
        return fit.support / len(sight) / self.errors.usual_share

    def _odds(self, referee: Referee, rivals: Sequence[Fit], heard: np.ndarray) -> np.ndarray:
        # Exact twins differ in merit by up to a third, so less than that says little.
        merit = np.log([fit.merit + MIN_SUPPORT for fit in rivals])
        shortfall = merit.max() - merit
        against = 2 * shortfall + 10 * np.maximum(shortfall - 0.3, 0)
        duels = referee.duels()
        against += (duels - duels.T).max(axis=1)
        against = np.minimum(against - against.min(), MOST_FROM_SIGHT)
        against += np.minimum(WIFI_WEIGHT * (heard.max() - heard), MOST_FROM_WIFI)
        return np.exp(-against)

    def _hypothesis(self, fit: Fit, probability: float) -> Hypothesis:
        position, yaw = self.errors.position_scale, self.errors.yaw_scale
        scale = np.array([position, position, yaw])
        drift = np.diag(self.atlas.drift_variance[fit.views[0, 0]])
        covariance = fit.covariance * np.outer(scale, scale) + drift
        return Hypothesis(fit.pose, covariance, float(probability))


def _heard(wifi: WifiLikelihood, fits: Sequence[Fit]) -> np.ndarray:
    """(fits,) log-likelihoods. Without WiFi they are zero, which objects to none."""
    heard = wifi(np.array([fit.pose.xy for fit in fits]))
    return np.zeros(len(fits)) if heard is None else heard


def _extent_m(fit: Fit) -> float:
    """How far across the floor the matched landmarks reach from their middle, but for a tenth."""
    xy = fit.inliers.xy
    return float(np.quantile(np.abs(xy - complex(np.median(xy.real), np.median(xy.imag))), 0.9))
