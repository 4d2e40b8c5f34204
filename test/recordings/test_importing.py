import resource
import signal

import numpy as np
import pytest
from bag_builder import Drive, write_db3, write_mcap

from wivi import Pose, WiviError
from wivi.geometry.occupancy import OccupancyMap
from wivi.recordings.importing import import_recordings
from wivi.recordings.map_file import write_map
from wivi.survey.database import SurveyDatabase


@pytest.fixture
def site(tmp_path):
    return tmp_path / "site.db"


@pytest.fixture
def scans(tmp_path):
    def write(name, levels, extra=""):
        rows = "".join(f"1,2,{level}\n" for level in levels)
        (tmp_path / name).write_text(f"x,y,rssi:a\n{rows}{extra}")
        return tmp_path / name

    return write


def counts(site, *inputs):
    return [(result.added, result.known) for result in import_recordings(site, inputs)]


def test_repeated_readings_are_kept_and_a_second_import_adds_nothing(site, scans):
    assert counts(site, scans("a.csv", [-50, -50, -60])) == [(3, 0)]
    assert counts(site, scans("sorted.csv", [-60, -50, -50])) == [(0, 3)]
    assert len(SurveyDatabase.open(site).visits()) == 1


def test_a_table_that_has_grown_adds_its_new_rows(site, scans):
    counts(site, scans("a.csv", [-50, -50]))
    assert counts(site, *[scans("a.csv", [-50, -50, -50, -70])] * 2) == [(2, 2), (0, 4)]


def test_readings_that_two_tables_share_by_chance_are_kept(site, scans):
    tables = scans("a.csv", [-50, -51, -52]), scans("b.csv", [-50, -61, -62])
    assert counts(site, *tables) == [(3, 0), (3, 0)]
    assert [sample.visit for sample in SurveyDatabase.open(site).survey().samples] == [0] * 3 + [
        1
    ] * 3


def test_a_bag_is_known_again_in_another_storage(site, tmp_path):
    events = Drive(seconds=2).events()
    bags = write_mcap(tmp_path / "a.mcap", events), write_db3(tmp_path / "b.db3", events)
    assert counts(site, *bags) == [(4, 0), (0, 4)]


def test_a_survey_in_another_map_is_refused(site, scans, tmp_path):
    cells = np.zeros((40, 40), np.int8)
    cells[10] = 100
    write_map(OccupancyMap(cells, 0.05, Pose(0, 0)), tmp_path / "map.yaml")
    assert counts(site, scans("a.csv", [-50]), scans("b.csv", [-51])) == [(1, 0), (1, 0)]
    write_map(OccupancyMap(cells, 0.05, Pose(0, 1)), tmp_path / "map.yaml")
    with pytest.raises(WiviError, match="another map"):
        counts(site, scans("c.csv", [-52]))


def test_a_failed_import_changes_nothing(site, scans, tmp_path):
    (tmp_path / "bad.csv").write_text("x,y,rssi:a,csi\n0,0,-40,\n0,1,-40,gone.dat\n")
    inputs = [scans("good.csv", [-70]), tmp_path / "bad.csv"]
    with pytest.raises(WiviError, match=r"gone\.dat"):
        import_recordings(site, inputs)
    assert not site.exists()
    counts(site, scans("first.csv", [-50]))
    before = site.read_bytes()
    with pytest.raises(WiviError):
        import_recordings(site, inputs)
    assert site.read_bytes() == before


@pytest.mark.parametrize("fresh", [False, True])
def test_a_full_disk_is_named_and_loses_nothing(site, scans, fresh):
    first, large = scans("first.csv", [-50]), scans("large.csv", [-60] * 500)
    before = None if fresh else counts(site, first) and site.read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before or b"") + 8192, limits[1]))
    try:
        with pytest.raises(WiviError, match=r"disk.* full"):
            import_recordings(site, [large])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert (site.read_bytes() if site.exists() else None) == before


def test_swapped_arguments_harm_neither_file(scans, tmp_path):
    table, bag = scans("a.csv", [-50]), write_db3(tmp_path / "b.db3", Drive(seconds=1).events())
    for wrong in table, bag:
        before = wrong.read_bytes()
        with pytest.raises(WiviError, match="not a survey database"):
            import_recordings(wrong, [table])
        assert wrong.read_bytes() == before


def wall_at(y):
    cells = np.zeros((100, 100), np.int8)
    cells[90] = 100
    return OccupancyMap(cells, 0.05, Pose(0, y))


def test_each_floor_keeps_its_name_and_its_own_map(site, tmp_path):
    (tmp_path / "a.csv").write_text("x,y,Floor,rssi:a\n1,2,B1,-50\n1,2,2.0,-60\n,,,-70\n")
    write_map(wall_at(0), tmp_path / "map_b1.yaml")
    write_map(wall_at(1), tmp_path / "map_2.yaml")
    counts(site, tmp_path / "a.csv")
    survey = SurveyDatabase.open(site).survey()
    assert [sample.pose.floor for sample in survey.samples] == ["B1", "2"]
    assert {floor: one.origin.y for floor, one in survey.maps.items()} == {"B1": 0, "2": 1}


def test_a_bag_takes_the_floor_that_is_given_and_then_every_import_needs_one(site, scans, tmp_path):
    bag = write_mcap(tmp_path / "a.mcap", Drive(seconds=2).events())
    import_recordings(site, [bag], floor="3")
    survey = SurveyDatabase.open(site).survey()
    assert set(survey.floors) == set(survey.maps) == {"3"}
    with pytest.raises(WiviError, match=r"--floor.*floors 3"):
        counts(site, scans("a.csv", [-50]))


@pytest.mark.parametrize(
    "text, floor, message",
    [
        ("x,y,z,rssi:a\n1,2,0,-50\n1,2,3.2,-60\n", "", "Add a column `floor`"),
        ("x,y,floor,rssi:a\n1,2,1,-50\n1,2,,-60\n", "", "line 3 has no floor"),
        ("x,y,floor,rssi:a\n1,2,1,-50\n", "2", "line 2 is on floor '1'"),
    ],
)
def test_floors_are_never_merged_silently(site, tmp_path, text, floor, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(WiviError, match=message):
        import_recordings(site, [tmp_path / "a.csv"], floor=floor)


@pytest.mark.parametrize("time", ["", "time,"])
@pytest.mark.parametrize("mended", [[3], range(12)])
def test_a_mended_label_replaces_its_sample(site, tmp_path, time, mended):
    def surveyed(xs):
        rows = [f"{f'{1.7e9 + i},' if time else ''}{x},0,{-40 - i}" for i, x in enumerate(xs)]
        (tmp_path / "a.csv").write_text("\n".join([f"{time}x,y,rssi:a", *rows]))
        (result,) = import_recordings(site, [tmp_path / "a.csv"])
        return result, SurveyDatabase.open(site).survey()

    _, before = surveyed(range(12))
    xs = [x + 0.5 * (x in mended) for x in range(12)]
    result, after = surveyed(xs)
    assert (result.added, result.relabelled) == (0, len(mended))
    assert [sample.pose.x for sample in after.samples] == xs
    assert after.identities == before.identities and after.fingerprint != before.fingerprint


def test_the_same_signals_with_other_labels_are_another_survey_in_a_new_database(tmp_path):
    def identities(name, x):
        (tmp_path / "a.csv").write_text(f"x,y,rssi:a\n{x},0,-50\n")
        counts(tmp_path / name, tmp_path / "a.csv")
        return SurveyDatabase.open(tmp_path / name).survey().identities

    assert identities("a.db", 1) == identities("b.db", 1) != identities("c.db", 31)
