"""The thread that localizes, so that no callback ever waits for a fix."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from wivi.errors import WiviError
from wivi.estimate import Estimate
from wivi.locate.bad_frames import locate_usable
from wivi.signals.frame import FrameError
from wivi.signals.observation import Observation
from wivi.track.tracker import Tracker
from wivi_ros.localizer.inputs import Inputs
from wivi_ros.localizer.matches import Matches

log = logging.getLogger(__name__)

_PATIENCE_S = 0.08
_GATHER_S = 0.005
"""Synchronised cameras deliver within this of each other."""


@dataclass(frozen=True)
class Answer:
    tracked: Estimate
    alone: Estimate
    """The localizer's answer to the observation; while tracking, sought near the track."""
    topics: list[str]


class Worker:
    """Always takes the newest signals, so a slow computer drops frames and never falls behind."""

    def __init__(
        self,
        inputs: Inputs,
        matches: Matches,
        max_rate_hz: float,
        on_answer: Callable[[Tracker, Answer], None],
    ) -> None:
        self._inputs, self._period_s, self._on_answer = inputs, 1 / max_rate_hz, on_answer
        self._matches, self._failure = matches, ""
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="localizer", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._inputs.arrived.set()
        self._thread.join()

    def problems(self) -> list[str]:
        return [self._failure] if self._failure else []

    def _run(self) -> None:
        due, located_s = time.monotonic(), None
        while not self._stopping.wait(due - time.monotonic()):
            # Signals that came during the pause have aged, and fresher ones are usually near.
            self._await_other_than(self._inputs.stamp_s())
            if self._inputs.stamp_s() in (None, located_s):
                continue
            # Time that was spent waiting may be made up, so the rate holds on average.
            due = max(due + self._period_s, time.monotonic())
            time.sleep(_GATHER_S)
            tracker, observation = self._inputs.tracker, self._inputs.observation()
            located_s = observation.stamp_s if observation else self._inputs.stamp_s()
            if tracker and observation and self._inputs.await_odometry(observation.stamp_s):
                self._locate(tracker, observation)

    def _await_other_than(self, stamp_s: float | None) -> None:
        deadline = time.monotonic() + _PATIENCE_S
        while self._inputs.stamp_s() in (None, stamp_s) and not self._stopping.is_set():
            if not self._inputs.arrived.wait(deadline - time.monotonic()):
                return
            self._inputs.arrived.clear()

    def _locate(self, tracker: Tracker, observation: Observation) -> None:
        try:
            tracked, observation = locate_usable(tracker.update, observation, self._report)
            if alone := tracker.last_fix:  # None if the odometry began anew in the meantime.
                topics = self._inputs.topics_of(observation)
                self._on_answer(tracker, Answer(tracked, alone, topics))
            self._matches.show(tracker, observation, tracked)
        except Exception as error:  # One bad observation must not leave a robot without poses.
            if not self._failure and not isinstance(error, WiviError):
                log.exception("A fix failed.")
            self._failure = f"The last fix failed: {error}"
        else:
            self._failure = ""

    def _report(self, error: FrameError) -> None:
        if camera := self._inputs.signals.cameras.get(error.camera):
            camera.health.fault(str(error))
