"""The node: it takes goals, steps the one in hand, and shows the health of the areas."""

import fcntl
import logging
import time
from contextlib import ExitStack
from typing import Any

from rclpy.action import ActionClient, ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from visualization_msgs.msg import MarkerArray
from wivi_localization.action import Survey

from wivi.errors import WiviError
from wivi.survey.database import SurveyDatabase
from wivi.survey.slam import SlamTrust
from wivi.surveyor.collector import SensorInputs
from wivi.surveyor.health import Health
from wivi.surveyor.mission import Mode, Robot
from wivi.surveyor.schedule import take_turn
from wivi.surveyor.validation import LabelValidator
from wivi_ros.dds import LATCHED
from wivi_ros.node import WiviNode, run
from wivi_ros.signals import SignalSubscriptions
from wivi_ros.surveyor.inputs import Inputs
from wivi_ros.surveyor.job import Dependencies, Job
from wivi_ros.surveyor.markers import health_markers
from wivi_ros.surveyor.models import Models
from wivi_ros.surveyor.navigator import Nav2Navigator
from wivi_ros.surveyor.settings import SurveyorSettings
from wivi_ros.transforms import TransformListener

log = logging.getLogger(__name__)

ACTION = "wivi/survey"
_STEP_S, _CHORES_S = 0.1, 2.0


class Surveyor(WiviNode[SurveyorSettings]):
    def __init__(self, **options: Any) -> None:
        super().__init__("surveyor", SurveyorSettings, **options)
        # Once only: being paused and resumed must not set the robot off again.
        start = self.settings.start
        self._own_goal = None if start == "none" else Mode[start.upper()]

    def start(self) -> None:
        settings, mission = self.settings, self.settings.mission()
        with ExitStack() as files:
            database = _open_alone(settings.database, files)
            health = Health(database, settings.stale_limits())
            self._validator = LabelValidator(database, SlamTrust(settings.slam_limits()), health)
            models = Models(self, database.path) if settings.model else None
            self._files = files.pop_all()
        transforms = TransformListener(self, self.settings.odom_frame)
        signals = SignalSubscriptions(self, settings, transforms)
        frames = settings.map_frame, settings.odom_frame, settings.base_frame
        sensors = SensorInputs(signals.recent, transforms.buffer, *frames)
        nav2 = Nav2Navigator(self, settings.map_frame, settings.other_actions)
        robot = Robot(sensors, nav2, self._validator, self.now_s)
        inputs = Inputs(self, sensors, self._validator)
        self._has = Dependencies(robot, mission, nav2, signals, inputs, models)

        self._job: Job | None = None
        self._is_engaged = False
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
        self._asker = ActionClient(self, Survey, ACTION)
        self.create_timer(_STEP_S, self._step)
        self.create_timer(_CHORES_S, self._chores, clock=self.steady_clock)

    def stop(self) -> None:
        with self._files:
            self._has.nav2.halt_without_spinning()
            if self._job:
                self._job.abandon()
            self._validator.health.save()

    def _on_goal(self, goal: Survey.Goal) -> GoalResponse:
        if self._is_engaged or goal.mode not in [mode.value for mode in Mode]:
            cause = "another is running" if self._is_engaged else f"there is no mode {goal.mode}"
            log.warning("Rejected a goal, because %s.", cause)
            return GoalResponse.REJECT
        self._is_engaged = True
        return GoalResponse.ACCEPT

    async def _execute(self, goal: ServerGoalHandle) -> Survey.Result:
        self._job = Job(goal, self._has)
        result = await self._job.result
        self._job, self._is_engaged = None, False
        return result

    def _step(self) -> None:
        self._has.inputs.look()
        if self._job:
            self._job.step()
        self._has.nav2.step()
        if self._own_goal and self._asker.server_is_ready():
            self._asker.send_goal_async(Survey.Goal(mode=self._own_goal.value))
            self._own_goal = None

    def _chores(self) -> None:
        signals, validator = self._has.signals, self._validator
        problems = {topic.topic: topic.problem(self.now_s()) for topic in signals.topics}
        for topic, problem in problems.items():
            if problem and topic not in self._silent:
                log.warning("%s", problem)
        self._silent = {topic for topic, problem in problems.items() if problem}
        try:
            validator.health.save()
            self._show_health()
            is_free = not (self._is_engaged or self._own_goal or self._has.nav2.reason_to_wait())
            if is_free and take_turn(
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
    try:
        fcntl.flock(files.enter_context(database.path.open("rb")), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise WiviError(f"Another surveyor is using {path}.") from None
    return database


def main() -> None:
    run(Surveyor)
