"""Images warped to the Mercator projection of the sphere around a camera.

After this step, lens, resolution and mounting no longer matter: any camera's keypoints can be
matched with any other's. A turn of the robot is a shift, and small shapes are not distorted.

A bearing is a pair of Mercator coordinates: the azimuth, and asinh(tan(elevation)).
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from wivi.geometry.camera import Camera
from wivi.geometry.pose import wrap_angle

MAX_BEARING = (1.2, 1.4)
"""A warped image reaches at most 69 degrees to each side, and 62 degrees up and down."""
_MIN_SIZE_PX = 32


@dataclass(frozen=True, eq=False)
class MercatorImage:
    pixels: np.ndarray
    """(rows, columns) grey."""
    valid: np.ndarray
    """(rows, columns) uint8, non-zero where the camera saw."""
    corner: np.ndarray
    """(2,) the bearing of the top left pixel."""
    pixels_per_rad: float

    def bearings_at(self, pixels: np.ndarray) -> np.ndarray:
        """(N, 2) columns and rows to (N, 2) bearings."""
        return self.corner - pixels / self.pixels_per_rad

    def pixels_at(self, bearings: np.ndarray) -> np.ndarray:
        offsets = self.corner - bearings
        offsets[..., 0] = wrap_angle(offsets[..., 0])
        return offsets * self.pixels_per_rad


def bearings_of(directions: np.ndarray) -> np.ndarray:
    """(..., 3) directions of any length to (..., 2) bearings."""
    x, y, z = directions[..., 0], directions[..., 1], directions[..., 2]
    bearings = np.empty((*x.shape, 2), directions.dtype)
    bearings[..., 0] = np.arctan2(y, x)
    bearings[..., 1] = np.arcsinh(z / np.sqrt(x * x + y * y + 1e-12))
    return bearings


def rays_of(bearings: np.ndarray) -> np.ndarray:
    """(..., 2) bearings to (..., 3) unit directions."""
    azimuth, across = bearings[..., 0], 1 / np.cosh(bearings[..., 1])
    up = np.tanh(bearings[..., 1])
    return np.stack([np.cos(azimuth) * across, np.sin(azimuth) * across, up], axis=-1)


def warp(grey: np.ndarray, camera: Camera, pixels_per_rad: float) -> MercatorImage:
    """Bearings are in the frame of the base. `camera` must have the size of the image."""
    while camera.intrinsics[0] > 1.5 * pixels_per_rad:  # Remapping alone would alias.
        grey = cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        camera = camera.resized((grey.shape[1], grey.shape[0]))
    maps, valid, corner = _remap_tables(camera, pixels_per_rad)
    pixels = cv2.remap(grey, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return MercatorImage(pixels, valid, corner, pixels_per_rad)


@lru_cache(maxsize=64)
def extent_of(camera: Camera) -> tuple[np.ndarray, np.ndarray, float]:
    """The (2,) largest and smallest bearings that are warped, and the widest ray's cosine."""
    rotation = camera.base_from_optical[:3, :3]
    facing = np.array([math.atan2(rotation[1, 2], rotation[0, 2]), 0])
    border = np.stack(np.meshgrid(*np.linspace(0, np.array(camera.size) - 1, 9).T), axis=-1)
    rays = camera.rays(border.reshape(-1, 2))
    seen = bearings_of(rays @ rotation.T) - facing
    seen[:, 0] = wrap_angle(seen[:, 0])
    seen = seen.clip(np.negative(MAX_BEARING), MAX_BEARING) + facing
    return seen.max(axis=0), seen.min(axis=0), max(float(rays[:, 2].min()), 0.05)


@lru_cache(maxsize=64)
def _remap_tables(
    camera: Camera, pixels_per_rad: float
) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray, np.ndarray]:
    """The maps for `cv2.remap`, the mask of what the camera sees, and the corner's bearing."""
    corner, opposite, widest = extent_of(camera)
    columns, rows = np.maximum((corner - opposite) * pixels_per_rad, _MIN_SIZE_PX).astype(int)
    # The lens is evaluated on a coarse grid, because a tracker often changes the calibration.
    step = 4
    coarse = np.meshgrid(*(np.arange(0, size + step, step) for size in (columns, rows)))
    bearings = corner - (np.stack(coarse, axis=-1) + (step - 1) / 2 - step) / pixels_per_rad
    bearings = np.pad(bearings, [(0, 1), (0, 1), (0, 0)], "reflect", reflect_type="odd")
    optical = rays_of(bearings).reshape(-1, 3) @ camera.base_from_optical[:3, :3]
    # Beyond the lens's widest ray, a distortion polynomial folds back into the image.
    ahead = optical[:, 2] > max(widest - 0.03, 0.04)
    source = np.full((len(optical), 2), -1e4, np.float32)
    source[ahead] = camera.project(optical[ahead])
    source = cv2.resize(source.reshape(bearings.shape), None, fx=step, fy=step)
    source = np.ascontiguousarray(source[step : step + rows, step : step + columns])
    inside = ((source >= 0) & (source <= np.array(camera.size) - 1)).all(axis=-1)
    return cv2.convertMaps(source, None, cv2.CV_16SC2), inside.astype(np.uint8), corner
