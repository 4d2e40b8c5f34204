from dataclasses import replace

import numpy as np
import pytest
from track.ring import BLACK, SHARP, on_ring, twin

from wivi import Pose, Status


def test_a_clear_fix_is_ok_at_once_and_tracking_beats_single_fixes(robot):
    results = robot.drive(100, 0.05, 0.1)
    assert all(result.ok and result.inside_99 for result in results)
    assert np.mean([result.error_m for result in results]) < 0.015


def test_most_updates_only_check_the_expected_pose(robot):
    robot.drive(30, wifi=True)
    searches = sum(not near for _, near in robot.localizer.calls)
    assert len(robot.localizer.calls) == 30
    assert 10 <= searches < 15


def test_covariance_never_shrinks_below_the_noise_of_the_survey(robot):
    covariance = robot.drive(200, 0, 0.1)[-1].estimate.covariance
    assert np.linalg.eigvalsh(covariance[:2, :2]).min() == pytest.approx(0.02**2)
    assert covariance[2, 2] >= SHARP[2, 2] * 0.999


def test_look_alikes_resolve_as_the_robot_moves(robot):
    robot.localizer.belief = 0.6
    results = robot.drive(10, wifi=True)
    assert [len(result.estimate.hypotheses) for result in results[:3]] == [2, 2, 2]
    assert not any(result.ok for result in results[:3])
    assert results[-1].ok
    assert results[-1].error_m < 0.1


@pytest.mark.parametrize("rows_before", [0, 10])
def test_one_misleading_object_in_view_for_eight_metres_convinces_nobody(robot, rows_before):
    robot.drive(rows_before)
    robot.localizer.belief = 0.05
    assert not any(result.ok and result.error_m > 0.1 for result in robot.drive(20))


def test_perfect_twins_stay_ambiguous(robot):
    robot.localizer.belief = 0.5
    assert not any(result.ok for result in robot.drive(60))


@pytest.mark.parametrize("belief", [0.02, 0.98])
def test_the_same_view_again_is_not_new_evidence(robot, belief):
    robot.localizer.belief = belief
    results = robot.drive(100, 0)
    assert not any(result.ok for result in results)
    assert results[-1].estimate.hypotheses[0].probability == pytest.approx(0.98)


def test_a_better_view_from_the_same_spot_replaces_the_worse(robot):
    robot.localizer.belief = 0.3
    robot.drive(5, 0)
    robot.localizer.belief = 1.0
    (result,) = robot.drive(1, 0)
    assert result.ok
    assert result.error_m < 0.1


def test_a_scan_is_left_out_once_it_has_been_counted(robot):
    robot.localizer.belief, scan = 0.6, robot.scan()
    for _ in range(4):
        robot.move()
        robot.tracker.update(replace(robot.observe(), scans=[scan]))
    assert [len(observation.scans) for observation, _ in robot.localizer.calls] == [1, 0, 0, 0]


def test_the_track_carries_the_robot_through_a_stretch_of_twins(robot):
    robot.drive(10)
    robot.localizer.belief = 0.5
    assert all(result.ok and result.error_m < 0.1 for result in robot.drive(30))


def test_searches_that_overlook_the_true_pose_do_not_unseat_it(robot):
    robot.drive(10)
    robot.localizer.overlooks, robot.localizer.belief = True, 0.6
    assert all(result.ok and result.error_m < 0.1 for result in robot.drive(20))


def test_wifi_keeps_the_track_while_only_its_twin_fits(robot):
    robot.drive(10, wifi=True)
    robot.localizer.obstructed = True
    assert all(result.error_m < 0.15 and not result.ok for result in robot.drive(4, wifi=True))
    robot.localizer.obstructed = False
    assert robot.drive(1, wifi=True)[0].ok


def test_one_confident_blunder_does_not_move_the_pose(robot):
    robot.drive(9)
    robot.localizer.belief = 0.0
    (doubted,) = robot.drive(1)
    robot.localizer.belief = 1.0
    assert doubted.estimate.status is Status.AMBIGUOUS
    assert doubted.error_m < 0.1
    assert all(result.ok and result.error_m < 0.1 for result in robot.drive(5))


