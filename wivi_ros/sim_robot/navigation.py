"""NavigateToPose, served as Nav2 serves it."""

import math
from collections.abc import Callable
from typing import Any

from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.task import Future

from wivi.geometry.pose import Pose
from wivi.messages.geometry import pose_from_message
from wivi.sim.robot import Robot


class Navigation:
    """A newer goal aborts the running one, and a goal outlives its client."""

    def __init__(self, node: Node, robot: Robot, drive_to: Callable[[Pose], bool]) -> None:
        """`drive_to` sets the robot going, or returns False when there is no way there."""
        self._robot, self._drive_to = robot, drive_to
        self._running: tuple[ServerGoalHandle, Future] | None = None
        self.goal: Pose | None = None
        ActionServer(
            node,
            NavigateToPose,
            "navigate_to_pose",
            self._execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    def update(self) -> None:
        """Call after each step of the robot."""
        if not (self._running and self.goal):
            return
        handle, _ = self._running
        if handle.is_cancel_requested or not self._robot.remaining_s:
            self._finish(arrived=not handle.is_cancel_requested)
            return
        handle.publish_feedback(
            NavigateToPose.Feedback(
                distance_remaining=self._robot.pose.distance_to(self.goal),
                estimated_time_remaining=Duration(seconds=self._robot.remaining_s).to_msg(),
            )
        )

    def replan(self) -> None:
        """Call when the robot has been carried off, or an obstacle has come or gone."""
        if self.goal and not self._drive_to(self.goal):
            self._finish(arrived=False)

    async def _execute(self, handle: ServerGoalHandle) -> Any:
        self._finish(arrived=False)
        arrival = Future()
        self._running, self.goal = (handle, arrival), pose_from_message(handle.request.pose)
        in_map = handle.request.pose.header.frame_id == "map"
        if in_map and math.isfinite(sum(self.goal.vector)):
            self.replan()
        else:
            self._finish(arrived=False)
        if await arrival:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return NavigateToPose.Result()

    def _finish(self, arrived: bool) -> None:
        if self._running:
            self._robot.put_at(self._robot.pose)
            self._running[1].set_result(arrived)
        self._running = self.goal = None
