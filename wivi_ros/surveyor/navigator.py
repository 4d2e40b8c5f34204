"""Nav2 as the surveyor's `Navigator`."""

from collections.abc import Sequence

from nav2_msgs.action import NavigateToPose
from rclpy.node import Node

from wivi.geometry.pose import Pose
from wivi_ros.messages.geometry import pose_message
from wivi_ros.nav2 import Nav2Client


class Nav2Navigator(Nav2Client):
    def __init__(self, node: Node, map_frame: str, other_actions: Sequence[str]) -> None:
        super().__init__(node, NavigateToPose, "navigate_to_pose", other_actions)
        self._map_frame = map_frame

    def go(self, goal: Pose) -> None:
        message = NavigateToPose.Goal()
        message.pose.header.frame_id = self._map_frame
        message.pose.pose = pose_message(goal)
        self.send(message)
