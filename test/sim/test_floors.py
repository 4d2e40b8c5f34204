import numpy as np
import pytest

from wivi import Pose, WiviError
from wivi.geometry.occupancy import FREE
from wivi.sim import drives
from wivi.sim.coverage import Coverage
from wivi.sim.rig import camera_ring, four_cameras
from wivi.sim.robot import Robot
from wivi.sim.simulator import Simulator
from wivi.sim.site import Site

SITE = Site(rooms=2, floors=2)
IN_PLAN = Pose(2.25, 2.0, np.pi)


def test_each_floor_is_surveyed_in_its_own_map_frame():
    survey = drives.survey(Simulator(SITE, {}), spacing_m=2.0, period_s=4.0)
    assert set(survey.floors) == {"1", "2"}
    upstairs = survey.poses[survey.floors == "2", :2]
    assert (survey.maps["2"].at(upstairs) == FREE).all()
    assert not (survey.maps["1"].at(upstairs) == FREE).all()


def test_wifi_is_loudest_from_the_robots_own_floor():
    radio = Simulator(SITE, {}).radio
    below, above = (radio.scan(SITE.to_map(IN_PLAN, floor)).rssi_dbm for floor in "12")
    gains_db = [below.get(name, -90) - above.get(name, -90) for name in sorted(below | above)]
    assert min(gains_db[:4]) > 5
    assert max(gains_db[4:]) < -5


def test_in_the_lift_the_odometry_is_still_the_view_is_blank_and_no_wifi_is_heard():
    simulator = Simulator(Site(1, floors=2), camera_ring(1))
    start, goal = (simulator.site.to_map(Pose(2.25, 2.5), floor) for floor in "12")
    drive = list(simulator.queries(drives.by_lift(simulator.building, start, goal, 1.0, 3.0)))
    ride = [seen for seen, pose in drive if pose is None]
    assert (len(ride), drive[0][1].floor, drive[-1][1].floor) == (3, "1", "2")
    assert len({seen.odometry for seen in ride}) == 1
    assert all(s.frames[0].is_blank() and not (s.scans[0].rssi_dbm or s.csi) for s in ride)
    assert max(seen.odometry.distance_to(Pose()) for seen, _ in drive) < 1


def test_the_robots_wheels_notice_nothing_of_a_ride():
    robot = Robot(SITE, SITE.to_map(IN_PLAN, "1"), 0.0)
    robot.ride("2", 5.0)
    robot.advance_to(4.0)
    assert (robot.in_lift, robot.pose.floor) == (True, "1")
    for time_s in (5.0, 6.0):
        robot.advance_to(time_s)
    assert not robot.in_lift
    assert robot.pose.distance_to(SITE.to_map(IN_PLAN, "2")) < 1e-9
    assert robot.odometer.odom_from_base.distance_to(Pose()) < 1e-6


@pytest.mark.parametrize(
    ("likeness", "same"), [("exact", True), ("furniture", False), ("posters", False)]
)
def test_only_an_exact_copy_looks_surveyed_to_four_cameras(likeness, same):
    site = Site(rooms=1, floors=2, floor_likeness=likeness)
    simulator = Simulator(site, four_cameras((160, 120)))
    coverage, upstairs = Coverage(simulator.building, [("1", 0)]), site.to_map(IN_PLAN, "2")
    assert not coverage.covers(upstairs)
    assert coverage.looks_surveyed(simulator, upstairs, simulator.cameras) == same


def test_a_floor_that_the_site_lacks_is_refused():
    with pytest.raises(WiviError, match="no floor '3'"):
        Simulator(SITE, {}).observe(Pose(floor="3"))
