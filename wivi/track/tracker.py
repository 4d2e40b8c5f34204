"""The tracker behind the nodes and `wivi locate --track`."""

from wivi.estimate import Estimate, Hypothesis
from wivi.geometry.pose import Pose
from wivi.locate.localizer import Localizer
from wivi.signals.observation import Observation
from wivi.track.settings import TrackSettings
from wivi.track.state import TrackerState


class Tracker:
    """Joins a localizer's fixes with odometry into one pose that is carried through time.

    Call `update` from one thread. Everything else may be used from others, and never waits for it.
    """

    def __init__(self, localizer: Localizer, settings: TrackSettings | None = None) -> None:
        self.localizer = localizer
        """May be replaced at any time by another model of the same map; the track is kept."""
        self.settings = settings or TrackSettings()
        self._state = TrackerState(self.settings)

    @property
    def last_fix(self) -> Estimate | None:
        """The localizer's own answer in the latest update."""
        return self._state.last_fix

    def add_odometry(self, stamp_s: float, odom_from_base: Pose) -> None:
        """A stamp that jumps back, or a pose that leaps, resets the tracker."""
        if not self._state.odometry.add(stamp_s, odom_from_base):
            state = TrackerState(self.settings)
            state.odometry.add(stamp_s, odom_from_base)
            self._state = state

    def odometry_at(self, stamp_s: float) -> Pose | None:
        """odom_from_base, if the last minute of odometry covers the stamp."""
        return self._state.odometry.pose_at(stamp_s)

    def update(self, observation: Observation) -> Estimate:
        """Applies an observation at its own stamp, however late, and answers for that stamp.

        Where odometry does not cover the stamp, the answer is the localizer's alone.
        """
        if pose := observation.odometry:
            known = self.odometry_at(observation.stamp_s)
            newest = self._state.odometry.newest
            late = newest is not None and observation.stamp_s <= newest.stamp_s
            if not (late and known and known.distance_to(pose) < 0.1):
                self.add_odometry(observation.stamp_s, pose)
        return self._state.update(self.localizer, observation)

    def estimate(self) -> Estimate:
        """The pose at the newest odometry, or without odometry the latest fix; see its stamp."""
        return self._state.estimate()

    def suggest(self, hypothesis: Hypothesis) -> None:
        """Takes a start pose from the user. It counts if the signals fit there."""
        self._state.priors.add(hypothesis, True, self._state.odometry.newest)

    def remember(self, hypothesis: Hypothesis) -> None:
        """Takes the last pose before a restart, as a weak prior. A start pose goes before it."""
        if hypothesis.pose.has_heading:
            self._state.priors.add(hypothesis, False, self._state.odometry.newest)

    def problems(self) -> list[str]:
        """What is wrong with a camera, the odometry or a start pose, in sentences."""
        return list(self._state.problems)

    def reset(self) -> None:
        """Forgets everything. An update that is under way leaves no trace."""
        self._state = TrackerState(self.settings)
