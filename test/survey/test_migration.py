"""format_1.db was written by the release that had database format 1."""

import shutil
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from wivi import Pose, WiviError
from wivi.survey.database import SurveyDatabase
from wivi.survey.records import State

FORMAT_1 = Path(__file__).with_name("format_1.db")


@pytest.fixture
def old(tmp_path):
    return Path(shutil.copyfile(FORMAT_1, tmp_path / "old.db"))


def make_read_only(monkeypatch):
    """File permissions do not stop root, so SQLite is told to open files as it would then."""
    connect = partial(sqlite3.connect, uri=True)
    monkeypatch.setattr(
        sqlite3, "connect", lambda path, *a, **k: connect(f"file:{path}?mode=ro", *a, **k)
    )


def assert_whole(site):
    states = [State.RETIRED, State.ACTIVE, State.ACTIVE, State.ACTIVE, State.ASIDE]
    assert [label.state for label in site.labels()] == states
    assert [visit.name for visit in site.visits()] == ["imported", "surveyed"]
    assert site.note("route") == [1, 2]
    survey = site.survey()
    assert survey.maps[""].cells.tolist() == [[0, 100, -1]] and list(survey.maps) == [""]
    for x, sample in enumerate(survey.samples, start=1):
        seen = sample.observation
        assert (sample.pose, seen.odometry) == (Pose(x, 0, 0.5), Pose(x, 0, 0))
        assert seen.frames[0].grey()[0, 0] == 10 * x and seen.csi[0].values[0, 0, 0, 0] == 1j * x
        assert seen.scans[0].rssi_dbm == {"ap": -50 - x}


def columns(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(
            "SELECT m.name, c.* FROM sqlite_master AS m LEFT JOIN pragma_table_info(m.name) AS c"
            " ORDER BY m.name, cid"
        ).fetchall()


def test_format_1_opens_whole_as_one_floor_and_becomes_like_a_new_database(old, tmp_path):
    for _ in range(2):
        with SurveyDatabase.open(old) as site:
            assert_whole(site)
    SurveyDatabase.open(tmp_path / "new.db", create=True).close()
    assert columns(old) == columns(tmp_path / "new.db")


def test_a_read_only_file_is_read_with_the_same_identities(old, tmp_path, monkeypatch):
    with SurveyDatabase.open(shutil.copyfile(old, tmp_path / "copy.db")) as copy:
        identities = copy.survey().identities
    make_read_only(monkeypatch)
    with SurveyDatabase.open(old) as site:
        assert_whole(site)
        assert site.survey().identities == identities and len(set(identities)) == 2
        with pytest.raises(WiviError, match="read-only"):
            site.set_state([1], State.ACTIVE)
    assert old.read_bytes() == FORMAT_1.read_bytes()


def test_migrated_samples_are_known_when_imported_again(old):
    with SurveyDatabase.open(old) as site:
        added = site.add_visit("again", list(site.survey().samples), None)
    assert (added.new, added.known) == (0, 3)


def test_the_released_database_opens_whole(data, tmp_path):
    path = shutil.copyfile(data.parent / "released/1/lab.db", tmp_path / "lab.db")
    with SurveyDatabase.open(path) as site:
        survey = site.survey()
    seen = [sample.observation for sample in survey.samples]
    assert sum(len(one.frames) for one in seen) == 480 and sum(len(one.csi) for one in seen) == 120
    assert len(survey.identities) == 2 and list(survey.maps) == [""]


def test_a_file_that_has_no_room_to_be_migrated_can_still_be_pruned(old):
    (blocked := old.with_name("old.db-journal")).symlink_to("nowhere/journal")
    with SurveyDatabase.open(old) as site:
        site.prune(site.labels(State.RETIRED))
    blocked.unlink(missing_ok=True)
    with SurveyDatabase.open(old) as site:
        assert [label.id for label in site.labels()] == [2, 3, 4, 5]
