import io

import numpy as np
import pytest
from PIL import Image

from wivi import Frame, Pose
from wivi.signals.repeats import RepeatDetector

PIXELS = np.random.default_rng(0).integers(0, 255, (6, 16, 16), np.uint8)


def stamped_jpeg(pixels, time):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", comment=f"taken at {time}")
    return file.getvalue()


@pytest.mark.parametrize("form", [lambda pixels, _: pixels, stamped_jpeg])
def test_a_cycle_of_old_images_is_found_once_the_robot_has_moved(form):
    detector = RepeatDetector(0.1, 0.1, memory=4)
    shown = [(0, 0), (0, 0), (1, 1), (2, 2), (1, 3), (2, 4), (1, 5), (3, 6)]
    found = [
        detector.is_repeat(Frame("front", form(PIXELS[image], time)), Pose(x))
        for time, (image, x) in enumerate(shown)
    ]
    assert found == [False] * 4 + [True] * 3 + [False]
    assert not detector.is_repeat(Frame("back", form(PIXELS[1], 0)), Pose(9))
