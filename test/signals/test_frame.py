import io

import cv2
import numpy as np
import pytest
from PIL import Image

from wivi import Frame, WiviError
from wivi.signals.frame import FrameError

RED = np.full((8, 16, 3), (200, 0, 0), np.uint8)


def test_colours_survive_compression():
    assert (
        np.abs(Frame("front", Frame("front", RED).compressed()).rgb() - RED.astype(int)).max() < 4
    )


@pytest.mark.parametrize("data", [b"", b"text", Frame("front", RED).compressed()[:30]])
def test_bytes_that_are_no_image_name_the_camera(data):
    with pytest.raises(WiviError, match="'front'"):
        Frame("front", data).grey()


def test_a_small_file_of_a_huge_image_is_refused():
    png = cv2.imencode(".png", np.zeros((7200, 7200), np.uint8))[1].tobytes()
    with pytest.raises(WiviError, match="50 megapixels"):
        Frame("front", png).rgb()


@pytest.mark.parametrize("image", ["front.jpg", None, RED / 255, RED[..., :1], RED[:0], RED.T])
def test_what_is_neither_bytes_nor_uint8_pixels_names_the_camera(image):
    for pixels in (Frame("front", image).rgb, Frame("front", image).grey):
        with pytest.raises(FrameError, match=r"'front' is .* uint8 array"):
            pixels()


RAMP = np.arange(16 * 16 * 3).reshape(16, 16, 3).astype(np.uint8)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_every_depth_gives_the_same_pixels_raw_or_in_a_file(bits):
    deep = np.rint(RAMP * ((2**bits - 1) / 255)).astype(np.uint8 if bits == 8 else np.uint16)
    opaque = np.full((16, 16), np.iinfo(deep.dtype).max, deep.dtype)
    files = deep[..., ::-1], np.dstack([deep[..., ::-1], opaque])
    for image in deep, *(cv2.imencode(".png", pixels)[1].tobytes() for pixels in files):
        assert np.array_equal(Frame("front", image).rgb(), RAMP)
        assert np.array_equal(Frame("front", image).grey(), Frame("front", RAMP).grey())


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_files_orientation_tag_does_not_turn_the_sensors_pixels(kind):
    def frame(orientation):
        exif = Image.Exif()
        exif[0x0112] = orientation
        Image.fromarray(RAMP[:8]).save(file := io.BytesIO(), kind, exif=exif)
        return Frame("front", file.getvalue())

    assert np.array_equal(frame(6).rgb(), frame(1).rgb())
    assert np.array_equal(frame(3).grey(), frame(1).grey())
