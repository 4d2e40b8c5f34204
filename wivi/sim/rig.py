"""The simulated robot's cameras."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from wivi.geometry.camera import Camera

_QVGA = (320, 240)
_RADIUS_M, _HEIGHT_M = 0.12, 0.75
_SIZES = (_QVGA, _QVGA, (384, 216), (480, 360))
_NAMES = {
    1: ("front",),
    2: ("front", "back"),
    3: ("front", "left", "right"),
    4: ("front", "left", "back", "right"),
}


def four_cameras(size: tuple[int, int] = _QVGA) -> dict[str, Camera]:
    """Each sees about 85 degrees across, through a lens with mild barrel distortion."""
    headings = {"front": 0.0, "left": math.pi / 2, "back": math.pi, "right": -math.pi / 2}
    return {
        name: Camera(
            size=_QVGA,
            intrinsics=(182.0, 182.0, 161.0, 118.5),
            distortion=(-0.06, 0.01, 0.0, 0.0, 0.0),
            xyz=(_RADIUS_M * round(math.cos(yaw)), _RADIUS_M * round(math.sin(yaw)), _HEIGHT_M),
            rpy=(0.0, 0.0, yaw),
        ).resized(size)
        for name, yaw in headings.items()
    }


def camera_ring(
    count: int = 1,
    field_of_view_deg: float = 70.0,
    tilt_deg: float = 0.0,
    height_m: float = _HEIGHT_M,
    size: tuple[int, int] = _QVGA,
) -> dict[str, Camera]:
    """One to four cameras without distortion, spread evenly. A positive tilt looks up."""
    names = _NAMES[count]
    focal_px = size[0] / 2 / math.tan(math.radians(field_of_view_deg) / 2)
    headings = (math.remainder(math.tau * index / count, math.tau) for index in range(count))
    return {
        name: Camera(
            size=size,
            intrinsics=(focal_px, focal_px, (size[0] - 1) / 2, (size[1] - 1) / 2),
            xyz=(_RADIUS_M * math.cos(yaw), _RADIUS_M * math.sin(yaw), height_m),
            rpy=(0.0, -math.radians(tilt_deg), yaw),
        )
        for name, yaw in zip(names, headings, strict=True)
    }


def random_rig(random: np.random.Generator) -> dict[str, Camera]:
    """Most often one camera or four; lenses from 55 to 110 degrees; level, or tilted up to 30."""
    rig = camera_ring(
        count=int(random.choice([1, 2, 3, 4], p=[0.4, 0.2, 0.1, 0.3])),
        field_of_view_deg=random.uniform(55, 110),
        tilt_deg=float(random.choice([0, 0, 0, 30, -30, random.uniform(-20, 20)])),
        height_m=random.uniform(0.3, 1.3),
        size=_SIZES[random.integers(len(_SIZES))],
    )
    distortion = (random.uniform(-0.08, 0.0), 0.015, 0.0, 0.0, 0.0)
    return {name: replace(camera, distortion=distortion) for name, camera in rig.items()}


def sees_under_half(rig: Mapping[str, Camera]) -> bool:
    """Whether the cameras together see less than half of the horizon."""
    halves_rad = (math.atan(one.size[0] / 2 / one.intrinsics[0]) for one in rig.values())
    return 2 * sum(halves_rad) < math.pi


def measured_by_ruler(camera: Camera, random: np.random.Generator) -> Camera:
    """What a user would state: up to 3 degrees, a few centimetres and 5% of focal length off."""
    fx, fy, cx, cy = camera.intrinsics
    zoom = random.uniform(0.95, 1.05)
    return replace(
        camera,
        intrinsics=(fx * zoom, fy * zoom, cx, cy),
        xyz=tuple((camera.xyz + random.normal(0, 0.02, 3)).tolist()),
        rpy=tuple((camera.rpy + np.radians(random.uniform(-3, 3, 3))).tolist()),
    )
