"""The default methods, `lrf-wivi` and `jvwl`: places, then pose, then a verdict."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from wivi.estimate import Estimate, Hypothesis, Status
from wivi.locate.geometry import Geometry
from wivi.locate.localizer import Localizer
from wivi.locate.sight import Sight
from wivi.model.folder import Model
from wivi.places.belief import Belief
from wivi.places.stage import Places
from wivi.signals.observation import Observation

GLANCE_CAMERAS = 2


class StagedLocalizer(Localizer):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._places = Places(model)
        self._geometry = Geometry(model, self._places.views) if "atlas" in model else None

    def _locate(
        self, observation: Observation, near: Sequence[Hypothesis], search: bool
    ) -> Estimate:
        # Both stages look at the pixels, which are decoded once.
        frames = [replace(frame, image=frame.rgb()) for frame in observation.frames]
        estimate = self._stages(replace(observation, frames=frames), near)
        return replace(estimate, stamp_s=observation.stamp_s)

    def wifi_log_likelihood(self, observation: Observation, xy: np.ndarray) -> np.ndarray | None:
        return self._places.wifi_log_likelihood(observation, xy)

    def _stages(self, observation: Observation, near: Sequence[Hypothesis]) -> Estimate:
        places, geometry = self._places, self._geometry
        sight = geometry.look(observation.frames) if geometry else None
        if geometry and sight:
            wifi = partial(self.wifi_log_likelihood, observation)
            quick = geometry.solve_near(sight, near, wifi) or self._glance(observation, sight)
            if quick:
                return quick

        belief = places.rank(observation)
        if belief is None:
            return Estimate(Status.LOST, reason="No signal is usable: blank, or new to the model.")
        if sight is None or belief.match is None:
            return places.interpolate(belief)
        reason = "The images fit the landmarks of no surveyed place."
        return self._solve(sight, belief) or replace(
            places.interpolate(belief), status=Status.LOST, reason=reason
        )

    def _glance(self, observation: Observation, sight: Sight) -> Estimate | None:
        """Two cameras usually find the place, at half the network's cost. All of them verify it."""
        if len(sight.strips) <= GLANCE_CAMERAS:
            return None
        cameras = sight.richest(GLANCE_CAMERAS)
        frames = [frame for frame in observation.frames if frame.camera in cameras]
        belief = self._places.rank(replace(observation, frames=frames))
        return self._solve(sight, belief, glance=True) if belief else None

    def _solve(self, sight: Sight, belief: Belief, glance: bool = False) -> Estimate | None:
        assert self._geometry
        solved = self._geometry.solve(sight, belief, partial(self._places.wifi_at, belief), glance)
        return solved and replace(
            solved, point_probabilities=belief.point_probabilities, areas=belief.areas
        )
