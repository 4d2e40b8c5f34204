"""The robot's topics and their messages, for the node to publish or a bag to keep."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from wivi_localization.msg import Csi, WifiScan

from wivi.estimate import Hypothesis
from wivi.geometry.pose import Pose
from wivi.sim.robot import Robot
from wivi.sim.simulator import Simulator
from wivi_ros.messages import geometry, image
from wivi_ros.messages.wifi import csi_message, scan_message
from wivi_ros.sim_robot.settings import RobotSettings

Message = tuple[str, Any]
"""A topic and what is sent on it."""

LATCHED_TOPICS = ("map", "/tf_static", "amcl_pose", "ground_truth_floor")
_CSI_BURSTS_HZ = 10.0
_TRANSFORM_TOLERANCE_S = 0.1
_AMCL_STEP_M, _AMCL_TURN_RAD = 0.25, 0.2


class Feed:
    def __init__(self, simulator: Simulator, robot: Robot, settings: RobotSettings) -> None:
        self.simulator, self.robot, self.settings = simulator, robot, settings
        self._base, self._odom = (settings.frame_prefix + name for name in ("base_link", "odom"))
        self._image_topic = "image_raw/compressed" if settings.compressed else "image_raw"
        self._began_s = self._last_s = robot.time_s
        self._floor = robot.pose.floor
        self._amcl: tuple[Pose, float] | None = None

    def topics(self) -> dict[str, type]:
        settings = self.settings
        topics = {"/tf": TFMessage, "/tf_static": TFMessage, "odom": Odometry}
        topics |= {"map": OccupancyGrid} if settings.publish_map else {}
        topics |= {"ground_truth_floor": String} if settings.floors > 1 else {}
        topics |= {"amcl_pose": PoseWithCovarianceStamped, "ground_truth": PoseStamped}
        topics |= {"/clock": Clock} if settings.publish_clock else {}
        topics |= {"wifi/csi": Csi} if settings.csi_packets_hz else {}
        topics |= {"wifi/scan": WifiScan} if settings.scan_hz else {}
        for name in self.simulator.cameras:
            kind = CompressedImage if settings.compressed else Image
            topics[f"camera_{name}/{self._image_topic}"] = kind
            topics[f"camera_{name}/camera_info"] = CameraInfo
        return topics

    def first_messages(self) -> Iterator[Message]:
        cameras = self.simulator.cameras
        yield from self._floor_messages()
        mounts = [image.mount_message(cameras[n], self._base, self._optical(n)) for n in cameras]
        yield "/tf_static", TFMessage(transforms=mounts)

    def messages(self) -> Iterator[Message]:
        """All that came due during the robot's last step."""
        stamp_s = self._stamp_s(self.robot.time_s)
        if self.settings.publish_clock:
            yield "/clock", Clock(clock=geometry.time_message(stamp_s))
        truth = geometry.pose_message(self.robot.pose)
        yield "ground_truth", PoseStamped(header=geometry.header(stamp_s, "map"), pose=truth)
        yield from self._floor_messages() if self.robot.pose.floor != self._floor else ()
        yield from self._odometry(stamp_s)
        yield from self._slam(stamp_s) if self.settings.slam else ()
        yield from self._wifi() if self.settings.wifi else ()
        yield from self._cameras()
        self._last_s = self.robot.time_s

    def _floor_messages(self) -> Iterator[Message]:
        self._floor = self.robot.pose.floor
        if self.settings.publish_map:
            occupancy = self.simulator.building.maps[self._floor]
            yield (
                "map",
                geometry.occupancy_message(occupancy, self._stamp_s(self.robot.time_s), "map"),
            )
        if self.settings.floors > 1:
            yield "ground_truth_floor", String(data=self._floor)

    def _odometry(self, stamp_s: float) -> Iterator[Message]:
        pose = self.robot.odometer.odom_from_base
        message = Odometry(header=geometry.header(stamp_s, self._odom), child_frame_id=self._base)
        message.pose.pose, twist = geometry.pose_message(pose), message.twist.twist
        twist.linear.x, twist.linear.y, twist.angular.z = self.robot.velocity.tolist()
        yield "odom", message
        transform = geometry.transform_message(self._odom, self._base, stamp_s, pose)
        yield "/tf", TFMessage(transforms=[transform])

    def _slam(self, stamp_s: float) -> Iterator[Message]:
        """Like AMCL, it dates its transform ahead and sends its pose only when that has changed."""
        offset, sigma_m = self.settings.numbers("slam_offset") or 0, self.settings.slam_sigma_m
        pose = Pose(*(self.robot.slam_pose.vector + offset).tolist())
        map_from_odom = pose @ self.robot.odometer.odom_from_base.inverse()
        ahead_s = stamp_s + _TRANSFORM_TOLERANCE_S
        transform = geometry.transform_message("map", self._odom, ahead_s, map_from_odom)
        yield "/tf", TFMessage(transforms=[transform])
        if self._amcl and self._amcl[1] == sigma_m:
            last = self._amcl[0]
            if last.is_near(pose, _AMCL_STEP_M, _AMCL_TURN_RAD):
                return
        self._amcl = pose, sigma_m
        belief = geometry.hypothesis_message(Hypothesis(pose, np.diag([1, 1, 0.25]) * sigma_m**2))
        header = geometry.header(stamp_s, "map")
        yield "amcl_pose", PoseWithCovarianceStamped(header=header, pose=belief)

    def _wifi(self) -> Iterator[Message]:
        settings, radio = self.settings, self.simulator.radio
        bursts_hz = min(_CSI_BURSTS_HZ, settings.csi_packets_hz)
        for time_s, pose in self._due(bursts_hz):
            ages_s = np.arange(round(settings.csi_packets_hz / bursts_hz)) / settings.csi_packets_hz
            stamps_s = self._stamp_s(time_s) + settings.csi_clock_offset_s - ages_s[::-1]
            for window in radio.csi(pose, stamps_s) if pose else ():
                yield "wifi/csi", csi_message(window, self._base, "simulated")
        for time_s, pose in self._due(settings.scan_hz):
            scan = self.simulator.scan(pose, self._stamp_s(time_s))
            yield "wifi/scan", scan_message(scan, self._base)

    def _cameras(self) -> Iterator[Message]:
        to_message = image.compressed_message if self.settings.compressed else image.image_message
        early_s = self.settings.numbers("early_stamps_s") or [0.0] * self.settings.camera_count
        for index, (name, camera) in enumerate(self.simulator.cameras.items()):
            if name in self.settings.dead_cameras:
                continue
            for time_s, pose in self._due(self.settings.camera_hz, phase=0.23 * index):
                frame = self.simulator.frame(name, pose, self._stamp_s(time_s) - early_s[index])
                info = image.camera_info_message(camera, frame.stamp_s, self._optical(name))
                yield f"camera_{name}/camera_info", info
                yield f"camera_{name}/{self._image_topic}", to_message(frame, self._optical(name))

    def _due(self, rate_hz: float, phase: float = 0.0) -> Iterator[tuple[float, Pose | None]]:
        """The time and the pose of a sensor's latest capture, if that was during the last step.

        In the closed lift, the pose is None.
        """
        if rate_hz:
            captures = math.floor((self.robot.time_s - self._began_s) * rate_hz - phase)
            time_s = self._began_s + (captures + phase) / rate_hz
            if captures > math.floor((self._last_s - self._began_s) * rate_hz - phase):
                yield time_s, None if self.robot.in_lift else self.robot.pose_at(time_s)

    def _stamp_s(self, time_s: float) -> float:
        return time_s + self.settings.clock_offset_s

    def _optical(self, camera: str) -> str:
        return f"{self.settings.frame_prefix}camera_{camera}_optical_frame"
