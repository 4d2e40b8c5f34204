"""Images redrawn as upright strips of a Mercator panorama.

After this one step, lens, resolution and mounting no longer matter: any camera's corners can be
matched with any other's, and a corner looks the same in the middle of an image as at its edge.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from wivi.errors import WiviError
from wivi.geometry.camera import Camera
from wivi.landmarks.bearings import bearing_of, direction_of, wrapped
from wivi.signals.frame import Frame, FrameError

PIXELS_PER_RAD = 200.0
MAX_BEARING = 1.2 + 0.8j
"""A strip reaches at most 69 degrees to each side, and 42 degrees up and down."""
MARGIN_PX = 4


@dataclass(frozen=True, eq=False)
class Strip:
    """One image, and where it was taken from in the frame of the robot's base."""

    camera: str
    rgb: np.ndarray
    valid: np.ndarray
    """(height, width) uint8, non-zero where the camera saw."""
    corner: complex
    """The bearing of the top left pixel."""
    centre: complex
    height_m: float

    @property
    def azimuth_rad(self) -> float:
        return self.corner.real - self.rgb.shape[1] / 2 / PIXELS_PER_RAD


def unwarp(frame: Frame, calibration: Camera) -> Strip:
    rgb = frame.rgb()
    try:
        calibration = calibration.fitted((rgb.shape[1], rgb.shape[0]))
    except WiviError as error:
        raise FrameError(f"Camera '{frame.camera}': {error}", frame.camera) from error
    while calibration.intrinsics[0] > 1.4 * PIXELS_PER_RAD:  # Remapping alone would alias.
        rgb = cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        calibration = calibration.resized((rgb.shape[1], rgb.shape[0]))
    maps, valid, corner = _layout(calibration)
    centre = frame.offset.matrix @ (*calibration.xyz, 1.0)
    return Strip(
        camera=frame.camera,
        rgb=cv2.remap(rgb, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE),
        valid=valid,
        corner=corner + frame.offset.yaw_rad,
        centre=complex(*centre[:2]),
        height_m=calibration.xyz[2],
    )


def pixels_of(bearings: np.ndarray, corner: complex | np.ndarray) -> np.ndarray:
    """Column + i row in the strip whose top left pixel has the bearing `corner`."""
    return wrapped(corner - bearings) * PIXELS_PER_RAD


@lru_cache(maxsize=64)
def _layout(camera: Camera) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray, complex]:
    """The maps for `cv2.remap`, the mask of what the camera sees, and the corner's bearing."""
    rotation = camera.base_from_optical[:3, :3]
    facing = math.atan2(rotation[1, 2], rotation[0, 2])
    last = np.array(camera.size) - 1
    pixels = np.stack(np.meshgrid(*np.linspace(0, last, 9).T), axis=-1).reshape(-1, 2)
    rays = camera.rays(pixels)
    x, y, z = rotation @ rays.T
    seen = wrapped(bearing_of(x + 1j * y, z) - facing)
    azimuths, heights = (
        np.arange(min(part.max(), limit), max(part.min(), -limit), -1 / PIXELS_PER_RAD)
        for part, limit in [(seen.real, MAX_BEARING.real), (seen.imag, MAX_BEARING.imag)]
    )
    if len(heights) < 4 * MARGIN_PX:  # It faces the ceiling or the floor: a blank strip.
        azimuths = heights = -np.arange(4 * MARGIN_PX) / PIXELS_PER_RAD
    bearings = facing + azimuths + 1j * heights[:, None]

    optical = direction_of(bearings).reshape(-1, 3) @ rotation
    # Beyond the lens's widest ray, a distortion polynomial folds back into the image.
    ahead = optical[:, 2] > max(rays[:, 2].min(), 0.05) * np.linalg.norm(optical, axis=1)
    source = np.full((len(optical), 2), -1, np.float32)
    source[ahead] = camera.project(optical[ahead])
    source = source.reshape(*bearings.shape, 2)
    inside = ((source >= 0) & (source <= last)).all(axis=-1).astype(np.uint8)
    valid = cv2.erode(inside, None, iterations=MARGIN_PX, borderValue=0)
    return cv2.convertMaps(source, None, cv2.CV_16SC2), valid, complex(bearings[0, 0])
