"""Nav2, shared politely with its other clients.

Nav2 accepts every goal and aborts the one that was running, so an aborted goal alone does not say
whether its stop was out of reach. The action's status topic does, since it lists everyone's goals.
This client therefore reads that topic, and not the feedback or the result, whose fields differ
between distributions.
"""

import hashlib
import logging
import math
import os
import time
from collections.abc import Sequence
from functools import partial

from action_msgs.msg import GoalInfo, GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from nav2_msgs.action import NavigateToPose
from rclpy.node import Node
from rclpy.qos import qos_profile_action_status_default
from rclpy.task import Future
from unique_identifier_msgs.msg import UUID

from wivi.errors import WiviError
from wivi.geometry.pose import Pose
from wivi.surveyor.driver import Leg
from wivi_ros.messages.geometry import pose_message

log = logging.getLogger(__name__)

ACTION = "navigate_to_pose"
QUIET_S = 1.0
"""How long Nav2 must have been there, and free of others' goals, to count as idle."""

_RETRY_S = 0.5
_RUNNING = {GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING, GoalStatus.STATUS_CANCELING}


class Nav2:
    """A `Navigator`. Call `step` often: it cancels goals of this node that no one waits for."""

    def __init__(self, node: Node, map_frame: str, other_actions: Sequence[str]) -> None:
        self.others_goals = 0
        self._node, self._map_frame = node, map_frame
        # Every goal's id begins with this, so a restarted node knows the goal that it left behind.
        self._mark = hashlib.sha256(node.get_fully_qualified_name().encode()).digest()[:8]
        self._statuses: dict[str, dict[bytes, int]] = {}
        self._wanted: tuple[bytes, Future] | None = None
        self._last_sent = b""
        self._unheard: set[bytes] = set()
        self._busy_s = time.monotonic()
        self._cancel_after_s = -math.inf
        self._send_type = NavigateToPose.Impl.SendGoalService
        self._send = node.create_client(self._send_type, f"{ACTION}/_action/send_goal")
        self._cancel = node.create_client(CancelGoal, f"{ACTION}/_action/cancel_goal")
        self._topics = {
            action: node.resolve_topic_name(f"{action}/_action/status")
            for action in (ACTION, *other_actions)
        }
        for action, topic in self._topics.items():
            callback = partial(self._on_status, action)
            node.create_subscription(
                GoalStatusArray, topic, callback, qos_profile_action_status_default
            )

    def hindrance(self) -> str | None:
        if not self._send.service_is_ready():
            return f"nothing serves the action {ACTION}"
        # Nav2 would drop a goal that came while it was still cancelling the last.
        if self._running(own=True):
            return "Nav2 is still stopping"
        is_quiet = not self._running(own=False) and time.monotonic() - self._busy_s >= QUIET_S
        return None if is_quiet else "Nav2 is not idle"

    def go(self, goal: Pose) -> None:
        self._last_sent = self._mark + os.urandom(8)
        self._unheard = {self._last_sent}
        request = self._send_type.Request(goal_id=UUID(uuid=list(self._last_sent)))
        request.goal.pose.header.frame_id = self._map_frame
        request.goal.pose.pose = pose_message(goal)
        self._wanted = self._last_sent, self._send.call_async(request)

    def leg(self) -> Leg:
        assert self._wanted
        goal_id, answer = self._wanted
        status = self._statuses.get(ACTION, {}).get(goal_id)
        if status in (GoalStatus.STATUS_CANCELING, GoalStatus.STATUS_CANCELED):
            raise WiviError("Someone cancelled the surveyor's goal in Nav2. Ask again to resume.")
        if answer.done() and not answer.result().accepted:
            self._unheard.clear()
            raise WiviError("Nav2 refused a goal: it is not active. Ask again to resume.")
        if not self._send.service_is_ready():
            raise WiviError("Nav2 has gone. Ask again to resume.")
        ends = {GoalStatus.STATUS_SUCCEEDED: Leg.ARRIVED, GoalStatus.STATUS_ABORTED: Leg.FAILED}
        return ends.get(status, Leg.DRIVING)

    def halt(self) -> None:
        self._wanted = None

    @property
    def is_halted(self) -> bool:
        """Whether Nav2 has reported the end of every goal from this node."""
        return not (self._unheard or self._running(own=True))

    def step(self) -> None:
        now_s = time.monotonic()
        for action in list(self._statuses):
            if not self._node.count_publishers(self._topics[action]):
                del self._statuses[action]  # A server that died has no goals.
        if self._running(own=False) or not self._send.service_is_ready():
            self._busy_s = now_s
        strays = self._running(own=True) - {self._wanted and self._wanted[0]}
        if strays and now_s >= self._cancel_after_s:
            self._cancel_after_s = now_s + _RETRY_S
            if strays != {self._last_sent}:
                log.warning("Cancelling a goal that an earlier surveyor left running.")
            self._send_cancels(strays)

    def halt_blindly(self) -> None:
        """For a node that no longer spins. It asks twice, in case the goal was still on its way."""
        for _ in range(0 if self.is_halted else 2):
            self._send_cancels(self._unheard | self._running(own=True))
            time.sleep(_RETRY_S)

    def _send_cancels(self, goal_ids: set[bytes]) -> None:
        for goal_id in goal_ids:
            goal_info = GoalInfo(goal_id=UUID(uuid=list(goal_id)))
            self._cancel.call_async(CancelGoal.Request(goal_info=goal_info))

    def _running(self, own: bool) -> set[bytes]:
        return {
            goal_id
            for statuses in self._statuses.values()
            for goal_id, status in statuses.items()
            if status in _RUNNING and goal_id.startswith(self._mark) == own
        }

    def _on_status(self, action: str, message: GoalStatusArray) -> None:
        """A goal counts even if it has ended already: Nav2 turns down some preemptions at once."""
        known = self._statuses.get(action)
        statuses = {bytes(one.goal_info.goal_id.uuid): one.status for one in message.status_list}
        for goal_id, status in statuses.items():
            is_new = status in _RUNNING if known is None else goal_id not in known
            if is_new and not goal_id.startswith(self._mark):
                self.others_goals += 1
                self._busy_s = time.monotonic()
                # A cancel during a preemption can end both goals, so let Nav2 end ours first.
                self._cancel_after_s = self._busy_s + _RETRY_S
        self._statuses[action] = statuses
        self._unheard.difference_update(statuses)
