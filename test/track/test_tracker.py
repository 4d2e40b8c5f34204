import math
import threading
from dataclasses import replace

import numpy as np
import pytest
from track.ring import TEXTURE, Scripted

from wivi import Frame, Pose, Status
from wivi.track.tracker import Tracker


def test_nothing_is_claimed_before_the_first_signal(robot):
    for tracker in (robot.tracker, Tracker(robot.localizer)):
        assert tracker.estimate().status is Status.LOST
        assert tracker.estimate().pose is None


def test_a_pose_comes_with_every_odometry_message(robot):
    robot.drive(5)
    for _ in range(20):
        robot.move(0.01, 0.02)
        estimate = robot.tracker.estimate()
        assert (estimate.status, estimate.stamp_s) == (Status.OK, robot.stamp_s)
        assert estimate.pose.distance_to(robot.pose) < 0.04


def test_a_late_fix_is_applied_at_its_capture_time(robot):
    first, then = robot.observe(), robot.pose
    robot.move()
    second = robot.observe()
    robot.move(1.0)
    robot.tracker.update(second)
    assert robot.tracker.update(first).pose.distance_to(then) < 0.05
    assert robot.tracker.estimate().pose.distance_to(robot.pose) < 0.1


def test_unsynchronised_frames_are_brought_to_one_moment(robot):
    robot.move(0.4, 0.8)
    frame = Frame("front", TEXTURE, robot.stamp_s - 0.2)
    robot.tracker.update(replace(robot.observe(), frames=[frame]))
    ((observation, _),) = robot.localizer.calls
    assert observation.frames[0].offset.x == pytest.approx(-0.1, abs=0.005)


def test_without_odometry_the_answer_is_the_localizers(robot):
    tracker = Tracker(robot.localizer)
    answer = tracker.update(robot.observe())
    assert answer is tracker.last_fix is tracker.estimate()
    assert (answer.status, answer.stamp_s) == (Status.OK, robot.stamp_s)


def test_fixes_keep_coming_after_the_odometry_stops(robot):
    robot.drive(5)
    robot.stamp_s += 5
    robot.localizer.truths[robot.stamp_s] = moved = robot.pose @ Pose(2.0)
    robot.tracker.update(robot.observe())
    assert robot.tracker.estimate().pose.distance_to(moved) < 0.1


def test_observations_may_bring_their_own_odometry(robot):
    tracker = Tracker(robot.localizer)
    for belief in [1.0] * 5 + [0.4] * 2:
        robot.localizer.belief = belief
        robot.move()
        estimate = tracker.update(replace(robot.observe(), odometry=robot.odometry))
    assert estimate.status is Status.OK
    assert estimate.pose.distance_to(robot.pose) < 0.1


@pytest.mark.parametrize(("after_s", "step"), [(-5.0, Pose()), (0.02, Pose(4.0))])
def test_a_clock_that_jumps_back_or_odometry_that_leaps_resets(robot, after_s, step):
    robot.drive(5)
    robot.tracker.add_odometry(robot.stamp_s + after_s, robot.odometry @ step)
    assert robot.tracker.estimate().pose is None


def test_odometry_that_is_out_of_order_or_not_a_number_is_ignored(robot):
    before = robot.drive(5)[-1].estimate
    robot.tracker.add_odometry(robot.stamp_s - 0.02, robot.odometry @ Pose(-0.01))
    robot.tracker.add_odometry(robot.stamp_s + 0.02, Pose(math.nan))
    assert np.allclose(robot.tracker.estimate().pose.vector, before.pose.vector)


def test_a_new_localizer_keeps_the_track_and_checks_it(robot):
    robot.drive(10)
    truths = robot.localizer.truths
    robot.tracker.localizer = robot.localizer = Scripted()
    robot.localizer.truths, robot.localizer.belief = truths, 0.5
    assert robot.drive(1)[0].ok
    assert [near for _, near in robot.localizer.calls] == [()]


def test_odometry_and_a_reset_do_not_wait_for_a_slow_fix(robot):
    robot.drive(5)
    locate, inside, release = robot.localizer.locate, threading.Event(), threading.Event()

    def slow(*arguments):
        inside.set()
        release.wait(60)
        return locate(*arguments)

    robot.localizer.locate = slow
    inference = threading.Thread(target=robot.tracker.update, args=[robot.observe()])
    inference.start()
    assert inside.wait(60)
    robot.move()
    assert robot.tracker.estimate().pose.distance_to(robot.pose) < 0.1
    robot.tracker.reset()
    assert inference.is_alive()
    release.set()
    inference.join()
    assert robot.tracker.estimate().pose is None
