"""Cameras and wheels that change after the survey."""

import math
from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from track.robot import Result, Robot, circle

from wivi import Hypothesis, Observation, Pose
from wivi.sim import drives


def turned(robot, camera, degrees):
    """A condition in which one camera has turned to the left, and its calibration has not."""

    def turn(seen):
        pose = robot.pose @ Pose(yaw_rad=math.radians(degrees))
        frame = robot.simulator.frame(camera, pose, seen.stamp_s)
        return replace(seen, frames=[frame if f.camera == camera else f for f in seen.frames])

    return turn


def exchanged(*pairs):
    """A condition in which cameras have changed places."""
    other = {a: b for pair in pairs for a, b in (pair, pair[::-1])}

    def exchange(seen):
        images = {frame.camera: frame.image for frame in seen.frames}
        frames = [replace(f, image=images[other.get(f.camera, f.camera)]) for f in seen.frames]
        return replace(seen, frames=frames)

    return exchange


def test_one_of_four_cameras_that_has_turned_is_corrected_and_named(robot, later_simulator):
    results = robot.drive(circle(later_simulator, 10), condition=turned(robot, "left", 5))
    assert all(result.ok and result.error_m < 0.02 for result in results[6:])
    sentence = "Camera 'left' has turned by 5 degrees, which is corrected."
    assert results[-1].estimate.camera_faults == {"left": sentence}
    assert results[-1].estimate.reason.count(sentence) == 1
    assert robot.tracker.problems() == [sentence]


def test_a_lone_camera_that_is_knocked_is_right_again_within_five_metres(robot, later_simulator):
    robot.cameras = ["front"]
    robot.drive(circle(later_simulator, 10))
    results = robot.drive(circle(later_simulator, 16, 10), condition=turned(robot, "front", 8))
    assert not any(result.sure_and_wrong for result in results[6:])
    assert all(r.ok and r.estimate.pose.is_near(r.truth, 0.1, 0.035) for r in results[12:])
    assert "has turned" in results[-1].estimate.camera_faults["front"]


def test_a_camera_that_nothing_explains_is_left_out_until_it_fits_again(robot, later_simulator):
    results = robot.drive(circle(later_simulator, 13), condition=turned(robot, "back", 60))
    assert results[-1].ok
    assert "left out" in results[-1].estimate.camera_faults["back"]
    assert robot.drive(circle(later_simulator, 4, 13))[-1].estimate.camera_faults == {}


def test_cameras_that_are_swapped_at_boot_are_named_within_two_metres(robot, later_simulator):
    swapped = exchanged(("front", "back"), ("left", "right"))
    results = robot.drive(circle(later_simulator, 7), condition=swapped)
    assert not any(result.ok for result in results[2:])
    assert all("swapped" in result.estimate.reason for result in results[4:])


def test_frozen_cameras_are_named_and_do_not_hold_the_pose_back(robot, later_simulator):
    poses = circle(later_simulator, 8, step_m=0.1)
    robot.move(poses[0])
    frozen = robot.observe(wifi=False)
    robot.tracker.update(frozen)

    def freeze(seen):
        return replace(seen, frames=[replace(f, stamp_s=seen.stamp_s) for f in frozen.frames])

    result = robot.drive(poses[1:], 0.2, condition=freeze, images=False, wifi=False)[-1]
    assert result.error_m < 0.05
    assert "repeats its image" in result.estimate.camera_faults["front"]


def test_odometry_that_sticks_is_named_and_the_fixes_stand_alone(robot, later_simulator):
    robot.drive(circle(later_simulator, 2))
    results = robot.drive(circle(later_simulator, 5, 2), wheels=False)
    assert not any(result.sure_and_wrong for result in results)
    assert results[-1].ok
    assert "odometry is stuck" in results[-1].estimate.reason
    assert robot.drive(circle(later_simulator, 3, 7))[-1].ok
    assert robot.tracker.problems() == []


def test_a_start_pose_ends_an_odometry_fault(robot, later_simulator):
    poses = circle(later_simulator, 5)
    robot.drive(poses, wheels=False)
    assert "carried" in robot.tracker.problems()[0]
    robot.tracker.suggest(Hypothesis(poses[-1], np.zeros((3, 3))))
    assert robot.drive(poses[-1:])[0].ok
    assert robot.tracker.problems() == []


@pytest.mark.parametrize("early_s", [0.3, 0.0], ids=["as in the survey", "corrected since"])
def test_the_time_offset_of_the_survey_is_expected_but_not_relied_on(
    early_s, later_simulator, sim_localizer
):
    localizer, manifest = copy(sim_localizer), sim_localizer.manifest
    surveyed = tuple(replace(known, late_s=0.3) for known in manifest.calibrations)
    localizer.manifest = replace(manifest, calibrations=surveyed)
    robot = Robot(later_simulator, localizer)
    for tick in range(20):
        robot.move(Pose(2.0, 2.0, tick / 20), 1 / 20)
    frames = [replace(f, stamp_s=f.stamp_s - early_s) for f in robot.observe().frames]
    robot.tracker.update(Observation(frames, stamp_s=frames[0].stamp_s))
    result = Result(robot.tracker.estimate(), robot.pose)
    assert result.ok and not result.sure_and_wrong
    assert result.estimate.pose.is_near(robot.pose, 0.03, 0.02) == bool(early_s)


def test_early_stamps_are_found_within_ten_metres(robot, later_simulator):
    early_s = dict(zip(robot.cameras, (0.15, 0.4, 0.65, 0.9), strict=True))
    route, errors_m = drives.errands(later_simulator.building.occupancy, 12), []
    driven_m = 0.0
    for tick in range(20 * 60):
        before = robot.pose
        robot.move(route.pose_at(tick / 20 - 1), 1 / 20)
        driven_m += before.distance_to(robot.pose) if before else 0.0
        if tick >= 20 and tick % 16 == 0:
            frames = robot.observe(wifi=False).frames
            frames = [replace(f, stamp_s=f.stamp_s - early_s[f.camera]) for f in frames]
            robot.tracker.update(Observation(frames, stamp_s=frames[0].stamp_s))
            errors_m += [robot.tracker.estimate().pose.distance_to(robot.pose)] * (driven_m > 8)
        if driven_m > 10:
            break
    assert np.median(errors_m) < 0.015
    faults = robot.tracker.estimate().camera_faults
    found_s = {
        name: float(fault.split(" s early")[0].split()[-1]) for name, fault in faults.items()
    }
    assert found_s == pytest.approx(early_s, abs=0.03)
