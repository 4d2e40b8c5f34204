import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wivi.geometry.transforms import TransformBuffer


def rigid(x=0.0, yaw=0.0):
    return x, 0, 0, math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)


def driving(seconds, **options):
    buffer = TransformBuffer(**options)
    for stamp_s in np.arange(0, seconds + 0.01, 0.1):
        buffer.add("odom", "base", stamp_s, rigid(stamp_s))
    return buffer


@given(st.floats(-3.1, 3.1), st.floats(-3, 3), st.floats(0, 1), st.sampled_from([1, -1]))
def test_interpolation_turns_evenly_by_the_short_way(yaw, turn, share, sign):
    buffer = TransformBuffer()
    buffer.add("odom", "base", 1.0, np.array(rigid(2, yaw + turn)) * np.repeat([1, sign], [3, 4]))
    buffer.add("odom", "base", 0.0, rigid(0, yaw))
    pose = buffer.pose("odom", "base", share)
    assert pose.x == pytest.approx(2 * share)
    assert math.remainder(pose.yaw_rad - yaw - share * turn, math.tau) == pytest.approx(0, abs=1e-5)


def test_lookups_go_up_and_down_the_tree():
    buffer = driving(1)
    buffer.add("/base", "left", None, rigid(1, math.pi / 2))
    buffer.add("odom", "dock", None, rigid(5))
    assert buffer.pose("left", "dock", 0.5).xy == pytest.approx([0, -3.5])
    assert buffer.pose("map", "base", 0.5) is None


def test_nothing_is_invented_beyond_the_ends_or_in_a_silence():
    buffer = driving(1)
    buffer.add("odom", "base", 4.0, rigid(9))
    buffer.add("odom", "base", 60.0, rigid(9))
    assert buffer.pose("odom", "base", -0.05).x == pytest.approx(-0.05)
    assert buffer.pose("odom", "base", 30).x == 9
    assert [buffer.pose("odom", "base", stamp_s) for stamp_s in (-1, 2, 61)] == [None] * 3


def test_a_correction_dated_ahead_applies_from_when_it_was_made():
    buffer = TransformBuffer()
    for stamp_s in np.arange(0, 20.01, 0.25):
        buffer.add("odom", "base", stamp_s, rigid())
        if stamp_s <= 5:
            buffer.add("map", "odom", stamp_s + 1, rigid(3 * (stamp_s >= 3)))
    assert [buffer.pose("map", "base", stamp_s).x for stamp_s in (2.7, 3, 6)] == [0, 3, 3]
    assert buffer.newest_stamp_s("map", "base") == 5 and buffer.pose("map", "base", 20) is None


def test_history_is_bounded_and_begins_again_with_the_clock():
    buffer = driving(30, history_s=5)
    assert buffer.pose("odom", "base", 26) and buffer.pose("odom", "base", 15) is None
    buffer.add("odom", "base", 1.0, rigid(7))
    assert buffer.pose("odom", "base").x == 7 and buffer.pose("odom", "base", 26) is None


def test_nonsense_and_loops_do_no_harm():
    buffer = driving(1)
    buffer.add("odom", "base", 2.0, rigid(math.nan))
    buffer.add("odom", "base", 3.0, (0,) * 7)
    assert buffer.pose("odom", "base").x == 1
    buffer.add("base", "odom", None, rigid())
    assert buffer.pose("map", "base") is None


@pytest.mark.parametrize("top", ["odom", "map"])
def test_every_moving_link_but_the_correction_is_interpolated(top):
    buffer = TransformBuffer()
    for stamp_s in np.arange(0, 2.01, 0.2):
        buffer.add("base_footprint", "base_link", stamp_s, rigid())
        buffer.add(top, "base_footprint", stamp_s, rigid(stamp_s, stamp_s))
    assert buffer.pose(top, "base_link", 1.1).vector == pytest.approx([1.1, 0, 1.1])


def test_an_odometry_frame_with_another_name_can_be_named():
    buffer = TransformBuffer(odom_frame="wheels")
    for stamp_s in np.arange(0, 4.01, 0.25):
        buffer.add("wheels", "base", stamp_s, rigid())
        buffer.add("map", "wheels", stamp_s + 1, rigid(3 * (stamp_s >= 3)))
    assert [buffer.pose("map", "base", stamp_s).x for stamp_s in (2.7, 3)] == [0, 3]
