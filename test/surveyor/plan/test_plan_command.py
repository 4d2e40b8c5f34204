import io

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from wivi import Pose, WiviError
from wivi.geometry.occupancy import OCCUPIED, OccupancyMap
from wivi.recordings.map_file import write_map
from wivi_cli.main import app


@pytest.fixture
def plan(tmp_path):
    write_map(OccupancyMap(np.zeros((60, 100), np.int8), 0.1, Pose(-10, 0)), tmp_path / "map.yaml")
    return lambda *options: CliRunner().invoke(app, ["plan", str(tmp_path / "map.yaml"), *options])


def test_it_prints_the_stops_and_draws_them(plan, tmp_path, caplog):
    caplog.set_level("INFO")
    mask = OccupancyMap(np.full((60, 50), OCCUPIED, np.int8), 0.1, Pose(-5, 0))
    write_map(mask, tmp_path / "mask.yaml")
    options = f"--keep-out={tmp_path}/mask.yaml", f"--picture={tmp_path}/route.png"
    result = plan("--spacing", "1", "--start", "-9,5", *options)
    stops = np.genfromtxt(io.StringIO(result.stdout), delimiter=",", names=True)
    assert len(stops) > 20
    assert stops["x"].max() < -5.25
    assert f"{len(stops)} stops" in caplog.text
    assert cv2.imread(str(tmp_path / "route.png")).std() > 10


@pytest.mark.parametrize("option", ["--spacing=0", "--spacing=nan", "--radius=-1", "--speed=0"])
def test_an_absurd_number_is_named(plan, option):
    error = plan(option).exception
    assert isinstance(error, WiviError)
    assert option[2:7] in str(error)


def test_a_start_must_be_two_numbers(plan):
    assert "two numbers" in plan("--start", "1;2").output


@pytest.mark.parametrize("suffix", ["png", "svg", "pdf"])
def test_a_picture_replaces_only_an_earlier_picture_of_a_route(plan, tmp_path, suffix):
    path = tmp_path / f"route.{suffix}"
    assert plan(f"--picture={path}").exit_code == plan(f"--picture={path}").exit_code == 0
    path.write_bytes(b"the map's own image")
    for name in (path, path.with_suffix("")):
        assert isinstance(plan(f"--picture={name}").exception, WiviError)
    assert path.read_bytes() == b"the map's own image"
