from dataclasses import replace

import numpy as np
import pytest

from wivi import Observation, Pose, Scan, Status
from wivi.estimate import sigma_m
from wivi.geometry.occupancy import FREE, OccupancyMap
from wivi.survey.sample import Sample
from wivi.train.wifi import rssi
from wivi.wifi.rssi_map import merge_scans

ACCESS_POINTS = {"a": (0, 0), "b": (10, 0), "c": (0, 8), "d": (10, 8), "e": (5, 4), "f": (5, -2)}
GRID = [Pose(x, y, np.nan) for x in range(0, 11, 2) for y in range(0, 9, 2)]
ANYWHERE = [Pose(*xy) for xy in np.random.default_rng(1).uniform((0, 0), (10, 8), (100, 2))]


def scanned(poses, access_points=ACCESS_POINTS, visit=0, seed=0, gain_db=0.0, floor_dbm=-90.0):
    random, names = np.random.default_rng(seed), np.array(list(access_points))
    spots = np.array(list(access_points.values()))

    def scan(pose):
        loss_db = 30 * np.log10(1 + np.linalg.norm(spots - pose.xy, axis=1))
        dbm = gain_db - 45 - loss_db + random.normal(0, 2, len(spots))
        heard = dbm > floor_dbm
        return Scan(dict(zip(names[heard].tolist(), dbm[heard].tolist(), strict=True)))

    return [Sample(Observation(scans=[scan(pose)]), pose, visit) for pose in poses]


def also_hearing(samples, rssi_dbm):
    scans = [Scan({**s.observation.scans[0].rssi_dbm, **rssi_dbm}) for s in samples]
    return [Sample(Observation(scans=[a]), s.pose) for a, s in zip(scans, samples, strict=True)]


QUERIES = scanned(ANYWHERE, seed=1)


@pytest.fixture(scope="module")
def room(trained):
    return trained(scanned(GRID * 4))


def test_answers_lie_between_the_surveyed_points_and_within_their_ellipses(room):
    assert room.mean_error_m(QUERIES) < 1.0
    assert room.share_ok(QUERIES) >= 0.95
    assert room.share_in_ellipse(QUERIES) >= 0.88
    assert not room.locate(QUERIES[0].observation).pose.has_heading


def test_a_scan_from_the_survey_speaks_for_its_place(room):
    assert np.quantile(room.ratios_at_labels(QUERIES), 0.05) > 0
    means = [np.exp(room.radio.log_ratio(query.observation)).mean() for query in QUERIES]
    assert 1 < np.median(means) < 2.1


def test_the_modes_share_the_mean_ratio(room):
    ratio = room.radio.log_ratio(QUERIES[0].observation)
    total = sum(np.exp(mode.evidence.wifi) for mode in room.radio.modes(ratio))
    assert total == pytest.approx(np.exp(ratio).mean(), rel=0.05)


def test_new_and_reordered_access_points_do_not_move_the_answer(room):
    (scan,) = QUERIES[0].observation.scans
    changed = Scan({"hotspot": -30.0, "new": -80.0, **dict(reversed(scan.rssi_dbm.items()))})
    before, after = (room.radio.log_ratio(Observation(scans=[s])) for s in (scan, changed))
    assert after == pytest.approx(before)


def test_an_access_point_that_has_gone_does_little_harm(room):
    queries = scanned(ANYWHERE, {k: xy for k, xy in ACCESS_POINTS.items() if k != "c"}, seed=1)
    assert room.mean_error_m(queries) < 1.3
    assert room.ratios_at_labels(queries).min() > -3


def test_an_access_point_that_has_moved_is_outvoted(room):
    queries = scanned(ANYWHERE, {**ACCESS_POINTS, "b": (0, 4)}, seed=1)
    assert room.mean_error_m(queries) < 1.9
    assert np.mean(room.ratios_at_labels(queries) < -3) <= 0.02


@pytest.mark.parametrize("gain_db", [-15, 10])
def test_another_adapter_finds_the_same_places(room, gain_db):
    queries = scanned(ANYWHERE, seed=1, gain_db=gain_db)
    assert room.mean_error_m(queries) < 1.5
    assert room.share_in_ellipse(queries) >= 0.85
    assert np.mean(room.ratios_at_labels(queries) < -3) <= 0.02


