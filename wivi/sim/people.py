"""People who stand between a camera and the room, drawn over its image."""

import cv2
import numpy as np

from wivi.sim.posters import ink, poster

_SKIN = np.array([224, 180, 150])


def draw_person(pixels: np.ndarray, random: np.random.Generator) -> None:
    """Draws one person on (height, width, 3) RGB pixels. A near one hides a quarter of them."""
    height, width = pixels.shape[:2]
    shoulders = int(width * random.uniform(0.1, 0.3))
    middle, neck = (
        int(random.integers(width)),
        int(height * 0.35 - shoulders * random.uniform(0, 1)),
    )
    hips, feet, half = neck + int(1.5 * shoulders), neck + int(3.5 * shoulders), shoulders // 2
    shirt, trousers = np.zeros((2, height, width), np.uint8)
    cv2.ellipse(shirt, (middle, neck + half), (half, half), 0, 180, 360, 1, -1)
    cv2.rectangle(shirt, (middle - half, neck + half), (middle + half, hips), 1, -1)
    for side in (-1, 1):
        foot = middle + int(side * shoulders * random.uniform(0.2, 0.5)), feet
        cv2.line(trousers, (middle + side * half // 2, hips), foot, 1, max(1, int(0.9 * half)))
    for mask in (trousers, shirt):
        left, top, columns, rows = cv2.boundingRect(mask)
        if columns:
            box = np.s_[top : top + rows, left : left + columns]
            np.copyto(pixels[box], _cloth((columns, rows), random), where=mask[box][..., None] > 0)
    skin = (_SKIN * random.uniform(0.35, 1)).tolist()
    cv2.ellipse(pixels, (middle, neck - half // 2), (half // 2, 2 * half // 3), 0, 0, 360, skin, -1)


def _cloth(size: tuple[int, int], random: np.random.Generator) -> np.ndarray:
    """Plain with folds, striped, checked or printed. The last three have strong corners."""
    kind = random.integers(4)
    if kind == 0:
        folds = (random.uniform(0.6, 1, (5, 7, 1)) * ink(random)).astype(np.uint8)
        return cv2.resize(folds, size, interpolation=cv2.INTER_CUBIC)
    if kind == 1:
        printed = np.zeros((80, 60, 3), np.uint8)
        poster(printed, random)
        return cv2.resize(printed, size)
    cells = random.integers(3, 14), 1 if kind == 2 else random.integers(2, 8)
    colours = random.integers(15, 230, (*cells, 3), np.uint8)
    return cv2.resize(colours, size, interpolation=cv2.INTER_NEAREST)
