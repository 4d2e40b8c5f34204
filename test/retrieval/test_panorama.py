import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wivi.geometry.camera import Camera
from wivi.geometry.pose import wrap_angle
from wivi.retrieval.panorama import FieldOfView, best_turn_rad, correlate, panorama_of

COLUMNS = np.random.default_rng(0).normal(size=(4, 10, 32)).astype(np.float32)
VIEWS = [(FieldOfView(i * math.pi / 2, 1.5), columns) for i, columns in enumerate(COLUMNS)]


@given(st.floats(-math.pi, math.pi))
def test_the_best_turn_is_the_heading(yaw_rad):
    (similarities,) = correlate(panorama_of(VIEWS), panorama_of(VIEWS, yaw_rad)[None])
    assert similarities.max() > 0.95
    assert abs(wrap_angle(best_turn_rad(similarities) - yaw_rad)) < 0.01


def test_a_calibration_gives_the_sector():
    sector = FieldOfView.of(Camera((320, 240), (175, 175, 159.5, 119.5), rpy=(0, 0.2, 1.0)))
    assert (sector.yaw_rad, sector.width_rad) == pytest.approx((1.0, 1.55), abs=0.05)
