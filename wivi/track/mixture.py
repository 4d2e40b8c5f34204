"""The posterior over the robot's pose: a mixture of Kalman tracks, particles and "elsewhere".

| Component | The robot is | Evidence |
|---|---|---|
| a track | at a pose that the images have fitted | geometry, appearance and WiFi |
| its look-alike | at an unsurveyed place with the same structure | geometry |
| particles | where signals with no heading have followed it | WiFi |
| anywhere | in the survey, at no pose that was followed | none, until a track is born from it |
| unsurveyed | outside the survey | none |

Geometry counts relative to the best fit, as in `wivi.locate.posterior.weigh`. The first update so
gives the localizer's own probabilities, and a track gains nothing from being the only one.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from wivi.estimate import Evidence, Hypothesis, sigma_m
from wivi.locate.posterior import UNSURVEYED, missed_weight
from wivi.signals.odometry import Reading
from wivi.track.kalman import Kalman, agree
from wivi.track.measurements import Measurement
from wivi.track.particles import FreeSpace, ParticleFilter
from wivi.track.settings import TrackSettings
from wivi.track.snapshot import Component, drift_limit_m
from wivi.track.weights import (
    COLUMNS,
    CSI,
    IMAGES,
    MISSES,
    POSITION,
    SCANS,
    SETTLED,
    Correlation,
    log_sum,
    settle,
)

KIDNAPPED = 1e-3
"""The chance that the robot has been moved. No history makes another place less likely."""
MISSED = 0.02
"""The chance that the images do not fit the true pose."""
_ASTRAY_M = 1.5
"""A track that is this uncertain could be mistaken for its neighbours, and ends."""
_MAX_TRACKS, _MAX_VERIFIED = 32, 6

_LOG_KIDNAPPED, _LOG_MISSED, _LOG_UNSURVEYED = map(math.log, (KIDNAPPED, MISSED, UNSURVEYED))
_HERE, _ALIKE = 0, 1


@dataclass(eq=False)
class Track:
    kalman: Kalman
    weights: np.ndarray
    """(2, COLUMNS) for the pose itself and for its look-alike."""
    predicted: Hypothesis
    """At the latest update."""
    missed: bool = False
    """Whether the images fitted another pose and not this one, when it was last verified."""

    @property
    def log_weight(self) -> float:
        return float(self.weights[_HERE].sum())


class Mixture:
    """An update is `predict`, then `hear`, `see` and `follow`, of which any may be left out."""

    def __init__(self, space: FreeSpace, reading: Reading, settings: TrackSettings) -> None:
        self.space, self.reading = space, reading
        self.tracks: list[Track] = []
        self.particles: ParticleFilter | None = None
        self._settings = settings
        self._clusters: list[Hypothesis] = []
        self._anywhere = np.zeros((len(space.layout.names), COLUMNS))
        """For each floor, the weights that a track is born with."""
        self._unsurveyed = np.zeros(COLUMNS)
        self._unsurveyed[SETTLED] = _LOG_UNSURVEYED
        self._correlation = Correlation()
        self._latest: dict[int, Measurement] = {}
        self._unsettled = np.zeros(COLUMNS)
        """The share of each of the latest measurements that has not settled."""

    def use(self, space: FreeSpace) -> None:
        """Changes to another model of the same building."""
        if space.layout != self.space.layout:
            self._anywhere = np.tile(self._anywhere.max(axis=0), (len(space.layout.names), 1))
            self.tracks = [t for t in self.tracks if t.predicted.pose.floor in space.layout.names]
            self._latest = {}
            self._end_particles()
        self.space = space

    def predict(self, reading: Reading, cameras: int) -> None:
        self.reading = reading
        correlations = self._correlation.advance(reading, cameras)
        self._unsettled *= correlations
        for weights in self._all_weights():
            settle(weights, correlations)
        for track in self.tracks:
            track.predicted = track.kalman.predict(reading)
        for track in list(self.tracks):
            if sigma_m(track.predicted.covariance) > max(_ASTRAY_M, 2 * track.kalman.precision_m):
                self._end_track(track)
        self._bound()

    def hear(self, measurements: Sequence[Measurement]) -> None:
        """Weighs the tracks by new WiFi. `follow` does the same for the particles."""
        for measurement in measurements:
            self._latest[measurement.kind], self._unsettled[measurement.kind] = measurement, 1.0
            self._weigh_tracks(self.tracks, measurement)

    def to_verify(self) -> list[Track]:
        """The tracks that are worth a look at the images, likeliest first."""
        weights = {track: log_sum(track.weights.sum(axis=1)) for track in self.tracks}
        least = max(weights.values(), default=0.0) + _LOG_KIDNAPPED + 1
        likely = (track for track in self.tracks if weights[track] > least)
        return sorted(likely, key=weights.__getitem__, reverse=True)[:_MAX_VERIFIED]

    def see(
        self, found: Sequence[Hypothesis], verified: Sequence[Track], unsolved_share: float | None
    ) -> None:
        """Weighs by the poses that fit the images, which have headings and come likeliest first.

        `unsolved_share` is the localizer's, if it searched the whole survey, and otherwise None.
        """
        geometry = max(fit.evidence.geometry for fit in found)
        leader = max(self.tracks, key=lambda track: track.log_weight, default=None)
        fitted: list[Track] = []
        born, continued = [], set()
        for index, fit in enumerate(found):
            if any(agree(fit, likelier) for likelier in found[:index]):
                continue
            parents = [track for track in self.tracks if agree(track.predicted, fit)]
            parent = max(parents, key=lambda track: track.log_weight, default=None)
            continued.update(parents)
            fitted.append(track := self._continued(parent, fit) if parent else self._born(fit))
            born += [] if parent else [track]
            shortfall = fit.evidence.geometry - geometry
            appearance, (here, alike) = fit.evidence.appearance, track.weights[:, SETTLED]
            against_alike = appearance
            if parent and parent is leader and alike < here + _LOG_KIDNAPPED:
                # For an established track, a poor fit is no worse than none.
                shortfall, against_alike = max(shortfall, _LOG_MISSED), max(appearance, _LOG_MISSED)
                appearance = appearance if index else against_alike  # Unless another fits better.
            track.weights[:, IMAGES] = shortfall + appearance - np.array([0, against_alike])
        for track in born:  # Aliased places share one unsurveyed look-alike.
            track.weights[_ALIKE, SETTLED] -= math.log(len(born))
        for measurement in self._latest.values():
            self._weigh_tracks(born, measurement)

        others = [track for track in self.tracks if track not in continued]
        for track in others:
            if track in verified:
                self._miss(track, max(_LOG_MISSED, -geometry))
        if unsolved_share is not None:
            missed = unsolved_share * missed_weight(geometry) if found[0].from_landmarks else 1.0
            for weights in self._diffuse_weights():
                weights[..., IMAGES] = math.log(missed) - geometry
            self._unsurveyed[IMAGES] = -geometry
        if self.particles and max(t.log_weight for t in fitted) > self._log_particles():
            self._end_particles(found)
        others = [track for track in others if track.weights[:, SETTLED].max() > _LOG_KIDNAPPED]
        self.tracks = sorted(fitted + others, key=lambda track: -track.log_weight)[:_MAX_TRACKS]
        self._bound()

    def follow(
        self,
        measurements: Sequence[Measurement],
        reading_at: Callable[[float], Reading | None],
        start: Hypothesis | None = None,
        appearance: float = 0.0,
    ) -> None:
        """Weighs the particles by measurements that `hear` has had.

        `start` is a start pose from the user. `appearance` goes with a POSITION measurement.
        """
        particles = self.particles or ParticleFilter(self.space, self.reading, self._settings)
        self.particles = particles
        self._anywhere[:, SETTLED] += particles.advance(self.reading, reading_at)
        for track in list(self.tracks):
            limit_m = drift_limit_m(track.kalman.precision_m, self._settings)
            if sigma_m(track.predicted.covariance) > limit_m and self._is_surveyed(track):
                particles.add_gaussian(track.predicted, track.weights[_HERE])
                self._unsurveyed[SETTLED] = log_sum(
                    np.array([self._unsurveyed[SETTLED], track.weights[_ALIKE, SETTLED]])
                )
                self.tracks.remove(track)
        if start:
            particles.add_gaussian(start, -_LOG_KIDNAPPED * np.eye(COLUMNS)[SETTLED])
        self._bound()
        particles.add_anywhere(measurements[-1], self._anywhere)
        for kind, measurement in self._latest.items():
            rows = slice(None) if measurement in measurements else slice(-particles.fresh, None)
            ratio = measurement.at(particles.poses[rows], particles.reading)
            particles.weights[rows, kind] = 0 if ratio is None else self._unsettled[kind] * ratio
        if measurements[-1].kind == POSITION:  # A look-alike would give the same positions.
            without = particles.weights.sum(axis=1) - particles.weights[:, POSITION]
            self._unsurveyed[POSITION] = self._log_particles() - log_sum(without) - appearance
        self._clusters = particles.clusters()

    def favour(self, hypothesis: Hypothesis, odds: float) -> bool:
        """Gives the odds to a pose that the images have just fitted. False if there is none."""
        fitted = [t for t in self.tracks if self.is_fitted(t) and agree(t.predicted, hypothesis)]
        if not fitted:
            return False
        # Whatever history says for other poses is overruled.
        level = fitted[0].weights[_HERE, SETTLED]
        for weights in self._all_weights():
            weights[..., SETTLED] = np.minimum(weights[..., SETTLED], level)
        for track in fitted:
            track.weights[_HERE, SETTLED] = level + math.log(odds)
        self._bound()
        return True

    def leave_floor(self, floor: str) -> None:
        """The robot is as likely to have gone to another floor as to have stayed on this one."""
        others = np.array(self.space.layout.names) != floor
        for weights in self._all_weights():
            weights[..., [SCANS, CSI]] = 0
        self._latest = {}
        self.tracks = [track for track in self.tracks if track.predicted.pose.floor == floor]
        level = max([self._log_particles(), *(track.log_weight for track in self.tracks)])
        self._anywhere[others] = level * np.eye(COLUMNS)[SETTLED]
        self._unsurveyed = (level + _LOG_UNSURVEYED) * np.eye(COLUMNS)[SETTLED]
        for track in self.tracks:
            gap = track.log_weight + _LOG_UNSURVEYED - track.weights[_ALIKE].sum()
            track.weights[_ALIKE, SETTLED] += max(gap, 0.0)
        self._bound()

    def is_fitted(self, track: Track) -> bool:
        """Whether the images of this update fit the track."""
        return track.kalman.reading is self.reading

    def components(self, unfamiliar: float = 0.0) -> list[Component]:
        """The poses with their probabilities, likeliest first.

        `unfamiliar` is the evidence, in nats, of images that fit nowhere in the survey.
        """
        rows = [track.weights.sum(axis=1).tolist() for track in self.tracks]
        particles = self._log_particles()
        elsewhere = [self._unsurveyed.sum() + unfamiliar, *(row[_ALIKE] for row in rows)]
        if not self.particles:
            elsewhere += (self._anywhere.sum(axis=1) - math.log(len(self._anywhere))).tolist()
        # The robot may have been moved after the evidence that still speaks for a missed track.
        missed = (track for track in self.tracks if track.missed)
        elsewhere += [t.log_weight - t.weights[_HERE, MISSES] + _LOG_KIDNAPPED for t in missed]
        total = log_sum(np.array([particles, *elsewhere, *(row[_HERE] for row in rows)]))

        components = []
        for track, row in zip(self.tracks, rows, strict=True):
            here, alike = track.weights.tolist()
            evidence = replace(
                track.kalman.state.evidence,
                appearance=here[IMAGES] - alike[IMAGES] - unfamiliar,
                wifi=here[SCANS] + here[CSI],
            )
            probability = math.exp(row[_HERE] - total)
            pose = replace(track.kalman.hypothesis, probability=probability, evidence=evidence)
            components.append(Component(pose, track.kalman.reading, track.kalman.precision_m))
        if self.particles:
            wifi = float(self.particles.weights[:, [SCANS, CSI]].sum(axis=1).max())
            evidence = Evidence(appearance=-unfamiliar, wifi=wifi)
            for cluster in self._clusters:
                probability = cluster.probability * math.exp(particles - total)
                pose = replace(cluster, probability=probability, evidence=evidence)
                components.append(Component(pose, self.particles.reading, sigma_m(pose.covariance)))
        return sorted(components, key=lambda component: -component.hypothesis.probability)

    def _born(self, fit: Hypothesis) -> Track:
        weights = np.zeros((2, COLUMNS))
        weights[:, SETTLED] = self._log_birth(fit) + np.array([0, _LOG_UNSURVEYED])
        return Track(Kalman.start(fit, self.reading, self._settings), weights, fit)

    def _continued(self, parent: Track, fit: Hypothesis) -> Track:
        weights = parent.weights.copy()
        weights[:, MISSES] = 0
        here = max(weights[_HERE, SETTLED], _LOG_KIDNAPPED)
        if parent.missed and weights[_ALIKE, SETTLED] < here:  # No worse than one that is new.
            here = max(here, self._log_birth(fit))
        alike = max(weights[_ALIKE, SETTLED], here + _LOG_KIDNAPPED + _LOG_UNSURVEYED)
        weights[:, SETTLED] = here, alike
        kalman = parent.kalman.corrected(fit, self.reading)
        return Track(kalman, weights, kalman.hypothesis)

    def _log_birth(self, fit: Hypothesis) -> float:
        weights = self._anywhere[[self.space.layout.names.index(fit.pose.floor)], SETTLED]
        if self.particles:
            near = self.particles.near(fit, self.reading)[: -self.particles.fresh]
            weights = np.append(weights, self.particles.weights[np.flatnonzero(near), SETTLED])
        return log_sum(weights)

    def _miss(self, track: Track, log_ratio: float) -> None:
        track.weights[_HERE, IMAGES] = min(track.weights[:, IMAGES])
        if not self._has_left_survey(track):
            track.weights[:, MISSES], track.missed = log_ratio, True

    def _weigh_tracks(self, tracks: Sequence[Track], measurement: Measurement) -> None:
        if not tracks:
            return
        poses = np.array([self.space.layout.to_building(t.predicted.pose).vector for t in tracks])
        if (ratios := measurement.at(poses, self.reading)) is not None:
            kind = measurement.kind
            for track, ratio in zip(tracks, ratios.tolist(), strict=True):
                # The radio map does not know a place that the survey did not reach.
                unknown = ratio < 0 and self._has_left_survey(track)
                track.weights[_HERE, kind] = 0 if unknown else self._unsettled[kind] * ratio

    def _is_surveyed(self, track: Track) -> bool:
        xy = self.space.layout.to_building(track.predicted.pose).xy
        return bool(self.space.is_surveyed(xy[None])[0])

    def _has_left_survey(self, track: Track) -> bool:
        """Whether odometry has carried a trusted pose to where nothing can be expected to fit."""
        here, alike = track.weights[:, SETTLED]
        return here > max(alike, _LOG_MISSED) and not self._is_surveyed(track)

    def _end_track(self, track: Track) -> None:
        """Its weight stays in the posterior, as that of a place that is not known."""
        self.tracks.remove(track)
        here, alike = track.weights[:, SETTLED]
        if self._has_left_survey(track) and self.tracks:
            for other in self.tracks:  # So whatever has fitted meanwhile is a look-alike.
                other.weights[_ALIKE, SETTLED] = max(other.weights[_ALIKE, SETTLED], here)
        else:
            self._anywhere[:, SETTLED] = np.maximum(self._anywhere[:, SETTLED], max(here, alike))

    def _end_particles(self, found: Sequence[Hypothesis] = ()) -> None:
        """Those at no pose that was found become part of "anywhere" again."""
        if particles := self.particles:
            left = np.arange(len(particles.poses)) < len(particles.poses) - particles.fresh
            for fit in found:
                left &= ~particles.near(fit, self.reading)
            weight = log_sum(particles.weights[left, SETTLED])
            self._anywhere[:, SETTLED] = np.logaddexp(self._anywhere[:, SETTLED], weight)
        self.particles, self._clusters = None, []

    def _log_particles(self) -> float:
        return log_sum(self.particles.weights.sum(axis=1)) if self.particles else -math.inf

    def _diffuse_weights(self) -> list[np.ndarray]:
        particles = [self.particles.weights] if self.particles else []
        return [self._anywhere, self._unsurveyed, *particles]

    def _all_weights(self) -> list[np.ndarray]:
        return [*self._diffuse_weights(), *(track.weights for track in self.tracks)]

    def _bound(self) -> None:
        """Scales the largest settled weight to 1, and keeps the chance of a kidnapping open."""
        settled = [self._anywhere[:, SETTLED].max(), self._unsurveyed[SETTLED]]
        settled += [track.weights[:, SETTLED].max() for track in self.tracks]
        if self.particles:
            settled.append(log_sum(self.particles.weights[:, SETTLED]))
        top = max(settled)
        for weights in self._all_weights():
            weights[..., SETTLED] -= top
        # Images that fit the best track poorly, and nothing better, are no sign of a kidnapping.
        poor = min(self.tracks[0].weights[_HERE, IMAGES], 0.0) if self.tracks else 0.0
        bounds = _LOG_KIDNAPPED, _LOG_KIDNAPPED + _LOG_UNSURVEYED
        for weights, least in zip((self._anywhere, self._unsurveyed), bounds, strict=True):
            weights[..., SETTLED] = np.maximum(weights[..., SETTLED], least)
            lowest = least + poor - weights[..., SETTLED]
            weights[..., IMAGES] = np.maximum(weights[..., IMAGES], lowest)
