"""Painters for walls, floors and furniture. Like real ones, most of these patterns repeat."""

from itertools import pairwise

import cv2
import numpy as np

from wivi.sim.panel import Panel
from wivi.sim.posters import PAPER, ink, poster, word

PIXELS_PER_M = 80


def paint(panel: Panel) -> np.ndarray:
    """(height, width, 3) uint8 RGB, unlit."""
    height, width = (max(2, _px(float(np.linalg.norm(edge)))) for edge in (panel.up, panel.right))
    pixels = np.tile(np.array(panel.colour, np.uint8), (height, width, 1))
    panel.painter(pixels, np.random.default_rng(panel.seed))
    return pixels


def plain(pixels: np.ndarray, random: np.random.Generator) -> None:
    _mottle(pixels, 0.02, (12, 12), random)


def wood(pixels: np.ndarray, random: np.random.Generator) -> None:
    _mottle(pixels, 0.06, (2, 30), random)


def fabric(pixels: np.ndarray, random: np.random.Generator) -> None:
    _mottle(pixels, 0.05, (2, 2), random)
    pixels[:, :: _px(0.45)] //= 2


def wall(pixels: np.ndarray, random: np.random.Generator) -> None:
    """Paint and a skirting board, and on most walls that have room for one, a poster."""
    plain(pixels, random)
    pixels[-_px(0.1) :] = (92, 84, 78)
    spare = pixels.shape[1] - _px(0.2)
    if spare > _px(0.55) and random.random() < 0.85:
        width = min(spare, _px(random.uniform(0.7, 1.3)))
        left = _px(0.1) + random.integers(spare - width + 1)
        top, height = _px(random.uniform(0.45, 0.8)), _px(random.uniform(0.8, 1.1))
        poster(pixels[top : top + height, left : left + width], random)


def planks(pixels: np.ndarray, random: np.random.Generator) -> None:
    wood(pixels, random)
    for top in range(0, len(pixels), _px(0.16)):
        ends = range(-int(random.integers(_px(1.1))), pixels.shape[1] + _px(1.1), _px(1.1))
        for left, right in pairwise(ends):
            plank = pixels[top : top + _px(0.16), max(left, 0) : right]
            plank[:] = plank * random.uniform(0.82, 1)
        pixels[top] = pixels[top] * 0.8


def tiles(pixels: np.ndarray, random: np.random.Generator) -> None:
    _mottle(pixels, 0.03, (5, 5), random)
    for joints in (pixels[:: _px(0.56)], pixels[:, :: _px(0.56)]):
        joints[:] = joints * 0.75


def ceiling(pixels: np.ndarray, random: np.random.Generator) -> None:
    tiles(pixels, random)
    pixels[_px(0.56) + 1 : _px(1.12), _px(1.12) + 1 : _px(1.68)] = 255


def books(pixels: np.ndarray, random: np.random.Generator) -> None:
    for top in range(3, len(pixels) - _px(0.2), _px(0.36)):
        shelf = pixels[top : top + _px(0.36) - 3, 3:-3]
        shelf //= 4
        for left, right in pairwise(np.cumsum([0, *random.integers(3, 7, shelf.shape[1] // 4)])):
            if random.random() < 0.8:
                spine = shelf[random.integers(2, 12) :, left : right - 1]
                spine[:] = ink(random)
                spine[3 : random.integers(3, 8)] = PAPER


def drawers(pixels: np.ndarray, random: np.random.Generator) -> None:
    plain(pixels, random)
    for row in np.array_split(pixels, max(1, len(pixels) // _px(0.28))):
        for drawer in np.array_split(row, 2, axis=1):
            drawer[0] //= 2
            drawer[:, 0] //= 2
            middle = drawer.shape[1] // 2
            drawer[5:7, middle - 6 : middle + 6] = 45
            drawer[10:16, middle - 4 : middle + random.integers(6)] = ink(random)


def carton(pixels: np.ndarray, random: np.random.Generator) -> None:
    plain(pixels, random)
    height, width = pixels.shape[:2]
    pixels[: height // 4, width // 2 - 2 : width // 2 + 2] = (226, 204, 160)
    word(pixels[height // 3 : -height // 5], (60, 44, 34), random)


def _mottle(
    pixels: np.ndarray, depth: float, grain_px: tuple[int, int], random: np.random.Generator
) -> None:
    coarse = random.normal(1, depth, np.array(pixels.shape[:2]) // grain_px + 2)
    shades = cv2.resize(coarse.astype(np.float32), pixels.shape[1::-1])
    pixels[:] = cv2.multiply(pixels, cv2.merge([shades] * 3), dtype=cv2.CV_8U)


def _px(length_m: float) -> int:
    return round(length_m * PIXELS_PER_M)
