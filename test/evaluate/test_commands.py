import csv
import json
from html.parser import HTMLParser

import numpy as np
import pytest
from typer.testing import CliRunner

from wivi import WiviError
from wivi.evaluate.formats import CSV_HEADER
from wivi.sim import drives
from wivi_cli.main import app

ROWS, BROKEN_ROW, EMPTY_ROW = 10, 3, 7
NAME = "<script>&drive.csv"


@pytest.fixture(scope="module")
def poses(later_simulator):
    return drives.errands(later_simulator.building.occupancy, 4).every(0.5)[:ROWS]


@pytest.fixture(scope="module")
def table(tmp_path_factory, later_simulator, poses):
    """A short drive, with one broken image and one row that has no signal."""
    folder, rows = tmp_path_factory.mktemp("drive"), []
    for index, sample in enumerate(later_simulator.samples(poses, 0.5)):
        seen = sample.observation
        values = (seen.stamp_s, *sample.pose.vector, *seen.odometry.vector)
        names = ("time", "x", "y", "yaw", "odom_x", "odom_y", "odom_yaw")
        rows.append(dict(zip(names, values, strict=True)))
        for frame in seen.frames if index != EMPTY_ROW else ():
            rows[-1][f"image:{frame.camera}"] = name = f"{index}_{frame.camera}.jpg"
            (folder / name).write_bytes(frame.image)
    (folder / f"{BROKEN_ROW}_left.jpg").write_bytes(b"not a JPEG")
    with (folder / NAME).open("w") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return folder / NAME


def wivi(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_locate_prints_a_row_per_query_and_names_the_broken_image(sim_model, table, poses, caplog):
    lines = wivi("locate", sim_model, table).splitlines()
    assert lines[0] == CSV_HEADER
    assert lines[1 + EMPTY_ROW] == ",,,,,,,,lost"
    for row, pose in zip(csv.DictReader(lines), poses, strict=True):
        assert not row["x"] or np.hypot(float(row["x"]) - pose.x, float(row["y"]) - pose.y) < 0.3
    assert f"Query {BROKEN_ROW + 1}: The image from camera 'left'" in caplog.text


def test_tracking_bridges_the_row_with_no_signal(sim_model, table, poses):
    trajectory = np.loadtxt(wivi("locate", sim_model, table, "--track", "--tum").splitlines())
    assert trajectory[:, 1:3] == pytest.approx(np.array([pose.xy for pose in poses]), abs=0.1)


def test_evaluate_scores_every_row_and_writes_one_closed_page(
    sim_model, sim_database, table, tmp_path
):
    report = "--report", tmp_path / "r", "--database", sim_database
    scores = json.loads(wivi("evaluate", sim_model, table, "--json", *report))
    assert (scores["queries"], scores["unanswered"]) == (ROWS, 1)
    assert scores["error_m"]["median"] < 0.1 < scores["error_m"]["mean"]

    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page := (tmp_path / "r" / "report.html").read_text())
    assert "&lt;script&gt;&amp;drive.csv" in page
    assert not {"script", "link", "a"} & {tag for tag, _ in tags}
    images = [attributes for tag, attributes in tags if tag == "img"]
    assert all(image["src"].startswith("data:image/") for image in images)
    assert sum(image["alt"].startswith("Survey image") for image in images) >= 20
    assert len(np.loadtxt(tmp_path / "r" / "truth.tum")) == ROWS
    assert len(np.loadtxt(tmp_path / "r" / "estimate.tum")) == ROWS - 1


def test_without_the_database_the_report_has_no_survey_photograph(sim_model, table, tmp_path):
    (one := table.with_name("one.csv")).write_text("x,y,image:front\n1,1,0_front.jpg\n")
    wivi("evaluate", sim_model, one, "--report", tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert ("Query image" in page, "Survey image" in page) == (True, False)


@pytest.mark.parametrize("name", ["report.html", "truth.tum"])
def test_a_report_replaces_no_file_of_another_program(sim_model, table, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(WiviError, match=f"{name} is not part of a WiVi report"):
        wivi("evaluate", sim_model, table, "--report", tmp_path)
    assert (tmp_path / name).read_text() == "mine"


def test_cameras_and_access_points_that_the_model_lacks_are_named(sim_model, table, caplog):
    (other := table.with_name("other.csv")).write_text("image:rear,rssi:cafe\n0_front.jpg,-50\n")
    assert wivi("locate", sim_model, other).splitlines()[1].endswith(",lost")
    assert "the model has no camera rear. It has front" in caplog.text
    assert "the model knows none of its 1 access points" in caplog.text
