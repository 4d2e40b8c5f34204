"""One update of the tracker, step by step, and all that is kept from one to the next."""

import math
from dataclasses import replace

from wivi.estimate import Estimate, Hypothesis, Status
from wivi.geometry.pose import IDENTITY
from wivi.locate.localizer import Localizer
from wivi.locate.posterior import SURE
from wivi.signals.csi import Csi
from wivi.signals.frame import Frame
from wivi.signals.observation import Observation
from wivi.signals.odometry import Odometry, Reading
from wivi.signals.scan import Scan
from wivi.track.cameras import CameraMonitor
from wivi.track.kalman import agree
from wivi.track.lift import LiftDetector
from wivi.track.measurements import (
    Measurement,
    NewWifi,
    position_measurement,
    recognised,
    wifi_measurements,
)
from wivi.track.mixture import MISSED, Mixture
from wivi.track.odometry_check import STILL_M, OdometryCheck
from wivi.track.particles import FreeSpace
from wivi.track.priors import Priors
from wivi.track.settings import TrackSettings
from wivi.track.snapshot import Component, Snapshot, with_problems
from wivi.track.weights import MISS_CORRELATION_S

_DOUBTED = 2 / 3
"""What is left of a pose's probability while a doubt waits for the next evidence."""
_NO_SIGNAL = Estimate(Status.LOST, reason="The tracker has had no signal to locate by yet.")
_IN_LIFT = "The robot may have taken a lift. The next WiFi and images will tell the floor."
_UNFAMILIAR = (
    "The images fit no surveyed place, so the robot may have been moved. "
    "Drive to a surveyed place, or give a start pose."
)
_DISAGREEING = (
    "The fixes do not move as the odometry does. Drive on, so that the cause can be found."
)


