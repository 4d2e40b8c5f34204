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


class Simulator:
    """`cameras={}` leaves WiFi alone, which needs no OpenGL."""

    def __init__(
        self, site: Site, cameras: Mapping[str, Camera] | None = None, card: Card | None = None
    ) -> None:
        self.site = site
        self.cameras = four_cameras() if cameras is None else cameras
        self.building = Building(site)
        self.radio = Radio(self.building, card or Card())

    def frame(self, camera: str, pose: Pose, stamp_s: float = 0.0) -> Frame:
        """RGB pixels, with a sensor's noise."""
        pixels = self._renderer.render(self.cameras[camera], pose)
        grain = self._grain[self.site.noise(camera, pose, stamp_s).integers(_NOISE_SHIFTS) :][
            : pixels.size
        ]
        pixels = cv2.add(pixels, grain.reshape(pixels.shape), dtype=cv2.CV_8U)
        return Frame(camera, pixels, stamp_s, self.cameras[camera])

    def observe(self, pose: Pose, stamp_s: float = 0.0) -> Observation:
        """Every signal at one moment: a JPEG from each camera, CSI windows and a scan."""
        frames = (self.frame(camera, pose, stamp_s) for camera in self.cameras)
        return Observation(
            frames=tuple(replace(frame, image=frame.compressed()) for frame in frames),
            csi=tuple(self.radio.csi(pose, stamp_s + _PACKET_OFFSETS_S)),
            scans=(self.radio.scan(pose, stamp_s),),
            stamp_s=stamp_s,
        )

    def samples(
        self, poses: Iterable[Pose], period_s: float = 1.0, with_odometry: bool = True
    ) -> Iterator[Sample]:
        """An observation at each pose in turn, with its true label and drifting odometry."""
        odometer, last = Odometer(self.site.random("odometry", self.site.day)), None
        for index, pose in enumerate(poses):
            odometry = odometer.moved(last.inverse() @ pose if last else Pose())
            observation = self.observe(pose, self.dawn_s + index * period_s)
            yield Sample(
                replace(observation, odometry=odometry if with_odometry else None),
                pose,
                self.site.day,
            )
            last = pose

    @property
    def dawn_s(self) -> float:
        """The time at which the site's day begins."""
        return _FIRST_DAY_S + self.site.day * _SECONDS_PER_DAY

    @cached_property
    def _renderer(self) -> Renderer:
        width, height = np.max([camera.size for camera in self.cameras.values()], axis=0).tolist()
        return Renderer(self.building, (width, height))

    @cached_property
    def _grain(self) -> np.ndarray:
        """Drawn once and shifted for each frame: fresh noise would cost more than the render."""
        size = max(3 * camera.size[0] * camera.size[1] for camera in self.cameras.values())
        grain = self.site.random("grain").normal(0, _SENSOR_NOISE, size + _NOISE_SHIFTS)
        return np.round(grain).astype(np.int8)
