"""One unbroken stretch of odometry, and all that was learned along it."""

from dataclasses import replace

import numpy as np

from wivi.estimate import Estimate, Hypothesis, Status
from wivi.geometry.pose import IDENTITY
from wivi.locate.localizer import Localizer
from wivi.signals.csi import Csi
from wivi.signals.frame import Frame
from wivi.signals.observation import Observation
from wivi.signals.odometry import Odometry, Reading
from wivi.signals.scan import Scan
from wivi.track.carried import Carried
from wivi.track.hearing import Hearing
from wivi.track.novelty import FrozenCameras
from wivi.track.settings import TrackSettings
from wivi.track.sight import ImageTracking, is_blank

_BLIND_S = 0.7
"""After this long without a fix from the images, WiFi starts to keep track beside odometry."""
_NO_SIGNAL = Estimate(Status.LOST, reason="There is no signal to locate by.")


class Run:
    """`update` belongs to one thread. It hands its results to `estimate` as immutable values."""

    def __init__(self, settings: TrackSettings) -> None:
        self.odometry = Odometry()
        self.last_fix: Estimate | None = None
        self.prior: Hypothesis | None = None
        self._settings = settings
        self._sight = ImageTracking(settings)
        self._frozen = FrozenCameras()
        self._hearing: Hearing | None = None
        self._beliefs: tuple[Carried | None, Carried | None] = None, None
        """By images and by WiFi."""
        self._untracked: Estimate | None = None
        """The last fix, if nothing could carry it forward."""

    def update(self, localizer: Localizer, observation: Observation) -> Estimate:
        reading = self.odometry.at(observation.stamp_s)
        signals: tuple[Frame | Csi | Scan, ...]
        signals = (*observation.frames, *observation.csi, *observation.scans)
        if all(signal.offset == IDENTITY for signal in signals):  # Those from a bag come aligned.
            observation = observation.aligned(self.odometry.pose_at)
        if reading:
            observation = self._frozen.remove_from(observation, reading.pose)

        if reading and observation.frames:
            hint, self.prior = self.prior or self._hint(reading), None
            fix = self._sight.look(localizer, observation, reading, hint)
        else:
            fix = localizer.locate(observation) if observation else _NO_SIGNAL
        self.last_fix = fix = replace(fix, stamp_s=observation.stamp_s)
        tracked = None
        if reading:
            seen = self._sight.belief(fix, reading.stamp_s)
            self._beliefs = seen, self._listen(localizer, observation, fix, reading, seen)
            tracked = self._at(reading)
        self._untracked = None if tracked else fix
        return tracked or fix

    def estimate(self) -> Estimate:
        newest, untracked = self.odometry.newest, self._untracked
        tracked = self._at(newest) if newest else None
        if tracked and not (untracked and untracked.stamp_s > tracked.stamp_s):
            return tracked
        return untracked or replace(_NO_SIGNAL, stamp_s=newest.stamp_s if newest else 0.0)

    def _listen(
        self,
        localizer: Localizer,
        observation: Observation,
        fix: Estimate,
        reading: Reading,
        seen: Carried | None,
    ) -> Carried | None:
        if reading.stamp_s - self._sight.fitted_s < _BLIND_S:
            self._hearing = None
            return None
        if self._hearing is None:
            # Images that contradict the track leave WiFi nothing to start from.
            seeds = (
                seen.at(reading).hypotheses
                if seen and seen.verdict.status is not Status.LOST
                else ()
            )
            self._hearing = Hearing(self.odometry, self._settings, seeds, reading)
        self._hearing.listen(localizer, observation, fix, reading)
        heard = self._hearing.belief
        if heard and observation.frames and fix.status is Status.LOST and not is_blank(observation):
            # Where the building has changed this much, its WiFi may have changed too.
            return replace(heard, verdict=fix)
        return heard

    def _hint(self, reading: Reading) -> Hypothesis | None:
        """The pose that WiFi is sure of, when it is all that there is to go by."""
        seen, heard = self._beliefs
        if heard is None or (seen and not seen.has_drifted(reading)):
            return None
        estimate = heard.at(reading)
        best = estimate.hypotheses[0]
        return best if estimate.status is Status.OK and best.pose.has_heading else None

    def _at(self, reading: Reading) -> Estimate | None:
        """The images' pose, until odometry has carried it too far or WiFi objects."""
        seen, heard = self._beliefs
        if seen is None or heard is None:
            belief = seen or heard
            return belief.at(reading) if belief else None
        by_images, by_wifi = seen.at(reading), heard.at(reading)
        here = by_images.hypotheses[0]
        objects = sum(h.probability for h in by_wifi.hypotheses if _overlap(here, h)) < 0.9
        if seen.has_drifted(reading) or (objects and by_wifi.status is Status.OK):
            return by_wifi
        if objects and by_images.status is Status.OK:
            reason = "WiFi suggests another place, and no image can tell. Was the robot moved?"
            return replace(by_images, status=Status.AMBIGUOUS, reason=reason)
        return by_images


def _overlap(first: Hypothesis, second: Hypothesis) -> bool:
    """Whether two positions are within four sigma of each other."""
    miss = first.pose.xy - second.pose.xy
    return bool(miss @ np.linalg.solve((first.covariance + second.covariance)[:2, :2], miss) < 16)
