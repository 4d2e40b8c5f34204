import json
from html import escape

import numpy as np
import pytest
from typer.testing import CliRunner

from wivi import Pose, load_model
from wivi.evaluate.coverage import floor_coverages, unsurveyed_cells
from wivi.geometry.occupancy import FREE, OCCUPIED, OccupancyMap
from wivi.model.folder import Model
from wivi.sim import drives
from wivi.sim.coverage import Coverage
from wivi.sim.simulator import Simulator
from wivi.sim.site import Site
from wivi.survey.sample import Survey
from wivi.train.settings import TrainSettings
from wivi.train.training import train
from wivi_cli.main import app

SIMULATOR = Simulator(Site(rooms=2, floors=2), cameras={}, with_csi=False)
MAPS = SIMULATOR.building.maps


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """From WiFi scans. One of the two rooms on floor 2 is not surveyed."""
    coverage = Coverage(SIMULATOR.building, [("1", 0), ("1", 1), ("2", 0)])
    poses = [pose for floor in MAPS for pose in coverage.route(floor, False).every(1.0)]
    out = tmp_path_factory.mktemp("floors") / "model"
    train(Survey(list(SIMULATOR.samples(poses)), MAPS), out, TrainSettings(threads=1))
    return out


def wivi(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_the_unsurveyed_room_shows_on_its_own_floor(model, tmp_path):
    first, second = floor_coverages(load_model(model))
    assert first.unsurveyed_m2 < 5 < 10 < second.unsurveyed_m2 < 20
    wivi("info", model, "--report", tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "Floor 1" in page and "Floor 2" in page
    assert page.count("data:image/png") == 2


def test_a_survey_does_not_reach_through_a_wall():
    cells = np.full((10, 40), FREE, np.int8)
    cells[:, 20] = OCCUPIED
    unsurveyed = unsurveyed_cells(OccupancyMap(cells, 0.1, Pose()), np.array([[1.85, 0.5]]), 1.0)
    assert unsurveyed[5].tolist() == [True] * 8 + [False] * 13 + [True] * 19


def test_held_out_results_are_drawn_in_the_frame_of_their_floor(model, monkeypatch):
    localizer = load_model(model)
    upstairs = [localizer.layout.to_building(Pose(x, 1.0, floor="2")).xy for x in range(4)]
    trial = {
        "xy": np.array([(2.0, 2.0), *upstairs]),
        "status": np.array([0, 0, 0, 1, 2]),
        "error_m": np.array([0.01, 0.02, 0.9, 5.0, np.inf]),
    }
    assert localizer.model.maps
    monkeypatch.setitem(localizer.manifest.files, "trial.npz", "")
    monkeypatch.setattr(Model, "arrays", lambda self, name: trial)
    first, second = floor_coverages(localizer)
    assert [len(xy) for xy in first.tried.values()] == [1, 0, 0, 0]
    assert [xy.tolist() for xy in second.tried.values()] == [[[x, 1.0]] for x in range(4)]


def test_without_held_out_results_the_page_says_so(model, tmp_path, monkeypatch):
    has_part = Model.__contains__
    monkeypatch.setattr(
        Model, "__contains__", lambda m, name: name != "trial" and has_part(m, name)
    )
    wivi("info", model, "--report", tmp_path)
    assert "show only what was surveyed" in (tmp_path / "report.html").read_text()


def test_locate_and_evaluate_work_floor_by_floor(model, tmp_path):
    poses = [pose for f in MAPS for pose in drives.anywhere(MAPS[f], 4, floor=f)]
    scans = [SIMULATOR.scan(pose).rssi_dbm for pose in poses]
    names, other = sorted(set().union(*scans)), "<roof>"
    rows = [["x", "y", "floor", *(f"rssi:{name}" for name in names)]]
    for pose, scan, floor in zip(poses, scans, [*"1111222", other], strict=True):
        rows.append([pose.x, pose.y, floor, *(scan.get(name, "") for name in names)])
    (table := tmp_path / "test.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))

    lines = wivi("locate", model, table).splitlines()
    assert [line.rsplit(",", 1)[1] for line in lines] == ["floor", *"11112222"]
    scores = json.loads(wivi("evaluate", model, table, "--json", "--report", tmp_path / "out"))
    assert scores["right_floor"] == 7 / 8
    page = (tmp_path / "out" / "report.html").read_text()
    assert all(f"Errors on floor {name}" in page for name in ("1", "2", escape(other)))
    assert page.count("no survey of this floor") == 1
