"""Fills a TransformBuffer from /tf and /tf_static."""

from collections.abc import Callable

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage

from wivi.geometry.transforms import TransformBuffer
from wivi.messages.geometry import add_transforms

STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class TransformListener:
    """The topics are absolute, as in tf2. A robot with a TF tree of its own remaps them."""

    def __init__(self, node: Node, odom_frame: str = "") -> None:
        self.buffer = TransformBuffer(30.0, odom_frame)
        self.watchers: list[Callable[[TFMessage], None]] = []
        """Each is shown every message, once the buffer has it."""
        node.create_subscription(TFMessage, "/tf", lambda tf: self._add(tf, False), 100)
        node.create_subscription(
            TFMessage, "/tf_static", lambda tf: self._add(tf, True), STATIC_QOS
        )

    def _add(self, message: TFMessage, static: bool) -> None:
        add_transforms(self.buffer, message, static)
        for watch in self.watchers:
            watch(message)
