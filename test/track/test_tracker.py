import math
import threading
from dataclasses import replace

import numpy as np
import pytest
from track.robot import circle, unlit

from wivi import Hypothesis, Pose, Status, WiviError, load_model
from wivi.sim.simulator import Simulator
from wivi.sim.site import TINY, Site
from wivi.track.tracker import Tracker


@pytest.fixture
def lap(later_simulator):
    return circle(later_simulator, 30)


def test_nothing_is_claimed_before_the_first_signal(robot, lap):
    robot.move(lap[0])
    for tracker in (robot.tracker, Tracker(robot.tracker.localizer)):
        assert tracker.estimate().status is Status.LOST
        assert tracker.estimate().pose is None


def test_a_drive_is_ok_from_the_first_fix_and_most_updates_need_no_search(robot, lap, monkeypatch):
    localizer, searches = robot.tracker.localizer, []
    locate = localizer.locate

    def counted(observation, near=(), search=False):
        searches.append(search)
        return locate(observation, near, search)

    monkeypatch.setattr(localizer, "locate", counted)
    results = robot.drive(lap[:12])
    assert all(result.ok and result.error_m < 0.03 and result.inside_99 for result in results)
    assert sum(searches) == 2
    assert robot.tracker.problems() == []


def test_covariance_never_shrinks_below_the_noise_of_the_survey(robot, lap):
    covariance = robot.drive(lap[:1] * 8, 0.1)[-1].estimate.covariance
    assert np.linalg.eigvalsh(covariance[:2, :2]).min() >= 0.999 * 0.02**2


def test_a_pose_comes_with_every_odometry_message(robot, later_simulator):
    poses = circle(later_simulator, 20, step_m=0.01)
    robot.drive(poses[:1])
    for pose in poses[1:]:
        robot.move(pose, 0.02)
        estimate = robot.tracker.estimate()
        assert (estimate.status, estimate.stamp_s) == (Status.OK, robot.stamp_s)
        assert estimate.pose.distance_to(pose) < 0.04


def test_a_late_fix_is_applied_at_its_capture_time(robot, lap):
    observations = []
    for pose in lap[:3]:
        robot.move(pose)
        observations.append(robot.observe())
    robot.tracker.update(observations[1])
    assert robot.tracker.update(observations[0]).pose.distance_to(lap[0]) < 0.05
    assert robot.tracker.estimate().pose.distance_to(lap[2]) < 0.1


def test_unsynchronised_frames_are_brought_to_one_moment(robot, lap):
    robot.move(lap[0])
    earlier = robot.observe().frames
    robot.move(lap[1])
    now = robot.observe()
    estimate = robot.tracker.update(replace(now, frames=[*earlier[:3], now.frames[3]]))
    assert estimate.pose.is_near(lap[1], 0.04, 0.03)


def test_without_odometry_the_answer_is_the_localizers(robot, lap):
    robot.move(lap[0])
    tracker = Tracker(robot.tracker.localizer)
    answer = tracker.update(robot.observe())
    assert answer is tracker.last_fix is tracker.estimate()
    assert (answer.status, answer.stamp_s) == (Status.OK, robot.stamp_s)


def test_fixes_keep_coming_after_the_odometry_stops(robot, lap):
    robot.drive(lap[:2])
    robot.pose, robot.stamp_s = lap[6], robot.stamp_s + 5
    robot.tracker.update(robot.observe())
    assert robot.tracker.estimate().pose.distance_to(lap[6]) < 0.05


def test_observations_may_bring_their_own_odometry(robot, lap):
    tracker = Tracker(robot.tracker.localizer)
    for pose, images in zip(lap, (True, False), strict=False):
        robot.move(pose)
        odometry = robot.odometer.odom_from_base
        estimate = tracker.update(replace(robot.observe(images), odometry=odometry))
    assert estimate.status is Status.OK
    assert estimate.pose.distance_to(lap[1]) < 0.05


@pytest.mark.parametrize(("after_s", "step_m"), [(-5.0, 0.0), (0.02, 4.0), (60.0, 10.0)])
def test_a_jump_back_in_time_or_a_leap_or_a_gap_of_the_odometry_resets(robot, lap, after_s, step_m):
    robot.drive(lap[:1])
    robot.tracker.add_odometry(robot.stamp_s + after_s, Pose(step_m))
    assert robot.tracker.estimate().pose is None


