"""Hard conditions and faults, as functions from an observation to a worse one.

Each function here draws the strength of its condition once, and returns the condition. So one
condition lasts for a whole drive, while its noise and its people differ from frame to frame.
They work on recorded observations too. Those that warp an image need its calibration.
"""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, reduce

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from wivi.errors import WiviError
from wivi.geometry.camera import Camera
from wivi.geometry.pose import Pose
from wivi.signals.frame import Frame
from wivi.signals.observation import Observation
from wivi.sim.people import draw_person
from wivi.survey.sample import Sample

Condition = Callable[[Observation], Observation]

_SENSITIVITY_DBM = -90.0
_MAX_BLUR_STEPS = 12
_DRIFT_PERIOD = 150
"""In samples: some tens of metres of driving."""


def combined(*conditions: Condition) -> Condition:
    """The conditions in turn. The images come out as JPEGs, as a camera would send them."""

    def apply(observation: Observation) -> Observation:
        seen = reduce(lambda seen, condition: condition(seen), conditions, observation)
        return replace(seen, frames=tuple(replace(f, image=f.compressed()) for f in seen.frames))

    return apply


def dark(random: np.random.Generator) -> Condition:
    """Uneven light at 10 to 45% of the day's, sensor noise, and sometimes automatic gain."""
    level, read_noise = random.uniform(0.1, 0.45), random.uniform(2, 6)
    gain = random.uniform(1, 0.8 / level) if random.random() < 0.4 else 1.0
    cast = (1 + random.normal(0, 0.1) * np.array([1, 0, -1])).astype(np.float32)

    def darken(frame: Frame) -> np.ndarray:
        pixels, lamps = frame.rgb(), random.lognormal(0, 0.5, random.integers(2, 6, 2))
        light = cv2.resize(lamps.astype(np.float32), pixels.shape[1::-1])
        signal = pixels * np.minimum(level * light, 1)[..., None] * cast
        noise = random.standard_normal(pixels.shape, np.float32)
        return gain * (signal + noise * np.sqrt(read_noise**2 + 0.15 * signal))

    return _on_images(darken)


