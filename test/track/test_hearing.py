import math
from dataclasses import replace

import numpy as np
import pytest
from track.ring import twin

from wivi import Observation

WIFI_ALONE = {"image": None, "wifi": True}


@pytest.mark.parametrize("has_likelihood", [True, False])
def test_wifi_alone_finds_the_position_and_from_motion_the_heading(robot, has_likelihood):
    robot.localizer.has_likelihood = has_likelihood
    results = robot.drive(80, **WIFI_ALONE)
    assert not results[0].estimate.pose.has_heading
    assert all(result.inside_99 for result in results if result.ok)
    late = results[40:]
    assert all(result.ok for result in late)
    assert np.mean([result.error_m for result in late]) < 0.5
    assert max(abs(result.estimate.pose.turn_to(result.truth)) for result in late) < 0.3


def test_standing_still_makes_wifi_no_surer(robot):
    results = robot.drive(60, 0, **WIFI_ALONE)
    spreads = [np.trace(result.estimate.covariance[:2, :2]) for result in results]
    assert np.median(spreads[40:]) > 0.5 * spreads[0]
    assert math.isnan(results[-1].estimate.pose.yaw_rad)


def test_a_scan_that_comes_again_changes_nothing(robot):
    robot.drive(20, **WIFI_ALONE)
    scan = robot.scan()
    robot.tracker.update(Observation(scans=[scan], stamp_s=robot.stamp_s))
    robot.move()
    expected = robot.tracker.estimate()
    cached = replace(scan, stamp_s=robot.stamp_s)
    after = robot.tracker.update(Observation(scans=[scan, cached], stamp_s=robot.stamp_s))
    assert after.pose == expected.pose


def test_an_old_scan_counts_for_where_it_was_made(robot):
    errors_m = []
    for _ in range(20):
        scan = robot.scan()
        for _ in range(5):
            robot.move()
        estimate = robot.tracker.update(Observation(scans=[scan], stamp_s=robot.stamp_s))
        errors_m.append(estimate.pose.distance_to(robot.pose))
    assert np.mean(errors_m[10:]) < 0.8  # Each scan is 2 m behind.


def test_wifi_alone_recovers_from_a_kidnapping(robot):
    robot.drive(40, **WIFI_ALONE)
    robot.pose = twin(robot.pose)
    results = robot.drive(30, **WIFI_ALONE)
    assert not any(result.ok and result.error_m > 5 for result in results[3:])
    assert results[-1].ok
    assert results[-1].error_m < 1.5


def test_wifi_takes_over_from_dead_cameras_and_tells_the_twins_apart_for_them(robot):
    robot.drive(10, wifi=True)
    blind = robot.drive(60, **WIFI_ALONE)
    assert all(result.ok and result.inside_99 for result in blind)
    assert max(result.error_m for result in blind) < 1.0
    robot.localizer.belief = 0.4
    assert all(result.error_m < 0.1 for result in robot.drive(3))


def test_wifi_objects_to_dead_reckoning_after_a_kidnapping(robot):
    robot.drive(10, wifi=True)
    robot.pose = twin(robot.pose)
    results = robot.drive(8, **WIFI_ALONE)
    assert not any(result.ok and result.error_m > 5 for result in results[3:])


def test_a_survey_of_one_spot_makes_wifi_sure_of_nothing(robot):
    robot.localizer.points = robot.localizer.points[25:26]
    robot.localizer.wifi_log_likelihood = lambda observation, xy: np.zeros(len(xy))
    assert not any(result.ok for result in robot.drive(3, **WIFI_ALONE))
