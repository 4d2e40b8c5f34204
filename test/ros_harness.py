"""The `ros` fixture: a private DDS domain, a node of the test's own, and nodes in other processes.

def test_example(ros):
    statuses = ros.listen(Status, "wivi/status", LATCHED)
    node = ros.start("jvwl_node", model=folder)
    ros.wait_for(lambda: statuses, "a status")
    assert node.interrupt() == 0
"""

import os
import threading
import time
from contextlib import ExitStack, contextmanager

import pytest

DEADLINE_S = 90.0
# Humble always checks the types of message fields, and later distributions only on request.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"


class Ros:
    def __init__(self, stack):
        import rclpy
        from rclpy.executors import SingleThreadedExecutor

        from wivi_ros.dds import private_domain

        self._stack = stack
        self._clients = {}
        self.processes = []
        stack.enter_context(private_domain())
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context)
        stack.callback(self.context.try_shutdown)
        self.node = rclpy.create_node("test", context=self.context, start_parameter_services=False)
        stack.callback(self.node.destroy_node)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        stack.callback(self.executor.shutdown, 5.0)

        self._done = threading.Event()
        self._spinner = threading.Thread(target=self._spin, daemon=True)
        self._spinner.start()
        stack.callback(self._spinner.join)
        stack.callback(self.executor.wake)
        stack.callback(self._done.set)

    def _spin(self):
        while not self._done.is_set():
            self.executor.spin_once(timeout_sec=1.0)

    def start(self, executable, *, namespace="", ros_arguments=(), **parameters):
        """Starts one of the package's executables; returns a `wivi_ros.process.Process`."""
        from wivi_ros.process import node_command

        return self.run(node_command(executable, parameters, namespace, ros_arguments))

    def run(self, command):
        from wivi_ros.process import Process

        self.processes.append(self._stack.enter_context(Process(command)))
        return self.processes[-1]

    def listen(self, message_type, topic, qos=100):
        """A list that fills with the topic's messages."""
        messages = []
        self.node.create_subscription(message_type, topic, messages.append, qos)
        return messages

    def publisher(self, message_type, topic, qos=10):
        return self.node.create_publisher(message_type, topic, qos)

    def call(self, service_type, name, **fields):
        if name not in self._clients:
            self._clients[name] = self.node.create_client(service_type, name)
        client = self._clients[name]
        self.wait_for(client.service_is_ready, f"the service {name}")
        return self.result_of(client.call_async(service_type.Request(**fields)), name)

    def result_of(self, future, name="the server"):
        self.wait_for(future.done, f"an answer from {name}")
        return future.result()

    def set(self, node_name, **parameters):
        """Sets live parameters, all at once. An empty list is given as ""."""
        from rcl_interfaces.srv import SetParametersAtomically
        from rclpy.parameter import Parameter

        values = [Parameter(name, value=v).to_parameter_msg() for name, v in parameters.items()]
        service = f"{node_name}/set_parameters_atomically"
        result = self.call(SetParametersAtomically, service, parameters=values).result
        assert result.successful, result.reason

    def wait_for(self, condition, what="the condition", timeout_s=DEADLINE_S, every_s=0.02):
        """Returns the condition's first true value. Fails at once if a node has crashed."""
        deadline = time.monotonic() + timeout_s
        while not (value := condition()):
            assert self._spinner.is_alive(), "a callback of the test raised"
            if any(p.poll() and "Traceback" in p.output for p in self.processes):
                pytest.fail(f"A node crashed while waiting for {what}.")
            if time.monotonic() > deadline:
                pytest.fail(f"Waited {timeout_s:g} s for {what}.")
            time.sleep(every_s)
        return value


@contextmanager
def running_ros():
    """For fixtures of a wider scope."""
    with ExitStack() as stack:
        ros = Ros(stack)
        try:
            yield ros
        finally:
            for process in ros.processes:  # pytest shows this for a test that fails.
                print(f"--- {' '.join(process.args)}\n{process.output}")


@pytest.fixture
def ros():
    with running_ros() as ros:
        yield ros
