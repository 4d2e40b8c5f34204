"""Harder copies of the survey's images, from which training learns what a true match survives."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from wivi.signals.frame import Frame


def degraded(frames: Sequence[Frame], random: np.random.Generator) -> list[Frame]:
    """Some of the frames, with things moved, and dimmed or partly hidden."""
    kept = random.permutation(len(frames))[
        : random.integers((len(frames) + 1) // 2, len(frames) + 1)
    ]
    change = _dimmed if random.random() < 0.35 else _obstructed
    greys = ((frames[i], _rearranged(frames[i].grey(), random)) for i in sorted(kept))
    return [replace(frame, image=change(grey, random)) for frame, grey in greys]


def _rearranged(grey: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """With a part of the image shifted sideways, as by furniture that was moved."""
    height, width = grey.shape
    top, left = int(height * random.uniform(0.25, 0.6)), int(width * random.uniform(0, 0.7))
    part = np.s_[top : top + int(0.4 * height), left : left + int(width * random.uniform(0, 0.4))]
    grey = grey.copy()
    grey[part] = np.roll(grey, random.integers(width // 4 + 1), axis=1)[part]
    return grey


def _dimmed(grey: np.ndarray, random: np.random.Generator) -> np.ndarray:
    light = cv2.resize(random.uniform(0.1, 0.6, (2, 3)), grey.shape[::-1])
    noise = random.standard_normal(grey.shape, np.float32) * random.uniform(1, 4)
    return (grey * light + noise).clip(0, 255).astype(np.uint8)


def _obstructed(grey: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """By things that stand on the floor. Some are plain, and some are patterned."""
    height, width = grey.shape
    grey = grey.copy()
    for _ in range(random.integers(1, 5)):
        top, wide = (
            int(height * random.uniform(0, 0.5)),
            max(int(width * random.uniform(0.05, 0.25)), 1),
        )
        left, parts = random.integers(width - wide + 1), random.integers(1, 8)
        pattern = random.integers(10, 220, (parts, (parts + 1) // 2), np.uint8)
        grey[top:, left : left + wide] = cv2.resize(
            pattern, (wide, height - top), interpolation=cv2.INTER_NEAREST
        )
    return grey
