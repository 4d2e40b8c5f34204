import pytest
from ros_harness import running_ros

from wivi_ros.topic_health import TopicHealth


@pytest.fixture(scope="module")
def node():
    with running_ros() as ros:
        yield ros.node


@pytest.fixture
def health(node):
    return TopicHealth(node, "wifi/csi", tolerance_s=1.0, silent_after_s=3.0)


def test_a_steady_offset_is_corrected_once_it_has_lasted(health):
    corrections_s = []
    for now_s in (100.0, 100.5, 101.0, 101.5):
        health.heard(now_s - 30, now_s)
        corrections_s.append(health.correction_s())
    assert corrections_s == [None, None, None, 30.0]
    assert "/wifi/csi is stamped 30.0 s behind" in health.problem(101.5)


def test_messages_that_were_held_up_are_not_taken_for_fresh_ones(health):
    for stamp_s in range(90, 99):
        health.heard(stamp_s, now_s=100 + stamp_s / 1000)
        assert health.correction_s() is None


def test_each_receiver_has_a_clock_of_its_own(health):
    for now_s in (100.0, 101.0, 102.0):
        health.heard(now_s, now_s, "near")
        health.heard(now_s + 30, now_s, "far")
    assert (health.correction_s("near"), health.correction_s("far")) == (0.0, -30.0)


def test_a_topic_that_stops_is_named(health):
    for now_s in (100.0, 100.1, 100.2):
        health.heard(now_s, now_s)
    assert (health.problem(101.0), health.rate_hz(101.0)) == ("", pytest.approx(10.0))
    assert (health.problem(105.2), health.rate_hz(105.2)) == (
        "/wifi/csi has been silent for 5 s.",
        0,
    )
