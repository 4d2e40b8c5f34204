"""The demo's own node: it starts the others, asks things of them and listens."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import rclpy
from action_msgs.msg import GoalStatus
from rcl_interfaces.srv import SetParameters
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile

from wivi.errors import WiviError
from wivi_ros.dds import private_domain
from wivi_ros.process import Process, node_command

_PATIENCE_S = 120.0


class Operator:
    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._processes: dict[str, Process] = {}
        context = rclpy.Context()
        rclpy.init(args=[], context=context, signal_handler_options=rclpy.SignalHandlerOptions.NO)
        stack.callback(context.try_shutdown)
        self._node = rclpy.create_node("demo", context=context)
        stack.callback(self._node.destroy_node)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self._node)
        stack.callback(self._executor.shutdown)

    def start(self, executable: str, hidden: Sequence[str] = (), /, **parameters: Any) -> None:
        """The node's `hidden` topics get other names, so that no other node hears them."""
        remaps = [word for name in hidden for word in ("-r", f"{name}:=hidden/{name.strip('/')}")]
        process = Process(node_command(executable, parameters, ros_arguments=remaps))
        self._processes[executable] = self._stack.enter_context(process)

    def listen(self, message_type: type, topic: str, qos: QoSProfile | int = 100) -> list[Any]:
        """A list that fills with the topic's messages while the operator waits."""
        messages: list[Any] = []
        self._node.create_subscription(message_type, topic, messages.append, qos)
        return messages

    def ask(self, action_type: Any, name: str, goal: Any, patience_s: float = _PATIENCE_S) -> Any:
        """Sends a goal and returns its result. Raises WiviError unless it succeeds."""
        client = ActionClient(self._node, action_type, name)
        self.wait_for(client.server_is_ready, f"the action {name}")
        sent = client.send_goal_async(goal)
        self.wait_for(sent.done, f"{name} to take a goal")
        if not sent.result().accepted:
            raise WiviError(f"{name} refused the demo's goal.{self._logs()}")
        ended = sent.result().get_result_async()
        self.wait_for(ended.done, f"{name} to finish", patience_s)
        client.destroy()
        if ended.result().status != GoalStatus.STATUS_SUCCEEDED:
            raise WiviError(f"{name} failed: {ended.result().result}{self._logs()}")
        return ended.result().result

    def set(self, node_name: str, **parameters: Any) -> None:
        """Sets live parameters of another node."""
        client = self._node.create_client(SetParameters, f"{node_name}/set_parameters")
        self.wait_for(client.service_is_ready, f"the parameters of {node_name}")
        values = [Parameter(name, value=v).to_parameter_msg() for name, v in parameters.items()]
        call = client.call_async(SetParameters.Request(parameters=values))
        self.wait_for(call.done, f"{node_name} to take its parameters")
        self._node.destroy_client(client)
        for result in call.result().results:
            if not result.successful:
                raise WiviError(f"{node_name} refused a parameter: {result.reason}")

    def wait_for(
        self, condition: Callable[[], object], what: str, patience_s: float = _PATIENCE_S
    ) -> None:
        deadline_s = time.monotonic() + patience_s
        while not condition():
            for name, process in self._processes.items():
                if process.poll() is not None:
                    raise WiviError(f"{name} stopped during the demo:\n{process.output}")
            if time.monotonic() > deadline_s:
                raise WiviError(f"The demo waited {patience_s:g} s for {what}.{self._logs()}")
            self._executor.spin_once(timeout_sec=0.2)

    def _logs(self) -> str:
        return "".join(f"\n{name}:\n{one.output}" for name, one in self._processes.items())


@contextmanager
def private_operator() -> Iterator[Operator]:
    """In a domain of its own on this machine alone, so that it can never drive a real robot."""
    with private_domain(), ExitStack() as stack:
        yield Operator(stack)
