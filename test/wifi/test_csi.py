from dataclasses import replace

import numpy as np
import pytest

from wivi import Csi, Observation, Pose, Status
from wivi.estimate import sigma_m
from wivi.survey.sample import Sample
from wivi.wifi.csi_features import csi_features

SPOTS = [Pose(x, y, np.nan) for x in range(4) for y in range(3)]


def window(channel, day, sender="a", shape=(3, 2, 30), echoes=6):
    """A channel that drifts a little each day, through gain control and unsteady clocks."""

    def paths(seed):
        gains = np.random.default_rng(seed).normal(size=(*shape[:2], echoes, 2)) @ [1, 1j]
        return gains @ np.exp(
            -2j * np.pi * np.outer(np.arange(echoes), np.arange(shape[2])) / shape[2]
        )

    random = np.random.default_rng([day, *channel])
    offset, slope, gain = random.uniform(0.5, 3, (3, 8, 1, 1, 1))
    clocks = gain * np.exp(1j * (3 * offset + slope * np.arange(shape[2]) / 30))
    values = ((paths(channel) + 0.25 * paths([*channel, day + 1])) * clocks).astype(np.complex64)
    subcarriers, antennas = np.arange(shape[2], dtype=np.int16), tuple(range(shape[0]))
    return Csi(values, subcarriers, np.zeros(8), np.full(8, -50, np.float32), antennas, sender)


def survey(days, windows=lambda spot, day: [window([spot], day)]):
    return [
        Sample(Observation(csi=windows(spot, day), stamp_s=86_400 * day), pose)
        for day in days
        for spot, pose in enumerate(SPOTS)
    ]


def two_senders(spot, day):
    return [window([spot], day, "a"), window([spot, 7], day, "b")]


@pytest.fixture(scope="module")
def room(trained):
    return trained(survey(range(4), two_senders))


def test_amplitudes_and_phases_survive_gain_clocks_and_jumps():
    steady = window([0], 0)
    random = np.random.default_rng(0)
    jumps = 1j ** random.integers(4, size=(8, 3, 1, 1)) * np.array([[1], [-1]])
    shaken = replace(steady, values=(steady.values * jumps * 37).astype(np.complex64))
    before, after = (csi_features(w, (0, 1, 2), 2) for w in (steady, shaken))
    same = [np.allclose(a, b, atol=1e-2) for a, b in zip(before, after, strict=True)]
    assert same.count(False) == 2  # The phase between antennas and its steadiness.


def test_spots_are_found_on_another_day(room):
    assert room.mean_error_m(survey([9], two_senders)) < 0.1


def test_a_survey_of_one_day_still_recognises_its_spots(trained):
    assert trained(survey([0])).mean_error_m(survey([9])) < 0.3


def test_an_unknown_sender_is_told_by_its_channel(room):
    assert room.mean_error_m(survey([9], lambda spot, day: [window([spot, 7], day, "")])) < 0.1


def test_a_survey_without_senders_serves_a_known_one(trained):
    anonymous = survey(range(3), lambda spot, day: [window([spot], day, "")])
    assert trained(anonymous).mean_error_m(survey([9])) < 0.1


def test_a_window_with_fewer_antennas_and_streams_counts(room):
    def narrow(spot, day):
        whole = window([spot], day)
        return [replace(whole, values=whole.values[:, ::2, :1], antennas=(0, 2))]

    assert room.mean_error_m(survey([9], narrow)) < 0.5


def test_a_link_that_says_nothing_does_no_harm(trained):
    def with_noise(spot, day):
        return [window([spot], day), window([spot, day, 5], day, "noise")]

    assert trained(survey(range(4), with_noise)).mean_error_m(survey([9], with_noise)) < 0.1


@pytest.mark.parametrize("shape", [(1, 1, 52), (2, 2, 996), (1, 1, 1)])
def test_any_shape_trains(trained, shape):
    def windows(spot, day):
        unmeasured = np.full(8, np.nan, np.float32)
        return [replace(window([spot], day, shape=shape), power_dbm=unmeasured)]

    limit_m = 0.3 if shape[2] > 1 else 2
    assert trained(survey(range(3), windows)).mean_error_m(survey([9], windows)) < limit_m


def test_strangers_and_empty_packets_are_no_signal(room):
    known = window([0], 0)
    useless = [
        replace(known, sender="stranger"),
        replace(known, receiver="elsewhere"),
        replace(known, values=0 * known.values),
        replace(known, values=np.nan * known.values),
        known[:0],
    ]
    assert [room.radio.log_ratio(Observation(csi=[csi])) for csi in useless] == [None] * 5


def test_a_room_with_other_echoes_is_rejected(room):
    elsewhere = survey([9], lambda spot, day: [window([spot, 3], day, echoes=1)])
    assert room.ratios_at_labels(elsewhere).max() < -3
    assert all(room.locate(s.observation).status is Status.LOST for s in elsewhere)


def test_a_restart_of_the_card_is_not_another_room(room):
    def restarted(spot, day):
        before = window([spot], day)
        turns = np.array([1, 1j, -1], np.complex64)[:, None, None]
        return [replace(before, values=before.values * turns)]

    assert room.ratios_at_labels(survey([9], restarted)).min() > 0


def test_a_long_window_widens_the_ellipse_only_if_the_robot_moved(room):
    still = replace(window([0], 9), stamps_s=np.linspace(0, 20, 8))
    on_the_way = np.array([window([0, step], 9).values[0] for step in range(8)])
    moved = replace(still, values=on_the_way)
    sigmas_m = [sigma_m(room.locate(Observation(csi=[w])).covariance) for w in (still, moved)]
    assert sigmas_m[0] < 1 and sigmas_m[1] > 3


def test_every_window_of_a_large_survey_is_kept(trained):
    def sample(spot, day):
        observation = Observation(csi=[window([spot], day, shape=(2, 1, 30))[:1]])
        return Sample(observation, Pose(spot % 40, spot // 40))

    hall = trained([sample(spot, 0) for spot in range(1600)])
    assert len(hall.radio.csi[0].examples) == 1600
    assert hall.size_bytes < 500 * 1600
    assert hall.mean_error_m([sample(spot, 0) for spot in range(0, 1600, 80)]) < 0.2
