"""Images as the papers' CNNs take them."""

from collections.abc import Sequence

import cv2
import numpy as np

from wivi.signals.frame import Frame
from wivi.signals.observation import Observation

SIDE_PX = 224
_SMALLEST_CROP = 0.875
_NOISE_FLOOR = 5.0
"""Grey levels added to an image's spread, so that a blank wall's noise is not blown up."""


def rig_frames(observation: Observation, cameras: Sequence[str]) -> tuple[list[bool], list[Frame]]:
    """Whether each camera sent a frame, and those frames in the same order."""
    frames = {frame.camera: frame for frame in observation.frames}
    return [name in frames for name in cameras], [
        frames[name] for name in cameras if name in frames
    ]


def view_pixels(frames: Sequence[Frame], random: np.random.Generator | None = None) -> np.ndarray:
    """(views, 3, 224, 224) float32, each view with zero mean and about unit spread.

    With `random`, for training, each is cropped around a random centre.
    """
    views = np.empty((len(frames), 3, SIDE_PX, SIDE_PX), np.float32)
    for view, frame in zip(views, frames, strict=True):
        rgb = frame.rgb() if random is None else _crop(frame.rgb(), random)
        small = cv2.resize(rgb, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA)
        view[:] = small.transpose(2, 0, 1)
        view -= view.mean()
        view /= view.std() + _NOISE_FLOOR
    return views


def _crop(rgb: np.ndarray, random: np.random.Generator) -> np.ndarray:
    whole = np.array(rgb.shape[:2])
    height, width = np.ceil(whole * random.uniform(_SMALLEST_CROP, 1)).astype(int)
    top, left = random.integers(whole - (height, width), endpoint=True)
    return rgb[top : top + height, left : left + width]
