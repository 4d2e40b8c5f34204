import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wivi.survey.points import (
    held_out_folds,
    place_groups,
    reference_points,
    spacing_m,
    survey_days,
)


def poses_at(xy):
    return np.column_stack([xy, np.zeros((len(xy), 2))])


@pytest.mark.parametrize(
    ("apart_m", "noise_m"), [(0.2, 0.0), (0.2, 0.01), (0.8, 0.05), (4.0, 0.08)]
)
def test_stops_become_the_reference_points(apart_m, noise_m):
    stops = apart_m * np.array([(x, y) for x in range(4) for y in range(3)])
    noise = np.random.default_rng(0).normal(0, noise_m, (96, 2))
    points, point = reference_points(poses_at(np.tile(stops, (8, 1)) + noise))
    assert len(points) == 12
    assert np.abs(points[point[:12], :2] - stops).max() < 0.1 * apart_m


@pytest.mark.parametrize(("grid_m", "expected_m"), [(None, 1.0), (2.0, 2.0)])
def test_a_survey_on_the_move_is_grouped_by_the_grid(grid_m, expected_m):
    path = np.column_stack([np.arange(0, 30, 0.07), np.zeros(429)])
    points, _ = reference_points(poses_at(path), grid_m)
    assert spacing_m(points) == pytest.approx(expected_m, rel=0.4)


@given(st.lists(st.tuples(st.floats(-20, 20), st.floats(-20, 20)), min_size=1, max_size=30))
def test_every_sample_is_near_its_point_and_every_point_has_a_sample(xy):
    points, point = reference_points(poses_at(xy))
    assert set(point) == set(range(len(points)))
    assert np.linalg.norm(points[point, :2] - xy, axis=1).max() < 2


def test_a_night_or_a_new_visit_starts_a_day():
    stamps_s = np.array([0, 60, 90_000, 5, 6])
    assert survey_days(stamps_s, np.array([0, 0, 0, 1, 1])).tolist() == [0, 0, 1, 2, 2]


def test_folds_are_runs_of_days_if_places_were_revisited():
    points, days = np.tile(np.arange(5), 6), np.repeat(np.arange(6), 5)
    assert held_out_folds(points, days, 3).tolist() == (days // 2).tolist()


def test_folds_are_whole_places_if_each_day_covered_other_ground():
    points = np.repeat(np.arange(10), 3)
    folds = held_out_folds(points, points // 5, 5).reshape(10, 3)
    assert (folds == folds[:, :1]).all()
    assert set(folds[:, 0]) == set(range(5))


def walks(apart_m):
    """Twenty walks of ten samples each, side by side, with a minute between them."""
    walk, step = np.divmod(np.arange(200), 10)
    return np.column_stack([step, apart_m * walk]), np.arange(200), 60.0 * walk + step


def test_overlapping_walks_are_held_out_whole():
    xy, points, stamps_s = walks(apart_m=1.0)
    folds = held_out_folds(points, 0 * points, 5, place_groups(xy, points, stamps_s))
    assert np.ptp(folds.reshape(20, 10), axis=1).max() == 0
    assert len(set(folds)) == 5


def test_walks_that_no_other_covers_are_held_out_point_by_point():
    xy, points, stamps_s = walks(apart_m=10.0)
    assert (place_groups(xy, points, stamps_s) == points).all()