def test_odometry_that_is_out_of_order_or_not_a_number_is_ignored(robot, lap):
    before = robot.drive(lap[:1])[-1].estimate
    robot.tracker.add_odometry(robot.stamp_s - 0.02, Pose(-0.01))
    robot.tracker.add_odometry(robot.stamp_s + 0.02, Pose(math.nan))
    assert np.allclose(robot.tracker.estimate().pose.vector, before.pose.vector)


def test_a_new_localizer_keeps_the_track(robot, lap, sim_model):
    robot.drive(lap[:2])
    robot.tracker.localizer = load_model(sim_model)
    (result,) = robot.drive(lap[2:3], condition=unlit, wifi=False)
    assert result.ok
    assert result.error_m < 0.05


def test_odometry_and_a_reset_do_not_wait_for_a_slow_fix(robot, lap, monkeypatch):
    robot.drive(lap[:1])
    locate, inside, release = robot.tracker.localizer.locate, threading.Event(), threading.Event()

    def slow(*arguments):
        inside.set()
        release.wait(60)
        return locate(*arguments)

    monkeypatch.setattr(robot.tracker.localizer, "locate", slow)
    inference = threading.Thread(target=robot.tracker.update, args=[robot.observe()])
    inference.start()
    assert inside.wait(60)
    robot.move(lap[1])
    assert robot.tracker.estimate().pose.distance_to(lap[1]) < 0.1
    robot.tracker.reset()
    assert inference.is_alive()
    release.set()
    inference.join()
    assert robot.tracker.estimate().pose is None


def test_a_start_pose_without_a_heading_is_refused(robot):
    with pytest.raises(WiviError, match="finite position, heading"):
        robot.tracker.suggest(Hypothesis(Pose(1, 1, math.nan), np.eye(3)))


def test_a_start_pose_that_the_images_do_not_fit_is_ignored_and_reported(robot, lap):
    robot.tracker.suggest(Hypothesis(lap[6], np.zeros((3, 3))))
    results = robot.drive(lap[:1] * 4, period_s=4.0)
    assert all(result.ok and result.error_m < 0.05 for result in results)
    assert robot.tracker.problems() == [
        "The start pose was ignored, because the signals do not fit it."
    ]


@pytest.mark.parametrize("moves_on", [False, True])
def test_a_kidnapping_is_noticed_at_once_and_recovered_from(robot, lap, moves_on):
    robot.drive(lap[:10])
    results = robot.drive(lap[15:16], wheels=False)
    results += robot.drive(lap[16:20] if moves_on else lap[15:16] * 4)
    assert not any(result.sure_and_wrong for result in results)
    assert all(result.ok for result in results[3:])
    assert robot.tracker.problems() == []


def test_a_slipping_wheel_is_caught_up_with(robot, lap):
    robot.drive(lap[:1] * 3, 0.1)
    robot.odometer.moved(Pose(0.15))
    results = robot.drive(lap[:1] * 3, 0.1)
    assert all(result.ok and result.inside_99 for result in results)
    assert results[1].error_m < 0.05


@pytest.mark.parametrize("signals", [{"images": False}, {"condition": unlit}])
def test_dead_reckoning_is_honest_and_ends_as_lost(robot, lap, signals):
    robot.drive(lap[:2])
    results = robot.drive(lap[2:14], wifi=False, **signals)
    assert all(result.inside_99 for result in results)
    assert all(result.ok for result in results[:5])
    assert results[-1].estimate.status is Status.LOST
    assert "drifted" in results[-1].estimate.reason
    assert robot.drive(lap[14:15])[0].ok


def showing_another_room(robot):
    other = Simulator(Site(TINY, seed=5))

    def show(seen):
        frames = [other.frame(frame.camera, robot.pose, seen.stamp_s) for frame in seen.frames]
        return replace(seen, frames=frames)

    return show


def showing_noise(seen):
    blocks = np.random.default_rng(round(seen.stamp_s)).integers(0, 255, (15, 20), np.uint8)
    image = blocks.repeat(16, axis=0).repeat(16, axis=1)
    return replace(seen, frames=[replace(frame, image=image) for frame in seen.frames])


def test_odometry_carries_on_through_a_changed_room_only_while_wifi_agrees(robot, lap):
    robot.drive([*lap[:25:2], *lap[:8:2]], period_s=1.6)
    changed = showing_another_room(robot)
    results = robot.drive(lap[8:11], condition=changed)
    assert all(result.ok and result.error_m < 0.15 for result in results)
    results = robot.drive(lap[10:11] * 2, period_s=3.0, condition=showing_noise, wifi=False)
    assert results[-1].estimate.status is Status.LOST
    assert robot.drive(lap[10:11])[0].ok
