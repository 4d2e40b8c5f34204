"""The sensors of a robot in the simulated building."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from wivi.geometry.camera import Camera
from wivi.geometry.pose import Pose
from wivi.signals.frame import Frame
from wivi.signals.observation import Observation
from wivi.signals.scan import Scan
from wivi.sim.building import Building
from wivi.sim.odometer import Odometer
from wivi.sim.radio import Card, Radio
from wivi.sim.renderer import Renderer
from wivi.sim.rig import four_cameras
from wivi.sim.site import Site
from wivi.survey.sample import Sample

_SECONDS_PER_DAY = 86_400.0
_FIRST_DAY_S = 1_700_000_000.0
_PACKET_OFFSETS_S = np.arange(-16, 16) * 0.002
_SENSOR_NOISE, _NOISE_SHIFTS = 2.0, 4096
_LIFT_WALL_SHADES = (138, 128)


class Simulator:
    """`cameras={}` leaves WiFi alone, which needs no OpenGL.

    A pose is in the map frame of its floor. None stands for the closed lift, in which the view is
    blank and no access point is heard.
    """

    def __init__(
        self,
        site: Site,
        cameras: Mapping[str, Camera] | None = None,
        card: Card | None = None,
        with_csi: bool = True,
    ) -> None:
        self.site = site
        self.cameras = four_cameras() if cameras is None else cameras
        self.building = Building(site)
        self.radio = Radio(self.building, card or Card())
        self._with_csi = with_csi
        self._renderers: dict[tuple[str, bool], Renderer] = {}

    def render(self, camera: str, pose: Pose, lit: bool = True) -> np.ndarray:
        """(height, width, 3) RGB without noise. Without light, copies of a room look the same."""
        in_plan, key = self.site.to_plan(pose), (pose.floor, lit)
        if key not in self._renderers:
            width, height = np.max([one.size for one in self.cameras.values()], axis=0).tolist()
            self._renderers[key] = Renderer(self.building, pose.floor, (width, height), lit)
        return self._renderers[key].render(self.cameras[camera], in_plan)

    def frame(self, camera: str, pose: Pose | None, stamp_s: float = 0.0) -> Frame:
        """RGB pixels, with a sensor's noise."""
        width, height = self.cameras[camera].size
        if pose is None:
            shades = np.linspace(*_LIFT_WALL_SHADES, height).astype(np.uint8)
            pixels = np.tile(shades[:, None, None], (1, width, 3))
        else:
            pixels = self.render(camera, pose)
        shift = self.site.noise(camera, pose or Pose(), stamp_s).integers(_NOISE_SHIFTS)
        grain = self._grain[shift:][: pixels.size].reshape(pixels.shape)
        pixels = cv2.add(pixels, grain, dtype=cv2.CV_8U)
        return Frame(camera, pixels, stamp_s, self.cameras[camera])

    def scan(self, pose: Pose | None, stamp_s: float = 0.0) -> Scan:
        return self.radio.scan(pose, stamp_s) if pose else Scan({}, stamp_s)

    def observe(self, pose: Pose | None, stamp_s: float = 0.0) -> Observation:
        """Every signal at one moment: a JPEG from each camera, CSI windows and a scan."""
        frames = (self.frame(camera, pose, stamp_s) for camera in self.cameras)
        return Observation(
            frames=tuple(replace(frame, image=frame.compressed()) for frame in frames),
            csi=tuple(
                self.radio.csi(pose, stamp_s + _PACKET_OFFSETS_S) if pose and self._with_csi else ()
            ),
            scans=(self.scan(pose, stamp_s),),
            stamp_s=stamp_s,
        )

    def queries(
        self, poses: Iterable[Pose | None], period_s: float = 1.0, start_s: float = 0.0
    ) -> Iterator[tuple[Observation, Pose | None]]:
        """An observation at each pose in turn, with drifting odometry. `start_s` is from dawn."""
        odometer, last = Odometer(self.site.random("odometry", self.site.day)), None
        for index, pose in enumerate(poses):
            now = self.site.to_plan(pose) if pose else last
            odometry = odometer.moved(last.inverse() @ now if pose and last and now else Pose())
            observation = self.observe(pose, self.dawn_s + start_s + index * period_s)
            yield replace(observation, odometry=odometry), pose
            last = now

    def samples(
        self, poses: Iterable[Pose], period_s: float = 1.0, with_odometry: bool = True
    ) -> Iterator[Sample]:
        """`queries`, as samples with exact labels."""
        for observation, pose in self.queries(poses, period_s):
            if pose:
                odometry = observation.odometry if with_odometry else None
                yield Sample(replace(observation, odometry=odometry), pose, self.site.day)

    @property
    def dawn_s(self) -> float:
        """The time at which the site's day begins."""
        return _FIRST_DAY_S + self.site.day * _SECONDS_PER_DAY

    @cached_property
    def _grain(self) -> np.ndarray:
        """Drawn once and shifted for each frame: fresh noise would cost more than the render."""
        size = max(3 * camera.size[0] * camera.size[1] for camera in self.cameras.values())
        grain = self.site.random("grain").normal(0, _SENSOR_NOISE, size + _NOISE_SHIFTS)
        return np.round(grain).astype(np.int8)
