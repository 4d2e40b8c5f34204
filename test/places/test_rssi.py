from dataclasses import replace

import numpy as np
import pytest

from wivi import Observation, Pose, Scan, Status
from wivi.survey.sample import Sample
from wivi.wifi.rssi_map import merge_scans

ACCESS_POINTS = {"a": (0, 0), "b": (10, 0), "c": (0, 8), "d": (10, 8), "e": (5, 4), "f": (5, -2)}
GRID = [Pose(x, y, np.nan) for x in range(0, 11, 2) for y in range(0, 9, 2)]
ANYWHERE = [Pose(*xy) for xy in np.random.default_rng(1).uniform((0, 0), (10, 8), (100, 2))]


def scanned(poses, access_points=ACCESS_POINTS, visit=0, seed=0):
    random = np.random.default_rng(seed)

    def scan(pose):
        return Scan({
            name: -35 - 30 * np.log10(1 + pose.distance_to(Pose(*xy))) + random.normal(0, 2)
            for name, xy in access_points.items()
        })  # fmt: skip

    return [Sample(Observation(scans=[scan(pose)]), pose, visit) for pose in poses]


def answers(places, samples):
    return [places.interpolate(places.rank(sample.observation)) for sample in samples]


def mean_error_m(places, samples):
    pairs = zip(answers(places, samples), samples, strict=True)
    return np.mean([estimate.pose.distance_to(sample.pose) for estimate, sample in pairs])


@pytest.fixture(scope="module")
def places(trained):
    return trained(scanned(GRID * 4))


def test_answers_lie_between_the_surveyed_points_and_within_their_ellipses(places):
    queries = scanned(ANYWHERE, seed=1)
    squares = []
    for estimate, query in zip(answers(places, queries), queries, strict=True):
        miss = estimate.pose.xy - query.pose.xy
        squares.append(miss @ np.linalg.solve(estimate.covariance[:2, :2], miss))
        assert not estimate.pose.has_heading
    assert mean_error_m(places, queries) < 1.0
    assert 0.88 <= np.mean(np.array(squares) < 5.99) <= 1.0


def test_the_likeliest_area_holds_the_robot(places):
    area = places.rank(scanned([Pose(5, 3)])[0].observation).areas[0]
    assert Pose(area.x, area.y).distance_to(Pose(5, 3)) < area.radius_m + 1


def test_new_and_reordered_access_points_change_nothing(places):
    (scan,) = scanned([Pose(3, 3)])[0].observation.scans
    changed = Scan({"new": -30.0, **dict(reversed(scan.rssi_dbm.items()))})
    before, after = (places.rank(Observation(scans=[s])) for s in (scan, changed))
    assert after.point_probabilities == pytest.approx(before.point_probabilities)


def test_an_access_point_that_has_gone_does_little_harm(places):
    rest = {name: xy for name, xy in ACCESS_POINTS.items() if name != "c"}
    assert mean_error_m(places, scanned(ANYWHERE, rest, seed=1)) < 1.3


def test_an_access_point_that_has_moved_is_outvoted(places):
    assert mean_error_m(places, scanned(ANYWHERE, {**ACCESS_POINTS, "b": (0, 4)}, seed=1)) < 1.8


def test_unknown_access_points_are_another_building(places):
    strangers = Observation(scans=[Scan({"x": -40.0, "y": -50.0})])
    assert places.interpolate(places.rank(strangers)).status is Status.LOST


def test_the_likelihood_is_smooth_and_peaks_at_the_robot(places):
    xy = np.column_stack([np.linspace(0, 10, 1001), np.full(1001, 3.3)])
    values = places.wifi_log_likelihood(scanned([Pose(7, 3.3)])[0].observation, xy)
    assert xy[values.argmax(), 0] == pytest.approx(7, abs=1.2)
    assert np.abs(np.diff(values)).max() < 0.02 * np.ptp(values)


def test_places_that_sound_alike_are_kept_apart(trained):
    middle, line = {"a": (10, 0), "b": (10, 1)}, [Pose(x / 2, 0) for x in range(41)]
    (estimate,) = answers(trained(scanned(line * 4, middle)), scanned([Pose(6, 0)], middle))
    assert estimate.status is Status.AMBIGUOUS
    assert sorted(h.pose.x for h in estimate.hypotheses[:2]) == pytest.approx([6, 14], abs=1.5)


def test_a_newer_survey_wins_where_it_disagrees(trained, places):
    elsewhere = dict(zip(ACCESS_POINTS, reversed(ACCESS_POINTS.values()), strict=True))
    both = trained(scanned(GRID * 8, elsewhere) + scanned(GRID * 4, visit=1))
    queries = scanned(ANYWHERE, seed=1)
    assert mean_error_m(both, queries) < 1.05 * mean_error_m(places, queries)


@pytest.mark.parametrize("points", [1, 2, 3])
def test_a_survey_of_a_few_points_trains(trained, points):
    samples = scanned(GRID[:points])
    (estimate,) = answers(trained(samples), samples[-1:])
    assert estimate.pose.distance_to(samples[-1].pose) < 2.5
    assert np.linalg.eigvalsh(estimate.covariance).min() > 0


def test_scans_from_far_back_and_placeholders_count_for_little():
    here = Scan({"a": -50.0, "b": 100.0, "c": np.nan})
    merged = merge_scans([replace(here, rssi_dbm={"a": -80.0}, offset=Pose(-3, 0)), here])
    assert merged == {"a": pytest.approx(-50, abs=1)}