def crowded(random: np.random.Generator) -> Condition:
    """Up to six people in front of each camera."""
    most = random.integers(3, 7)

    def fill(frame: Frame) -> np.ndarray:
        pixels = frame.rgb().copy()
        for _ in range(random.integers(most // 2, most + 1)):
            draw_person(pixels, random)
        return pixels

    return _on_images(fill)


def covered(random: np.random.Generator, cameras: Collection[str]) -> Condition:
    """A cap or a hand on these lenses: smooth shading and sensor noise."""
    shading = random.uniform(0.3, 1, (2, 2, 1)) * random.choice([6, 40, 140]) * [1, 0.7, 0.6]
    noise_level = random.uniform(1, 8)

    def cover(frame: Frame) -> np.ndarray:
        shade = cv2.resize(shading.astype(np.float32), frame.grey().shape[::-1])
        return shade + noise_level * random.standard_normal(shade.shape, np.float32)

    return _on_images(cover, cameras)


def blurred(random: np.random.Generator, turn_rad_s: float = 2.0) -> Condition:
    """The motion blur of a turn on the spot, with an exposure of 8 to 33 ms."""
    turn_rad = turn_rad_s * random.uniform(0.008, 0.033)

    def blur(frame: Frame) -> np.ndarray:
        pixels, camera = frame.rgb(), _calibration(frame)
        steps = min(math.ceil(turn_rad * camera.intrinsics[0]) + 1, _MAX_BLUR_STEPS)
        vertical, total = camera.base_from_optical[2, :3], np.zeros(pixels.shape, np.float32)
        for share in (np.arange(steps) + 0.5) / steps - 0.5:
            turn = cv2.Rodrigues(share * turn_rad * vertical)[0]
            warp = camera.matrix @ turn @ np.linalg.inv(camera.matrix)
            total += cv2.warpPerspective(pixels, warp, camera.size, borderMode=cv2.BORDER_REPLICATE)
        return total / steps + 1.5 * random.standard_normal(pixels.shape, np.float32)

    return _on_images(blur)


def knocked(random: np.random.Generator, camera: str) -> Condition:
    """The camera has turned by 2 to 10 degrees about some axis, and its calibration has not."""
    axis = random.normal(0, [1, 1, 0.4])
    turn = Rotation.from_rotvec(axis / np.linalg.norm(axis) * math.radians(random.uniform(2, 10)))
    return _warped(lambda stated, pixels: turn.apply(stated.rays(pixels)), [camera])


def barrel_distorted(random: np.random.Generator) -> Condition:
    """Distortion that the calibration omits. The image's corners stay where they are."""
    strength = random.uniform(0.06, 0.25)

    def rays(stated: Camera, pixels: np.ndarray) -> np.ndarray:
        outwards = pixels - stated.intrinsics[2:]
        squared = np.sum(outwards**2, axis=1, keepdims=True)
        stretch = (1 + strength * squared / squared.max()) / (1 + strength)
        return stated.rays(outwards * stretch + stated.intrinsics[2:])

    return _warped(rays)


def calibrated_as(rig: Mapping[str, Camera]) -> Condition:
    """The frames state this calibration, such as one from `rig.measured_by_ruler`."""
    return lambda seen: replace(
        seen, frames=tuple(replace(f, calibration=rig.get(f.camera)) for f in seen.frames)
    )


def stamped_early(early_s: Mapping[str, float], pose_at: Callable[[float], Pose]) -> Condition:
    """Each camera stamps its frames this much before the exposure, on a robot that moves so."""

    def restamp(seen: Observation) -> Observation:
        frames = tuple(replace(f, stamp_s=f.stamp_s - early_s[f.camera]) for f in seen.frames)
        return replace(seen, frames=frames).aligned(pose_at)

    return restamp


def weaker_adapter(random: np.random.Generator) -> Condition:
    """Another adapter hears everything 5 to 20 dB weaker, and misses the weakest."""
    loss_db = float(random.integers(5, 21))

    def weaken(seen: Observation) -> Observation:
        scans = []
        for scan in seen.scans:
            levels = ((name, dbm - loss_db) for name, dbm in scan.rssi_dbm.items())
            heard = {name: dbm for name, dbm in levels if dbm > _SENSITIVITY_DBM}
            scans.append(replace(scan, rssi_dbm=heard))
        csi = tuple(replace(window, power_dbm=window.power_dbm - loss_db) for window in seen.csi)
        return replace(seen, scans=tuple(scans), csi=csi)

    return weaken


def only_cameras(cameras: Collection[str]) -> Condition:
    return lambda seen: replace(seen, frames=tuple(f for f in seen.frames if f.camera in cameras))


def without_wifi(observation: Observation) -> Observation:
    return replace(observation, csi=(), scans=())


def with_label_noise(
    samples: Iterable[Sample], noise_m: float, noise_deg: float, drift_m: float = 0.0, seed: int = 0
) -> Iterator[Sample]:
    """Adds that much noise to x, y and yaw, and a drift that slowly grows to `drift_m` and back."""
    random = np.random.default_rng(seed)
    for index, sample in enumerate(samples):
        phase = math.tau * index / _DRIFT_PERIOD
        drift = drift_m * math.sin(phase) * np.array([math.cos(phase / 3), math.sin(phase / 3), 0])
        noise = random.normal(0, [noise_m, noise_m, math.radians(noise_deg)])
        x, y, yaw_rad = (sample.pose.vector + drift + noise).tolist()
        yield replace(sample, pose=replace(sample.pose, x=x, y=y, yaw_rad=yaw_rad))


def _on_images(
    change: Callable[[Frame], np.ndarray], cameras: Collection[str] | None = None
) -> Condition:
    """`change` gives RGB pixels of any type and range. By default, it changes every camera."""

    def changed(frame: Frame) -> Frame:
        if cameras is not None and frame.camera not in cameras:
            return frame
        return replace(frame, image=cv2.convertScaleAbs(np.maximum(change(frame), 0)))

    return lambda seen: replace(seen, frames=tuple(map(changed, seen.frames)))


def _warped(
    rays: Callable[[Camera, np.ndarray], np.ndarray], cameras: Collection[str] | None = None
) -> Condition:
    """`rays` gives the (N, 3) direction that each of (N, 2) pixels shows after the change."""

    @cache
    def sources(camera: Camera) -> np.ndarray:
        width, height = camera.size
        pixels = np.mgrid[:height, :width][::-1].reshape(2, -1).T.astype(float)
        return camera.project(rays(camera, pixels)).reshape(height, width, 2).astype(np.float32)

    def warp(frame: Frame) -> np.ndarray:
        x, y = cv2.split(sources(_calibration(frame)))
        return cv2.remap(frame.rgb(), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    return _on_images(warp, cameras)


def _calibration(frame: Frame) -> Camera:
    if frame.calibration is None:
        raise WiviError(f"This condition needs the calibration of camera '{frame.camera}'.")
    height, width = frame.grey().shape
    return frame.calibration.fitted((width, height))
