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


class Leg(Enum):
    DRIVING = auto()
    ARRIVED = auto()
    FAILED = auto()


class Navigator(Protocol):
    """Nav2, or something like it."""

    others_goals: int
    """How many goals of other clients have been seen."""

    def hindrance(self) -> str | None:
        """Why no goal may be sent now, if so."""

    def go(self, goal: Pose) -> None: ...

    def leg(self) -> Leg:
        """What became of the last goal. Raises WiviError if it was refused, or Nav2 is gone."""

    def halt(self) -> None:
        """Cancels the last goal, if it still runs, and no one else's."""


@dataclass(frozen=True)
class Driver:
    navigator: Navigator
    collector: Collector
    now_s: Callable[[], float]
    pose: Callable[[], Pose]
    dwell_s: float
    patience_s: float
    headings: int = 1

    def wait_until(self, hindrance: Callable[[], str | None]) -> Steps[str | None]:
        """Returns None, or the hindrance that outlasted the patience."""
        began_s = self.now_s()
        while (reason := hindrance()) and self.now_s() - began_s < self.patience_s:
            yield f"Waiting, since {reason}"
        return reason

    def require(self, hindrance: Callable[[], str | None]) -> Steps[None]:
        if reason := (yield from self.wait_until(hindrance)):
            raise WiviError(f"Gave up after {self.patience_s:g} s, since {reason}.")

    def visit(self, stop: np.ndarray) -> Steps[Leg | str]:
        """Returns ARRIVED with a sample, FAILED if the stop is out of reach, or else the reason."""
        east_m, north_m = stop - self.pose().xy
        for turn in range(self.headings):
            yaw_rad = wrap_angle(math.atan2(north_m, east_m) + math.tau * turn / self.headings)
            if (yield from self.drive(Pose(stop[0], stop[1], yaw_rad))) is Leg.FAILED:
                return Leg.ARRIVED if turn else Leg.FAILED
            if reason := (yield from self._sample()):
                return reason
        return Leg.ARRIVED

    def drive(self, goal: Pose) -> Steps[Leg]:
        """Samples on the way."""
        yield from self.require(self.navigator.hindrance)
        self.navigator.go(goal)
        place, moved_s = self.pose(), self.now_s()
        try:
            while (leg := self.navigator.leg()) is Leg.DRIVING:
                if self.pose().distance_to(place) > STUCK_M:
                    place, moved_s = self.pose(), self.now_s()
                elif self.now_s() - moved_s > STUCK_S:
                    return Leg.FAILED
                self.collector.step(self.now_s())
                yield f"Driving to ({goal.x:.2f}, {goal.y:.2f})"
            return leg
        finally:
            self.navigator.halt()

    def _sample(self) -> Steps[str | None]:
        """A scan takes seconds, so the robot stays until one has been made at the stop."""
        collector, arrived_s = self.collector, self.now_s()
        due_s = arrived_s + self.dwell_s
        while due_s < arrived_s + self.dwell_s + SCAN_WAIT_S:
            while self.now_s() < due_s:
                yield "Sampling"
            if not collector.hears_scans or collector.has_scan_since(arrived_s, self.now_s()):
                break
            due_s += 0.5

        def hindrance() -> str | None:
            if collector.step(self.now_s(), insist=True):
                return None
            return collector.hindrance(self.now_s()) or "TF does not reach the signals' stamps"

        return (yield from self.wait_until(hindrance))
