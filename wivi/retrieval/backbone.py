"""The pretrained network that turns an image into a grid of features."""

from typing import TYPE_CHECKING

import cv2
import numpy as np

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

SIZE = (160, 128)
_LEAST_CONTRAST = 1.5
"""In grey levels. It keeps the noise of a plain image from being stretched."""


def backbone_features(network: "InferenceSession", grey: np.ndarray) -> np.ndarray:
    """(columns, rows, channels). Colour is not used, because it changes with the light."""
    pixels = cv2.resize(grey, SIZE, interpolation=cv2.INTER_AREA).astype(np.float32)
    mean, deviation = (float(value[0, 0]) for value in cv2.meanStdDev(pixels))
    image = (pixels - mean) / (deviation + _LEAST_CONTRAST)
    return network.run(None, {"image": image[None, None]})[0][0].T
