"""Tracking by WiFi, or by any estimates that have no heading."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wivi.estimate import Estimate, Hypothesis, Status, sigma_m
from wivi.locate.localizer import Localizer
from wivi.signals.observation import Observation
from wivi.signals.odometry import Odometry, Reading
from wivi.track import evidence
from wivi.track.carried import Carried
from wivi.track.cloud import Cloud
from wivi.track.clusters import clusters
from wivi.track.ground import Ground
from wivi.track.novelty import SpentWifi
from wivi.track.settings import TrackSettings
from wivi.track.sight import is_blank

_STEP_M = 0.4
_SURE = 0.97
_WIDEST_M = 2.0


class Hearing:
    def __init__(
        self, odometry: Odometry, settings: TrackSettings, seeds: Sequence[Hypothesis], at: Reading
    ) -> None:
        self.belief: Carried | None = None
        self._odometry = odometry
        self._settings = settings
        self._spent = SpentWifi()
        self._cloud = Cloud(at, settings, seeds)
        self._ground: dict[Localizer, Ground] = {}

    def listen(
        self, localizer: Localizer, observation: Observation, fix: Estimate, reading: Reading
    ) -> None:
        """`fix` is the localizer's answer to the observation."""
        fresh = self._spent.remove_from(observation)
        if not fresh:
            return
        self._spent.spend(fresh)
        if localizer not in self._ground:
            self._ground = {localizer: Ground(localizer.points, localizer.model.maps.get(""))}
        cloud, ground = self._cloud, self._ground[localizer]
        if reading.stamp_s > cloud.reading.stamp_s:
            for step in self._odometry.path(cloud.reading, reading, _STEP_M):
                cloud.move(step, ground)

        informed = fix.status is not Status.LOST and bool(fix.hypotheses)
        by_images = informed and not is_blank(fresh)
        signals = [] if by_images else evidence.of_wifi(localizer, fresh)
        heard = sum(cloud.weigh(signal, reading, ground) for signal in signals)
        if not heard and informed:
            heard = cloud.weigh(evidence.of_estimate(fix, fresh), reading, ground)
        if heard:
            hypotheses = clusters(cloud.poses, cloud.weights, ground)
            precision_m = sigma_m(hypotheses[0].covariance)
            status, reason = _judge(hypotheses[0], precision_m, ground)
            anchors = tuple((hypothesis, cloud.reading) for hypothesis in hypotheses)
            verdict = replace(fix, status=status, reason=reason)
            self.belief = Carried(verdict, anchors, precision_m, self._settings)


def _judge(best: Hypothesis, precision_m: float, ground: Ground) -> tuple[Status, str]:
    if best.probability < _SURE or precision_m > _WIDEST_M:
        return Status.AMBIGUOUS, "The signals fit several places. Driving on will tell."
    # A survey of a spot or two leaves the particles nowhere else to be, whatever is heard.
    if np.trace(best.covariance[:2, :2]) > ground.xy.var(axis=0).sum():
        return Status.AMBIGUOUS, "The signals fit all of the surveyed floor."
    if best.pose.has_heading:
        return Status.OK, f"Tracking coarsely, to about {precision_m:.1f} m."
    return Status.OK, "The heading is unknown until the robot has driven further."
