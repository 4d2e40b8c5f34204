import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wivi import Pose
from wivi.signals.odometry import Odometry


def steady(readings, period_s=0.1):
    """0.5 m/s along x while turning at 1 rad/s, which passes through ±pi."""
    odometry = Odometry()
    for index in range(readings):
        stamp_s = index * period_s
        assert odometry.add(stamp_s, Pose(stamp_s / 2, 0, math.remainder(stamp_s, math.tau)))
    return odometry


@given(st.floats(0, 5.15))
def test_steady_motion_is_interpolated_and_briefly_extrapolated(stamp_s):
    reading = steady(50).at(stamp_s)
    assert reading.pose.x == pytest.approx(stamp_s / 2, abs=1e-9)
    assert reading.pose.turn_to(Pose(yaw_rad=stamp_s)) == pytest.approx(0, abs=1e-9)
    assert (reading.driven_m, reading.turned_rad) == pytest.approx((stamp_s / 2, stamp_s), abs=1e-9)


def test_stamps_beyond_the_history_are_not_guessed():
    assert steady(50).at(-0.01) is None
    assert steady(50).at(5.3) is None
    assert steady(1).at(0.01) is None


def test_only_recent_history_is_kept():
    odometry = steady(3000)
    assert odometry.at(299.9 - 59) is not None
    assert odometry.at(299.9 - 121) is None
