import re

import pytest
from bag_builder import START_S, Drive, truth, write_mcap
from typer.testing import CliRunner

from wivi import WiviError
from wivi.survey.database import SurveyDatabase
from wivi.survey.records import State
from wivi_cli.main import app


def wivi(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status
    return result.stdout


@pytest.fixture
def site(tmp_path):
    bag = write_mcap(tmp_path / "run" / "run_0.mcap", Drive().events())
    printed = wivi("import", tmp_path / "site.db", bag.parent, "--distance", 0.45, "--turn", 1)
    assert "added 4 samples" in printed and "Dropped 16 moments within 0.45 m" in printed
    return tmp_path / "site.db"


def test_info_describes_a_database(site):
    printed = wivi("info", site)
    assert "Samples: 4 in use" in printed and "Camera left: calibrated, 32 x 24" in printed
    assert "CSI: 2 antennas x 1 streams x 3 subcarriers from aa:bb:cc:dd:ee:ff" in printed
    assert "Survey 1: 2023-11-14" in printed


def test_info_describes_a_model(sim_model):
    printed = wivi("info", sim_model)
    assert "Method: lrf-wivi" in printed and "reference points" in printed


def test_prune_deletes_only_what_it_is_asked_to(site):
    with SurveyDatabase.open(site) as database:
        database.set_state([1], State.RETIRED)
        database.set_state([2], State.ASIDE)
    assert wivi("prune", site, "--aside", "--dry-run") == "Would delete 2 samples, leaving 2.\n"
    assert wivi("prune", site) == "Deleted 1 samples, leaving 3.\n"
    assert wivi("prune", site, "--survey", 1) == "Deleted 3 samples, leaving 0.\n"


def remaining(site):
    with SurveyDatabase.open(site) as database:
        return [label.id for label in database.labels()]


@pytest.mark.parametrize(
    "options, left",
    [
        ("--survey 2 --aside", [1, 2, 3, 4, 6, 7]),
        ("--area -9 -1 -7.5 -20", [1, 2, 3, 4, 7]),
        ("--since 2024-01-01", [1, 2, 3, 4]),
        ("--before 2024-01-01", [5, 6, 7]),
        ("--since 2025-01-02 --before 2025-01-03T00:00+01:00 --survey 2", [1, 2, 3, 4, 5, 7]),
    ],
)
def test_prune_deletes_what_matches_every_option(site, tmp_path, options, left):
    rows = [f"2025-01-0{day}T12:00Z,{day - 10},-5,-5{day}" for day in (1, 2, 3)]
    (tmp_path / "later.csv").write_text("\n".join(["time,x,y,rssi:a", *rows]))
    wivi("import", site, tmp_path / "later.csv")
    with SurveyDatabase.open(site) as database:
        database.set_state([1, 5], State.ASIDE)
    wivi("prune", site, *options.split())
    assert remaining(site) == left


def test_floors_are_listed_and_an_area_needs_one(tmp_path):
    (tmp_path / "a.csv").write_text("x,y,floor,rssi:a\n1,2,B,-50\n1,2,7,-60\n3,2,7,-61\n")
    wivi("import", site := tmp_path / "site.db", tmp_path / "a.csv")
    assert "Floor 7: 2 samples\n  Extent: x 1.00 to 3.00 m" in wivi("info", site)
    with pytest.raises(WiviError, match=r"floors '7', 'B'.*--floor"):
        wivi("prune", site, "--area", 0, 0, 2, 3)
    wivi("prune", site, "--area", 0, 0, 2, 3, "--floor", 7)
    assert remaining(site) == [1, 3]


def test_a_slam_jump_is_set_aside_until_a_person_restores_it(tmp_path):
    events = Drive(seconds=12, slam_jump_s=(4, 8)).events()
    site, bag = tmp_path / "site.db", write_mcap(tmp_path / "run.mcap", events)
    assert re.search(r"Set aside \d samples, .* SLAM jumped", wivi("import", site, bag))
    with SurveyDatabase.open(site) as database:
        for label in database.labels():
            is_right = label.pose.is_near(truth(label.stamp_s - START_S), 0.01)
            assert label.state is (State.ACTIVE if is_right else State.ASIDE)
    assert "samples are set aside: SLAM jumped" in wivi("info", site)
    wivi("restore", site, "--survey", 1, "--aside")
    assert "Set aside" not in wivi("import", site, bag)
    assert "leave out" not in wivi("info", site)


def test_restored_samples_are_in_use_again(site):
    with SurveyDatabase.open(site) as database:
        database.set_state([1, 2], State.RETIRED)
        database.set_state([3], State.ASIDE)
    with pytest.raises(WiviError, match="no retired samples of survey 2"):
        wivi("restore", site, "--survey", 2)
    assert wivi("restore", site, "--survey", 1) == "Restored 2 samples.\n"
    assert "Samples: 3 in use, 1 set aside\n" in wivi("info", site)


@pytest.mark.parametrize(("without", "status"), [([], 0), (["tf", "amcl"], 1)])
def test_the_doctors_exit_status_says_whether_anything_must_be_fixed(tmp_path, without, status):
    bag = write_mcap(tmp_path / "run.mcap", Drive().events(without))
    assert f"To fix: {status}." in wivi("doctor", bag, status=status)


@pytest.mark.parametrize("command", ["locate", "evaluate"])
def test_a_bag_of_queries_takes_the_options_of_an_import(sim_model, tmp_path, command):
    bag = write_mcap(tmp_path / "run.mcap", Drive(seconds=1).events())
    with pytest.raises(WiviError, match="nobody"):
        wivi(command, sim_model, bag, "--pose-topic", "nobody")