@pytest.mark.parametrize("step_m", [0.0, 0.4])
def test_a_kidnapping_is_noticed_at_once_and_recovered_from(robot, step_m):
    robot.drive(10)
    robot.pose = on_ring(2.0)
    results = robot.drive(5, step_m)
    assert not any(result.ok and result.error_m > 0.1 for result in results)
    assert all(result.ok for result in results[3:])


@pytest.mark.parametrize("rows_before", [10, 11, 12])
def test_a_kidnapping_to_the_look_alike_side_is_put_right_in_five_rows(robot, rows_before):
    robot.drive(rows_before, wifi=True)
    robot.pose = twin(robot.pose)
    results = robot.drive(8, wifi=True)
    assert not any(result.ok and result.error_m > 0.1 for result in results)
    assert all(result.ok for result in results[4:])


def test_images_alone_notice_such_a_kidnapping_at_the_next_search_and_recover(robot):
    robot.drive(10)
    robot.pose = twin(robot.pose)
    results = robot.drive(20)
    assert not any(result.ok and result.error_m > 0.1 for result in results[2:])
    assert all(result.ok for result in results[16:])


def test_wifi_and_a_leaning_search_together_unseat_the_track(robot):
    robot.drive(10, wifi=True)
    robot.pose, robot.localizer.belief = twin(robot.pose), 0.7
    results = robot.drive(6, wifi=True)
    assert not any(result.ok and result.error_m > 0.1 for result in results)
    assert all(result.error_m < 0.1 for result in results[3:])


def test_a_slipping_wheel_is_caught_up_with(robot):
    robot.drive(20, 0.05, 0.1)
    robot.odometry @= Pose(0.25)
    results = robot.drive(4, 0.05, 0.1)
    assert all(result.ok and result.inside_99 for result in results)
    assert results[1].error_m < 0.05


def test_images_that_fit_nowhere_turn_the_status_lost_even_at_rest(robot):
    robot.drive(10)
    robot.localizer.recognises = False
    results = robot.drive(10, 0, 0.1)
    assert results[0].ok
    assert results[-1].estimate.status is Status.LOST
    robot.localizer.recognises, robot.localizer.belief = True, 0.5
    assert robot.drive(1)[0].ok


def test_odometry_carries_on_through_a_changed_room_while_wifi_agrees(robot):
    robot.drive(10, wifi=True)
    robot.localizer.recognises = False
    results = robot.drive(6, wifi=True) + robot.drive(30, 0, wifi=True)
    assert all(result.ok and result.inside_99 for result in results)
    assert robot.drive(20, wifi=True)[-1].estimate.status is Status.LOST


def test_wifi_is_not_trusted_with_a_new_place_that_the_images_do_not_know(robot):
    robot.drive(10, wifi=True)
    robot.pose, robot.localizer.recognises = on_ring(3.0), False
    assert not any(result.ok for result in robot.drive(20, wifi=True))


@pytest.mark.parametrize("image", [None, BLACK])
def test_dead_reckoning_is_honest_and_ends_as_lost(robot, image):
    robot.drive(10)
    results = robot.drive(30, image=image)
    assert all(result.inside_99 for result in results)
    assert (np.diff([np.trace(result.estimate.covariance) for result in results]) > 0).all()
    assert all(result.ok for result in results[:8])
    assert results[-1].estimate.status is Status.LOST
    assert "drifted" in results[-1].estimate.reason
    assert robot.drive(1)[0].ok


def test_a_frozen_camera_does_not_hold_the_pose_back(robot):
    robot.drive(5)
    frozen, there = robot.observe(), robot.pose
    robot.tracker.update(frozen)
    for _ in range(20):
        robot.move(0.05, 0.1)
        robot.localizer.truths[robot.stamp_s] = there
        frames = [replace(frozen.frames[0], stamp_s=robot.stamp_s)]
        estimate = robot.tracker.update(replace(frozen, frames=frames, stamp_s=robot.stamp_s))
    assert estimate.pose.distance_to(robot.pose) < 0.1
