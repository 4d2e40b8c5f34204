"""A drive of the simulated robot as a rosbag2, written as fast as it renders."""

from itertools import chain
from pathlib import Path

import numpy as np
from rclpy.serialization import serialize_message
from rosbags.rosbag2 import StoragePlugin, Writer

from wivi.progress import progress
from wivi.recordings.bags.decoding import own_types
from wivi.sim.robot import Robot
from wivi.sim.simulator import Simulator
from wivi.sim.trajectory import Trajectory
from wivi_ros.sim_robot.feed import Feed
from wivi_ros.sim_robot.settings import RobotSettings


def record_bag(folder: Path, drive: Trajectory, settings: RobotSettings) -> None:
    """The bag holds the messages that `sim_robot` would publish with these settings."""
    simulator = Simulator(settings.site, settings.cameras)
    robot = Robot(settings.site, drive.pose_at(0), simulator.dawn_s)
    robot.follow(drive)
    feed = Feed(simulator, robot, settings)
    times_s = robot.time_s + np.arange(0, drive.duration_s, 1 / settings.odometry_hz)
    with Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP) as bag:
        connections = {
            topic: bag.add_connection(
                "/" + topic.lstrip("/"),
                f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}",
                typestore=own_types(),
            )
            for topic, kind in feed.topics().items()
        }
        first = feed.first_messages()
        for time_s in progress(times_s.tolist(), "Recording"):
            robot.advance_to(time_s)
            for topic, message in chain(first, feed.messages()):
                bag.write(connections[topic], round(time_s * 1e9), serialize_message(message))
