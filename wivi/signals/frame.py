"""One image from one camera."""

import io
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from wivi.errors import WiviError
from wivi.geometry.camera import Camera
from wivi.geometry.pose import IDENTITY, Pose

JPEG_QUALITY = 95
MAX_MEGAPIXELS = 50
_BLANK_GREY_LEVELS, _BLANK_COHERENCE = 0.4, 0.15


class FrameError(WiviError):
    """One camera's image cannot be used. The other signals may still be."""

    def __init__(self, message: str, camera: str) -> None:
        super().__init__(message)
        self.camera = camera


@dataclass(frozen=True, eq=False)
class Frame:
    """An image as it came. A compressed one is decoded only when its pixels are asked for."""

    camera: str
    image: bytes | np.ndarray
    """The bytes of a JPEG or PNG, or uint8 pixels: (height, width, 3) RGB or (height, width)."""
    stamp_s: float = 0.0
    calibration: Camera | None = None
    """Without one, a localizer uses the survey's calibration of the camera with this name."""
    offset: Pose = IDENTITY
    """The robot's base at `stamp_s`, seen from the base at the observation's stamp."""

    def rgb(self) -> np.ndarray:
        """(height, width, 3) uint8."""
        if isinstance(self.image, bytes):
            return cv2.cvtColor(self._decode(self.image, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)
        pixels = self._checked(self.image)
        return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)

    def grey(self) -> np.ndarray:
        """(height, width) uint8."""
        if isinstance(self.image, bytes):
            return self._decode(self.image, cv2.IMREAD_GRAYSCALE)
        pixels = self._checked(self.image)
        return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)

    def is_blank(self) -> bool:
        """Whether the image shows nothing but sensor noise and smooth shading.

        Noise differs between neighbouring blocks of pixels, and a scene does not.
        """
        small = cv2.resize(self.grey(), (80, 60), interpolation=cv2.INTER_AREA).astype(np.float32)
        first, second = (
            half - cv2.blur(half, (5, 5)) for half in (small[::2, ::2], small[1::2, 1::2])
        )
        shared, total = np.mean(first * second), np.mean(first * first)
        return bool(shared < max(_BLANK_GREY_LEVELS**2, _BLANK_COHERENCE * total))

    def compressed(self) -> bytes:
        """The bytes that came, or else the pixels as a JPEG."""
        if isinstance(self.image, bytes):
            return self.image
        pixels = self.image if self.image.ndim == 2 else cv2.cvtColor(self.image, cv2.COLOR_RGB2BGR)
        return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()

    def _checked(self, pixels: object) -> np.ndarray:
        if isinstance(pixels, np.ndarray):
            shaped = pixels.ndim == 2 or pixels.shape[2:] == (3,)
            if shaped and pixels.size and pixels.dtype == np.uint8:
                return pixels
            found = f"{pixels.dtype} of shape {pixels.shape}"
        else:
            found = f"a {type(pixels).__name__}"
        raise WiviError(
            f"The image from camera '{self.camera}' is {found}. Give the bytes of a JPEG or PNG, "
            "or a uint8 array of (height, width, 3) RGB or (height, width) grey."
        )

    def _decode(self, data: bytes, mode: int) -> np.ndarray:
        try:
            width, height = Image.open(io.BytesIO(data)).size  # Reads the header alone.
            fits = width * height <= MAX_MEGAPIXELS * 1e6
            pixels = cv2.imdecode(np.frombuffer(data, np.uint8), mode) if fits else None
        except (OSError, ValueError, Image.DecompressionBombError, cv2.error):
            pixels = None
        if pixels is None:
            raise FrameError(
                f"The image from camera '{self.camera}' ({len(data)} bytes) "
                f"is not a readable JPEG or PNG of at most {MAX_MEGAPIXELS} megapixels.",
                self.camera,
            )
        return pixels