def test_unknown_access_points_are_another_building(room):
    strangers = Observation(scans=[Scan({"x": -40.0, "y": -50.0})])
    assert room.radio.log_ratio(strangers).max() < -5
    assert room.locate(strangers).status is Status.LOST


def test_the_floor_above_is_rejected_though_it_hears_this_one(room):
    through_ceiling = scanned(ANYWHERE, seed=1, gain_db=-20)
    above = also_hearing(through_ceiling, {f"own {i}": -45.0 - 3 * i for i in range(6)})
    assert np.mean(room.ratios_at_labels(above) > -1) <= 0.05
    assert room.share_ok(above) <= 0.05


def test_the_unsurveyed_half_of_a_corridor_is_not_its_twin(trained):
    along = {str(x): (x, 2) for x in range(0, 41, 8)}
    half = trained(scanned([Pose(x / 2, 0) for x in range(36)] * 2, along))
    outside = scanned([Pose(x / 2, 0) for x in range(52, 80)], along, seed=1)
    at_twins = [replace(query, pose=Pose(40 - query.pose.x, 0)) for query in outside]
    assert half.ratios_at_labels(at_twins).max() < -3
    assert half.share_ok(outside) <= 0.05


def test_the_ellipse_reaches_into_an_unsurveyed_room_that_the_map_shows(trained, room):
    two_rooms = OccupancyMap(np.full((80, 200), FREE, np.int8), 0.1, Pose(0, 0))
    mapped = trained(scanned(GRID * 4), {"": two_rooms})
    next_door = scanned([Pose(13.5, y) for y in np.linspace(1, 7, 30)], seed=1)
    assert mapped.share_in_ellipse(next_door, 13.8) == 1
    assert room.share_in_ellipse(next_door, 13.8) < 0.9
    far_side = scanned([Pose(1, 4)])[0].observation
    assert mapped.locate(far_side).covariance == pytest.approx(room.locate(far_side).covariance)


def test_no_readings_are_no_signal(room):
    assert room.radio.log_ratio(Observation()) is None
    assert room.radio.log_ratio(Observation(scans=[Scan({})])) is None


def test_the_ratio_is_smooth_and_peaks_at_the_robot(room):
    xy = np.column_stack([np.linspace(0, 10, 1001), np.full(1001, 3.3)])
    values = room.radio.at(room.radio.log_ratio(scanned([Pose(7, 3.3)])[0].observation), xy)
    assert xy[values.argmax(), 0] == pytest.approx(7, abs=1.2)
    assert np.abs(np.diff(values)).max() < 0.02 * np.ptp(values)


def test_wifi_speaks_for_no_position_far_from_the_survey(room):
    ratio = room.radio.log_ratio(scanned([Pose(10, 4)])[0].observation)
    at_edge, beyond = room.radio.at(ratio, np.array([[10.0, 4], [30, 4]]))
    assert at_edge > 1 and beyond < 0.01


def test_places_that_sound_alike_are_kept_apart(trained):
    middle, line = {"a": (10, 0), "b": (10, 1)}, [Pose(x / 2, 0) for x in range(41)]
    (query,) = scanned([Pose(6, 0)], middle)
    estimate = trained(scanned(line * 4, middle)).locate(query.observation)
    assert estimate.status is Status.AMBIGUOUS
    assert sorted(h.pose.x for h in estimate.hypotheses[:2]) == pytest.approx([6, 14], abs=1.5)


def test_wifi_that_is_the_same_everywhere_is_ambiguous(trained):
    far = {"a": (5, 400), "b": (400, 4)}
    flat = trained(scanned(GRID * 4, far, gain_db=50))
    assert flat.share_ok(scanned(ANYWHERE[:20], far, seed=1, gain_db=50)) <= 0.1


def test_a_newer_survey_wins_where_it_disagrees(trained, room):
    elsewhere = dict(zip(ACCESS_POINTS, reversed(ACCESS_POINTS.values()), strict=True))
    both = trained(scanned(GRID * 8, elsewhere) + scanned(GRID * 4, visit=1))
    assert both.mean_error_m(QUERIES) < 1.05 * room.mean_error_m(QUERIES)


