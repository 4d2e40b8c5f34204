"""Small grey copies of the survey's Mercator images, to show what a query was matched with."""

import cv2
import numpy as np

from wivi.features.mercator import MercatorImage

PIXELS_PER_RAD = 50.0
"""At this scale a face is a few pixels wide."""
_QUALITY = 40


def displayed(image: MercatorImage) -> np.ndarray:
    """One of `pyramid`'s images as uint8, at an even exposure."""
    return np.where(image.valid, image.pixels**2 * 512, 128).clip(0, 255).astype(np.uint8)


def thumbnail(image: MercatorImage) -> bytes:
    """A WebP of under 1 kB, from one of `pyramid`'s images."""
    scale = PIXELS_PER_RAD / image.pixels_per_rad
    small = cv2.resize(displayed(image), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".webp", small, [cv2.IMWRITE_WEBP_QUALITY, _QUALITY])[1].tobytes()
