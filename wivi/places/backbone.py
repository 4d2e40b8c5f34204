"""The pretrained network that turns an image into a grid of features."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

from wivi.signals.frame import Frame

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

SIZE = (160, 128)
BLANK_CONTRAST = 1.5
"""The standard deviation, in grey levels, under which an image shows nothing."""


def describe_frames(
    network: "InferenceSession", frames: Sequence[Frame]
) -> list[tuple[Frame, np.ndarray]]:
    """Each frame that is not blank, with its (columns, rows, channels) features.

    Colour is dropped, because it follows the lighting more than the place.
    """
    described = []
    for frame in frames:
        pixels = cv2.resize(frame.grey(), SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
        if (contrast := pixels.std()) >= BLANK_CONTRAST:
            image = (pixels - pixels.mean()) / (contrast + BLANK_CONTRAST)
            described.append((frame, network.run(None, {"image": image[None, None]})[0][0].T))
    return described
