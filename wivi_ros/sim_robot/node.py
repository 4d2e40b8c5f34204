"""The node: it steps the simulation and publishes what the robot senses."""

import time
from collections.abc import Iterable
from dataclasses import replace
from itertools import cycle, islice
from typing import Any

from geometry_msgs.msg import Twist

from wivi.geometry.pose import Pose
from wivi.sim import drives
from wivi.sim.robot import Robot
from wivi.sim.simulator import Simulator
from wivi.sim.trajectory import Speeds
from wivi_ros.dds import LATCHED
from wivi_ros.node import WiviNode
from wivi_ros.sim_robot.feed import LATCHED_TOPICS, Feed, Message
from wivi_ros.sim_robot.navigation import Navigation, move
from wivi_ros.sim_robot.settings import RobotSettings

_PATROL_PLACES = 50
_COMMAND_LASTS_S = 0.5
"""The base stops when no velocity command has come for this long."""


class SimRobot(WiviNode[RobotSettings]):
    def __init__(self, **options: Any) -> None:
        super().__init__("sim_robot", RobotSettings, **options)

    def prepare(self) -> None:
        self._simulator = Simulator(self.settings.site, self.settings.cameras)
        floor = self.settings.floor_name
        self._patrols = {
            name: cycle(drives.anywhere(occupancy, _PATROL_PLACES, self.settings.seed, name))
            for name, occupancy in self._simulator.building.maps.items()
        }
        if numbers := self.settings.numbers("pose"):
            self._start = Pose(numbers[0], numbers[1], numbers[2], floor=floor)
        else:
            self._start = list(islice(self._patrols[floor], _PATROL_PLACES))[-1]
        self._simulator.observe(self._start)  # Without OpenGL, it fails here and not in a timer.

    def start(self) -> None:
        self._applied = self.settings
        start_s = time.time() if self.settings.publish_clock else self.now_s()
        self._robot = Robot(self.settings.site, self._start, start_s)
        self._feed = Feed(self._simulator, self._robot, self.settings)
        self._topics = {
            topic: self.create_publisher(kind, topic, LATCHED if topic in LATCHED_TOPICS else 10)
            for topic, kind in self._feed.topics().items()
        }
        self._publish(self._feed.first_messages())
        self._navigation = Navigation(self, self._robot, self._drive_to)
        self.create_subscription(Twist, "cmd_vel", self._on_velocity, 1)
        self._timer = self.create_timer(self._period_s(), self._step, clock=self.steady_clock)

    def _step(self) -> None:
        if self.settings is not self._applied:
            self._apply(self._applied, self.settings)
        robot = self._robot
        if self.settings.patrol and not (robot.remaining_s or self._navigation.is_busy):
            self._drive_to(next(self._patrols[robot.pose.floor]))
        # Simulated time waits for a slow computer, so that no signal is left out.
        simulated_s = robot.time_s + 1 / self.settings.odometry_hz
        robot.advance_to(simulated_s if self.settings.publish_clock else self.now_s())
        self._publish(self._feed.messages())
        self._navigation.update()
        # The executor takes one message from /tf between two steps that are due. Without a pause,
        # a slow computer would fall behind the other node's map→odom.
        if not self.settings.slam and self._timer.is_ready():
            self._timer.reset()

    def _on_velocity(self, twist: Twist) -> None:
        forward_m, turn_rad = _COMMAND_LASTS_S * twist.linear.x, _COMMAND_LASTS_S * twist.angular.z
        move(self._robot, forward_m, turn_rad, _COMMAND_LASTS_S)

    def _publish(self, messages: Iterable[Message]) -> None:
        for topic, message in messages:
            self._topics[topic].publish(message)

    def _apply(self, old: RobotSettings, new: RobotSettings) -> None:
        self._applied = self._feed.settings = new
        self._timer.timer_period_ns = round(1e9 * self._period_s())
        if new.site != old.site:
            self._feed.simulator = Simulator(new.site, new.cameras)
        if new.pose and new.pose != old.pose:
            x, y, yaw_rad = new.numbers("pose")
            self._robot.put_at(Pose(x, y, yaw_rad, floor=self._robot.pose.floor))
        if old.patrol and not new.patrol:
            self._robot.put_at(self._robot.pose)
        if new.floor_name != old.floor_name:
            self._robot.ride(new.floor_name, new.ride_s)
        if any(getattr(new, n) != getattr(old, n) for n in ("pose", "blocked", "patrol", "floor")):
            self._navigation.replan()

    def _drive_to(self, goal: Pose) -> bool:
        if self._robot.in_lift:
            return False
        start = self._robot.pose
        occupancy = self._simulator.building.maps[start.floor]
        speeds = Speeds(self.settings.speed_m_s, self.settings.turn_rad_s)
        obstacle = self.settings.numbers("blocked")
        trajectory = drives.navigate(
            occupancy, start, replace(goal, floor=start.floor), speeds, obstacle
        )
        if trajectory:
            self._robot.follow(trajectory)
        return trajectory is not None

    def _period_s(self) -> float:
        factor = self.settings.time_factor if self.settings.publish_clock else 1.0
        return 1 / (self.settings.odometry_hz * factor)
