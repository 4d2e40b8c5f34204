import math
from dataclasses import replace

import numpy as np
import pytest

from wivi import Camera
from wivi.surveyor.plan.headings import turns_for


def camera(view_deg, yaw_deg=0.0, pitch_deg=0.0):
    focal = 320 / math.tan(math.radians(view_deg) / 2)
    rpy = (0.0, math.radians(pitch_deg), math.radians(yaw_deg))
    return Camera((640, 480), (focal, focal, 319.5, 239.5), rpy=rpy)


@pytest.mark.parametrize(
    ("rig", "turns_deg"),
    [
        ([], [0]),
        ([None], [0, 90, 180, 270]),
        ([camera(65)], [0, 90, 180, 270]),
        ([camera(90)], [0, 120, 240]),
        ([camera(90, pitch_deg=30)], [0, 120, 240]),
        ([camera(65), camera(65, yaw_deg=180)], [0, 90]),
        ([camera(85, yaw_deg) for yaw_deg in range(0, 360, 90)], [0]),
        ([camera(90, pitch_deg=-90)], [0]),
        ([camera(65), replace(camera(65), xyz=(0, 0.1, 0))], [0, 90, 180, 270]),
    ],
    ids=["none", "unknown", "webcam", "wide", "tilted", "front and back", "four", "up", "stereo"],
)
def test_the_headings_suit_the_rig(rig, turns_deg):
    np.testing.assert_allclose(np.degrees(turns_for(rig)), turns_deg)
