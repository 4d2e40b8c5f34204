from contextlib import suppress
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wivi import Frame, WiviError
from wivi.messages.image import frame_from_message, pixels_from_message

RGB = np.zeros((6, 8, 3), np.uint8) + np.array([200, 120, 40], np.uint8)
GREY = np.arange(48, dtype=np.uint8).reshape(6, 8) * 5
BGR, ALPHA = RGB[..., ::-1], np.full((6, 8, 1), 255, np.uint8)
Y, U, V = 130, 81, 169  # That colour, by BT.601.


def mosaic(pattern):
    return np.tile(RGB[0, 0, ["rgb".index(c) for c in pattern]].reshape(2, 2), (3, 4))


def deep(pixels):
    return pixels.astype(np.uint16) * 257


COLOUR = {
    "rgb8": RGB,
    "bgr8": BGR,
    "8UC3": BGR,
    "rgba8": np.dstack([RGB, ALPHA]),
    "bgra8": np.dstack([BGR, ALPHA]),
    "8UC4": np.dstack([BGR, ALPHA]),
    "rgb16": deep(RGB),
    "bgra16": deep(np.dstack([BGR, ALPHA])),
    "16UC3": deep(BGR),
    "32FC3": BGR.astype(np.float32) / 255,
    **dict.fromkeys(["yuv422", "uyvy"], np.tile(np.uint8([[U, Y], [V, Y]]), (6, 4, 1))),
    **dict.fromkeys(["yuv422_yuy2", "yuyv"], np.tile(np.uint8([[Y, U], [Y, V]]), (6, 4, 1))),
    **{f"bayer_{pattern}8": mosaic(pattern) for pattern in ("rggb", "bggr", "gbrg", "grbg")},
    "bayer_grbg16": deep(mosaic("grbg")),
}
GREYS = [
    ("mono8", GREY),
    ("8UC1", GREY),
    ("mono16", deep(GREY)),
    ("mono16", deep(GREY) >> 4),
    ("16UC1", deep(GREY)),
    ("32SC1", GREY.astype(np.int32)),
    ("64FC1", GREY / 255),
]


def image(encoding, values, padding=0, big_endian=False):
    ordered = values.astype(values.dtype.newbyteorder("<>"[big_endian]), order="C")
    rows = np.pad(ordered.view(np.uint8).reshape(6, -1), ((0, 0), (0, padding)), constant_values=99)
    fields = {"height": 6, "width": 8, "step": rows.shape[1], "is_bigendian": big_endian}
    return SimpleNamespace(encoding=encoding, data=rows.tobytes(), **fields)


def compressed(kind, data):
    header = SimpleNamespace(stamp=SimpleNamespace(sec=3, nanosec=500_000_000))
    return SimpleNamespace(header=header, format=kind, data=data)


@pytest.mark.parametrize(("encoding", "values"), [*COLOUR.items(), *GREYS])
def test_every_encoding_gives_the_picture_with_any_padding_and_byte_order(encoding, values):
    expected = RGB if encoding in COLOUR else GREY
    for padding, big_endian in (0, False), (3, False), (8, True):
        pixels = pixels_from_message(image(encoding, values, padding, big_endian))
        assert pixels.dtype == np.uint8 and pixels.shape == expected.shape
        assert abs(pixels.astype(int) - expected).max() <= (3 if "y" in encoding[:2] else 0)


@pytest.mark.parametrize("kind", ["jpg", "png", "bgr8; jpeg compressed bgr8"])
def test_a_compressed_image_stays_as_it_came(kind):
    data = cv2.imencode(".png" if kind == "png" else ".jpg", BGR)[1]
    frame = frame_from_message("front", compressed(kind, data))
    assert frame.image == data.tobytes() and frame.stamp_s == 3.5
    assert abs(frame.rgb().astype(int) - RGB).max() <= 2


def test_a_compressed_bayer_mosaic_is_given_its_colours():
    message = compressed("bayer_gbrg8; png compressed ", cv2.imencode(".png", mosaic("gbrg"))[1])
    assert (frame_from_message("front", message).rgb() == RGB).all()


def test_an_unknown_encoding_is_named():
    with pytest.raises(WiviError, match="'h264' is not supported"):
        pixels_from_message(image("h264", GREY))


sizes = st.integers(0, 5) | st.just(2**32 - 1)


@given(st.sampled_from([*COLOUR, "32FC1"]), sizes, sizes, sizes, st.binary(max_size=200))
def test_any_fields_give_pixels_or_a_message(encoding, height, width, step, data):
    fields = {"height": height, "width": width, "step": step, "is_bigendian": 0}
    with suppress(WiviError):
        pixels = pixels_from_message(SimpleNamespace(encoding=encoding, data=data, **fields))
        assert pixels.shape[:2] == (height, width)


@pytest.mark.parametrize("encoding", COLOUR)
def test_without_colour_an_image_gives_the_same_grey_with_no_rgb_between(encoding):
    pixels = pixels_from_message(image(encoding, COLOUR[encoding]), colour=False)
    assert pixels.ndim == (3 if encoding in ("rgb8", "rgb16") else 2)
    grey = Frame("front", pixels).grey().astype(int)
    assert np.abs(grey - Frame("front", RGB).grey()).max() <= 5
