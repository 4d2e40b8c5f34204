import cv2
import numpy as np
import pytest

from wivi import Frame, WiviError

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
        with pytest.raises(WiviError, match=r"'front' is .* uint8 array"):
            pixels()
