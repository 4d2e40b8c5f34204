"""The parameters of `sim_robot`. Those that are live can be set while it runs."""

import math
from dataclasses import dataclass

from wivi.errors import WiviError
from wivi.geometry.camera import Camera
from wivi.sim.rig import four_cameras
from wivi.sim.site import MAX_FLOORS, MAX_ROOMS, OFFICE, Site
from wivi.sim.trajectory import Speeds
from wivi_ros.node import NodeSettings
from wivi_ros.parameters import parameter


@dataclass(frozen=True)
class RobotSettings(NodeSettings):
    rooms: int = parameter(
        OFFICE, "Number of rooms: 1, or an even number along a corridor.", 1, MAX_ROOMS
    )
    floors: int = parameter(
        1, "Number of floors. If there are several, they are named 1, 2 and so on.", 1, MAX_FLOORS
    )
    seed: int = parameter(0, "Random seed. Another seed gives another building.", 0)
    day: int = parameter(
        0, "Days since the map was made. Light and furniture differ each day.", 0, 3650, live=True
    )
    redecorated: int = parameter(
        -1,
        "Quarter of the building that is redecorated: 0 SW, 1 SE, 2 NW, 3 NE, or -1 for none.",
        -1,
        3,
        live=True,
    )
    moved_access_point: int = parameter(
        -1, "Index of the access point that was moved, or -1 for none.", -1, live=True
    )

    publish_clock: bool = parameter(False, "Keep simulated time, and publish it on /clock.")
    time_factor: float = parameter(
        1.0,
        "Maximum speed of simulated time, in simulated seconds per real second. It needs "
        "publish_clock.",
        0.01,
        1000,
        live=True,
    )
    odometry_hz: float = parameter(20.0, "Rate of odometry, TF and /clock, in Hz.", 1, 200)
    camera_count: int = parameter(
        4, "Number of cameras. They are front, left, back and right, in that order.", 1, 4
    )
    camera_hz: float = parameter(
        5.0,
        "Frame rate of each camera, in Hz. With 0 there are no cameras, and OpenGL is not needed.",
        0,
        60,
    )
    image_width: int = parameter(
        320, "Width of the images, in pixels. Their aspect ratio is 4:3.", 80, 1280
    )
    compressed: bool = parameter(False, "Publish JPEGs rather than raw images.")
    csi_packets_hz: float = parameter(
        100.0, "CSI packets per second from each sender, or 0 for no CSI.", 0, 5000
    )
    scan_hz: float = parameter(1.0, "WiFi scans per second, or 0 for no scans.", 0, 50)
    frame_prefix: str = parameter("", "Prefix for the name of every TF frame except the map frame.")

    speed_m_s: float = parameter(
        Speeds.drive_m_s, "Speed while driving straight, in m/s.", 0.01, 10
    )
    turn_rad_s: float = parameter(
        Speeds.turn_rad_s, "Angular speed while turning on the spot, in rad/s.", 0.01, 20
    )
    nav2_delay_s: float = parameter(
        2.0,
        "Seconds after the first map->odom for which the simulated Nav2 still rejects goals.",
        0,
        3600,
    )
    patrol: bool = parameter(False, "Drive to random places while there is no goal.", live=True)
    pose: tuple[str, ...] = parameter(
        (),
        "Start pose: x and y in metres, and yaw in radians. Setting it later moves the robot "
        "there at once.",
        live=True,
    )
    floor: str = parameter(
        "", "The floor to start on. Setting it later starts a lift ride on the spot.", live=True
    )
    ride_s: float = parameter(8.0, "Duration of a lift ride, in seconds.", 0, 3600)

    publish_map: bool = parameter(
        True, "Publish the map of the robot's floor, as a map server does."
    )
    slam: bool = parameter(True, "Publish map->odom and amcl_pose, as AMCL does.", live=True)
    slam_offset: tuple[str, ...] = parameter(
        (),
        "Error that is added to the SLAM pose: x and y in metres, and yaw in radians.",
        live=True,
    )
    slam_sigma_m: float = parameter(
        0.1, "Standard deviation that amcl_pose reports, in metres.", 0, 100, live=True
    )
    blocked: tuple[str, ...] = parameter(
        (), "Obstacle that is not on the map: its x, y and radius, in metres.", live=True
    )
    dead_cameras: tuple[str, ...] = parameter(
        (), "Names of the cameras that send nothing.", live=True
    )
    early_stamps_s: tuple[str, ...] = parameter(
        (), "For each camera, the seconds by which its images are stamped early.", live=True
    )
    wifi: bool = parameter(True, "Publish CSI and scans.", live=True)
    csi_clock_offset_s: float = parameter(
        0.0, "Seconds added to the stamps of CSI.", -1e6, 1e6, live=True
    )
    clock_offset_s: float = parameter(
        0.0, "Seconds added to all stamps and to /clock.", -1e6, 1e6, live=True
    )

    def __post_init__(self) -> None:
        self.site.level(self.floor_name)
        for name in ("pose", "slam_offset", "blocked", "early_stamps_s"):
            self.numbers(name)
        if unknown := set(self.dead_cameras) - set(names := self._rig):
            raise WiviError(f"There is no camera {min(unknown)!r}, only {', '.join(names)}.")

    @property
    def site(self) -> Site:
        quarter, moved = (None if n < 0 else n for n in (self.redecorated, self.moved_access_point))
        return Site(self.rooms, self.seed, self.day, quarter, moved, self.floors)

    @property
    def floor_name(self) -> str:
        return self.floor or self.site.floor_names[0]

    @property
    def cameras(self) -> dict[str, Camera]:
        return self._rig if self.camera_hz else {}

    @property
    def _rig(self) -> dict[str, Camera]:
        cameras = four_cameras((self.image_width, self.image_width * 3 // 4))
        return dict(list(cameras.items())[: self.camera_count])

    def numbers(self, name: str) -> list[float]:
        """The numbers in a parameter that is a list. It may be empty."""
        words, count = getattr(self, name), self.camera_count if name == "early_stamps_s" else 3
        try:
            numbers = [float(word) for word in words]
        except ValueError:
            numbers = [math.nan]
        if len(numbers) not in (0, count) or not all(abs(number) < 1e6 for number in numbers):
            raise WiviError(
                f"The parameter '{name}' takes {count} numbers, not {', '.join(words)}."
            )
        return numbers
