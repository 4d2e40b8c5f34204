"""Keypoints and their descriptors, at several scales.

A Mercator image is upright and has a known angular scale, so a descriptor needs no orientation.
It is a small grid of rectified gradients, as in RootSIFT, and matching is one product of matrices.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields

import cv2
import numpy as np

from wivi.features.mercator import MercatorImage, extent_of, warp
from wivi.geometry.camera import Camera

PIXELS_PER_RAD = 200.0
"""Every camera has this level and the one at half of it, which survives noise and blur."""
DESCRIPTOR_SIZE = 64
MAX_LEVEL_PIXELS = 200_000
"""A narrow, sharp camera also has a level at twice the scale, if that is no larger than this."""
MAX_KEYPOINTS = 200
"""At the full scale. Coarser levels have fewer."""

_MIN_STRENGTH, _NOISE_STRENGTH = 2e-5, 3.5
"""A corner needs the first, and the second times the square of the noise's mean gradient."""
_BLACK_LEVEL = 12.0
"""Added before the square root, which would otherwise amplify the noise in the dark."""
_BUCKET_RAD = 0.25
_MARGIN_PX = 4
_CELLS_PX = (np.arange(4, dtype=np.float32) - 1.5) * 5
_GRID_PX = np.stack(np.meshgrid(_CELLS_PX, _CELLS_PX), axis=-1).reshape(-1, 2)
_TO_CELLS = np.vstack([np.tile(np.eye(2), len(_GRID_PX)), _GRID_PX.ravel()]).astype(np.float32) / 2
"""From a column, a row and a zoom to the positions of a descriptor's cells among the gradients."""
_MEAN = np.full(DESCRIPTOR_SIZE, 1 / DESCRIPTOR_SIZE, np.float32)
_RECTIFY = np.array([[1, 0, 1, 0], [0, 1, 0, 1], [-1, 0, 1, 0], [0, -1, 0, 1]], np.float32)
_SUPPRESS = np.ones((5, 5), np.uint8)
_MARGIN = np.ones((2 * _MARGIN_PX + 1,) * 2, np.uint8)


@dataclass(frozen=True, eq=False)
class Keypoints:
    bearings: np.ndarray
    """(N, 2) in the frame of the robot's base."""
    descriptors: np.ndarray
    """(N, DESCRIPTOR_SIZE) float32 unit vectors."""
    pixel_rad: np.ndarray
    """(N,) the size of a pixel at each one's level."""
    contrast: np.ndarray
    """(N,) the mean gradient around each."""

    def __len__(self) -> int:
        return len(self.bearings)

    @classmethod
    def join(cls, parts: Sequence[Keypoints]) -> Keypoints:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


