"""The real localizer and the tracker, among exact copies of one room."""

from dataclasses import replace

import numpy as np
import pytest
from track.robot import circle, unlit

from wivi import Hypothesis, Pose, Status
from wivi.sim import drives
from wivi.sim.trajectory import Speeds

RVIZ = np.diag([0.25, 0.25, 0.07])


def test_ambiguous_fixes_do_not_become_ok_by_driving(courier, copies):
    results, sure_alone = [], 0
    for pose in circle(copies, 12, floor="2", step_m=1.2):
        results += courier.drive([pose], wifi=False)
        sure_alone += courier.tracker.last_fix.status is Status.OK
    assert not any(result.sure_and_wrong for result in results)
    doubtful = [result.estimate for result in results if not result.ok]
    assert len(doubtful) >= 11 - sure_alone >= 8
    assert "start pose" in doubtful[-1].reason


def test_wifi_tells_the_copies_apart_and_the_track_keeps_that_when_wifi_stops(courier, copies):
    results = courier.drive(circle(copies, 8, floor="2"))
    results += courier.drive(circle(copies, 6, first=8, floor="2"), wifi=False)
    assert all(result.ok and result.error_m < 0.05 for result in results[2:])


@pytest.mark.parametrize(("floor", "room"), [("3", 0), ("1", 1)])
def test_an_unsurveyed_copy_is_not_taken_for_a_surveyed_one(courier, copies, floor, room):
    results = courier.drive(circle(copies, 6, 0, room, floor))
    assert not any(result.sure_and_wrong for result in results)


def test_driving_into_an_unsurveyed_copy_is_never_ok_there_even_without_wifi(courier, copies):
    start, goal = (circle(copies, 1, 0, room, "1")[0] for room in (0, 1))
    poses = drives.navigate(copies.building.maps["1"], start, goal, Speeds()).every(1.0)
    courier.tracker.suggest(Hypothesis(start, RVIZ))
    results = courier.drive([*poses, *circle(copies, 6, 0, 1, "1")], 1.0, wifi=False)
    assert results[0].ok
    assert not any(result.sure_and_wrong for result in results)
    arrived = results[len(poses) - 1]
    assert arrived.estimate.status is Status.AMBIGUOUS
    near = (h for h in arrived.estimate.hypotheses if h.pose.is_near(arrived.truth, 0.5))
    assert sum(h.probability for h in near) > 0.05


def test_wifi_notices_a_kidnapping_to_the_same_pose_in_a_copy(courier, copies):
    courier.drive(circle(copies, 8, floor="1"))
    results = courier.drive(circle(copies, 6, first=8, floor="2"))
    assert not any(result.sure_and_wrong for result in results)
    assert all(result.ok for result in results[3:])


def test_a_start_pose_decides_between_copies_without_driving(courier, copies):
    (pose,) = circle(copies, 1, floor="2")
    assert not courier.drive([pose], wifi=False)[0].ok
    courier.tracker.suggest(Hypothesis(pose @ Pose(0.3, -0.2, 0.15), RVIZ))
    results = courier.drive([pose] * 4, wifi=False)
    assert all(result.ok and result.error_m < 0.05 for result in results)


def test_wifi_overrules_a_start_pose_in_the_wrong_copy(courier, copies):
    courier.tracker.suggest(Hypothesis(circle(copies, 1, floor="1")[0], RVIZ))
    results = courier.drive(circle(copies, 8, floor="2"))
    assert not any(result.sure_and_wrong for result in results)
    assert results[-1].ok


@pytest.mark.parametrize("floor", ["1", "2"])
def test_a_remembered_pose_is_preferred_but_not_believed(courier, copies, floor):
    courier.tracker.remember(Hypothesis(circle(copies, 1, floor=floor)[0], 1e-4 * np.eye(3)))
    estimate = courier.drive(circle(copies, 1, floor="2") * 2, wifi=False)[-1].estimate
    assert (estimate.status, estimate.floor) == (Status.AMBIGUOUS, floor)


@pytest.mark.parametrize("floor", ["1", "2", "3"])
def test_after_a_lift_ride_only_new_wifi_tells_the_floor(courier, copies, floor):
    assert courier.drive(circle(copies, 5, floor="1"))[-1].ok
    (late,) = courier.observe(images=False).scans
    late = replace(late, rssi_dbm={name: dbm - 1 for name, dbm in late.rssi_dbm.items()})
    ride = courier.drive([None] * 2, 1.0)
    ride += courier.drive([None], 1.0, condition=lambda seen: replace(seen, scans=[late]))
    ride += courier.drive([None], 0.5)
    assert not any(result.ok for result in ride[1:])
    assert "lift" in ride[-1].estimate.reason
    assert not courier.drive(circle(copies, 1, 4, floor=floor), wifi=False)[0].ok
    results = courier.drive(circle(copies, 3, 5, floor=floor))
    assert not any(result.sure_and_wrong for result in results)
    assert results[-1].ok == (floor != "3")


def test_a_robot_that_parks_in_the_dark_and_hears_wifi_is_not_in_a_lift(courier, copies):
    poses = circle(copies, 8, floor="2")
    courier.drive(poses)
    results = courier.drive(poses[-1:] * 12, 2.0, condition=unlit)
    assert all(result.ok and result.error_m < 0.05 for result in results[2:])
    assert courier.tracker.problems() == []
