"""The places stage at query time, and the whole answer where there is no geometry."""

import math
from dataclasses import replace

import numpy as np

from wivi.estimate import Estimate, Hypothesis, Status
from wivi.locate.posterior import status_of, weigh
from wivi.model.folder import Model
from wivi.places.appearance import Appearance
from wivi.places.belief import Belief
from wivi.places.candidates import look_candidates, look_spacing_m
from wivi.places.fusion import Fusion
from wivi.places.gallery import Blend, Gallery
from wivi.places.place_errors import ELLIPSE_95, PlaceErrors
from wivi.places.ranker import Ranker
from wivi.retrieval.areas import Areas
from wivi.signals.observation import Observation
from wivi.wifi.radio_map import RadioMap

SURE_OF_LOOK = 0.98
"""The probability that an `ok` hypothesis must have."""
_UNKNOWN, _FAMILIAR = 0.2, 0.37
"""Shares of the part of the images that is usually explained."""


class Places:
    def __init__(self, model: Model) -> None:
        self._points = model.arrays("points")["xyz"]
        self._spacing_m = look_spacing_m(self._points)
        self._wifi = RadioMap.read(model) if "wifi" in model else None
        self._appearance = Appearance(model) if "gallery" in model else None
        self._errors = PlaceErrors(**model.manifest.details["place_calibration"])
        self._ranker = Ranker(
            self._points,
            self._wifi.cells if self._wifi else None,
            Gallery(**model.arrays("gallery")) if self._appearance else None,
            Areas(**model.arrays("areas")) if "areas" in model else None,
            Fusion(**model.arrays("fusion")),
            by_areas=model.manifest.method == "jvwl",
        )
        self.views: list[tuple[int, str]] = self._appearance.views if self._appearance else []
        """Each survey image's sample and camera, in the survey's order."""

    def rank(self, observation: Observation) -> Belief | None:
        """None if nothing is usable: blank images, unknown cameras, access points and links."""
        wifi = self._wifi.log_ratio(observation) if self._wifi else None
        look = self._appearance.look(observation.frames) if self._appearance else None
        belief = self._ranker.rank(wifi, look)
        return replace(belief, stamp_s=observation.stamp_s) if belief else None

    def interpolate(self, belief: Belief) -> Estimate:
        """The pose between the likely places, from appearance if that fits, or else from WiFi."""
        estimate = self._by_look(belief) if belief.match else self._by_wifi(belief)
        return replace(
            estimate,
            stamp_s=belief.stamp_s,
            point_probabilities=belief.point_probabilities,
            areas=belief.areas,
            matches={c: self.views[alike.argmax()] for c, alike in belief.similarities.items()},
        )

    def wifi_log_likelihood(self, observation: Observation, xy: np.ndarray) -> np.ndarray | None:
        """(N,) values of `Evidence.wifi` at (N, 2) positions; None without WiFi."""
        if not self._wifi or (ratio := self._wifi.log_ratio(observation)) is None:
            return None
        return self._wifi.at(ratio, xy)

    def wifi_at(self, belief: Belief, xy: np.ndarray) -> np.ndarray | None:
        """`wifi_log_likelihood` of an observation that has been ranked, which is quicker."""
        return self._wifi_at(belief.wifi, xy)

    def _wifi_at(self, at_cells: np.ndarray | None, xy: np.ndarray) -> np.ndarray | None:
        if at_cells is None or not self._wifi:
            return None
        return self._wifi.at(at_cells - at_cells.max(), xy)

    def _by_look(self, belief: Belief) -> Estimate:
        assert self._ranker.gallery
        fits = look_candidates(belief, self._ranker.gallery, self._spacing_m)
        found = tuple(map(self._hypothesis, fits))
        best = fits[0]
        familiarity = best.explained / self._errors.usual_explained
        if best.probability < SURE_OF_LOOK:
            if familiarity < _UNKNOWN and belief.wifi is not None:
                reason = "The images match no surveyed place, and only WiFi suggests this one."
                return Estimate(Status.AMBIGUOUS, self._by_wifi(belief).hypotheses, reason)
            if familiarity * sum(fit.probability for fit in fits[:2]) < _UNKNOWN:
                return Estimate(Status.LOST, found, "The images match no surveyed place.")
            return Estimate(Status.AMBIGUOUS, found, "Several places look like this one.")
        if familiarity < _FAMILIAR:  # An unsurveyed corner also has a best match.
            return Estimate(Status.AMBIGUOUS, found, "The images match the survey only poorly.")
        radius_m = math.sqrt(ELLIPSE_95) * self._errors.deviation_m(best)
        if radius_m > max(0.65 * self._spacing_m, 0.5):
            return Estimate(Status.AMBIGUOUS, found, "The images show too little to fix a pose.")
        return Estimate(Status.OK, found, "The images match one place.")

    def _hypothesis(self, fit: Blend) -> Hypothesis:
        """Where the survey is denser than the blend is precise, the best ring is the answer."""
        pose, covariance = fit.pose, self._errors.of_fit(fit)
        noise_m = 3 * self._errors.deviation_m(fit)
        if max(2 * fit.pitch_m, pose.distance_to(fit.best_ring)) < noise_m:
            pose = replace(fit.best_ring, yaw_rad=pose.yaw_rad)
            covariance += np.diag([1, 1, 0]) * fit.pitch_m**2 / 12
        return Hypothesis(pose, covariance, fit.probability)

    def _by_wifi(self, belief: Belief) -> Estimate:
        assert self._wifi and belief.wifi is not None
        found = weigh(self._wifi.modes(belief.wifi))
        status, reason = status_of(found)
        return Estimate(status, found, reason)
