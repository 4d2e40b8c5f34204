"""`wivi/look_around`: a turn on the spot, so that the cameras see more of the place.

Nav2's Spin is preferred, because it checks for collisions. But Nav2 activates its behavior server,
velocity smoother and collision monitor only after the first map→odom. Until then, the only way to
turn is to command the base directly.
"""

import math
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped, Vector3
from nav2_msgs.action import Spin
from rclpy.action import get_action_names_and_types
from rclpy.duration import Duration
from std_srvs.srv import SetBool

from wivi.geometry.pose import Pose
from wivi.surveyor.driver import GoalState
from wivi_ros.localizer.inputs import Inputs
from wivi_ros.messages.geometry import header
from wivi_ros.nav2 import Nav2Client
from wivi_ros.node import WiviNode

Steps = Generator[None, None, str]
"""Yields to wait for the next step, and returns a sentence on how the turn ended."""

TURN_RAD_S = 0.4
_STEP_S = 0.1
_TIME_ALLOWANCE_S = 2 * math.tau / TURN_RAD_S
_NAV2_READY_WITHIN_S = 10.0
_DRIVING_ACTIONS = ("navigate_to_pose", "navigate_through_poses")
_CONFIRM_S = 1.0
"""The first `ok` is often marginal, and the next views of the same objects strengthen it."""
_MAX_ODOMETRY_AGE_S = 0.5
_MAX_DISPLACEMENT_M = 0.25
_STALL_S, _STALL_RAD = 2.0, 0.1
"""A robot that turns by less in this time is blocked."""
_FULL_TURN = "The robot has made a full turn."


class LookAround:
    """It ends after one full turn, or once `is_localized` has been true for a moment."""

    def __init__(self, node: WiviNode, inputs: Inputs, is_localized: Callable[[], bool]) -> None:
        self._node, self._inputs, self._is_localized = node, inputs, is_localized
        self._steps: Steps | None = None
        self._unsure_s = 0.0
        self._nav2: Nav2Client | None = None
        """Made on first use, because an action client slows every cycle of the executor."""
        self._timer = node.create_timer(_STEP_S, self._step, clock=node.steady_clock)
        self._timer.cancel()
        node.create_service(SetBool, "wivi/look_around", self._on_request)

    def close(self) -> None:
        self._end("The node is stopping.")
        if self._nav2:
            self._nav2.halt_without_spinning()

    def _end(self, outcome: str) -> None:
        if self._steps:
            self._steps.close()  # That stops the robot.
            self._steps = None
            self._node.get_logger().info(f"Stopped looking around. {outcome}")

    def _on_request(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        if not request.data:
            response.message = "Stopped." if self._steps else "To start a turn, send data: true."
            response.success = True
            self._end("A service call asked for the stop.")
        elif self._steps:
            response.success, response.message = True, "The robot is already turning."
        elif self._is_localized():
            response.success, response.message = True, "The pose is known, so no turn is needed."
        elif self._odometry() is None:
            response.message = "The robot cannot turn, because there is no model or no odometry."
        elif not (self._has_nav2() or self._velocity_type()):
            response.message = (
                "The robot cannot turn: no node serves the action spin or subscribes to cmd_vel."
            )
        else:
            self._steps, self._unsure_s = self._turn(), self._node.now_s()
            self._timer.reset()
            response.success, response.message = True, "Turning until the pose is known."
        return response

    def _step(self) -> None:
        now_s = self._node.now_s()
        if not self._is_localized():
            self._unsure_s = now_s
        if now_s - self._unsure_s >= _CONFIRM_S:
            self._end("The pose is known.")
        elif self._steps:
            try:
                next(self._steps)
            except StopIteration as end:
                self._end(end.value)
        if self._nav2:
            self._nav2.step()
        if not self._steps and (self._nav2 is None or self._nav2.is_halted):
            self._timer.cancel()

    def _turn(self) -> Steps:
        outcome = (yield from self._spin()) if self._has_nav2() else ""
        return outcome or (yield from self._turn_directly())

    def _spin(self) -> Steps:
        """Returns an empty sentence if Nav2 is not active."""
        nav2 = self._nav2 = self._nav2 or Nav2Client(self._node, Spin, "spin", _DRIVING_ACTIONS)
        deadline = time.monotonic() + _NAV2_READY_WITHIN_S
        while reason := nav2.reason_to_wait():
            if time.monotonic() > deadline:
                return f"The turn could not start, because {reason}."
            yield
        allowance = Duration(seconds=_TIME_ALLOWANCE_S).to_msg()
        nav2.send(Spin.Goal(target_yaw=math.tau, time_allowance=allowance))
        try:
            while (state := nav2.goal_state()) is GoalState.RUNNING:
                yield
        finally:
            nav2.halt()
        outcomes = {GoalState.REJECTED: "", GoalState.SUCCEEDED: _FULL_TURN}
        return outcomes.get(state, "Nav2 ended the turn early, perhaps at an obstacle.")

    def _turn_directly(self) -> Steps:
        node, kind, start = self._node, self._velocity_type(), self._odometry()
        if kind is None or start is None:
            return (
                "Nav2 is not active, and a turn without Nav2 needs odometry and a subscriber to "
                "cmd_vel."
            )
        node.get_logger().warning(
            "Turning the robot directly through cmd_vel, with no check for obstacles."
        )
        turning, others = Twist(angular=Vector3(z=TURN_RAD_S)), []

        def send(twist: Twist) -> None:
            stamp = header(node.now_s(), node.settings.base_frame)
            publisher.publish(twist if kind is Twist else TwistStamped(header=stamp, twist=twist))

        def hear(message: Any) -> None:
            if getattr(message, "twist", message) not in (turning, Twist()):
                others.append(message)

        with ExitStack() as cleanup:
            publisher = node.create_publisher(kind, "cmd_vel", 1)
            cleanup.callback(node.destroy_publisher, publisher)
            listener = node.create_subscription(kind, "cmd_vel", hear, 10)
            cleanup.callback(node.destroy_subscription, listener)
            cleanup.callback(publisher.wait_for_all_acked, Duration(seconds=0.5))
            cleanup.callback(lambda: None if others else send(Twist()))
            last, last_s, turned_rad = start, node.now_s(), 0.0
            while turned_rad < math.tau:
                if others:
                    return "Something else commands the robot."
                if (pose := self._odometry()) is None:
                    return "The odometry has stopped."
                if pose.distance_to(start) > _MAX_DISPLACEMENT_M:
                    return "The robot has moved away from where the turn started."
                if abs(step_rad := last.turn_to(pose)) > _STALL_RAD:
                    last, last_s, turned_rad = pose, node.now_s(), turned_rad + abs(step_rad)
                elif node.now_s() - last_s > _STALL_S:
                    return "The robot does not turn."
                send(turning)
                yield
        return _FULL_TURN

    def _odometry(self) -> Pose | None:
        is_fresh = self._inputs.odometry.age_s(self._node.now_s()) <= _MAX_ODOMETRY_AGE_S
        return self._inputs.odom_from_base if is_fresh else None

    def _has_nav2(self) -> bool:
        return self._node.resolve_topic_name("spin") in dict(get_action_names_and_types(self._node))

    def _velocity_type(self) -> type | None:
        """Bases take Twist up to Jazzy, and TwistStamped from Kilted on."""
        topic = self._node.resolve_topic_name("cmd_vel")
        taken = {each.topic_type for each in self._node.get_subscriptions_info_by_topic(topic)}
        kinds = (k for k in (Twist, TwistStamped) if f"geometry_msgs/msg/{k.__name__}" in taken)
        return next(kinds, None)
