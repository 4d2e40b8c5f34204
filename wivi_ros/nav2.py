"""A client of one Nav2 action that gives way to Nav2's other clients.

Nav2 aborts the running goal when a new one arrives, so the end of a goal does not say why it ended.
The action's status topic does, because it lists the goals of all clients. This client therefore
reads that topic, and not the feedback or the result, whose fields differ between distributions.
"""

import hashlib
import logging
import math
import os
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from action_msgs.msg import GoalStatus, GoalStatusArray
from rclpy.action import ActionClient
from rclpy.action.client import ClientGoalHandle
from rclpy.node import Node
from rclpy.qos import qos_profile_action_status_default
from rclpy.task import Future
from unique_identifier_msgs.msg import UUID

from wivi.surveyor.driver import GoalState

log = logging.getLogger(__name__)

QUIET_S = 1.0
"""How long Nav2 must have been present, with no goal of another client, to count as idle."""

_RETRY_S = 0.5
_RUNNING = {GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING, GoalStatus.STATUS_CANCELING}
_STATES = {
    GoalStatus.STATUS_SUCCEEDED: GoalState.SUCCEEDED,
    GoalStatus.STATUS_ABORTED: GoalState.ABORTED,
    GoalStatus.STATUS_CANCELING: GoalState.CANCELLED,
    GoalStatus.STATUS_CANCELED: GoalState.CANCELLED,
}


class Nav2Client:
    """Sends one goal at a time. Call `step` often: it cancels the goals that are not wanted.

    `other_actions` names the actions, besides `action`, whose goals also make Nav2 busy.
    """

    def __init__(
        self, node: Node, action_type: Any, action: str, other_actions: Sequence[str]
    ) -> None:
        self.others_goals = 0
        """How many goals of other clients have been seen."""
        self._node, self._action = node, action
        self._client = ActionClient(node, action_type, action)
        # Every goal's id begins with this, so a restarted node knows the goal that it left behind.
        self._mark = hashlib.sha256(node.get_fully_qualified_name().encode()).digest()[:8]
        self._statuses: dict[str, dict[bytes, int]] = {}
        self._wanted: tuple[bytes, Future] | None = None
        self._last_sent = b""
        self._unconfirmed: set[bytes] = set()
        self._busy_s = time.monotonic()
        self._cancel_after_s = -math.inf
        self._topics = {
            name: node.resolve_topic_name(f"{name}/_action/status")
            for name in (action, *other_actions)
        }
        for name, topic in self._topics.items():
            callback = partial(self._on_status, name)
            node.create_subscription(
                GoalStatusArray, topic, callback, qos_profile_action_status_default
            )

    def reason_to_wait(self) -> str | None:
        """Why no goal may be sent now, or None if one may."""
        if not self._client.server_is_ready():
            return f"no node serves the action {self._action}"
        # Nav2 would drop a goal that came while it was still cancelling the last.
        if self._running(own=True):
            return "Nav2 is still stopping"
        is_quiet = not self._running(own=False) and time.monotonic() - self._busy_s >= QUIET_S
        return None if is_quiet else "Nav2 is not idle"

    def send(self, goal: Any) -> None:
        goal_id = self._last_sent = self._mark + os.urandom(8)
        self._unconfirmed = {goal_id}
        answer = self._client.send_goal_async(goal, goal_uuid=UUID(uuid=list(goal_id)))
        answer.add_done_callback(partial(self._on_answer, goal_id))
        self._wanted = goal_id, answer

    def goal_state(self) -> GoalState:
        """What became of the last goal. Do not call it after `halt`."""
        assert self._wanted
        goal_id, answer = self._wanted
        if answer.done() and not answer.result().accepted:
            return GoalState.REJECTED
        running = GoalState.RUNNING if self._client.server_is_ready() else GoalState.SERVER_GONE
        return _STATES.get(self._statuses.get(self._action, {}).get(goal_id), running)

    def halt(self) -> None:
        """Has `step` cancel the last goal, if it still runs. Other goals are left alone."""
        self._wanted = None

    @property
    def is_halted(self) -> bool:
        """Whether Nav2 has reported the end of every goal from this node."""
        return not (self._unconfirmed or self._running(own=True))

    def step(self) -> None:
        now_s = time.monotonic()
        for action in list(self._statuses):
            if not self._node.count_publishers(self._topics[action]):
                del self._statuses[action]  # A server that died has no goals.
        if self._running(own=False) or not self._client.server_is_ready():
            self._busy_s = now_s
        unwanted = self._running(own=True) - {self._wanted and self._wanted[0]}
        if unwanted and now_s >= self._cancel_after_s:
            self._cancel_after_s = now_s + _RETRY_S
            if unwanted != {self._last_sent}:
                log.warning("Cancelling a goal that this node left running before its restart.")
            self._cancel(unwanted)

    def halt_without_spinning(self) -> None:
        """For a node that is going down. It asks twice, in case the goal was still on its way."""
        for _ in range(0 if self.is_halted else 2):
            self._cancel(self._unconfirmed | self._running(own=True))
            time.sleep(_RETRY_S)

    def _cancel(self, goal_ids: set[bytes]) -> None:
        # A goal from before a restart has no handle, and a cancel request needs only the id.
        for goal_id in goal_ids:
            ClientGoalHandle(self._client, UUID(uuid=list(goal_id)), None).cancel_goal_async()

    def _running(self, own: bool) -> set[bytes]:
        return {
            goal_id
            for statuses in self._statuses.values()
            for goal_id, status in statuses.items()
            if status in _RUNNING and goal_id.startswith(self._mark) == own
        }

    def _on_answer(self, goal_id: bytes, answer: Future) -> None:
        if not answer.result().accepted:  # A rejected goal never appears on the status topic.
            self._unconfirmed.discard(goal_id)

    def _on_status(self, action: str, message: GoalStatusArray) -> None:
        """A goal counts even if it has ended already: Nav2 aborts some new goals at once."""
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
        self._unconfirmed.difference_update(statuses)
