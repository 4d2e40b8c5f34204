"""Posters, each one made up from its random numbers."""

import cv2
import numpy as np

from wivi.sim.panel import Colour

INKS: tuple[Colour, ...] = (
    (29, 53, 87),
    (38, 70, 83),
    (42, 157, 143),
    (233, 196, 106),
    (244, 162, 97),
    (214, 73, 51),
    (109, 89, 122),
    (69, 123, 157),
    (106, 153, 78),
    (40, 40, 46),
)
PAPER: Colour = (246, 242, 232)
_SYLLABLES = ("LA", "RO", "MI", "TEK", "VA", "SOL", "NU", "KA", "DOR", "FI", "ZEN", "BU", "WEX")


def ink(random: np.random.Generator) -> Colour:
    return INKS[random.integers(len(INKS))]


def word(pixels: np.ndarray, colour: Colour, random: np.random.Generator) -> None:
    """Writes a made-up word as large as fits."""
    text, font = "".join(random.choice(_SYLLABLES, 2)), cv2.FONT_HERSHEY_DUPLEX
    width, height = cv2.getTextSize(text, font, 1.0, 2)[0]
    scale = 0.85 * min(pixels.shape[1] / width, pixels.shape[0] / height)
    start = int(pixels.shape[1] - scale * width) // 2, int(pixels.shape[0] + scale * height) // 2
    cv2.putText(pixels, text, start, font, scale, colour, 1 + (scale > 0.6), cv2.LINE_AA)


def poster(pixels: np.ndarray, random: np.random.Generator) -> None:
    pixels[:] = (52, 46, 42)
    pixels[2:-2, 2:-2] = PAPER
    caption = max(12, len(pixels) // 5)
    art = (_shapes, _mosaic, _skyline, _chart)[random.integers(4)]
    art(pixels[5 : -caption - 3, 5:-5], random)
    word(pixels[-caption - 3 : -3, 4:-4], INKS[random.choice([0, 1, 5, 9])], random)


def _shapes(pixels: np.ndarray, random: np.random.Generator) -> None:
    size = np.array(pixels.shape[1::-1])
    for _ in range(16):
        centre = random.uniform(0, size)
        if random.random() < 0.3:
            radius = int(random.uniform(0.05, 0.2) * size.min())
            cv2.circle(pixels, centre.astype(int).tolist(), radius, ink(random), -1, cv2.LINE_AA)
        else:
            corners = centre + random.normal(0, 0.2 * size.min(), (3, 2))
            cv2.fillPoly(pixels, [corners.astype(np.int32)], ink(random), cv2.LINE_AA)


def _mosaic(pixels: np.ndarray, random: np.random.Generator) -> None:
    height, width = pixels.shape[:2]
    if max(height, width) < random.uniform(10, 26):
        pixels[1:, 1:] = ink(random) if random.random() < 0.7 else PAPER
        return
    axis = int(width > height)
    for part in np.split(pixels, [int(random.uniform(0.3, 0.7) * pixels.shape[axis])], axis):
        _mosaic(part, random)


def _skyline(pixels: np.ndarray, random: np.random.Generator) -> None:
    height, width = pixels.shape[:2]
    pixels[:] = np.linspace(ink(random), PAPER, height)[:, None]
    cv2.circle(pixels, (int(random.integers(width)), height // 5), height // 9, PAPER, -1)
    for left in random.integers(0, width, width // 6):
        tower = pixels[int(random.uniform(0.25, 0.8) * height) :, left : left + 13]
        tower[:] = np.multiply(ink(random), 0.6)
        for row, column in random.integers(0, tower.shape[:2], (6, 2)) // 5 * 5 + 2:
            tower[row : row + 3, column : column + 3] = (255, 232, 160)


def _chart(pixels: np.ndarray, random: np.random.Generator) -> None:
    height, width = pixels.shape[:2]
    for left in range(1, width - 6, 9):
        pixels[int(random.uniform(0.35, 0.9) * height) :, left : left + 6] = ink(random)
    line = np.column_stack([np.linspace(2, width - 2, 7), random.uniform(2, 0.4 * height, 7)])
    cv2.polylines(pixels, [line.astype(np.int32)], False, INKS[5], 2, cv2.LINE_AA)
