"""NavigateToPose and Spin, served as Nav2 serves them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from nav2_msgs.action import NavigateToPose, Spin
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.duration import Duration
from rclpy.subscription import Subscription
from rclpy.task import Future
from tf2_msgs.msg import TFMessage

from wivi.geometry.pose import Pose
from wivi.messages.geometry import pose_from_message, stamp_of
from wivi.sim.robot import Robot
from wivi.sim.trajectory import Trajectory
from wivi_ros.node import WiviNode
from wivi_ros.sim_robot.settings import RobotSettings

_TRANSFORM_TOLERANCE_S = 0.5
_ROBOT_RADIUS_M = 0.25


class Navigation:
    """Nav2's habits: goals are rejected until it is active, which needs map→odom. A goal is
    aborted when that transform stops or a newer goal comes, and it outlives its client.
    """

    def __init__(
        self, node: WiviNode[RobotSettings], robot: Robot, drive_to: Callable[[Pose], bool]
    ) -> None:
        """`drive_to` sets the robot going, or returns False when there is no way there."""
        self._node, self._robot, self._drive_to = node, robot, drive_to
        self._running: tuple[ServerGoalHandle, Future] | None = None
        self._goal: Pose | None = None
        self._active_from_s = math.inf
        self._transforms: Subscription | None = None
        self._map_from_odom, self._valid_until_s = Pose(), -math.inf
        for kind, name, execute in (
            (NavigateToPose, "navigate_to_pose", self._navigate),
            (Spin, "spin", self._spin),
        ):
            ActionServer(
                node,
                kind,
                name,
                execute,
                goal_callback=self._on_goal,
                cancel_callback=lambda _: CancelResponse.ACCEPT,
            )

    @property
    def is_busy(self) -> bool:
        return self._running is not None

    def update(self) -> None:
        """Call after each step of the robot."""
        settings, is_localized = self._node.settings, self._believed_pose() is not None
        if not (settings.slam or self._transforms):
            self._transforms = self._node.create_subscription(TFMessage, "/tf", self._on_tf, 100)
        if is_localized:
            delayed_s = self._robot.time_s + settings.nav2_delay_s
            self._active_from_s = min(self._active_from_s, delayed_s)
        if not self._running:
            return
        handle, _ = self._running
        if handle.is_cancel_requested or (self._goal and not is_localized):
            self._finish(succeeded=False)
        elif not self._robot.remaining_s:
            self._finish(succeeded=True)
        elif self._goal:
            handle.publish_feedback(
                NavigateToPose.Feedback(
                    distance_remaining=self._robot.pose.distance_to(self._goal),
                    estimated_time_remaining=Duration(seconds=self._robot.remaining_s).to_msg(),
                )
            )

    def replan(self) -> None:
        """Call when the robot has been carried off, or an obstacle has come or gone."""
        if self._goal is None:
            return
        # A robot that is wrong about its pose misses the goal by as much.
        believed = self._believed_pose()
        if not (believed and self._drive_to(self._robot.pose @ believed.inverse() @ self._goal)):
            self._finish(succeeded=False)

    def _believed_pose(self) -> Pose | None:
        """The true pose while SLAM runs, and otherwise what another node's map→odom says."""
        robot, settings = self._robot, self._node.settings
        if settings.slam:
            return robot.pose
        is_fresh = robot.time_s + settings.clock_offset_s <= self._valid_until_s
        return self._map_from_odom @ robot.odometer.odom_from_base if is_fresh else None

    def _on_tf(self, message: TFMessage) -> None:
        for transform in message.transforms:
            if transform.child_frame_id == f"{self._node.settings.frame_prefix}odom":
                self._map_from_odom = pose_from_message(transform.transform)
                self._valid_until_s = stamp_of(transform) + _TRANSFORM_TOLERANCE_S

    def _on_goal(self, goal: Any) -> GoalResponse:
        is_active = self._robot.time_s >= self._active_from_s
        return GoalResponse.ACCEPT if is_active else GoalResponse.REJECT

    async def _navigate(self, handle: ServerGoalHandle) -> Any:
        end = self._begin(handle)
        self._goal = pose_from_message(handle.request.pose)
        if handle.request.pose.header.frame_id == "map" and math.isfinite(sum(self._goal.vector)):
            self.replan()
        else:
            self._finish(succeeded=False)
        _report(handle, await end)
        return NavigateToPose.Result()

    async def _spin(self, handle: ServerGoalHandle) -> Any:
        end, settings, start = self._begin(handle), self._node.settings, self._robot.pose
        x, y, radius_m = settings.numbers("blocked") or (math.inf, 0.0, 0.0)
        if math.hypot(start.x - x, start.y - y) < radius_m + _ROBOT_RADIUS_M:
            self._finish(succeeded=False)
        else:
            turn_rad = handle.request.target_yaw
            move(self._robot, 0.0, turn_rad, abs(turn_rad) / settings.turn_rad_s)
        _report(handle, await end)
        return Spin.Result()

    def _begin(self, handle: ServerGoalHandle) -> Future:
        self._finish(succeeded=False)
        self._running = handle, Future()
        return self._running[1]

    def _finish(self, succeeded: bool) -> None:
        if self._running:
            self._robot.put_at(self._robot.pose)
            self._running[1].set_result(succeeded)
        self._running = self._goal = None


def move(robot: Robot, forward_m: float, turn_rad: float, duration_s: float) -> None:
    """Sets the robot moving at a steady speed, whatever is in its way."""
    start = robot.pose
    step = (forward_m * math.cos(start.yaw_rad), forward_m * math.sin(start.yaw_rad), turn_rad)
    poses = np.array([start.vector, start.vector + step])
    robot.follow(Trajectory(np.array([0.0, duration_s]), poses, start.floor))


def _report(handle: ServerGoalHandle, succeeded: bool) -> None:
    if succeeded:
        handle.succeed()
    elif handle.is_cancel_requested:
        handle.canceled()
    else:
        handle.abort()
