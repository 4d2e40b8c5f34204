"""Several poses that fit the images, carried side by side until one is left.

Each track has `support`: the log-odds, from the places driven through, that it rather than some
pose that nobody has proposed is the robot. Support is capped, because a robot can be carried off
at any time, so a few clear fixes overturn any history.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wivi.estimate import Estimate, Hypothesis, Status, sigma_m
from wivi.signals.odometry import Reading
from wivi.track.kalman import Kalman, agree
from wivi.track.novelty import Stride
from wivi.track.settings import TrackSettings

MAX_SUPPORT = 11.0
_MISSED = 0.01
"""The chance that a search leaves the true pose out; so no fix counts for more than 100 to 1."""
_STRIDE_M = 0.5
_DOUBTFUL, _LEANING, _WIFI = 0.5, 0.06, 0.2
"""What a stride makes of an ambiguous search: of its finding a pose at all, of its leaning to one
pose, and of WiFi's. One moved object makes the images lean the wrong way for as long as it is in
view, which may be ten metres; WiFi's errors change within two."""
_CLEAR_LEANING = 0.2
"""The same for a sure search that goes against history. Such an object is likelier than a
kidnapping to the exact twin of the robot's pose."""
_REFUTED_S = 1.5
"""A track that no longer fits the images, while others do, loses all support in this time."""
_ASTRAY_M = 1.5
"""A track this uncertain could be mistaken for its neighbours, and starts afresh."""
_LIKELY, _SURE = 0.9, 0.98
_SURE_LEAD = math.log(_SURE / (1 - _SURE))
_MAX_TRACKS = 12


@dataclass(frozen=True, eq=False)
class Track:
    kalman: Kalman
    precision_m: float
    """The sigma of a good fix on this track."""
    support: float = 0.0
    likelihood: float = _MISSED
    """From the latest search, which is not yet part of `support`."""
    gain: float = 0.0
    """What that search adds to `support` when the robot has moved a stride."""

    @property
    def weight(self) -> float:
        return math.exp(self.support) * self.likelihood


