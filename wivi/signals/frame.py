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
_GREY_AS_STORED = cv2.IMREAD_GRAYSCALE | cv2.IMREAD_IGNORE_ORIENTATION


def to_8_bits(pixels: np.ndarray) -> np.ndarray:
    """(height, width) or (height, width, channels), scaled by the first usual range that fits."""
    if pixels.dtype == np.uint8:
        return pixels
    with np.errstate(all="ignore"):
        levels = np.nan_to_num(pixels.astype(np.float32), posinf=0).clip(0, None)
    # A sensor of 10, 12 or 14 bits fills only the low bits of its 16. Alpha may fill them all.
    ranges = (1023, 4095, 16383, 65535) if pixels.dtype.kind == "u" else (1, 255, 65535)
    brightest = float(np.atleast_3d(levels)[..., :3].max())
    full = next((top for top in ranges if brightest <= top), brightest)
    return np.rint(np.minimum(levels, full) * (255 / full)).astype(np.uint8)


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
    """The bytes of a JPEG or PNG, or 8- or 16-bit pixels: (height, width, 3) RGB or grey."""
    stamp_s: float = 0.0
    calibration: Camera | None = None
    """Without one, a localizer uses the survey's calibration of the camera with this name."""
    offset: Pose = IDENTITY
    """The robot's base at `stamp_s`, seen from the base at the observation's stamp."""

    def rgb(self) -> np.ndarray:
        """(height, width, 3) uint8."""
        pixels = self._pixels()
        return pixels if pixels.ndim == 3 else cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)

    def grey(self) -> np.ndarray:
        """(height, width) uint8."""
        pixels = self._pixels(grey=True)
        return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)

    def is_blank(self) -> bool:
        """Whether the image shows nothing but sensor noise and smooth shading.

        Noise differs between neighbouring blocks of pixels, and a scene does not.
        """
        small = cv2.resize(self.grey(), (80, 60), interpolation=cv2.INTER_AREA).astype(np.float32)
        first, second = (
            (half - cv2.blur(half, (5, 5)))[2:-2, 2:-2]
            for half in (small[::2, ::2], small[1::2, 1::2])
        )
        shared, total = np.mean(first * second), np.mean(first * first)
        return bool(shared < max(_BLANK_GREY_LEVELS**2, _BLANK_COHERENCE * total))

    def compressed(self) -> bytes:
        """The bytes that came, or else the pixels as a JPEG."""
        if isinstance(self.image, bytes):
            return self.image
        pixels = self._pixels()
        pixels = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
        return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()

    def _pixels(self, grey: bool = False) -> np.ndarray:
        """uint8, RGB or grey. Metadata is ignored, since calibration is in the sensor's pixels."""
        image: object = self.image
        if isinstance(image, bytes):
            # A JPEG stores its grey image, which is much quicker to decode than its colours.
            quick = grey and image.startswith(b"\xff\xd8")
            mode = _GREY_AS_STORED if quick else cv2.IMREAD_UNCHANGED
            pixels = to_8_bits(self._decode(image, mode))
            return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
        if isinstance(image, np.ndarray):
            shaped = image.ndim == 2 or image.shape[2:] == (3,)
            if shaped and image.size and image.dtype in (np.uint8, np.uint16):
                return to_8_bits(image)
            found = f"{image.dtype} of shape {image.shape}"
        else:
            found = f"a {type(image).__name__}"
        raise FrameError(
            f"The image from camera '{self.camera}' is {found}. Give the bytes of a JPEG or PNG, "
            "or a uint8 array of (height, width, 3) RGB or (height, width) grey.",
            self.camera,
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
