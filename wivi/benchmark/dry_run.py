"""The surveyor's own logic on the simulated robot, with no ROS and as fast as it computes."""

import math
from functools import cache, partial

import numpy as np

from wivi.geometry.pose import IDENTITY, Pose
from wivi.geometry.transforms import TransformBuffer
from wivi.locate.localizer import Localizer
from wivi.signals.recent import RecentSignals
from wivi.sim import drives, robot
from wivi.sim.simulator import Simulator
from wivi.sim.trajectory import Speeds
from wivi.survey.database import SurveyDatabase
from wivi.survey.slam import SlamLimits, SlamTrust
from wivi.surveyor.collector import SensorInputs
from wivi.surveyor.driver import GoalState, Result, Steps
from wivi.surveyor.health import Health, StaleLimits
from wivi.surveyor.mission import Mission, MissionSettings, Mode, Robot
from wivi.surveyor.validation import LabelValidator

_STEP_S = 0.2
_STEPS_PER_WIFI, _STEPS_PER_FIX = 2, 4


class DryRun:
    """It stands in for Nav2 and the sensors, so it is its own `Navigator`."""

    def __init__(self, simulator: Simulator, database: SurveyDatabase, start: Pose) -> None:
        self.simulator = simulator
        self.body = robot.Robot(simulator.site, start, simulator.dawn_s)
        self.localizer: Localizer | None = None
        self.slam_error = IDENTITY
        self.others_goals = 0
        self.driven_m = 0.0
        self.inputs = SensorInputs(RecentSignals(), TransformBuffer(history_s=30))
        # The simulated days are long past, so no sample may count as old.
        health = Health(database, StaleLimits(age_days=math.inf))
        self.validator = LabelValidator(database, SlamTrust(SlamLimits()), health)
        self.validator.see_map(simulator.building.occupancy)
        self._steps, self._has_path = 0, True

    def mission(self, mode: Mode, settings: MissionSettings | None = None) -> Mission:
        rig = list(self.simulator.cameras.values())
        parts = Robot(self.inputs, self, self.validator, lambda: self.body.time_s, lambda: rig)
        return Mission(mode, parts, settings or MissionSettings())

    def finish(self, steps: Steps[Result]) -> Result:
        while True:
            self.step()
            try:
                next(steps)
            except StopIteration as end:
                return end.value

    def errand(self, goal: Pose) -> None:
        """A drive that someone else asked for."""
        self.go(goal)
        while self.goal_state() is GoalState.RUNNING:
            self.step()

    def step(self) -> None:
        body, before = self.body, self.body.pose
        body.advance_to(body.time_s + _STEP_S)
        self.driven_m += before.distance_to(body.pose)
        self._steps += 1
        self._sense()
        reading = self.inputs.slam_now()
        assert reading
        self.validator.see_slam(reading, body.time_s)
        if self.localizer and self._steps % _STEPS_PER_FIX == 0:
            estimate = self.localizer.locate(self.inputs.signals.observation(body.time_s))
            guess = next(iter(estimate.hypotheses), None)
            self.validator.see_answer(
                estimate.status,
                guess,
                estimate.plausible > 1,
                reading.pose,
                body.time_s,
                body.time_s,
            )

    def reason_to_wait(self) -> str | None:
        return None

    def go(self, goal: Pose) -> None:
        path = drives.navigate(self.simulator.building.occupancy, self.body.pose, goal, Speeds())
        self._has_path = path is not None
        if path:
            self.body.follow(path)

    def goal_state(self) -> GoalState:
        if not self._has_path:
            return GoalState.ABORTED
        return GoalState.RUNNING if self.body.remaining_s else GoalState.SUCCEEDED

    def halt(self) -> None:
        self.body.put_at(self.body.pose)

    def _sense(self) -> None:
        simulator, signals = self.simulator, self.inputs.signals
        pose, now_s, odometry = self.body.pose, self.body.time_s, self.body.odometer.odom_from_base
        map_from_odom = self.slam_error @ self.body.slam_pose @ odometry.inverse()
        for parent, child, link in (
            ("odom", "base_link", odometry),
            ("map", "odom", map_from_odom),
        ):
            turn = math.cos(link.yaw_rad / 2), 0.0, 0.0, math.sin(link.yaw_rad / 2)
            self.inputs.transforms.add(parent, child, now_s, (link.x, link.y, 0.0, *turn))
        for camera in simulator.cameras:
            signals.add_frame(camera, now_s, cache(partial(simulator.frame, camera, pose, now_s)))
        if self._steps % _STEPS_PER_WIFI == 0:
            signals.add_scan(simulator.radio.scan(pose, now_s))
            for window in simulator.radio.csi(pose, now_s + np.linspace(-0.1, 0, 16)):
                signals.add_csi(window)
