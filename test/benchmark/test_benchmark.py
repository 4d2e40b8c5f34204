import json
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

from wivi import Estimate, Hypothesis, Pose, Status, WiviError
from wivi.benchmark import accuracy, changes, tracking
from wivi.benchmark.bench import Bench, Trained
from wivi.benchmark.datasets import Dataset, find_datasets
from wivi.benchmark.rows import SpeedRow, as_markdown
from wivi.evaluate.outcomes import Outcome
from wivi.geometry.floors import FloorLayout
from wivi.sim import drives
from wivi.sim.simulator import Simulator
from wivi.sim.site import Site
from wivi_cli.main import app

WIFI_ONLY = Simulator(Site(rooms=2), cameras={})
FLOOR = WIFI_ONLY.building.occupancy


def write_table(path, poses):
    addresses = list(WIFI_ONLY.radio.scan(poses[0]).rssi_dbm)
    lines = ["x,y,yaw,odom_x,odom_y,odom_yaw," + ",".join(f"rssi:{a}" for a in addresses)]
    for sample in WIFI_ONLY.samples(poses):
        heard = [sample.observation.scans[0].rssi_dbm.get(address, "") for address in addresses]
        values = (*sample.pose.vector, *sample.observation.odometry.vector, *heard)
        lines.append(",".join(map(str, values)))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines))


def benchmark(*arguments):
    return CliRunner().invoke(app, ["benchmark", *map(str, arguments)], catch_exceptions=False)


def test_tables_are_found_in_subfolders_and_scored(tmp_path):
    write_table(tmp_path / "a" / "b" / "survey.csv", drives.survey_drive(FLOOR, 1.5).every(1.0))
    write_table(tmp_path / "a" / "b" / "test_drive.csv", drives.errands(FLOOR, 4).every(1.0)[:16])
    printed = benchmark(tmp_path, "--part", "accuracy", "--part", "tracking", "--json").stdout
    alone, tracked = json.loads(printed)["accuracy"]
    assert (alone["data"], alone["test"], alone["queries"]) == ("a/b", "test_drive", 16)
    assert tracked["queries"] == 16 - tracking.SETTLING_ROWS
    assert 0.1 < alone["mean_m"] < 2.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--part", "sped"], "no part 'sped'"),
        (["--method", "magic"], "no method 'magic'"),
        (["/no/such/folder"], r"no survey\*.csv"),
        (["--data", "attic"], "There are: simulated-6"),
    ],
)
def test_a_wrong_name_is_refused_before_any_work(arguments, message):
    with pytest.raises(WiviError, match=message):
        benchmark(*arguments)


def test_signals_are_taken_away_from_the_simulated_queries(tmp_path, sim_localizer):
    bench = Bench(tmp_path, rooms=1, max_queries=3)
    bench.model = lambda dataset: Trained(sim_localizer, 0.0)
    rows = {row.case: row for row in accuracy.missing_signals(bench)}
    assert rows["images alone"].median_m < 0.1 < rows["RSSI alone"].median_m
    assert {"CSI alone", "WiFi alone", "two cameras missing"} < set(rows)
    black, foreign = accuracy.foreign_images(bench)
    assert (black.value, foreign.value) == (0, 0)


def test_a_kidnapping_shows_in_the_truth_but_not_in_the_odometry_or_the_clock():
    line = [Pose(1.0 + 0.1 * step, 2.0) for step in range(20)]
    drive = [(sample.observation, sample.pose) for sample in WIFI_ONLY.samples(line)]
    (before, was), (after, now) = changes.kidnapped(drive, at=5, to=15)[4:6]
    assert was.distance_to(now) == pytest.approx(1.1)
    assert before.odometry.distance_to(after.odometry) == pytest.approx(0.1, abs=0.02)
    assert after.scans[0].stamp_s == after.stamp_s == before.stamp_s + 1


def test_a_name_cannot_break_out_of_its_cell():
    row = SpeedRow("a|b\nc", "work", 2.0, "baseline", 8.0)
    assert as_markdown([row]).endswith("\n| a\\|b c | work | 2 | baseline | 8 | 0.25 |")


def test_a_second_set_of_labels_is_tested_only_against_its_own(tmp_path):
    for name in ("survey", "survey_amcl", "test", "test_amcl", "test_night"):
        write_table(tmp_path / f"{name}.csv", [Pose(2.0, 2.0)])
    found = [(one.survey.path.stem, list(one.tests)) for one in find_datasets(tmp_path)]
    assert found == [("survey", ["test", "test_night"]), ("survey_amcl", ["test_amcl"])]


def test_an_unsurveyed_floor_counts_only_towards_sure_and_wrong():
    localizer = SimpleNamespace(layout=FloorLayout(("1", "2")), points=np.zeros((1, 3)))
    estimate = Estimate(Status.OK, (Hypothesis(Pose(floor="1"), np.eye(3)),))
    outcomes = [Outcome(estimate, Pose(floor=floor)) for floor in "1113"]
    surveyed, whole = accuracy.rows_by_coverage(Dataset("", None, {}), "", "", localizer, outcomes)
    assert (surveyed.queries, surveyed.right_floor, surveyed.ok_and_wrong) == (3, 1, 0)
    assert whole.value == 25


def test_each_hard_condition_changes_the_images_and_keeps_the_truth(sim_queries):
    cases = dict(changes.under_hard_conditions(sim_queries[:1]))
    images = {queries[0][0].frames[0].image for queries in (sim_queries, *cases.values())}
    assert (len(cases), len(images)) == (3, 4)
    assert {queries[0][1] for queries in cases.values()} == {sim_queries[0][1]}
