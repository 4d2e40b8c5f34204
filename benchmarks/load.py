"""Measures `lrf_wivi_node` under four VGA cameras at 15 Hz and 1,000 CSI packets a second."""

import math
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import cycle, pairwise
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import rclpy
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from tf2_msgs.msg import TFMessage
from wivi_localization.msg import Status

from wivi.errors import WiviError
from wivi.geometry.pose import IDENTITY, Pose
from wivi.signals.observation import Observation
from wivi.sim.drives import errands
from wivi.sim.rig import four_cameras
from wivi.sim.simulator import Simulator
from wivi.sim.site import Site
from wivi_ros.dds import private_domain
from wivi_ros.messages import geometry, image
from wivi_ros.messages.wifi import csi_message, scan_message
from wivi_ros.process import Process, node_command
from wivi_ros.transforms import STATIC_QOS

VGA, CAMERA_HZ, PACKETS_HZ = (640, 480), 15, 1000
_TICKS_HZ = 2 * CAMERA_HZ
"""The rate of odometry, TF and CSI bursts."""
_WARM_UP_S, _GIVE_UP_S = 2.0, 60.0


@dataclass(frozen=True)
class NodeLoad:
    first_pose_s: float
    """From starting the process."""
    fixes_per_s: float
    """Those that used images."""
    cores: float
    latency_p99_s: float
    """From capture to the answer."""
    memory_mb: float
    memory_growth_mb: float
    """Over the last three quarters of the run."""


def simulated_video(site: Site) -> list[Observation]:
    """Ten seconds of a drive on the first floor."""
    simulator, period_s = Simulator(site, four_cameras(VGA)), 1 / CAMERA_HZ
    route = errands(simulator.building.occupancy, count=5, floor=site.floor_names[0])
    return [
        seen for seen, _ in simulator.queries(route.every(period_s)[: 10 * CAMERA_HZ], period_s)
    ]


def measure_node(model: Path, drive: Sequence[Observation], duration_s: float) -> NodeLoad:
    """`drive` is replayed back and forth. Its observations are 1/15 s apart and have odometry."""
    with _feeder() as (node, executor):
        poses: list[PoseStamped] = []
        latencies_s: dict[int, float] = {}

        def note(status: Status) -> None:
            if any("image" in topic for topic in status.last_fix.signals):
                latencies_s[status.last_fix.number] = status.last_fix.latency_s

        first_pose = node.create_subscription(PoseStamped, "wivi/pose", poses.append, 1)
        node.create_subscription(Status, "wivi/status", note, 100)
        node.create_timer(1 / _TICKS_HZ, _Replay(node, drive).tick)

        started = time.monotonic()
        with Process(node_command("lrf_wivi_node", {"model": model})) as localizer:

            def feed(seconds: float, until: Sequence[Any] = ()) -> None:
                end = time.monotonic() + seconds
                while time.monotonic() < end and not until and localizer.poll() is None:
                    executor.spin_once(0.1)
                if localizer.poll() is not None or not poses:
                    raise WiviError(f"The node gives no pose. It said:\n{localizer.output}")

            feed(_GIVE_UP_S, until=poses)
            first_pose_s = time.monotonic() - started
            node.destroy_subscription(first_pose)
            feed(_WARM_UP_S)
            latencies_s.clear()
            started, (cpu_before_s, _) = time.monotonic(), _usage(localizer.pid)
            feed(duration_s / 4)
            _, settled_mb = _usage(localizer.pid)
            feed(duration_s * 3 / 4)
            wall_s, (cpu_s, memory_mb) = time.monotonic() - started, _usage(localizer.pid)
    return NodeLoad(
        first_pose_s,
        len(latencies_s) / wall_s,
        (cpu_s - cpu_before_s) / wall_s,
        float(np.percentile(list(latencies_s.values()) or [math.nan], 99)),
        memory_mb,
        memory_mb - settled_mb,
    )


@contextmanager
def _feeder() -> Iterator[tuple[Node, SingleThreadedExecutor]]:
    with private_domain():
        context = rclpy.Context()
        rclpy.init(args=[], context=context)
        node = rclpy.create_node("load_test", context=context)
        executor = SingleThreadedExecutor(context=context)
        executor.add_node(node)
        try:
            yield node, executor
        finally:
            node.destroy_node()
            context.try_shutdown()


def _usage(pid: int) -> tuple[float, float]:
    """A process's CPU seconds so far, and its resident megabytes."""
    stat = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    cpu_s = (int(stat[11]) + int(stat[12])) / os.sysconf("SC_CLK_TCK")
    return cpu_s, int(stat[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6


class _Replay:
    """The images are made into messages beforehand, so that feeding costs little."""

    def __init__(self, node: Node, drive: Sequence[Observation]) -> None:
        self._node, self._publishers, self._ticks = node, dict[str, Any](), 0
        steps = [(observation, list(self._images(observation))) for observation in drive]
        self._steps = pairwise(cycle(steps + steps[-2:0:-1]))
        mounts = [
            image.mount_message(frame.calibration, "base_link", f"{frame.camera}_optical")
            for frame in drive[0].frames
            if frame.calibration
        ]
        static = node.create_publisher(TFMessage, "/tf_static", STATIC_QOS)
        static.publish(TFMessage(transforms=mounts))

    def tick(self) -> None:
        now_s, with_images = time.time(), self._ticks % 2 == 0
        if with_images:
            self._step = next(self._steps)
        (observation, images), (following, _) = self._step
        pose = observation.odometry or IDENTITY
        self._odometry(pose if with_images else _midway(pose, following.odometry or pose), now_s)
        if observation.csi:
            window = observation.csi[self._ticks % len(observation.csi)]
            packets = np.arange(math.ceil(PACKETS_HZ / _TICKS_HZ))
            burst = window[packets % len(window)]
            burst = replace(burst, stamps_s=now_s - packets[::-1] / PACKETS_HZ)
            self._publish("wifi/csi", csi_message(burst))
        for scan in observation.scans[-1:] if self._ticks % _TICKS_HZ == 0 else ():
            self._publish("wifi/scan", scan_message(replace(scan, stamp_s=now_s)))
        for topic, message in images if with_images else ():
            message.header.stamp = geometry.time_message(now_s)
            self._publish(topic, message)
        self._ticks += 1

    def _odometry(self, pose: Pose, now_s: float) -> None:
        odometry = Odometry(header=geometry.header(now_s, "odom"), child_frame_id="base_link")
        odometry.pose.pose = geometry.pose_message(pose)
        self._publish("odom", odometry)
        transform = geometry.transform_message("odom", "base_link", now_s, pose)
        self._publish("/tf", TFMessage(transforms=[transform]))

    def _images(self, observation: Observation) -> Iterator[tuple[str, Any]]:
        for frame in observation.frames:
            topic, optical = f"camera_{frame.camera}", f"{frame.camera}_optical"
            large = replace(frame, image=cv2.resize(frame.rgb(), VGA))
            yield f"{topic}/image_raw", image.image_message(large, optical)
            if frame.calibration:
                info = image.camera_info_message(frame.calibration.resized(VGA), 0.0, optical)
                yield f"{topic}/camera_info", info

    def _publish(self, topic: str, message: Any) -> None:
        if topic not in self._publishers:
            self._publishers[topic] = self._node.create_publisher(type(message), topic, 5)
        self._publishers[topic].publish(message)


def _midway(first: Pose, second: Pose) -> Pose:
    x, y = (first.xy + second.xy) / 2
    return Pose(x, y, first.yaw_rad + first.turn_to(second) / 2)