@pytest.mark.parametrize("points", [1, 2, 3])
def test_a_survey_of_a_few_points_trains(trained, points):
    samples = scanned(GRID[:points])
    estimate = trained(samples).locate(samples[-1].observation)
    assert estimate.pose.distance_to(samples[-1].pose) < 2.5
    assert np.linalg.eigvalsh(estimate.covariance).min() > 0


@pytest.mark.parametrize("points", [3, 4, 6])
def test_a_survey_of_a_few_points_is_not_overconfident_between_them(trained, points):
    stops = [Pose(x, y) for x, y in [(2, 2), (8, 2), (2, 6), (8, 6), (5, 2), (5, 6)][:points]]
    between = np.random.default_rng(0).dirichlet(np.ones(points), 40) @ [stop.xy for stop in stops]
    queries = scanned([Pose(*xy) for xy in between], seed=1)
    assert trained(scanned(stops * 20)).share_in_ellipse(queries) >= 0.95


def test_the_addresses_of_one_radio_count_once(trained):
    def with_copies(sample):
        dbm = sample.observation.scans[0].rssi_dbm["a"]
        return also_hearing([sample], {f"a{i}": dbm for i in range(3)})[0]

    radio = trained([with_copies(sample) for sample in scanned(GRID * 4)]).radio
    independence = dict(zip(radio.rssi.names, radio.rssi.independence, strict=True))
    assert independence["a"] == pytest.approx(1 / 4, abs=0.03)
    assert independence["e"] > 0.9


def test_a_large_survey_keeps_its_size_and_its_accuracy(trained, monkeypatch):
    monkeypatch.setattr(rssi, "_MIN_ENTRIES", 0)
    random = np.random.default_rng(0)
    many = {str(i): xy for i, xy in enumerate(random.uniform(0, 40, (300, 2)))}
    survey = scanned([Pose(*xy) for xy in random.uniform(0, 40, (500, 2))], many, floor_dbm=-82)
    hall = trained(survey)
    assert len(hall.radio.rssi.node_cells) < len(hall.radio.cells) / 4
    assert hall.size_bytes < 2500 * len(survey)
    poses = [Pose(*xy) for xy in random.uniform(2, 38, (40, 2))]
    assert hall.mean_error_m(scanned(poses, many, seed=1, floor_dbm=-82)) < 1.0


def test_held_out_ratios_have_not_seen_their_own_place(trained):
    samples = scanned(GRID * 4)
    samples[7 :: len(GRID)] = also_hearing(
        samples[7 :: len(GRID)], {"a": -20.0, "d": -20.0, "e": -85.0}
    )
    odd = trained(samples)
    assert len(odd.held_out) == len(samples)
    seen = odd.ratios_at_labels(samples[7:8])
    assert odd.radio.at(odd.held_out[7], samples[7].pose.xy[None]) < seen - 1


def test_a_poor_fit_has_a_wider_ellipse(room):
    ratio = room.radio.log_ratio(QUERIES[0].observation)
    good, poor = (room.radio.modes(ratio + nats)[0] for nats in (0, -2))
    assert poor.pose.xy == pytest.approx(good.pose.xy, abs=1e-3)
    assert sigma_m(poor.covariance) > 3 * sigma_m(good.covariance)


def test_an_old_scan_has_a_wider_ellipse(room):
    (scan,) = QUERIES[0].observation.scans
    old = Observation(scans=[replace(scan, offset=Pose(-4, 0))])
    growth = room.locate(old).covariance - room.locate(QUERIES[0].observation).covariance
    assert np.trace(growth) == pytest.approx(16, rel=0.01)


def test_scans_from_far_back_and_placeholders_count_for_little():
    here = Scan({"a": -50.0, "b": 100.0, "c": np.nan})
    merged = merge_scans([replace(here, rssi_dbm={"a": -80.0}, offset=Pose(-3, 0)), here])
    assert merged == {"a": pytest.approx(-50, abs=1)}
