from dataclasses import replace

import cv2
import numpy as np
import pytest

from wivi import Pose, WiviError
from wivi.geometry.occupancy import FREE
from wivi.sim import drives
from wivi.sim.radio import Card
from wivi.sim.simulator import Simulator
from wivi.sim.site import TINY, Site

FACING_WEST = Pose(2.0, 2.0, np.pi)


def likeness(first, second):
    return np.corrcoef(first.grey().ravel(), second.grey().ravel())[0, 1]


def test_a_site_always_gives_the_same_signals(simulator):
    first, second = (s.observe(FACING_WEST, 5.0) for s in (simulator, Simulator(Site(TINY))))
    assert [f.image for f in first.frames] == [f.image for f in second.frames]
    assert first.scans == second.scans
    assert np.array_equal(first.csi[0].values, second.csi[0].values)


@pytest.mark.parametrize("name", ["front", "left"])
def test_images_agree_with_the_calibration_to_a_fraction_of_a_pixel(simulator, name):
    """Features on the west wall land where its plane and the two poses say that they will."""
    camera = simulator.cameras[name]
    poses = [
        Pose(x, y, np.pi + turn - camera.rpy[2]) for x, y, turn in [(2, 2, 0), (1.7, 2.1, 0.15)]
    ]
    first, second = (simulator.frame(name, pose).grey() for pose in poses)
    here, there = (pose.matrix @ camera.base_from_optical for pose in poses)
    rays = camera.rays(np.mgrid[:90, :320][::-1].reshape(2, -1).T) @ there[:3, :3].T
    on_wall = there[:3, 3] + rays * (0.05 - there[0, 3]) / rays[:, :1]
    pixels = camera.project((on_wall - here[:3, 3]) @ here[:3, :3]).astype(np.float32)
    predicted = cv2.remap(first, pixels.reshape(90, 320, 2), None, cv2.INTER_LINEAR)
    corners = cv2.goodFeaturesToTrack(second[:90], 40, 0.05, 5)
    found = cv2.calcOpticalFlowPyrLK(second[:90], predicted, corners, None, maxLevel=0)[0]
    assert np.median(np.linalg.norm(found - corners, axis=2)) < 0.1


def test_a_later_day_looks_different_but_keeps_the_map(simulator, later_simulator):
    before, after = (s.observe(FACING_WEST).frames for s in (simulator, later_simulator))
    assert 0.5 < min(map(likeness, before, after)) < 0.95
    assert np.array_equal(
        simulator.building.occupancy.cells, later_simulator.building.occupancy.cells
    )


def test_the_twin_rooms_differ_in_a_poster_and_in_wifi():
    simulator = Simulator(Site(rooms=2))
    one, other = (simulator.observe(p) for p in (FACING_WEST, simulator.building.twin(FACING_WEST)))
    alike = sorted(map(likeness, one.frames, other.frames))
    assert alike[0] < 0.9 < 0.95 < alike[-1]
    heard, heard_there = one.scans[0].rssi_dbm, other.scans[0].rssi_dbm
    assert max(abs(heard[address] - heard_there[address]) for address in heard) > 8


def test_redecorating_changes_only_its_own_quarter():
    before, after = Simulator(Site(rooms=4)), Simulator(Site(rooms=4, redecorated=1))
    inside, outside = Pose(6.5, 2.0), Pose(2.0, 2.0)
    assert after.building.quarter([inside.xy, outside.xy]).tolist() == [1, 0]
    assert likeness(before.frame("front", inside), after.frame("front", inside)) < 0.8
    assert likeness(before.frame("front", outside), after.frame("front", outside)) > 0.999


def test_moving_an_access_point_changes_only_its_own_signal():
    sites = Site(), Site(moved_access_point=0)
    before, after = (Simulator(site, {}).observe(FACING_WEST).scans[0].rssi_dbm for site in sites)
    moved, *others = (before[address] - after[address] for address in before)
    assert moved > 8
    assert not any(others)


def test_csi_has_a_steady_shape_under_its_random_phase_and_gain():
    card = Card(antennas=2, streams=1, subcarriers=tuple(range(-26, 27)))
    window = Simulator(Site(TINY), {}, card).observe(FACING_WEST).csi[0]
    assert window.values.shape == (32, 2, 1, 53)
    amplitudes = np.abs(window.values).reshape(32, -1)
    assert np.corrcoef(amplitudes).min() > 0.8
    assert amplitudes.mean(axis=1).std() > 0.1 * amplitudes.mean()
    assert abs(np.exp(1j * np.angle(window.values[:, 0, 0, 0])).mean()) < 0.5


def test_a_survey_stays_on_free_floor_reaches_each_quarter_and_its_odometry_drifts():
    simulator = Simulator(Site(rooms=4), cameras={})
    survey = drives.survey(simulator, spacing_m=2.0, period_s=2.0)
    assert (survey.maps.get("").at(survey.poses[:, :2]) == FREE).all()
    assert set(simulator.building.quarter(survey.poses[:, :2])) == {0, 1, 2, 3}
    first, last = survey.samples[0], survey.samples[-1]
    assert 0.05 < (first.pose @ last.observation.odometry).distance_to(last.pose) < 3


@pytest.mark.parametrize("fault", [{"rooms": 3}, {"rooms": 10**6}, {"redecorated": 4}, {"day": -1}])
def test_an_impossible_site_is_refused(fault):
    with pytest.raises(WiviError, match=str(*fault.values())):
        replace(Site(), **fault)


def test_the_shared_survey_and_queries_have_every_signal(sim_survey, sim_queries):
    for observation in (sim_survey.samples[-1].observation, sim_queries[0][0]):
        assert (len(observation.frames), len(observation.csi), len(observation.scans)) == (4, 2, 1)
