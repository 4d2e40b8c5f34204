"""Image and CompressedImage messages to frames.

cv_bridge would need a ROS install and NumPy 1, and the converters on PyPI misread padded rows.
"""

import re
from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np

from wivi.errors import WiviError
from wivi.geometry.camera import Camera
from wivi.messages.geometry import stamp_of
from wivi.signals.frame import Frame, to_8_bits

# Channels, and the conversion to RGB. OpenCV names a Bayer pattern by its second row.
_LAYOUTS = {
    "mono": (1, None),
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUYV),
}
_TO_GREY = {
    cv2.COLOR_BGR2RGB: cv2.COLOR_BGR2GRAY,
    cv2.COLOR_RGBA2RGB: cv2.COLOR_RGBA2GRAY,
    cv2.COLOR_BGRA2RGB: cv2.COLOR_BGRA2GRAY,
    cv2.COLOR_BayerBG2RGB: cv2.COLOR_BayerBG2GRAY,
    cv2.COLOR_BayerRG2RGB: cv2.COLOR_BayerRG2GRAY,
    cv2.COLOR_BayerGR2RGB: cv2.COLOR_BayerGR2GRAY,
    cv2.COLOR_BayerGB2RGB: cv2.COLOR_BayerGB2GRAY,
    cv2.COLOR_YUV2RGB_UYVY: cv2.COLOR_YUV2GRAY_UYVY,
    cv2.COLOR_YUV2RGB_YUYV: cv2.COLOR_YUV2GRAY_YUYV,
}
_ENCODINGS = {
    f"{name}{bits}": (np.dtype(f"u{bits // 8}"), *layout)
    for name, layout in _LAYOUTS.items()
    for bits in (8, 16)
    if layout[0] != 2
} | {
    name: (np.dtype("u1"), *_LAYOUTS[layout])
    for layout, names in {"uyvy": ("uyvy", "yuv422"), "yuyv": ("yuyv", "yuv422_yuy2")}.items()
    for name in names
}
# cv_bridge's default, "passthrough", names the array's type and leaves OpenCV's channel order.
_PASSTHROUGH = re.compile(r"(8u|8s|16u|16s|32s|32f|64f)c([134]?)")
_BY_CHANNELS = {"": "mono", "1": "mono", "3": "bgr", "4": "bgra"}
_KINDS = {"u": "u", "s": "i", "f": "f"}
_TOPIC = r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*"


def parse_camera_topics(pairs: Iterable[str]) -> dict[str, str]:
    """The NAME:=TOPIC pairs of `camera_topics`, from each camera's name to its image topic."""
    topics: dict[str, str] = {}
    for pair in pairs:
        name, _, topic = pair.partition(":=")
        if not (name and re.fullmatch(_TOPIC, topic, re.ASCII)):
            raise WiviError(
                f"'{pair}' in camera_topics is not a camera's name and its image topic. "
                "Write each pair without spaces, as in front:=/camera/color/image_raw."
            )
        if name in topics or topic in topics.values():
            raise WiviError(f"camera_topics names {name if name in topics else topic} twice.")
        topics[name] = topic
    return topics


def frame_from_message(
    camera: str, message: Any, calibration: Camera | None = None, colour: bool = True
) -> Frame:
    """An Image or a CompressedImage, which stays compressed. Raises WiviError if it is unusable."""
    is_raw = hasattr(message, "encoding")
    image = pixels_from_message(message, colour) if is_raw else _compressed(message)
    return Frame(camera, image, stamp_of(message), calibration)


def pixels_from_message(message: Any, colour: bool = True) -> np.ndarray:
    """An Image as uint8 pixels: (height, width, 3) RGB, or (height, width) grey.

    Without `colour`, an image that is not RGB already is converted to grey, which is quicker.
    """
    dtype, channels, conversion = _layout(message.encoding.lower())
    height, width, step = int(message.height), int(message.width), int(message.step)
    data = np.frombuffer(message.data, np.uint8)
    row_bytes = width * channels * dtype.itemsize
    step = step or row_bytes
    if not 0 < row_bytes <= step or not 0 < height * step <= len(data):
        raise WiviError(
            f"An image of {width} x {height} in {message.encoding} cannot have rows of "
            f"{step} bytes and {len(data)} bytes in all."
        )
    rows = data[: height * step].reshape(height, step)[:, :row_bytes]
    dtype = dtype.newbyteorder(">" if message.is_bigendian else "<")
    values = np.ascontiguousarray(rows).view(dtype)
    pixels = to_8_bits(values.reshape((height, width, channels)[: 2 + (channels > 1)]))
    if conversion is None:
        return pixels
    return _convert(pixels, conversion if colour else _TO_GREY[conversion])


def _layout(encoding: str) -> tuple[np.dtype, int, int | None]:
    if encoding in _ENCODINGS:
        return _ENCODINGS[encoding]
    if match := _PASSTHROUGH.fullmatch(encoding):
        depth, channels = match.groups()
        dtype = np.dtype(f"{_KINDS[depth[-1]]}{int(depth[:-1]) // 8}")
        return (dtype, *_LAYOUTS[_BY_CHANNELS[channels]])
    raise WiviError(
        f"The image encoding {encoding[:40]!r} is not supported. Set the camera's driver to "
        "rgb8, bgr8, mono8, YUYV, UYVY or Bayer, or use its compressed topic."
    )


def _convert(pixels: np.ndarray, conversion: int) -> np.ndarray:
    try:
        return cv2.cvtColor(pixels, conversion)
    except cv2.error as error:  # YUV with an odd width, for one.
        height, width = pixels.shape[:2]
        raise WiviError(f"An image cannot be {width} x {height} in its encoding.") from error


def _compressed(message: Any) -> bytes | np.ndarray:
    if "compressedDepth" in message.format:
        raise WiviError("A compressedDepth image is not a camera's picture. Use the colour topic.")
    data = bytes(message.data)
    source = message.format.partition(";")[0]
    # image_transport compresses a Bayer image as it is: a grey mosaic.
    if (
        source.startswith("bayer")
        and source in _ENCODINGS
        and "compressed bgr" not in message.format
    ):
        return _convert(Frame(source, data).grey(), _ENCODINGS[source][2])
    return data
