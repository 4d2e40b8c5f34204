from itertools import groupby

import pytest

from wivi.sim.scenarios import scenario

SEED = 3
"""One camera, and one room on each of two floors, of which the upper is not surveyed."""


@pytest.fixture(scope="module")
def made():
    return scenario(SEED, queries=60)


@pytest.fixture(scope="module")
def queries(made):
    return list(made.queries)


def test_the_tags_tell_surveyed_places_from_the_others(made, queries):
    assert 60 <= len(made.survey.samples) <= 150
    assert set(made.survey.floors) == set(made.survey.maps) == {"1"}
    places = {(truth.floor, tags.surveyed) for _, truth, tags in queries if truth}
    assert places == {("1", True), ("2", False)}
    assert not any(tags.exact_copy and (tags.surveyed or seen.scans) for seen, _, tags in queries)


def test_only_drives_have_odometry_and_each_keeps_its_faults(queries):
    assert len(queries) == 60
    assert all((seen.odometry is None) == (tags.drive is None) for seen, _, tags in queries)
    drives = [list(g) for n, g in groupby(queries, lambda q: q.tags.drive) if n is not None]
    assert len(drives) == 2
    assert all(len({query.tags.faults for query in drive}) == 1 for drive in drives)


def test_a_seed_always_gives_the_same_queries(queries):
    for ours, again in zip(queries[:6], scenario(SEED, 6).queries, strict=True):
        assert (ours.truth, ours.tags) == (again.truth, again.tags)
        assert [f.image for f in ours.observation.frames] == [f.image for f in again[0].frames]
