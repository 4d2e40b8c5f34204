"""One goal of the survey action, from its start to its result."""

import logging
import time
from dataclasses import dataclass

from rclpy.action.server import ServerGoalHandle
from rclpy.task import Future
from wivi_localization.action import Survey

from wivi.errors import WiviError
from wivi.surveyor.driver import Steps
from wivi.surveyor.mission import Mission, MissionSettings, Mode, Robot
from wivi_ros.messages.geometry import point_message
from wivi_ros.signals import SignalSubscriptions
from wivi_ros.surveyor.inputs import Inputs
from wivi_ros.surveyor.models import Models
from wivi_ros.surveyor.navigator import Nav2Navigator

log = logging.getLogger(__name__)

_SUBSCRIBING_S, _HALTING_S = 2.0, 10.0


@dataclass(frozen=True)
class Dependencies:
    robot: Robot
    settings: MissionSettings
    nav2: Nav2Navigator
    signals: SignalSubscriptions
    inputs: Inputs
    models: Models | None


class Job:
    def __init__(self, goal: ServerGoalHandle, dependencies: Dependencies) -> None:
        self.result = Future()
        self._goal, self._has = goal, dependencies
        self._mission = Mission(Mode(goal.request.mode), dependencies.robot, dependencies.settings)
        self._report: list[str] = []
        self._model_updated = False
        self._feedback: tuple[object, ...] = ()
        self._is_ending = False
        self._steps = self._work()

    def step(self) -> None:
        if self._goal.is_cancel_requested and not self._is_ending:
            self._end("Cancelled.", succeeded=False)
        try:
            self._send_feedback(next(self._steps))
        except (WiviError, OSError) as error:
            self._end(str(error), succeeded=False)
        except StopIteration:
            if not self._is_ending:
                self._end("", succeeded=True)

    def abandon(self) -> None:
        """For a node that is going down."""
        self._steps.close()
        if self._goal.is_active:
            self._goal.abort()

    def _work(self) -> Steps[None]:
        mission, models, validator = self._mission, self._has.models, self._has.robot.validator
        if mission.mode is Mode.UPDATE and not models:
            raise WiviError("The surveyor has no model to update: set its parameter `model`.")
        if mission.mode is not Mode.UPDATE:
            yield from self._collect()
            if not mission.itinerary:
                return
        try:
            if models:
                self._model_updated, report = yield from models.update()
                self._report.append(report)
                validator.health.start_afresh()
        except WiviError:
            mission.finish()
            raise
        # Not before: after a kill during training, asking again trains and does not drive.
        mission.finish()
        if models:  # Even if it is not new: a surveyor may have been killed just after a swap.
            self._report.append((yield from models.load()))

    def _collect(self) -> Steps[None]:
        """The cameras are subscribed only meanwhile, because the node may run all day."""
        signals, now_s = self._has.signals, self._has.robot.now_s
        signals.discover(True)
        try:
            deadline = time.monotonic() + _SUBSCRIBING_S
            while self._has.inputs.is_localizer_unheard or (
                time.monotonic() < deadline
                and not (signals.topics and all(t.is_alive(now_s()) for t in signals.topics))
            ):
                yield "Waiting for the signals and the localizer's status"
            if self._mission.mode is Mode.PASSIVE:
                yield from self._mission.collect()
            self._report.append((yield from self._mission.drive(self._goal.request.restart)))
        finally:
            signals.discover(False)

    def _end(self, report: str, succeeded: bool) -> None:
        self._steps.close()
        self._report.append(report)
        self._is_ending, self._steps = True, self._conclude(succeeded)

    def _conclude(self, succeeded: bool) -> Steps[None]:
        """The result waits until Nav2 has confirmed that the robot stands."""
        deadline = time.monotonic() + _HALTING_S
        while not self._has.nav2.is_halted and time.monotonic() < deadline:
            yield "Stopping the robot"
        if not self._has.nav2.is_halted:
            self._report.append("Nav2 has not confirmed that the robot stopped.")
        warning = self._has.robot.validator.map_warning
        message = " ".join(filter(None, dict.fromkeys([*self._report, warning])))
        log.log(logging.INFO if succeeded else logging.WARNING, "%s", message)
        progress = self._mission.progress()
        skipped = [point_message(*stop) for stop in progress.skipped]
        if succeeded:
            self._goal.succeed()
        elif self._goal.is_cancel_requested:
            self._goal.canceled()
        else:
            self._goal.abort()
        self.result.set_result(
            Survey.Result(
                message=message,
                stops_done=progress.done,
                samples=progress.samples,
                set_aside=progress.set_aside,
                skipped=skipped,
                model_updated=self._model_updated,
            )
        )

    def _send_feedback(self, activity: str) -> None:
        collector = self._mission.collector
        state = activity, len(collector.sample_ids), len(self._has.robot.validator.set_aside)
        if state == self._feedback:
            return
        self._feedback, progress = state, self._mission.progress()
        self._goal.publish_feedback(
            Survey.Feedback(
                activity=activity,
                stops_done=progress.done,
                stops_skipped=len(progress.skipped),
                stops_total=progress.total,
                samples=progress.samples,
                set_aside=progress.set_aside,
                remaining_s=progress.remaining_s,
            )
        )