class TrackerState:
    """One unbroken stretch of odometry.

    `update` belongs to one thread. It hands its results to other threads as immutable values.
    """

    def __init__(self, settings: TrackSettings) -> None:
        self.odometry = Odometry()
        self.priors = Priors(settings)
        self.last_fix: Estimate | None = None
        self.problems: tuple[str, ...] = ()
        self._settings = settings
        self._cameras = CameraMonitor(self.odometry, settings)
        self._check, self._lift, self._new_wifi = OdometryCheck(), LiftDetector(), NewWifi()
        self._localizer: Localizer | None = None
        self._mixture: Mixture | None = None
        self._search = replace(_NO_SIGNAL, stamp_s=-math.inf)
        self._answer: Estimate | None = None
        self._wifi: list[Measurement] = []
        """What is new. An update that fails on a damaged image leaves it for the next attempt."""
        self._result: tuple[Snapshot | None, Estimate | None] = None, None
        """The posterior, and the last answer if the posterior could not give it."""

    def update(self, localizer: Localizer, observation: Observation) -> Estimate:
        signals: tuple[Frame | Csi | Scan, ...]
        signals = (*observation.frames, *observation.csi, *observation.scans)
        if all(signal.offset == IDENTITY for signal in signals):  # Those from a bag come aligned.
            observation = observation.aligned(self.odometry.pose_at)
        if (reading := self.odometry.at(observation.stamp_s)) is None:
            self.last_fix = answer = _locate(localizer, observation)
            self.problems = tuple(answer.camera_faults.values())
            self._result = self._result[0], answer
            return answer

        frames = self._cameras.correct(localizer, observation.frames, reading)
        observation = replace(observation, frames=frames)
        scans, windows = self._new_wifi.take(observation)
        wifi = self._wifi = wifi_measurements(localizer, scans, windows, reading) or self._wifi
        prior = self.priors.predict(reading, localizer.layout.names)
        if self.priors.is_given and (self._check.fault or self._check.is_doubtful):
            # The person may have mended the fault, and the robot needs a pose to show that.
            self._check, self._mixture = OdometryCheck(), None
        if self._check.is_useless:
            fix, snapshot = self._without_odometry(localizer, observation, wifi, reading), None
        else:
            fix, snapshot = self._filter(localizer, observation, wifi, prior, reading)
        self.last_fix, self._wifi = fix, []
        if snapshot:
            self._answer = answer = snapshot.at(reading)
        else:
            self._answer = answer = replace(fix, reason=with_problems(fix.reason, self.problems))
        self._result = snapshot, None if snapshot else answer
        return answer

    def estimate(self) -> Estimate:
        newest, (snapshot, untracked) = self.odometry.newest, self._result
        if snapshot and newest and not (untracked and untracked.stamp_s > newest.stamp_s):
            return snapshot.at(newest)
        return untracked or replace(_NO_SIGNAL, stamp_s=newest.stamp_s if newest else 0.0)

    def _filter(
        self,
        localizer: Localizer,
        observation: Observation,
        wifi: list[Measurement],
        prior: Hypothesis | None,
        reading: Reading,
    ) -> tuple[Estimate, Snapshot | None]:
        mixture = self._predict(localizer, observation, reading)
        mixture.hear(wifi)

        verified = mixture.to_verify() if observation.frames else []
        near = [track.predicted for track in verified] + ([prior] if prior else [])
        search = bool(prior) or not observation.frames or self._must_search(mixture, reading)
        quick = None if search else self._verify(localizer, observation, near, reading)
        if quick is None:
            self._search = _locate(localizer, observation, near, search=True)
        fix, search = quick or self._search, quick is None

        found = recognised(fix)
        poses = [fit for fit in found if fit.pose.has_heading]
        if poses:
            mixture.see(poses, verified, localizer.unsolved_share if search else None)
            is_given = self.priors.is_given
            if prior and self.priors.weigh(mixture, prior) and is_given:
                self._lift.floor = None
        if mixture.particles or not poses:
            self._follow(localizer, mixture, observation, wifi, [] if poses else found, prior)
        self._lift.note(reading, bool(found), bool(wifi))
        fix = self._check_sensors(localizer, fix, bool(wifi or found), reading, search)
        if self._check.is_useless:
            return fix, None
        return fix, self._snapshot(localizer, mixture, observation, fix, bool(found))

    def _predict(self, localizer: Localizer, observation: Observation, reading: Reading) -> Mixture:
        mixture = self._mixture
        if mixture is None or localizer is not self._localizer:
            space, self._localizer = FreeSpace(localizer), localizer
            mixture = mixture or Mixture(space, reading, self._settings)
            mixture.use(space)
            self._search = replace(_NO_SIGNAL, stamp_s=-math.inf)
        floors = len(localizer.layout.names)
        if self._lift.begins_ride(reading, floors, bool(observation.frames)):
            self._check = OdometryCheck()
            if self._answer and self._answer.status is Status.OK:
                mixture.leave_floor(self._answer.floor)
            else:
                mixture = Mixture(mixture.space, reading, self._settings)
            self._lift.floor = self._answer.floor if self._answer and self._answer.pose else None
        mixture.predict(reading, len(observation.frames))
        self._mixture = mixture
        return mixture

    def _must_search(self, mixture: Mixture, reading: Reading) -> bool:
        """A look-alike place passes the quick check, so that alone never notices a kidnapping."""
        if abs(reading.stamp_s - self._search.stamp_s) >= self._settings.search_period_s:
            return True
        if mixture.particles or not mixture.tracks or self._lift.blind_s:
            return True
        best = mixture.components()[0].hypothesis
        return best.probability < SURE or not best.from_landmarks

    def _verify(
        self,
        localizer: Localizer,
        observation: Observation,
        near: list[Hypothesis],
        reading: Reading,
    ) -> Estimate | None:
        """The fast path. None unless the images clearly fit an expected pose."""
        frames = observation.frames
        if not self._cameras.is_due(reading, hurry=True):
            frames = self._cameras.richest(frames)
        # The WiFi has been weighed already.
        fix = localizer.locate(Observation(frames, stamp_s=observation.stamp_s), near)
        for best in recognised(fix)[:1]:
            if _is_clear(best) and any(agree(best, h) for h in near):
                places, areas = self._search.point_probabilities, self._search.areas
                return replace(fix, point_probabilities=places, areas=areas)
        return None

    def _follow(
        self,
        localizer: Localizer,
        mixture: Mixture,
        observation: Observation,
        wifi: list[Measurement],
        positions: list[Hypothesis],
        prior: Hypothesis | None,
    ) -> None:
        """Updates the particles, by new WiFi and by fixes that have no heading."""
        manifest, reading = localizer.manifest, mixture.reading
        measurements = list(wifi) if manifest.access_points or manifest.csi_links else []
        if positions and (wifi or observation.frames):
            capture = reading.pose if observation.frames else wifi[-1].odom_from_capture
            position = position_measurement(localizer, positions, mixture.space.area_m2, capture)
            mixture.hear([position])
            measurements.append(position)
        if measurements:
            # Images that can test a start pose are left to do so.
            given = self.priors.is_given and not observation.frames
            appearance = max((h.evidence.appearance for h in positions), default=0.0)
            mixture.follow(measurements, self.odometry.at, prior if given else None, appearance)
            if given:
                self.priors.drop()

    def _without_odometry(
        self,
        localizer: Localizer,
        observation: Observation,
        wifi: list[Measurement],
        reading: Reading,
    ) -> Estimate:
        """The localizer's own answer, while the odometry does not tell how the robot moves."""
        fix = _locate(localizer, observation)
        fix = self._check_sensors(localizer, fix, bool(wifi), reading, searched=True)
        # After a false alarm at a standstill, the posterior is still valid.
        if self._mixture and reading.driven_m - self._mixture.reading.driven_m > STILL_M:
            self._mixture = None
        return fix

    def _check_sensors(
        self, localizer: Localizer, fix: Estimate, is_new: bool, reading: Reading, searched: bool
    ) -> Estimate:
        """Checks the odometry and the cameras against the fix, to which it adds their faults."""
        exact = [fit for fit in recognised(fix) if fit.from_landmarks]
        if exact:
            if _is_clear(exact[0]):
                self._check.compare_exact(exact, reading)
            leaders = self._mixture.tracks[:1] if self._mixture and not self._check.fault else []
            trusted = exact[0].pose is fix.pose and any(
                agree(exact[0], leader.predicted) for leader in leaders
            )
            if trusted and self._cameras.is_due(reading, hurry=not searched):
                self._cameras.learn(localizer, fix, reading)
        elif is_new:
            self._check.compare_coarse(fix, self._answer, reading)
        faults = self._cameras.note(fix)
        refused = self.priors.problem(reading.stamp_s)
        self.problems = tuple(filter(None, (self._check.fault, *faults.values(), refused)))
        return fix if faults == fix.camera_faults else replace(fix, camera_faults=faults)

    def _snapshot(
        self,
        localizer: Localizer,
        mixture: Mixture,
        observation: Observation,
        fix: Estimate,
        is_recognised: bool,
    ) -> Snapshot | None:
        unfamiliar, cause = 0.0, ""
        frames = observation.frames if localizer.manifest.cameras and not is_recognised else ()
        if not all(frame.is_blank() for frame in frames):
            # WiFi tells a changed room from a kidnapping. Without it, the doubt grows with time.
            misses = 1 if self._lift.hears_wifi else 1 + self._lift.blind_s / MISS_CORRELATION_S
            unfamiliar, cause = -math.log(MISSED) * misses, _UNFAMILIAR
        components = mixture.components(unfamiliar)
        if not components:
            return None
        if self._check.is_turned:
            components, cause = [_scaled(c, 0.0) for c in components], self._check.fault
        elif self._check.is_doubtful:
            components, cause = [_scaled(c, _DOUBTED) for c in components], _DISAGREEING
        elif (floor := self._lift.floor) is not None:
            components = [_scaled(c, _DOUBTED if c.floor == floor else 1.0) for c in components]
            components.sort(key=lambda component: -component.hypothesis.probability)
            cause = _IN_LIFT
        doubt = self._cameras.covariance(components[0].hypothesis, mixture.reading)
        return Snapshot(fix, tuple(components), self._settings, doubt, cause, self.problems)


def _locate(
    localizer: Localizer,
    observation: Observation,
    near: list[Hypothesis] | None = None,
    search: bool = False,
) -> Estimate:
    if not observation:
        reason = "There is no signal to locate by."
        return Estimate(Status.LOST, reason=reason, stamp_s=observation.stamp_s)
    return localizer.locate(observation, near or (), search)


def _is_clear(fit: Hypothesis) -> bool:
    """Whether the images fit too well for chance, and show about what the survey saw."""
    nats = -math.log(MISSED)
    return fit.evidence.geometry > nats and fit.evidence.appearance > -nats / 2


def _scaled(component: Component, share: float) -> Component:
    """The rest of its probability goes to "elsewhere"."""
    hypothesis = component.hypothesis
    hypothesis = replace(hypothesis, probability=share * hypothesis.probability)
    return replace(component, hypothesis=hypothesis)
