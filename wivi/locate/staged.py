"""The default methods, `lrf-wivi` and `jvwl`: places, then pose, then a verdict."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from wivi.locate.estimate import Estimate, Hypothesis, Status
from wivi.locate.geometry import Geometry
from wivi.locate.localizer import Localizer
from wivi.model.folder import Model
from wivi.places.stage import Places
from wivi.signals.observation import Observation


class StagedLocalizer(Localizer):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._places = Places(model)
        self._geometry = Geometry(model, self._places.views) if "atlas" in model else None

    def locate(self, observation: Observation, near: Sequence[Hypothesis] = ()) -> Estimate:
        # Both stages look at the pixels, which are decoded once.
        frames = [replace(frame, image=frame.rgb()) for frame in observation.frames]
        estimate = self._locate(replace(observation, frames=frames), near)
        return replace(estimate, stamp_s=observation.stamp_s)

    def wifi_log_likelihood(self, observation: Observation, xy: np.ndarray) -> np.ndarray | None:
        return self._places.wifi_log_likelihood(observation, xy)

    def _locate(self, observation: Observation, near: Sequence[Hypothesis]) -> Estimate:
        places, geometry = self._places, self._geometry
        wifi = partial(self.wifi_log_likelihood, observation)
        sight = geometry.look(observation.frames) if geometry else None
        if geometry and sight and (expected := geometry.solve_near(sight, near, wifi)):
            return expected

        belief = places.rank(observation)
        if belief is None:
            return Estimate(Status.LOST, reason="No signal is usable: blank, or new to the model.")
        if geometry is None or sight is None or belief.match is None:
            return places.interpolate(belief)
        if solved := geometry.solve(sight, belief, partial(places.wifi_at, belief)):
            return replace(
                solved, point_probabilities=belief.point_probabilities, areas=belief.areas
            )
        reason = "The images fit the landmarks of no surveyed place."
        return replace(places.interpolate(belief), status=Status.LOST, reason=reason)
