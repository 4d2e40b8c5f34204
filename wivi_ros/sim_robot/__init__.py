"""`sim_robot`: a robot with cameras, WiFi, SLAM and navigation, in the simulated building."""

from wivi_ros.dds import allow_large_images
from wivi_ros.node import run
from wivi_ros.sim_robot.node import SimRobot


def main() -> None:
    allow_large_images()
    run(SimRobot)
