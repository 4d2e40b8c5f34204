"""Tracking by WiFi alone, in an office of six rooms."""

import math
from dataclasses import replace

import numpy as np
import pytest
from track.robot import Robot

from wivi import Hypothesis, Observation, load_model
from wivi.sim import drives
from wivi.sim.simulator import Simulator
from wivi.sim.site import Site
from wivi.survey.sample import Survey
from wivi.train.settings import TrainSettings
from wivi.train.training import train


@pytest.fixture(scope="module")
def office():
    return Simulator(Site(day=1), cameras={})


@pytest.fixture(scope="module")
def office_localizer(made_once):
    def make(out):
        simulator = Simulator(Site(), cameras={})
        poses = drives.survey_drive(simulator.building.occupancy).every(0.8)
        samples = [
            replace(sample, observation=replace(sample.observation, csi=()))
            for sample in simulator.samples(poses)
        ]
        train(Survey(samples, simulator.building.maps), out, TrainSettings(threads=1))

    return load_model(made_once("office-rssi-model", make))


@pytest.fixture(scope="module")
def route(office):
    return drives.errands(office.building.occupancy, 6).every(0.8)


@pytest.fixture
def robot(office, office_localizer):
    return Robot(office, office_localizer)


def test_wifi_alone_finds_the_position_and_from_motion_the_heading(robot, route):
    results = robot.drive(route[:70])
    assert not results[0].estimate.pose.has_heading
    assert not any(result.sure_and_wrong for result in results)
    late = results[45:]
    assert all(result.ok and result.inside_99 for result in late)
    assert np.mean([result.error_m for result in late]) < 0.6
    assert max(abs(result.estimate.pose.turn_to(result.truth)) for result in late) < 0.3


def test_standing_still_makes_wifi_no_surer(robot, route):
    results = robot.drive(route[:1] * 30)
    spreads = [np.trace(result.estimate.covariance[:2, :2]) for result in results]
    assert np.median(spreads[20:]) > 0.5 * np.median(spreads[:3])
    assert math.isnan(results[-1].estimate.pose.yaw_rad)
    assert robot.tracker.problems() == []


def test_a_scan_that_comes_again_changes_nothing(robot, route):
    robot.drive(route[:5])
    robot.move(route[5])
    (scan,) = robot.observe().scans
    robot.tracker.update(Observation(scans=[scan], stamp_s=robot.stamp_s))
    robot.move(route[6])
    expected = robot.tracker.estimate()
    cached = replace(scan, stamp_s=robot.stamp_s)
    after = robot.tracker.update(Observation(scans=[scan, cached], stamp_s=robot.stamp_s))
    assert np.array_equal(after.pose.vector, expected.pose.vector, equal_nan=True)


def test_a_start_pose_gives_the_heading_and_an_old_scan_counts_where_it_was_made(robot, route):
    robot.move(route[0])
    robot.tracker.suggest(Hypothesis(route[0], np.zeros((3, 3))))
    assert robot.tracker.update(robot.observe()).pose.is_near(route[0], 0.2, 0.1)
    errors_m = []
    for first in range(1, 70, 5):
        scans = robot.observe().scans
        for pose in route[first : first + 5]:
            robot.move(pose)
        estimate = robot.tracker.update(Observation(scans=scans, stamp_s=robot.stamp_s))
        errors_m.append(estimate.pose.distance_to(robot.pose))
    assert np.mean(errors_m) < 0.6  # Each scan is up to 2 m behind.


def test_wifi_alone_recovers_from_a_kidnapping(robot, route):
    robot.drive(route[:30])
    far = int(np.argmax([pose.distance_to(route[29]) for pose in route[:-30]]))
    results = robot.drive(route[far : far + 1], wheels=False)
    results += robot.drive(route[far + 1 : far + 30])
    assert not any(result.sure_and_wrong for result in results[3:])
    assert results[-1].ok
    assert results[-1].error_m < 1.5


def test_odometry_that_sticks_is_named_within_ten_metres(robot, route):
    robot.drive(route[:30])
    results = robot.drive(route[30:55], wheels=False)
    assert "odometry is stuck" in results[-1].estimate.reason
    assert not any(result.sure_and_wrong for result in results[-5:])
    robot.drive(route[55:57])
    assert robot.tracker.problems() == []
