"""The base of every node: a lifecycle node that starts by itself and exits cleanly."""

import logging
import signal
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import rclpy
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import SetParametersResult
from rclpy.action import ActionClient, ActionServer
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from rclpy.publisher import Publisher
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions
from rclpy.subscription import Subscription

from wivi.errors import WiviError
from wivi_ros.dds import NO_PUBLISHER_EVENTS, NO_SUBSCRIPTION_EVENTS
from wivi_ros.parameters import (
    changed_settings,
    declare_settings,
    parameter,
    take_overrides,
    warn_of_ignored_files,
)


@dataclass(frozen=True)
class NodeSettings:
    autostart: bool = parameter(
        True, "Configure and activate the node at its start, without a lifecycle manager."
    )


Settings = TypeVar("Settings", bound=NodeSettings)


class WiviNode(LifecycleNode, Generic[Settings]):
    """Subclasses override `prepare`, `start` and `stop`, which may raise WiviError."""

    def __init__(self, name: str, settings_type: type[Settings], **options: Any) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True, **options)
        self.overrides = take_overrides(self)
        """The parameter values that the user gave."""
        self.settings: Settings = declare_settings(self, settings_type, self.overrides)
        self.steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        """For timers that must run while simulated time stands still."""
        self.add_on_set_parameters_callback(self._change_settings)
        self._kept: set[Any] | None = None
        self._is_finalized = False
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = _refusing(service.callback)

    def declare_parameters(
        self, namespace: str, parameters: list[Any], ignore_override: bool = False
    ) -> list[Parameter]:
        """Skips an override that is an empty list. It has no type, so rclpy would raise."""
        typed = [each for each in parameters if each[1] is not None]
        return super().declare_parameters(namespace, typed, ignore_override)

    def create_publisher(self, *arguments: Any, **options: Any) -> Publisher:
        """A subscriber warns of a QoS mismatch, so the publisher need not."""
        options.setdefault("event_callbacks", NO_PUBLISHER_EVENTS)
        return super().create_publisher(*arguments, **options)

    def subscribe_to_sensor(
        self,
        kind: type,
        topic: str,
        callback: Callable[[Any], None],
        qos: QoSProfile,
        **options: Any,
    ) -> Subscription:
        """For a topic that a `TopicHealth` watches, which reports a mismatch itself."""
        return self.create_subscription(
            kind, topic, callback, qos, event_callbacks=NO_SUBSCRIPTION_EVENTS, **options
        )

    def prepare(self) -> None:
        """On configuring: does what is slow or may fail, such as reading files."""

    def start(self) -> None:
        """On activating: creates publishers, subscriptions, timers, services and threads."""

    def stop(self) -> None:
        """On deactivating or exiting, while ROS still works: ends threads and closes files.

        The publishers, subscriptions, timers, services, clients and actions made since `start`
        began are destroyed afterwards.
        """

    def now_s(self) -> float:
        return self.get_clock().now().nanoseconds / 1e9

    def bring_up(self) -> bool:
        """Configures and activates. Returns False, having logged the cause, if either fails."""
        success = TransitionCallbackReturn.SUCCESS
        return self.trigger_configure() == success and self.trigger_activate() == success

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt(self.prepare)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._kept = set(self._entities())
        result = self._attempt(self.start)
        if result != TransitionCallbackReturn.SUCCESS:
            self._destroy_started()
        return result

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        if self._kept is not None:
            self._attempt(self.stop)
            self._destroy_started()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._is_finalized = True
        return self.on_deactivate(state)

    def destroy_node(self) -> None:
        if not self._is_finalized:
            self.trigger_shutdown()
        super().destroy_node()

    def _change_settings(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            self.settings = changed_settings(self.settings, parameters)
        except WiviError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _attempt(self, step: Callable[[], None]) -> TransitionCallbackReturn:
        try:
            step()
        except (WiviError, OSError) as error:
            self.get_logger().error(str(error))
            return TransitionCallbackReturn.FAILURE
        except Exception:  # rclpy would swallow it without a word.
            logging.getLogger(__name__).exception("%s failed", step.__qualname__)
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _entities(self) -> dict[Any, Callable[[Any], Any]]:
        """Each entity with the function that destroys it."""
        actions = (each for each in self.waitables if isinstance(each, ActionClient | ActionServer))
        return {
            **dict.fromkeys(self.timers, self.destroy_timer),
            **dict.fromkeys(self.subscriptions, self.destroy_subscription),
            **dict.fromkeys(self.services, self.destroy_service),
            **dict.fromkeys(self.clients, self.destroy_client),
            **dict.fromkeys(self.publishers, self.destroy_publisher),
            **dict.fromkeys(self.guards, self.destroy_guard_condition),
            **dict.fromkeys(actions, lambda action: action.destroy()),
        }

    def _destroy_started(self) -> None:
        kept, self._kept = self._kept or set(), None
        for entity, destroy in self._entities().items():
            if entity not in kept:
                destroy(entity)


def _refusing(change_state: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """rclpy raises on a transition that the state does not allow, which would end the process."""

    def callback(request: Any, response: Any) -> Any:
        try:
            return change_state(request, response)
        except RuntimeError:
            response.success = False
            return response

    return callback


class _RosLog(logging.Handler):
    def __init__(self, node: WiviNode) -> None:
        super().__init__()
        self._log = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy ties a severity to each line of code that logs.
        if record.levelno >= logging.ERROR:
            self._log.error(self.format(record))
        elif record.levelno >= logging.WARNING:
            self._log.warning(self.format(record))
        else:
            self._log.info(self.format(record))


def run(make_node: Callable[[], WiviNode]) -> None:
    """The `main` of an executable. Ctrl-C and SIGTERM stop the node before ROS shuts down."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.append(number))
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = make_node()
        warn_of_ignored_files(node, node.overrides, sys.argv)
    except (WiviError, ParameterException) as error:
        sys.exit(f"Error: {error}")
    except RuntimeError as error:  # rclpy has no public class for its errors in the arguments.
        sys.exit(f"Error: ROS cannot start: {error}\nTo set a parameter, use -p name:=value.")

    for package in ("wivi", "wivi_ros", "lrf_wivi_ros", "jvwl_ros"):
        logging.getLogger(package).addHandler(_RosLog(node))
        logging.getLogger(package).setLevel(logging.INFO)
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        if node.settings.autostart and not node.bring_up():
            sys.exit(1)
        while not signals:
            executor.spin_once(timeout_sec=0.2)  # Python handles signals only between waits.
    except WiviError as error:
        sys.exit(f"Error: {error}")
    finally:
        node.destroy_node()
        executor.shutdown(timeout_sec=2.0)
        rclpy.try_shutdown()
