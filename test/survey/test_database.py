import math
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wivi import Camera, Csi, Frame, Observation, Pose, Scan, WiviError
from wivi.geometry.occupancy import OccupancyMap
from wivi.summary import database_lines
from wivi.survey.database import SurveyDatabase
from wivi.survey.records import State
from wivi.survey.sample import Sample

MAP = OccupancyMap(np.array([[0, 100, -1]], np.int8), 0.05, Pose(1, 2, 3))
CAMERA = Camera((4, 3), (5.0, 5.0, 2.0, 1.0), (0.1, 0, 0, 0), (0, 0, 1), (0, 0, 2), fisheye=True)


def sample(x=0.0, stamp_s=1.7e9, image=b"as it came"):
    values = np.arange(12, dtype=np.complex64).reshape(2, 2, 1, 3) * (1 + 2j)
    packets = stamp_s + np.array([0.1, 0.2]), np.array([-40, np.nan], np.float32)
    observation = Observation(
        [Frame("front", image, stamp_s - 0.03, CAMERA, Pose(0.01, 0, -0.03))],
        [
            Csi(
                values,
                np.array([-1, 1, 5]),
                *packets,
                (0, 2),
                "aa",
                "rx",
                78125.0,
                5180.0,
                Pose(0.1),
            )
        ],
        [Scan({"ap": np.float32(-50.5)}, stamp_s - 2, Pose(-1))],
        stamp_s,
        odometry=Pose(7, 8, 0.9),
    )
    return Sample(observation, Pose(x, 2, math.nan, 0.3))


@pytest.fixture
def site(tmp_path):
    with SurveyDatabase.open(tmp_path / "site.db", create=True) as database:
        yield database


def test_a_sample_comes_back_as_it_was_measured(site):
    site.add_visit("first", [sample()], {"": MAP})
    survey, given = site.survey(), sample().observation
    site.close()
    seen = survey.samples[-1].observation
    assert vars(seen.frames[0]).items() == vars(given.frames[0]).items()
    np.testing.assert_equal(vars(seen.csi[0]), vars(given.csi[0]))
    assert (seen.scans[0], seen.odometry, seen.stamp_s) == (given.scans[0], Pose(7, 8, 0.9), 1.7e9)
    np.testing.assert_equal(survey.poses, [[0, 2, np.nan, 0.3]])
    assert (survey.maps[""].cells == MAP.cells).all() and survey.maps[""].origin == MAP.origin


def test_surveys_are_ordered_by_date_and_those_without_one_by_import(site):
    for x, stamp_s in enumerate([4e9, 1.6e9, 50.0, 10.0]):
        site.add_visit(f"run {x}", [sample(x, stamp_s)], None)
    order = [(one.pose.x, one.visit) for one in site.survey().samples]
    assert order == [(1, 0), (0, 1), (2, 2), (3, 3)]


def test_a_survey_is_a_snapshot_while_another_program_writes(site):
    site.add_visit("first", [sample(0), sample(1)], None)
    samples = site.survey().samples
    with SurveyDatabase.open(site.path) as surveyor:
        for _ in samples:
            surveyor.append(surveyor.begin_visit("live"), sample(5))
            surveyor.set_state([label.id for label in surveyor.labels()], State.RETIRED)
    assert [one.pose.x for one in samples] == [0, 1] and len(samples[1:]) == 1
    assert not site.survey().samples


def test_retired_samples_stay_until_pruned_and_visits_keep_their_numbers(site):
    site.add_visit("old", [sample(0, image=bytes(500_000))], {"": MAP})
    visit = site.begin_visit("new")
    site.append(visit, sample(1))
    site.append(visit, sample(2), State.ASIDE)
    site.set_state([site.labels()[0].id], State.RETIRED)
    assert [one.pose.x for one in site.survey().samples] == [1]
    assert "Samples: 1 in use, 1 set aside, 1 retired" in database_lines(site)
    everything = site.survey(site.labels())
    site.prune(site.labels(State.RETIRED))
    assert site.path.stat().st_size < 100_000 and not site.maps()
    assert len(site.labels()) == 2 and site.survey().samples[0].visit == 1
    with pytest.raises(WiviError, match="pruned"):
        everything.samples[0]


def test_a_kill_keeps_what_was_confirmed_and_nothing_else(site):
    site.append(site.begin_visit("live"), sample())
    script = f"""
import os
from wivi.survey.database import SurveyDatabase
site = SurveyDatabase.open({str(site.path)!r})
one = site.survey().samples[0]
site.append(1, one)
site.set_note("route", [1, 2])
with site.transaction():
    site.append(1, one)
    site.set_note("route", "large enough to reach the file" * 200_000)
    os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=90).returncode == -9
    with SurveyDatabase.open(site.path) as again:
        assert len(list(again.survey().samples)) == 2 and again.note("route") == [1, 2]


def test_a_newer_format_is_refused(site):
    with closing(sqlite3.connect(site.path)) as connection:
        connection.execute("PRAGMA user_version = 3")
    with pytest.raises(WiviError, match=r"format version 3.*Upgrade"):
        SurveyDatabase.open(site.path, create=True)


def test_a_missing_database_is_not_made_by_reading(tmp_path):
    with pytest.raises(WiviError, match="no survey database"):
        SurveyDatabase.open(tmp_path / "typo.db")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "harm", [lambda data: data[:9000], lambda data: data.replace(b"as it came", b"as it went")]
)
def test_damage_is_named_even_inside_an_image(site, harm):
    site.add_visit("first", [sample()], {"": MAP})
    site.path.write_bytes(harm(site.path.read_bytes()))
    with pytest.raises(WiviError, match="is damaged"):
        SurveyDatabase.open(site.path).survey().samples[0]


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    with SurveyDatabase.open(tmp_path_factory.mktemp("sound") / "site.db", create=True) as site:
        site.add_visit("first", map(sample, range(9)), {"": MAP})
    return site.path


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(1, 255)), max_size=20))
def test_flipped_bytes_give_a_summary_or_a_message(sound, edits):
    data = np.fromfile(sound, np.uint8)
    used = np.flatnonzero(data)
    for share, bits in edits:
        data[used[int(share * (len(used) - 1))]] ^= bits
    data.tofile(path := sound.with_name("mangled.db"))
    with suppress(WiviError), SurveyDatabase.open(path) as site:
        assert list(database_lines(site))


def test_a_changed_label_fails_its_checksum(site):
    site.add_visit("first", [sample()], None)
    with closing(sqlite3.connect(site.path)) as connection, connection:
        connection.execute("UPDATE samples SET y = 2.5")
    with pytest.raises(WiviError, match=r"damaged.*label of sample 1"):
        site.survey()


@pytest.mark.parametrize("has_room", [True, False])
def test_pruned_images_leave_the_file_even_with_no_room_for_a_journal(site, has_room):
    words = [b"private", b"ordinary"] * 40
    site.add_visit("a", [sample(x, image=word * 40 * x) for x, word in enumerate(words)], None)
    size = site.path.stat().st_size
    if not has_room:  # SQLite then cannot make its journal.
        site.path.with_name("site.db-journal").symlink_to("nowhere/journal")
        with pytest.raises(WiviError):
            site.set_note("any", 1)
    site.prune(site.labels()[::2])
    assert b"private" not in site.path.read_bytes() and site.path.stat().st_size < 0.7 * size
    images = [one.observation.frames[0].image for one in site.survey().samples]
    assert images == [b"ordinary" * 40 * x for x in range(1, 80, 2)]
