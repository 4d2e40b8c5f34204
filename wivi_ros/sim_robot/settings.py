"""The parameters of `sim_robot`. Those that are live can be set while it runs."""

import math
from dataclasses import dataclass

from wivi.errors import WiviError
from wivi.geometry.camera import Camera
from wivi.sim.rig import four_cameras
from wivi.sim.site import MAX_ROOMS, OFFICE, Site
from wivi.sim.trajectory import Speeds
from wivi_ros.node import NodeSettings
from wivi_ros.parameters import parameter


@dataclass(frozen=True)
class RobotSettings(NodeSettings):
    rooms: int = parameter(OFFICE, "1, or an even number along a corridor.", 1, MAX_ROOMS)
    seed: int = parameter(0, "Another seed gives another building.", 0)
    day: int = parameter(0, "After day 0, light and furniture differ.", 0, 3650, live=True)
    redecorated: int = parameter(-1, "0 SW, 1 SE, 2 NW, 3 NE or -1 for none.", -1, 3, live=True)
    moved_access_point: int = parameter(-1, "Its index, or -1 for none.", -1, live=True)

    publish_clock: bool = parameter(False, "Keep simulated time, and publish it on /clock.")
    time_factor: float = parameter(
        1.0, "With publish_clock: the most simulated seconds in a real one.", 0.01, 1000, live=True
    )
    odometry_hz: float = parameter(20.0, "Also the rate of TF and of /clock.", 1, 200)
    camera_hz: float = parameter(5.0, "Of each camera; 0 for no cameras and no OpenGL.", 0, 60)
    image_width: int = parameter(320, "Images are 4:3.", 80, 1280)
    compressed: bool = parameter(False, "Publish JPEGs rather than raw images.")
    csi_packets_hz: float = parameter(100.0, "From each sender; 0 for no CSI.", 0, 5000)
    scan_hz: float = parameter(1.0, "0 for no scans.", 0, 50)
    frame_prefix: str = parameter("", "Goes before each frame's name but the map's.")

    speed_m_s: float = parameter(Speeds.drive_m_s, "While driving straight.", 0.01, 10)
    turn_rad_s: float = parameter(Speeds.turn_rad_s, "While turning on the spot.", 0.01, 20)
    patrol: bool = parameter(False, "Drive to random places while there is no goal.", live=True)
    pose: tuple[str, ...] = parameter(
        (), "x, y, yaw of the start. A new one kidnaps the robot.", live=True
    )

    slam: bool = parameter(True, "Publish map->odom and amcl_pose.", live=True)
    slam_offset: tuple[str, ...] = parameter((), "x, y, yaw added to SLAM's pose.", live=True)
    slam_sigma_m: float = parameter(0.1, "What amcl_pose claims for itself.", 0, 100, live=True)
    blocked: tuple[str, ...] = parameter(
        (), "x, y, radius of an obstacle not on the map.", live=True
    )
    dead_cameras: tuple[str, ...] = parameter(
        (), "The names of cameras that send nothing.", live=True
    )
    wifi: bool = parameter(True, "Publish CSI and scans.", live=True)
    csi_clock_offset_s: float = parameter(0.0, "Added to CSI's stamps.", -1e6, 1e6, live=True)
    clock_offset_s: float = parameter(0.0, "Added to all stamps and /clock.", -1e6, 1e6, live=True)

    def __post_init__(self) -> None:
        _ = self.site
        for name in ("pose", "slam_offset", "blocked"):
            self.numbers(name)
        if unknown := set(self.dead_cameras) - set(names := four_cameras()):
            raise WiviError(f"There is no camera {min(unknown)!r}, only {', '.join(names)}.")

    @property
    def site(self) -> Site:
        changes = (None if n < 0 else n for n in (self.redecorated, self.moved_access_point))
        return Site(self.rooms, self.seed, self.day, *changes)

    @property
    def cameras(self) -> dict[str, Camera]:
        return four_cameras((self.image_width, self.image_width * 3 // 4)) if self.camera_hz else {}

    def numbers(self, name: str) -> list[float]:
        """The three numbers in a parameter, or none."""
        words = getattr(self, name)
        try:
            numbers = [float(word) for word in words]
        except ValueError:
            numbers = [math.nan]
        if len(numbers) not in (0, 3) or not all(abs(number) < 1e6 for number in numbers):
            raise WiviError(f"The parameter '{name}' takes three numbers, not {', '.join(words)}.")
        return numbers
