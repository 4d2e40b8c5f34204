"""Corners and their descriptors.

A strip is upright and of a fixed angular scale, so a descriptor needs no orientation or scale of
its own. It is a small grid of rectified gradients, as in RootSIFT, and matching is one product
of matrices. Both are several times quicker than ORB, and the corners are placed to a subpixel.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from wivi.landmarks.strip import PIXELS_PER_RAD, Strip

MAX_CORNERS = 200
MIN_STRENGTH = 3e-5
DESCRIPTOR_SIZE = 64

_CELLS_PX = (np.arange(4, dtype=np.float32) - 1.5) * 5
_GRID_PX = (_CELLS_PX + 1j * _CELLS_PX[:, None]).ravel()
_SUPPRESS = np.ones((5, 5), np.uint8)


@dataclass(frozen=True, eq=False)
class Corners:
    bearings: np.ndarray
    """(N,) in the frame of the robot's base."""
    descriptors: np.ndarray
    """(N, DESCRIPTOR_SIZE) float32 unit vectors."""


def find_corners(strip: Strip) -> Corners:
    grey = cv2.cvtColor(strip.rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    # The square root evens out contrast between lit and dim parts, and the mean cancels exposure.
    grey = cv2.GaussianBlur(cv2.sqrt(grey * (0.25 / (cv2.mean(grey)[0] + 8))), (3, 3), 0)
    dx = cv2.Sobel(grey, cv2.CV_32F, 1, 0, ksize=1)
    dy = cv2.Sobel(grey, cv2.CV_32F, 0, 1, ksize=1)
    pixels = _strongest_peaks(_corner_strength(dx, dy), strip.valid)
    return Corners(strip.corner - pixels / PIXELS_PER_RAD, _describe(dx, dy, pixels))


def sample(image: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """An image's values at a 2D array of column + i row, by bilinear interpolation."""
    if not pixels.size:
        return np.empty((*pixels.shape, *image.shape[2:]), image.dtype)
    positions = pixels.astype(np.complex64).view(np.float32).reshape(*pixels.shape, 2)
    return cv2.remap(image, positions, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _corner_strength(dx: np.ndarray, dy: np.ndarray) -> np.ndarray:
    """Noble's measure: the harmonic mean of the structure tensor's eigenvalues, halved."""
    xx, xy, yy = (cv2.GaussianBlur(each, (5, 5), 1.3) for each in (dx * dx, dx * dy, dy * dy))
    trace = xx + yy + 1e-9
    return (xx * yy - xy * xy) / trace - 0.03 * trace  # The last term rejects jagged edges.


def _strongest_peaks(strength: np.ndarray, valid: np.ndarray) -> np.ndarray:
    peaks = (strength >= np.maximum(cv2.dilate(strength, _SUPPRESS), MIN_STRENGTH)) & (valid > 0)
    width, flat = strength.shape[1], strength.ravel()
    at = np.flatnonzero(peaks)
    at = at[np.argsort(-flat[at])[:MAX_CORNERS]]

    def vertex(step: int) -> np.ndarray:
        before, after = flat[at - step], flat[at + step]
        return 0.5 * (after - before) / (2 * flat[at] - before - after + 1e-12)

    return at % width + vertex(1) + 1j * (at // width + vertex(width))


def _describe(dx: np.ndarray, dy: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    pooled = cv2.merge([cv2.pyrDown(each) for each in (dx, dy, np.abs(dx), np.abs(dy))])
    cells = sample(cv2.GaussianBlur(pooled, (3, 3), 0), (pixels[:, None] + _GRID_PX) / 2)
    signed, total = cells[..., :2], cells[..., 2:]
    rectified = np.concatenate([total + signed, total - signed], axis=-1)
    descriptors = np.sqrt(np.maximum(rectified, 0)).reshape(-1, DESCRIPTOR_SIZE)
    descriptors -= descriptors.mean(axis=1, keepdims=True)
    return descriptors / (np.linalg.norm(descriptors, axis=1, keepdims=True) + 1e-9)
