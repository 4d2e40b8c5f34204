"""A room as one mesh with one texture, into which the day's light is painted.

Software rendering pays for every light, shadow and draw call. This way there is one call a room.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from wivi.sim.panel import Panel
from wivi.sim.room import HEIGHT_M
from wivi.sim.textures import paint

_ATLAS_WIDTH_PX = 1024
_BORDER_PX = 4
"""Keeps a distant panel's neighbours in the texture from bleeding into it."""
_LIGHT_GRID = np.stack(np.meshgrid(np.linspace(0, 1, 6), np.linspace(1, 0, 6)), axis=-1)


@dataclass(frozen=True, eq=False)
class Mesh:
    vertices: np.ndarray
    """(4 * panels, 3)"""
    triangles: np.ndarray
    """(2 * panels, 3) indices of vertices."""
    texture_xy: np.ndarray
    """(4 * panels, 2) from 0 to 1."""
    texture: np.ndarray
    """(height, width, 3) uint8."""


def room_mesh(panels: list[Panel], light: np.random.Generator | None) -> Mesh:
    """Without `light`, each panel shows its own colours."""
    vertices = np.concatenate([panel.corners for panel in panels])
    if light is None:
        images = [paint(panel) for panel in panels]
    else:
        lamp = light.uniform(*np.quantile(vertices, [0.3, 0.7], axis=0))
        lamp[2] = 0.8 * HEIGHT_M
        tint = light.uniform(0.85, 1.1) * (1 + light.normal(0, 0.03) * np.array([1, 0, -1]))
        images = [_lit(panel, lamp, tint) for panel in panels]
    texture, corners_px = _pack(images)
    triangles = 4 * np.arange(len(panels))[:, None, None] + [[0, 1, 2], [0, 2, 3]]
    return Mesh(vertices, triangles.reshape(-1, 3), corners_px / texture.shape[1::-1], texture)


def _lit(panel: Panel, lamp: np.ndarray, tint: np.ndarray) -> np.ndarray:
    to_lamp = lamp - panel.corner - _LIGHT_GRID @ [panel.right, panel.up]
    distance_m = np.linalg.norm(to_lamp, axis=-1)
    facing = np.maximum(to_lamp @ panel.normal / distance_m, 0)
    ambient = 0.72 + 0.06 * abs(panel.normal[1]) + 0.1 * abs(panel.normal[2])
    gain = (ambient + 0.4 * facing / (1 + (distance_m / 3) ** 2))[..., None] * tint
    pixels = paint(panel)
    gains = cv2.resize(gain.astype(np.float32), pixels.shape[1::-1])
    return cv2.multiply(pixels, gains, dtype=cv2.CV_8U)


def _pack(images: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Shelves the images in one, tallest first; also gives their (4 * images, 2) corners."""
    padded = [cv2.copyMakeBorder(i, *[_BORDER_PX] * 4, cv2.BORDER_REPLICATE) for i in images]
    atlas = np.zeros((sum(map(len, padded)), _ATLAS_WIDTH_PX, 3), np.uint8)
    corners = np.empty((len(images), 4, 2))
    left = top = bottom = 0
    for index in np.argsort([-len(image) for image in images]):
        height, width = padded[index].shape[:2]
        if left + width > _ATLAS_WIDTH_PX:
            left, top = 0, bottom
        atlas[top : top + height, left : left + width] = padded[index]
        x0, x1 = left + _BORDER_PX, left + width - _BORDER_PX
        y0, y1 = top + _BORDER_PX, top + height - _BORDER_PX
        corners[index] = (x0, y1), (x1, y1), (x1, y0), (x0, y0)
        left, bottom = left + width, max(bottom, top + height)
    return atlas[:bottom], corners.reshape(-1, 2)
