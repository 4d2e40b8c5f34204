"""The node: it takes goals, steps the current one, and shows the health of the areas."""

import logging
import time
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from rclpy.action import ActionClient, ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from visualization_msgs.msg import MarkerArray
from wivi_localization.action import Survey

from wivi.errors import WiviError
from wivi.geometry.camera import Camera
from wivi.model.storage import exclusive_lock
from wivi.survey.database import SurveyDatabase
from wivi.survey.slam import SlamTrust
from wivi.surveyor.collector import SensorInputs
from wivi.surveyor.health import Health
from wivi.surveyor.mission import Mode, Robot
from wivi.surveyor.revisits import start_refresh_if_due
from wivi.surveyor.validation import LabelValidator
from wivi_ros.dds import LATCHED
from wivi_ros.node import WiviNode, run
from wivi_ros.signals import SignalSubscriptions
from wivi_ros.surveyor.job import Dependencies, Job
from wivi_ros.surveyor.markers import health_markers
from wivi_ros.surveyor.models import ModelUpdater
from wivi_ros.surveyor.navigator import Nav2Navigator
from wivi_ros.surveyor.required_signals import RequiredSignals
from wivi_ros.surveyor.settings import START_MODES, SurveyorSettings
from wivi_ros.surveyor.slam_inputs import SlamInputs
from wivi_ros.transforms import TransformListener

log = logging.getLogger(__name__)

ACTION = "wivi/survey"
_STEP_S, _HOUSEKEEPING_S = 0.1, 2.0


class Surveyor(WiviNode[SurveyorSettings]):
    def __init__(self, **options: Any) -> None:
        super().__init__("surveyor", SurveyorSettings, **options)
        # Once only: being paused and resumed must not set the robot off again.
        self._own_goal = START_MODES[self.settings.start]

    def start(self) -> None:
        settings, self._mission_settings = self.settings, self.settings.mission()
        with ExitStack() as files:
            database = _open_alone(settings.database, files)
            health = Health(database, settings.stale_limits(), settings.floor)
            self._validator = LabelValidator(database, SlamTrust(settings.slam_limits()), health)
            models = ModelUpdater(self, database.path) if settings.model else None
            self._files = files.pop_all()
        transforms = TransformListener(self, self.settings.odom_frame)
        signals = SignalSubscriptions(self, settings, transforms)
        frames = settings.map_frame, settings.odom_frame, settings.base_frame
        sensors = SensorInputs(signals.recent, transforms.buffer, *frames)
        nav2 = Nav2Navigator(self, settings.map_frame, settings.other_actions)
        required = RequiredSignals(self, signals)
        robot = Robot(sensors, nav2, self._validator, self.now_s, self._rig, required.missing)
        slam = SlamInputs(self, sensors, self._validator)
        self._has = Dependencies(robot, nav2, signals, required, slam, models)

        self._job: Job | None = None
        self._is_busy = False
        self._shown: object = None
        self._silent: set[str] = set()
        self._markers = self.create_publisher(MarkerArray, "wivi/health", LATCHED)
        ActionServer(
            self,
            Survey,
            ACTION,
            self._execute,
            goal_callback=self._on_goal,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )
        # Goals of its own go through the action too, so anyone can follow and cancel them.
        self._own_client = ActionClient(self, Survey, ACTION)
        self.create_timer(_STEP_S, self._step)
        self.create_timer(_HOUSEKEEPING_S, self._housekeeping, clock=self.steady_clock)

    def stop(self) -> None:
        with self._files:
            self._has.nav2.halt_without_spinning()
            if self._job:
                self._job.abandon()
            self._validator.health.save()

    def _rig(self) -> list[Camera | None]:
        return [camera.calibration for camera in self._has.signals.cameras.values()]

    def _on_goal(self, goal: Survey.Goal) -> GoalResponse:
        if self._is_busy or goal.mode not in [mode.value for mode in Mode]:
            cause = "another goal is running" if self._is_busy else f"there is no mode {goal.mode}"
            log.warning("Rejected a goal, because %s.", cause)
            return GoalResponse.REJECT
        self._is_busy = True
        return GoalResponse.ACCEPT

    async def _execute(self, goal: ServerGoalHandle) -> Survey.Result:
        self._job = Job(goal, self._has, replace(self._mission_settings, floor=self.settings.floor))
        result = await self._job.result
        self._job, self._is_busy = None, False
        return result

    def _step(self) -> None:
        # Between goals, the health of the areas follows the robot from floor to floor.
        floor = self.settings.floor
        self._validator.set_floor(floor if self._job else floor or self._validator.localizer_floor)
        self._has.slam.update()
        if self._job:
            self._job.step()
        self._has.nav2.step()
        if self._own_goal and self._own_client.server_is_ready():
            self._own_client.send_goal_async(Survey.Goal(mode=self._own_goal.value))
            self._own_goal = None

    def _housekeeping(self) -> None:
        signals, validator = self._has.signals, self._validator
        problems = {topic.topic: topic.problem(self.now_s()) for topic in signals.topics}
        for topic, problem in problems.items():
            if problem and topic not in self._silent:
                log.warning("%s", problem)
        self._silent = {topic for topic, problem in problems.items() if problem}
        try:
            validator.health.save()
            self._show_health()
            is_free = not (self._is_busy or self._own_goal or self._has.nav2.reason_to_wait())
            if is_free and start_refresh_if_due(
                validator.database, self.settings.refresh_every_h, time.time()
            ):
                self._own_goal = Mode.REFRESH
        except WiviError as error:
            self.get_logger().error(str(error), throttle_duration_sec=60)

    def _show_health(self) -> None:
        if not self._markers.get_subscription_count():
            return
        markers = health_markers(
            self._validator.health.areas(), self._validator.map_warning, self.settings.map_frame
        )
        if markers != self._shown:
            self._markers.publish(markers)
            self._shown = markers


def _open_alone(path: str, files: ExitStack) -> SurveyDatabase:
    if not path:
        raise WiviError("Set the parameter `database` to a file for the survey, such as site.db.")
    database = files.enter_context(SurveyDatabase.open(path, create=True))
    # On NFS, a lock on the database itself would block SQLite's own locks.
    lock = database.path.resolve().with_name(f".{database.path.resolve().name}.surveyor-lock")
    files.enter_context(exclusive_lock(lock, f"Another surveyor is using {path}."))
    return database


def main() -> None:
    run(Surveyor)
