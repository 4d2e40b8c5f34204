import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from wivi import Camera, Frame, Observation, Pose, Scan, WiviError
from wivi.geometry.occupancy import FREE, OCCUPIED, UNKNOWN, OccupancyMap
from wivi.recordings.importing import import_recordings
from wivi.survey.database import SurveyDatabase
from wivi.survey.editing import realign
from wivi.survey.map_change import map_difference
from wivi.survey.records import State
from wivi.survey.sample import Sample

PLACES = [Pose(x, y, 0.5) for x in (2, 6, 10, 14, 18) for y in (2, 8)]


def building(symmetric=False):
    """20 x 10 m, with partitions."""
    cells = np.full((120, 220), UNKNOWN, np.int8)
    cells[9:111, 9:211], cells[10:110, 10:210] = OCCUPIED, FREE
    for column, rows in {50: (10, 60), 85: (70, 110), 130: (10, 45), 175: (30, 110)}.items():
        cells[slice(*rows), column] = OCCUPIED
    cells[60, 130:175] = OCCUPIED
    if symmetric:
        cells[cells[::-1, ::-1] == OCCUPIED] = OCCUPIED
    return OccupancyMap(cells, 0.1, Pose(-1, -1))


def redrawn(occupancy, motion, bend=lambda xy: xy):
    """As SLAM would draw it from another start: on a grid along the new axes."""
    grid = OccupancyMap(np.zeros((1000, 1000), np.int8), 0.05, Pose(-25, -25))
    back = motion.inverse()
    xy = grid.to_map(np.argwhere(grid.cells == 0)) @ back.matrix[:2, :2].T + back.xy
    return replace(grid, cells=occupancy.at(bend(xy)).reshape(1000, 1000).astype(np.int8))


def surveyed(path, occupancy, focal=20.0, stamp_s=1.7e9, floors=("",)):
    camera = Camera((8, 6), (focal, focal, 3.5, 2.5))
    image = cv2.imencode(".png", np.zeros((6, 8), np.uint8))[1].tobytes()
    samples = [
        Sample(
            Observation([Frame("front", image, 0, camera)], (), [Scan({"a": -50})], stamp_s + i),
            replace(place, floor=floor),
            trajectory=np.array([[0.5, 0.25, 0, 0]]),
        )
        for floor in floors
        for i, place in enumerate(PLACES)
    ]
    with SurveyDatabase.open(path, create=True) as site:
        site.add_visit(path.name, samples, dict.fromkeys(floors, occupancy))
    return path


def test_another_robots_surveys_are_merged_once_with_their_rig_dates_and_states(tmp_path):
    ours = surveyed(tmp_path / "a.db", building())
    theirs = surveyed(tmp_path / "b.sqlite", building(), focal=9.0, stamp_s=1.6e9)
    with SurveyDatabase.open(theirs) as other:
        other.set_state([1], State.RETIRED)
        visit = other.visits()[0]
    results = import_recordings(ours, [theirs, theirs])
    assert [(result.added, result.known) for result in results] == [(10, 0), (0, 10)]
    with SurveyDatabase.open(ours) as site:
        assert site.visits()[0] == replace(visit, id=2) and list(site.maps(2)) == [""]
        samples = list(site.survey().samples)
    assert [s.observation.frames[0].calibration.intrinsics[0] for s in samples] == [9] * 9 + [
        20
    ] * 10
    assert samples[0].trajectory.tolist() == [[0.5, 0.25, 0, 0]]
    with pytest.raises(WiviError, match="into itself"):
        import_recordings(ours, [ours])


def test_a_database_in_another_map_is_not_merged(tmp_path):
    ours = surveyed(tmp_path / "a.db", building())
    theirs = surveyed(tmp_path / "b.db", replace(building(), origin=Pose(0, 0)))
    with pytest.raises(WiviError, match="wivi realign"):
        import_recordings(ours, [theirs])


def test_a_merge_can_name_the_floor_of_an_old_database_and_does_not_change_it(tmp_path):
    released = Path(__file__).with_name("format_1.db")
    old = shutil.copyfile(released, tmp_path / "old.db")
    import_recordings(tmp_path / "new.db", [old], floor="2")
    survey = SurveyDatabase.open(tmp_path / "new.db").survey()
    assert survey.floors.tolist() == ["2"] * 3 and list(survey.maps) == ["2"]
    assert old.read_bytes() == released.read_bytes()


def test_realign_moves_one_floor_into_the_redrawn_map(tmp_path):
    motion = Pose(3.3, -7.1, 2.2)
    with SurveyDatabase.open(surveyed(tmp_path / "a.db", building(), floors="12")) as site:
        before = site.survey()
        site.set_note("health", [1])
        realign(site, new_map := redrawn(building(), motion), "2")
        after = site.survey()
        assert site.note("health") is None
    assert np.array_equal(after.poses[:10], before.poses[:10])
    for sample, place in zip(after.samples[10:], PLACES, strict=True):
        assert sample.pose.is_near(replace(motion @ place, floor="2"), 0.04, 0.004)
    assert after.maps["2"].origin == new_map.origin and after.identities != before.identities


@pytest.mark.parametrize(
    "old, bend, cause",
    [
        (building(symmetric=True), lambda xy: xy, "more than one way"),
        (building(), lambda xy: xy + (xy[:, :1] > 15) * 0.4, "No rigid motion"),
        (building(), lambda xy: xy * 1.3, "do not fit"),
    ],
)
def test_realign_refuses_a_doubtful_fit_and_changes_nothing(tmp_path, old, bend, cause):
    path = surveyed(tmp_path / "a.db", old)
    before = path.read_bytes()
    with SurveyDatabase.open(path) as site, pytest.raises(WiviError, match=cause):
        realign(site, redrawn(old, Pose(-4, 1, -0.7), bend))
    assert path.read_bytes() == before


def test_a_map_shifted_along_its_walls_is_another_map_and_a_refurnished_one_is_not():
    old = building()
    old.cells[10:110, 10:210], old.cells[60, 30:190] = FREE, OCCUPIED
    assert "moved by 0.3 m" in map_difference(old, replace(old, origin=Pose(-0.7, -1)))
    cells = old.cells.copy()
    cells[10:60, 58] = OCCUPIED
    assert map_difference(old, replace(old, cells=cells)) is None