class Mixture:
    def __init__(self, settings: TrackSettings) -> None:
        self.tracks: list[Track] = []
        """Likeliest first."""
        self.sure = False
        self.challenged = False
        """Whether the latest search preferred another pose to the leading track."""
        self._settings = settings
        self._stride = Stride(_STRIDE_M)

    @property
    def undisputed(self) -> bool:
        """Whether history and the latest search both point to the leading track."""
        supports = [track.support for track in self.tracks]
        return self.sure and not self.challenged and supports[0] == max(supports)

    @property
    def probabilities(self) -> np.ndarray:
        weights = np.array([track.weight for track in self.tracks])
        return weights / weights.sum()

    def expect(self, reading: Reading) -> Hypothesis:
        """Where the leading track puts the robot."""
        return self.tracks[0].kalman.expect(reading)

    def adopt(self, hypothesis: Hypothesis, reading: Reading) -> None:
        """Starts over from a pose that other evidence has led to."""
        kalman = Kalman.start(hypothesis, reading, self._settings)
        self.tracks = [Track(kalman, sigma_m(hypothesis.covariance), MAX_SUPPORT / 2)]

    def settle(self, reading: Reading) -> bool:
        """Adds the latest search to each track's support, if the robot has since moved on."""
        share = self._stride.advance(reading.pose)
        if not share:
            return False
        supports = [track.support + share * track.gain for track in self.tracks]
        excess = max([*supports, MAX_SUPPORT]) - MAX_SUPPORT
        self.tracks = [
            replace(track, support=max(support - excess, 0.0), likelihood=_MISSED, gain=0.0)
            for track, support in zip(self.tracks, supports, strict=True)
        ]
        return True

    def confirm(self, fix: Estimate, reading: Reading) -> bool:
        """Corrects the leading track by a fix that was sought near it, and so is no evidence."""
        found = usable(fix)
        if not found or not agree(self.expect(reading), found[0]):
            return False
        self.tracks[0] = _corrected(self.tracks[0], found[0], fix, reading)
        return True

    def overlooked(self, found: Sequence[Hypothesis], reading: Reading) -> list[Hypothesis]:
        """Where the established tracks should now be, if they are not among `found`."""
        tracks = [track for track in self.tracks if track.support > 0] or self.tracks[:1]
        expected = [t.kalman.expect(reading) for t in sorted(tracks, key=lambda t: -t.support)]
        return [pose for pose in expected if not any(agree(pose, fit) for fit in found)]

    def weigh(
        self,
        fix: Estimate,
        objections: np.ndarray,
        reading: Reading,
        elapsed_s: float,
        deserted: bool,
    ) -> None:
        """Takes in a search that found a usable pose, `elapsed_s` after the images before.

        `objections` are WiFi's, one per pose. `deserted` says that WiFi rules the leading track
        out, in favour of the pose that the search prefers too.
        """
        found = usable(fix)
        likelihoods = np.maximum([hypothesis.probability for hypothesis in found], _MISSED)
        gains = np.log(likelihoods / _MISSED)
        if fix.status is not Status.OK or self._outvotes_history(found, reading):
            leaning = _CLEAR_LEANING if fix.status is Status.OK else _LEANING
            gains = _DOUBTFUL * gains[0] + leaning * (gains - gains[0]) - _WIFI * objections
        newcomers = [
            Track(
                Kalman.start(fit, reading, self._settings), sigma_m(fit.covariance), 0.0, *weights
            )
            for fit, *weights in zip(found, likelihoods, gains, strict=True)
        ]
        # This needs no motion. If a track has stopped fitting, it is the view that has changed.
        refutation = MAX_SUPPORT * min(elapsed_s / _REFUTED_S, 1 / 3)
        tracks = [_continued(track, newcomers, fix, refutation) for track in self.tracks]
        if deserted and tracks[0].kalman.reading is reading:  # It fits, but so would a twin.
            tracks[0] = replace(tracks[0], support=max(tracks[0].support - refutation, 0.0))
        alive = [track for track in tracks if track.support > 0 or track.kalman.reading is reading]
        self.tracks = _distinct(sorted(alive + newcomers, key=lambda t: -t.weight), reading)
        self.challenged = not agree(self.expect(reading), found[0])
        self.sure = self._is_sure(fix) and not (self.challenged and deserted)

    def _outvotes_history(self, found: Sequence[Hypothesis], reading: Reading) -> bool:
        """Whether a search ranks an established track behind another pose, though it still fits."""
        best = max(self.tracks, key=lambda track: track.support, default=None)
        if best is None or best.support < _SURE_LEAD:
            return False
        expected = best.kalman.expect(reading)
        return not agree(expected, found[0]) and any(agree(expected, fit) for fit in found[1:])

    def _is_sure(self, fix: Estimate) -> bool:
        if self.challenged and fix.hypotheses[0].probability > _LIKELY:
            return False
        if fix.status is Status.OK:
            return not self.challenged and self.probabilities[0] > _LIKELY
        # Only history can make sure of what the localizer is not.
        leader, *rivals = (track.support for track in self.tracks)
        lead = leader - max(rivals, default=0.0)
        return self.probabilities[0] > _SURE and lead > _SURE_LEAD


def usable(fix: Estimate) -> list[Hypothesis]:
    """The hypotheses that a track can follow."""
    return [] if fix.status is Status.LOST else [h for h in fix.hypotheses if h.pose.has_heading]


def _continued(track: Track, newcomers: Sequence[Track], fix: Estimate, refutation: float) -> Track:
    """The track, joined with the likeliest of a search's poses that agrees with it."""
    reading = newcomers[0].kalman.reading
    expected = track.kalman.expect(reading)
    if sigma_m(expected.covariance) > max(_ASTRAY_M, 2 * track.precision_m):
        return replace(track, support=0.0)
    for new in newcomers:
        if agree(expected, new.kalman.state):
            track = _corrected(track, new.kalman.state, fix, reading)
            return replace(track, likelihood=new.likelihood, gain=new.gain)
    return replace(track, support=track.support - refutation, likelihood=_MISSED, gain=0.0)


def _corrected(track: Track, hypothesis: Hypothesis, fix: Estimate, reading: Reading) -> Track:
    precision_m = sigma_m(hypothesis.covariance)
    if fix.status is not Status.OK:
        precision_m = min(precision_m, track.precision_m)
    return replace(
        track, kalman=track.kalman.corrected(hypothesis, reading), precision_m=precision_m
    )


def _distinct(tracks: Sequence[Track], reading: Reading) -> list[Track]:
    """Keeps the first of any that agree."""
    kept: dict[Track, Hypothesis] = {}
    for track in tracks:
        expected = track.kalman.expect(reading)
        if len(kept) < _MAX_TRACKS and not any(agree(expected, other) for other in kept.values()):
            kept[track] = expected
    return list(kept)
