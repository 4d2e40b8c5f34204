"""Driving to one stop and sampling there.

Whatever takes time is a generator that yields what it is doing, and is stepped by a timer. So
nothing blocks or needs a lock, closing the generator cancels it, and it runs without ROS.
"""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol, TypeVar

import numpy as np

from wivi.errors import WiviError
from wivi.geometry.pose import Pose, wrap_angle
from wivi.surveyor.collector import Collector

Result = TypeVar("Result")
Steps = Generator[str, None, Result]

STUCK_S, STUCK_M = 120.0, 0.3
"""Nav2 gives a goal up long before this, unless its behaviour tree retries for ever."""
SCAN_WAIT_S = 12.0
RETRY_S = 2.0
"""The pause before a goal that Nav2 rejected or aborted is sent again."""


class GoalState(Enum):
    RUNNING = auto()
    SUCCEEDED = auto()
    REJECTED = auto()
    """Nav2 is not active yet. Newer versions also reject a goal while they are busy or lack TF."""
    ABORTED = auto()
    """The goal is out of reach, or Nav2 lost TF or was deactivated."""
    CANCELLED = auto()
    SERVER_GONE = auto()


class Navigator(Protocol):
    """Nav2, or something like it."""

    others_goals: int
    """How many goals of other clients have been seen."""

    def reason_to_wait(self) -> str | None:
        """Why no goal may be sent now, or None if one may."""

    def go(self, goal: Pose) -> None: ...

    def goal_state(self) -> GoalState:
        """What became of the last goal."""

    def halt(self) -> None:
        """Cancels the last goal, if it still runs, and no goal of another client."""


@dataclass(frozen=True)
class Driver:
    navigator: Navigator
    collector: Collector
    now_s: Callable[[], float]
    pose: Callable[[], Pose]
    dwell_s: float
    patience_s: float

    def wait_until(self, reason_to_wait: Callable[[], str | None]) -> Steps[str | None]:
        """Returns None, or the reason that remained after `patience_s`."""
        began_s = self.now_s()
        while (reason := reason_to_wait()) and self.now_s() - began_s < self.patience_s:
            yield f"Waiting, because {reason}"
        return reason

    def require(self, reason_to_wait: Callable[[], str | None]) -> Steps[None]:
        if reason := (yield from self.wait_until(reason_to_wait)):
            raise self._timeout(reason)

    def visit(self, stop: np.ndarray, turns_rad: np.ndarray) -> Steps[bool | str]:
        """Takes a sample at each turn away from the direction of arrival.

        Returns whether the stop was reached, or the reason why no sample could be taken there.
        """
        east_m, north_m = stop - self.pose().xy
        for index, turn_rad in enumerate(turns_rad):
            yaw_rad = wrap_angle(math.atan2(north_m, east_m) + turn_rad)
            if not (yield from self.drive(Pose(stop[0], stop[1], yaw_rad))):
                return index > 0
            if reason := (yield from self._sample()):
                return reason
        return True

    def drive(self, goal: Pose) -> Steps[bool]:
        """Samples on the way, and returns whether the robot arrived.

        Nav2 does not say whether it aborted a goal for an obstacle or for a gap in TF. So an
        aborted goal is sent once more, when TF is arriving again.
        """
        state = yield from self._send_until_accepted(goal)
        if state is GoalState.ABORTED:
            yield from self._pause("Nav2 aborted the goal")
            resumed_s = self.now_s()
            yield from self.require(
                lambda: None if self.collector.has_pose_since(resumed_s) else "TF has stopped"
            )
            state = yield from self._send_until_accepted(goal)
        if state is GoalState.CANCELLED:
            raise WiviError(
                "Someone cancelled the surveyor's goal in Nav2. Send the same goal again to resume."
            )
        if state is GoalState.SERVER_GONE:
            raise WiviError("Nav2 is no longer running. Send the same goal again to resume.")
        return state is GoalState.SUCCEEDED

    def _send_until_accepted(self, goal: Pose) -> Steps[GoalState]:
        began_s, reason = self.now_s(), "Nav2 rejects goals: it is not active, or it lacks TF"
        while (state := (yield from self._follow(goal))) is GoalState.REJECTED:
            if self.now_s() - began_s >= self.patience_s:
                raise self._timeout(reason)
            yield from self._pause(reason)
        return state

    def _follow(self, goal: Pose) -> Steps[GoalState]:
        """Sends the goal and waits for its end. It returns RUNNING if the robot is stuck."""
        yield from self.require(self.navigator.reason_to_wait)
        self.navigator.go(goal)
        place, moved_s = self.pose(), self.now_s()
        try:
            while (state := self.navigator.goal_state()) is GoalState.RUNNING:
                if self.pose().distance_to(place) > STUCK_M:
                    place, moved_s = self.pose(), self.now_s()
                elif self.now_s() - moved_s > STUCK_S:
                    break
                self.collector.step(self.now_s())
                yield f"Driving to ({goal.x:.2f}, {goal.y:.2f})"
            return state
        finally:
            self.navigator.halt()

    def _pause(self, reason: str) -> Steps[None]:
        end_s = self.now_s() + RETRY_S
        while self.now_s() < end_s:
            yield f"Waiting, because {reason}"

    def _timeout(self, reason: str) -> WiviError:
        return WiviError(f"Gave up after {self.patience_s:g} s, because {reason}.")

    def _sample(self) -> Steps[str | None]:
        """A scan takes seconds, so the robot stays until one has been made at the stop."""
        collector, arrived_s = self.collector, self.now_s()
        due_s = arrived_s + self.dwell_s
        while due_s < arrived_s + self.dwell_s + SCAN_WAIT_S:
            while self.now_s() < due_s:
                collector.store_waiting(self.now_s())
                yield "Sampling"
            if not collector.hears_scans or collector.has_scan_since(arrived_s, self.now_s()):
                break
            due_s += 0.5

        def reason_to_wait() -> str | None:
            if collector.step(self.now_s(), request=True):
                return None
            return (
                collector.reason_to_wait(self.now_s())
                or "TF has no transform yet for the time of the signals"
            )

        return (yield from self.wait_until(reason_to_wait))
