"""Tracking by images: when to search, and what a search that misses the track means."""

import math
from dataclasses import replace

import numpy as np

from wivi.estimate import Estimate, Hypothesis, Status
from wivi.locate.localizer import Localizer
from wivi.signals.observation import Observation
from wivi.signals.odometry import Reading
from wivi.track import evidence
from wivi.track.carried import Carried
from wivi.track.kalman import agree
from wivi.track.mixture import Mixture, usable
from wivi.track.novelty import SpentWifi
from wivi.track.settings import TrackSettings

_UNLIKELY, _RULED_OUT = 4.0, 6.0
"""Objections of WiFi. The true position seldom draws the first, and hardly ever the second."""
_WIFI_PERIOD_S = 0.5
_RIVALS = 2
_OBSTRUCTED_S = 4.0
"""How long WiFi may defend a track that the images no longer fit."""
_PATIENCE_S = 0.5
"""How long images may fit nowhere, with no word from WiFi, before the status turns lost."""
_BLANK_GREY_LEVELS = 6.0


class ImageTracking:
    def __init__(self, settings: TrackSettings) -> None:
        self.mixture = Mixture(settings)
        self._misfit = False
        """Whether the last images that showed anything failed to fit the leading track."""
        self._unease = 0.0
        """WiFi's running objection to the leading track, since the images stopped fitting it."""
        self.fitted_s = -math.inf
        """When the images last fitted any track."""
        self._settings = settings
        self._confirmed_s = self._searched_s = self._listened_s = self._looked_s = -math.inf
        self._localizer: Localizer | None = None
        self._spent, self._checked = SpentWifi(), SpentWifi()
        self._unsettled = Observation()
        """That of the latest search, whose WiFi is spent once the robot moves on."""
        self._search = Estimate(Status.LOST)

    def look(
        self,
        localizer: Localizer,
        observation: Observation,
        reading: Reading,
        hint: Hypothesis | None,
    ) -> Estimate:
        """Updates the tracks from an observation with images; returns the localizer's answer.

        `hint` is a pose that WiFi has followed while there were no tracks worth keeping.
        """
        mixture = self.mixture
        if not self._must_search(localizer, observation, reading):
            fix = localizer.locate(observation, [mixture.expect(reading)])
            if mixture.confirm(fix, reading):
                return self._conclude(localizer, observation, fix, reading)

        if mixture.settle(reading):
            self._spent.spend(self._unsettled)
        self._checked.spend(observation)
        unspent = self._spent.remove_from(observation)
        self._search = fix = localizer.locate(unspent)
        found = usable(fix)
        fix = self._compare(localizer, unspent, fix, reading) or fix
        self._unsettled, self._searched_s, self._localizer = observation, reading.stamp_s, localizer
        if found and not self._is_decoy(localizer, observation, fix, reading):
            if hint:
                mixture.adopt(hint, reading)
            self._weigh(localizer, unspent, fix, reading)
        elif mixture.tracks:
            mixture.confirm(fix, reading)
        return self._conclude(localizer, observation, fix, reading)

    def belief(self, fix: Estimate, stamp_s: float) -> Carried | None:
        if not (tracks := self.mixture.tracks):
            return None
        if not self.mixture.sure:
            status, reason = Status.AMBIGUOUS, "The pose is not certain yet. Driving on will tell."
            if self.mixture.challenged:
                reason = "The images now suggest another place. Was the robot moved?"
        elif (
            self._misfit and self._unease > _UNLIKELY and stamp_s - self._confirmed_s > _PATIENCE_S
        ):
            status, reason = Status.LOST, "The images no longer fit the tracked pose."
        elif stamp_s > self._confirmed_s:
            status, reason = Status.OK, "Following odometry from the last fix by images."
        else:
            status, reason = Status.OK, "Tracking by images and odometry."
        anchors = tuple(
            (replace(track.kalman.claim, probability=probability), track.kalman.reading)
            for track, probability in zip(tracks, self.mixture.probabilities.tolist(), strict=True)
        )
        verdict = replace(fix, status=status, reason=reason)
        return Carried(verdict, anchors, tracks[0].precision_m, self._settings)

    def _compare(
        self, localizer: Localizer, observation: Observation, fix: Estimate, reading: Reading
    ) -> Estimate | None:
        """Sets the tracks that a search overlooked against what it found; None if none fits."""
        found = usable(fix)
        overlooked = self.mixture.overlooked(found, reading)
        if not overlooked:
            return None
        second = localizer.locate(observation, [*overlooked[:_RIVALS], *found[:_RIVALS]])
        fits = any(agree(track, fit) for track in overlooked for fit in usable(second))
        return second if fits else None

    def _must_search(
        self, localizer: Localizer, observation: Observation, reading: Reading
    ) -> bool:
        """A look-alike place passes the quick check, so that alone never notices a kidnapping."""
        settled = self.mixture.undisputed and not self._misfit
        due = abs(observation.stamp_s - self._searched_s) >= self._settings.search_period_s
        if due or not settled or localizer is not self._localizer:
            return True
        if abs(observation.stamp_s - self._listened_s) < _WIFI_PERIOD_S:
            return False
        self._listened_s = observation.stamp_s
        news = self._checked.remove_from(observation)
        self._checked.spend(news)
        return self._doubt(localizer, news, reading) > _UNLIKELY

    def _doubt(self, localizer: Localizer, observation: Observation, reading: Reading) -> float:
        """WiFi's objection to the leading track, in favour of anywhere else."""
        expected = [self.mixture.expect(reading)]
        return evidence.objections(localizer, observation, expected, anywhere=True)[0]

    def _is_decoy(
        self, localizer: Localizer, observation: Observation, fix: Estimate, reading: Reading
    ) -> bool:
        """With someone in the way, the images can fit only a twin of the place. WiFi may know."""
        if not self.mixture.sure or reading.stamp_s - self._confirmed_s > _OBSTRUCTED_S:
            return False
        expected, found = self.mixture.expect(reading), usable(fix)
        if any(agree(expected, fit) for fit in found):
            return False
        return evidence.objections(localizer, observation, [found[0], expected])[0] > _UNLIKELY

    def _weigh(
        self, localizer: Localizer, observation: Observation, fix: Estimate, reading: Reading
    ) -> None:
        found = usable(fix)
        leader = [self.mixture.expect(reading)] if self.mixture.tracks else []
        against = np.zeros(len(found) + len(leader))
        if len(found) > 1:
            against = np.nan_to_num(evidence.objections(localizer, observation, found + leader))
        deserted = bool(leader) and against[-1] - against[0] > _RULED_OUT
        elapsed_s = abs(reading.stamp_s - self._looked_s)
        self.mixture.weigh(fix, against[: len(found)], reading, elapsed_s, deserted)

    def _conclude(
        self, localizer: Localizer, observation: Observation, fix: Estimate, reading: Reading
    ) -> Estimate:
        tracks = self.mixture.tracks
        self._looked_s = reading.stamp_s
        if any(track.kalman.reading is reading for track in tracks):
            self.fitted_s = max(self.fitted_s, reading.stamp_s)
        if tracks and tracks[0].kalman.reading is reading:
            self._confirmed_s, self._misfit = max(self._confirmed_s, reading.stamp_s), False
        elif tracks and not is_blank(observation):
            doubt = math.nan if usable(fix) else self._doubt(localizer, observation, reading)
            doubt = _RULED_OUT if math.isnan(doubt) else doubt
            self._unease += (doubt - self._unease) * (
                0.25 if self._misfit and not usable(fix) else 1
            )
            self._misfit = True
        # Only a search ranks the places.
        search = self._search
        return replace(fix, point_probabilities=search.point_probabilities, areas=search.areas)


def is_blank(observation: Observation) -> bool:
    """In the dark, images say nothing for or against a pose."""
    return all(frame.grey()[::4, ::4].std() < _BLANK_GREY_LEVELS for frame in observation.frames)