class Level:
    """One scale of one image: its keypoints, and gradients that describe any other point."""

    def __init__(self, image: MercatorImage, max_noise: float = np.inf) -> None:
        """`image` holds the square root of the brightness, as `pyramid` makes it."""
        self.image = image
        smooth = cv2.GaussianBlur(image.pixels, (3, 3), 0)
        dx = cv2.Sobel(smooth, cv2.CV_32F, 1, 0, ksize=1)
        dy = cv2.Sobel(smooth, cv2.CV_32F, 0, 1, ksize=1)
        pooled = cv2.merge([cv2.pyrDown(each) for each in (dx, dy, np.abs(dx), np.abs(dy))])
        self._gradients = cv2.transform(cv2.GaussianBlur(pooled, (3, 3), 0), _RECTIFY)
        """(rows / 2, columns / 2, 4) rectified."""
        self._inside = cv2.erode(image.valid, _MARGIN, borderValue=0)
        flat = self._gradients[::4, ::4][self._inside[::8, ::8] > 0] @ np.full(4, 0.25, np.float32)
        quartile = np.partition(flat, len(flat) // 4)[len(flat) // 4] if len(flat) else 0.0
        self.noise = min(float(quartile), max_noise)
        """The mean gradient where the image is plainest."""
        pixels = self._detect(_corner_strength(dx, dy))
        descriptors, contrast = normalised(self.cells_at(pixels))
        pixel_rad = np.full(len(pixels), 1 / image.pixels_per_rad, np.float32)
        self.keypoints = Keypoints(image.bearings_at(pixels), descriptors, pixel_rad, contrast)

    def is_inside(self, pixels: np.ndarray) -> np.ndarray:
        """(N,) whether each of (N, 2) columns and rows is far enough from the edge to describe."""
        (column, row), (rows, columns) = pixels.astype(int).T, self._inside.shape
        return self._inside[row.clip(0, rows - 1), column.clip(0, columns - 1)] > 0

    def cells_at(self, pixels: np.ndarray, zoom: np.ndarray | float = 1.0) -> np.ndarray:
        """(N, DESCRIPTOR_SIZE) gradients around (N, 2) pixels, on a grid (N,) times as wide."""
        if not len(pixels):
            return np.empty((0, DESCRIPTOR_SIZE), np.float32)
        places = np.empty((len(pixels), 3), np.float32)
        places[:, :2], places[:, 2] = pixels, zoom
        around = (places @ _TO_CELLS).reshape(len(pixels), -1, 2)
        cells = cv2.remap(
            self._gradients, around, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
        return cells.reshape(-1, DESCRIPTOR_SIZE)

    def upright_edges(
        self, size_rad: float, shape: tuple[int, ...]
    ) -> tuple[np.ndarray, np.ndarray]:
        """For a grid of squares: the gradient across each one's strongest upright edge, and
        whether most of the square is in view."""
        size, inside = round(size_rad * self.image.pixels_per_rad / 2), self._inside[::2, ::2] > 0
        across = (self._gradients[..., 0] + self._gradients[..., 2]) / 2
        both = np.zeros((2, shape[0] * size, shape[1] * size), np.float32)
        rows, columns = np.minimum(inside.shape, both.shape[1:])
        both[:, :rows, :columns] = np.array([across * inside, inside])[:, :rows, :columns]
        edges, shares = both.reshape(2, shape[0], size, shape[1], size).mean(axis=2)
        return edges.max(axis=2), shares.mean(axis=2) > 0.5

    def _detect(self, strength: np.ndarray) -> np.ndarray:
        """(N, 2) columns and rows of the peaks, spread over the image.

        Each bucket gives its best before any gives its next, so a crowd cannot take them all.
        """
        least = max(_MIN_STRENGTH, _NOISE_STRENGTH * self.noise**2)
        peaks = cv2.compare(strength, cv2.max(cv2.dilate(strength, _SUPPRESS), least), cv2.CMP_GE)
        at = np.flatnonzero(cv2.bitwise_and(peaks, self._inside).view(bool))
        width, flat, scale = strength.shape[1], strength.ravel(), self.image.pixels_per_rad
        if len(at) > (most := int(MAX_KEYPOINTS * min(scale / PIXELS_PER_RAD, 1.5))):
            size = int(_BUCKET_RAD * scale)
            bucket = at // width // size * width + at % width // size
            order = np.lexsort((-flat[at], bucket))
            rank = np.arange(len(at)) - np.searchsorted(bucket[order], bucket[order])
            at = at[order[np.argsort((rank + 1.0) ** 3 / flat[at[order]])[:most]]]
        steps = np.array([1, width])
        before, after = flat[at[:, None] - steps], flat[at[:, None] + steps]
        vertex = 0.5 * (after - before) / (2 * flat[at, None] - before - after + 1e-12)
        return np.column_stack([at % width, at // width]).astype(np.float32) + vertex


def pyramid(grey: np.ndarray, camera: Camera, between: bool = False) -> list[Level]:
    """Levels an octave apart, finest first; or the levels that lie `between` those.

    `camera` must have the size of the image.
    """
    corner, opposite, _ = extent_of(camera)
    fine = 2 * PIXELS_PER_RAD
    has_fine = camera.intrinsics[0] > 0.8 * fine
    has_fine &= np.prod(corner - opposite) * fine**2 < MAX_LEVEL_PIXELS
    scale = (fine if has_fine else PIXELS_PER_RAD) * (0.5**0.5 if between else 1)
    image = warp(grey, camera, scale)
    # The square root evens out contrast between lit and dim parts, and the mean cancels exposure.
    levels = np.arange(256, dtype=np.float32) + np.float32(_BLACK_LEVEL)
    root = np.sqrt(levels * np.float32(0.25 / (cv2.mean(image.pixels)[0] + _BLACK_LEVEL)))
    pixels, valid = cv2.LUT(image.pixels, root), image.valid
    found = [Level(MercatorImage(pixels, valid, image.corner, scale))]
    for _ in range(1 + has_fine):
        pixels, valid, scale = cv2.pyrDown(pixels), valid[::2, ::2].copy(), scale / 2
        # Halving an image lessens its noise, and what is more than that is texture.
        found.append(
            Level(MercatorImage(pixels, valid, image.corner, scale), 0.7 * found[-1].noise)
        )
    return found


def normalised(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The descriptors and the (N,) contrasts of `Level.cells_at`."""
    descriptors = np.abs(cells)
    np.sqrt(descriptors, out=descriptors)
    descriptors -= (descriptors @ _MEAN)[:, None]
    descriptors *= (np.einsum("ij,ij->i", descriptors, descriptors) + 1e-12)[:, None] ** -0.5
    return descriptors, cells @ _MEAN


def coarseness(pixel_rad: np.ndarray) -> np.ndarray:
    """A keypoint's noise grows more slowly than its pixels, since part of it is the scene's."""
    return np.sqrt(0.5 + 0.5 * (pixel_rad * np.float32(PIXELS_PER_RAD)) ** 2)


def _corner_strength(dx: np.ndarray, dy: np.ndarray) -> np.ndarray:
    """Noble's measure: the harmonic mean of the structure tensor's eigenvalues, halved."""
    xx, xy, yy = (cv2.GaussianBlur(each, (5, 5), 1.3) for each in (dx * dx, dx * dy, dy * dy))
    trace = cv2.addWeighted(xx, 1, yy, 1, 1e-9)
    xx *= yy
    xy *= xy
    xx -= xy
    xx /= trace
    return cv2.scaleAdd(trace, -0.03, xx)  # The trace's share rejects jagged edges.
