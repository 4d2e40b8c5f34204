"""One goal of the survey action, from its start to its result."""

import logging
import re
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
from wivi_ros.surveyor.models import ModelUpdater
from wivi_ros.surveyor.navigator import Nav2Navigator
from wivi_ros.surveyor.required_signals import RequiredSignals
from wivi_ros.surveyor.slam_inputs import SlamInputs

log = logging.getLogger(__name__)

_SUBSCRIBING_S, _HALTING_S = 2.0, 10.0
_FIRST_LOG_S, _LOG_EVERY_S = 3.0, (30.0, 600.0)


@dataclass(frozen=True)
class Dependencies:
    """The parts of the node that a job uses."""

    robot: Robot
    nav2: Nav2Navigator
    signals: SignalSubscriptions
    required: RequiredSignals
    slam: SlamInputs
    models: ModelUpdater | None


class Job:
    def __init__(
        self, goal: ServerGoalHandle, dependencies: Dependencies, settings: MissionSettings
    ) -> None:
        self.result = Future()
        self._goal, self._has = goal, dependencies
        self._mission = Mission(Mode(goal.request.mode), dependencies.robot, settings)
        self._report: list[str] = []
        self._model_updated = False
        self._feedback: tuple[object, ...] = ()
        self._is_ending = False
        self._activity_log = _ActivityLog()
        self._steps = self._work()

    def step(self) -> None:
        if self._goal.is_cancel_requested and not self._is_ending:
            self._end("Cancelled.", succeeded=False)
        try:
            activity = next(self._steps)
            self._send_feedback(activity)
            self._activity_log.note(activity)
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
            if mission.mode is Mode.REFRESH and not mission.itinerary:
                return
        try:
            if models:
                update = yield from models.update()
                self._model_updated = update.swapped
                self._report.append(update.message)
                validator.health.clear_renewed()
                validator.compare_maps()
        except WiviError:
            mission.finish()
            raise
        # Not before: after a kill during training, asking again trains and does not drive.
        mission.finish()
        if models:  # Even if it is not new: a surveyor may have been killed just after a swap.
            self._report.append((yield from models.load()))

    def _collect(self) -> Steps[None]:
        """The cameras are subscribed only meanwhile, because the node may run all day."""
        signals, mission = self._has.signals, self._mission
        signals.discover(True)
        try:
            deadline = time.monotonic() + _SUBSCRIBING_S
            while self._has.slam.is_localizer_unheard or (
                time.monotonic() < deadline and not self._has_all_signals()
            ):
                yield "Waiting for the signals and the localizer's status"
            if mission.mode is Mode.PASSIVE:
                yield from mission.collect()
            self._has.required.read_site(self._has.robot.validator.database)
            if self._has.models:
                yield from mission.wait_until_ready()  # Until then, more cameras may appear.
                yield from self._has.models.check(has_images=bool(signals.cameras))
            self._report.append((yield from mission.drive(self._goal.request.restart)))
        finally:
            signals.discover(False)

    def _has_all_signals(self) -> bool:
        topics, robot = self._has.signals.topics, self._has.robot
        return bool(topics) and all(t.is_alive(robot.now_s()) for t in topics) and all(robot.rig())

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


class _ActivityLog:
    """Logs an activity once it has lasted a while, and then again at growing intervals."""

    def __init__(self) -> None:
        self._kind, self._began_s, self._due_s = "", 0.0, 0.0

    def note(self, activity: str) -> None:
        now_s, kind = time.monotonic(), re.sub(r"[-\d.]+", "", activity)
        if kind != self._kind:
            # The mission logs each stop, so only a long drive needs another line.
            delay_s = _LOG_EVERY_S[0] if kind.startswith(("Driving", "Sampling")) else _FIRST_LOG_S
            self._kind, self._began_s, self._due_s = kind, now_s, now_s + delay_s
        elif now_s >= self._due_s:
            lasted_s = now_s - self._began_s
            log.info("%s (%.0f s so far).", activity, lasted_s)
            self._due_s = now_s + min(max(lasted_s, _LOG_EVERY_S[0]), _LOG_EVERY_S[1])
