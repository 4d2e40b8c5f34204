import json
import math
import os
import shutil
import signal
from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest
from typer.testing import CliRunner

from wivi import Estimate, Hypothesis, Observation, Pose, Scan, Status, WiviError, load_model
from wivi.model.manifest import FILE_NAME, Manifest
from wivi.model.storage import UPDATE_LOCK, exclusive_lock
from wivi.sim import drives
from wivi.survey.database import SurveyDatabase
from wivi.survey.records import State
from wivi.survey.sample import Sample
from wivi.train.settings import TrainSettings
from wivi.train.update import (
    PREVIOUS,
    check_update,
    note_replacements,
    roll_back,
    undo_rollback,
    update_model,
)
from wivi.train.update_gate import Gate, Scores, contradiction, held_out
from wivi.train.update_process import UpdateProcess
from wivi_cli.main import app

ONE_THREAD = TrainSettings(threads=1)
ACCESS_POINTS = np.array([(x, y) for x in range(0, 25, 4) for y in (-2, 4)])


def corridor(from_m=0.0, to_m=24.0, seed=0, shift_m=0.0):
    """WiFi scans along a corridor, labelled `shift_m` further along than they were taken."""
    random = np.random.default_rng(seed)
    for x in np.arange(from_m, to_m, 0.5):
        for y in (0.5, 1.5):
            distances_m = np.linalg.norm(ACCESS_POINTS - (x, y), axis=1)
            levels = -35 - 30 * np.log10(distances_m) + random.normal(0, 1, len(distances_m))
            scan = Scan(
                {f"ap{index}": level for index, level in enumerate(levels.round().tolist())}
            )
            yield Sample(Observation(scans=[scan]), Pose(x + shift_m, y, math.nan))


def add(database, samples):
    """Adds a survey, and returns the ids of its samples."""
    with database.transaction():
        visit_id = database.begin_visit("test")
        return [database.append(visit_id, sample) for sample in samples]


def manifest(folder):
    return (folder / FILE_NAME).read_bytes()


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    with SurveyDatabase.open(folder / "site.db", create=True) as database:
        add(database, corridor())
        assert update_model(database, folder / "model", ONE_THREAD).swapped
    return folder


@pytest.fixture
def site(tmp_path, first):
    """The corridor's database and model."""
    with SurveyDatabase.open(shutil.copy(first / "site.db", tmp_path)) as database:
        yield database, shutil.copytree(first / "model", tmp_path / "model")


@pytest.fixture
def room(tmp_path, sim_database, sim_model):
    """The simulated room's database and model, which have images."""
    with SurveyDatabase.open(shutil.copy(sim_database, tmp_path)) as database:
        yield database, shutil.copytree(sim_model, tmp_path / "model")


def refresh(database, seed=1):
    """A new survey of the first 6 m, which replaces the old samples there."""
    old = [label.id for label in database.labels(State.ACTIVE) if label.pose.x < 6]
    new = add(database, corridor(to_m=6, seed=seed))
    note_replacements(database, dict(zip(old, new, strict=True)))
    return old


def as_format_1(folder):
    """Leaves only what release 0.1.0 recorded about a model's surveys."""
    fields = json.loads(manifest(folder))
    del fields["surveys"], fields["fingerprint"]
    (folder / FILE_NAME).write_text(json.dumps(fields | {"newest_visit": 1}))


def test_a_refresh_is_tested_in_and_outside_its_area_and_then_retires_the_old_samples(site):
    database, folder = site
    old = refresh(database)
    assert not database.labels(State.RETIRED)
    update = update_model(database, folder, ONE_THREAD)
    assert update.swapped
    assert "held-out new samples" in update.message
    assert "60 samples of untouched areas" in update.message
    assert [label.id for label in database.labels(State.RETIRED)] == old
    assert Manifest.read(folder).surveys == tuple(visit.identity for visit in database.visits())
    assert "up to date" in update_model(database, folder, ONE_THREAD).message


def test_a_survey_that_the_model_places_elsewhere_is_set_aside_and_replaces_nothing(site):
    database, folder = site
    before, old = manifest(folder), database.labels()
    new = add(database, corridor(from_m=12, seed=1, shift_m=-12))
    note_replacements(database, dict(zip([label.id for label in old], new, strict=False)))
    update = update_model(database, folder, ONE_THREAD)
    assert not update.swapped
    assert "Survey 2 was refused" in update.message
    assert manifest(folder) == before
    assert [label.id for label in database.labels(State.ASIDE)] == new
    assert CliRunner().invoke(app, ["prune", str(database.path)]).exit_code == 0
    assert database.labels(State.ACTIVE) == old


def test_a_refused_survey_that_the_user_restores_is_not_refused_again(site):
    database, folder = site
    add(database, corridor(from_m=18, seed=1, shift_m=30))
    assert "was refused" in update_model(database, folder, ONE_THREAD).message
    CliRunner().invoke(app, ["restore", str(database.path), "--survey=2", "--aside"])
    assert "was refused" not in update_model(database, folder, ONE_THREAD).message
    assert not database.labels(State.ASIDE)


def test_a_good_survey_gets_in_beside_a_refused_one(site):
    database, folder = site
    refresh(database)
    add(database, corridor(from_m=12, seed=1, shift_m=-12))
    assert update_model(database, folder, ONE_THREAD).swapped
    first, second, _ = database.visits()
    assert Manifest.read(folder).surveys == (first.identity, second.identity)


@pytest.mark.parametrize(
    ("errors", "is_refused"),
    [
        ([(0.04, 0.03, 0.01)], False),
        ([(0.3, 0.0, 0.3), (-0.3, 0.0, -0.3)], False),
        ([(1.0, 0.0, 0.0)], True),
        ([(0.4, 0.0, 0.0)], True),
        ([(0.0, 0.0, 0.2)], True),
        ([(1.0, 0.0, 0.0)] * 5 + [(0.0, 0.0, 0.0)] * 7, True),
    ],
    ids=["good", "scattered", "1 m", "0.4 m", "turned", "one stretch"],
)
def test_images_expose_labels_that_are_slightly_or_partly_wrong(
    room, sim_localizer, sim_queries, errors, is_refused
):
    database, pairs = room[0], zip(sim_queries, cycle(errors))
    add(database, (Sample(seen, Pose(*(pose.vector + error))) for (seen, pose), error in pairs))
    labels = [label for label in database.labels() if label.visit_id == 2]
    assert bool(contradiction(sim_localizer, database, labels)) == is_refused


@pytest.mark.parametrize("slam_jumped", [False, True])
def test_odometry_decides_between_a_label_and_a_model_that_mistakes_one_area(site, slam_jumped):
    database, folder = site
    model = load_model(folder)

    def locate(observation):
        x = observation.odometry.x + (9 if observation.odometry.x >= 7 and not slam_jumped else 0)
        return Estimate(Status.OK, (Hypothesis(Pose(x), np.eye(3) * 1e-4),))

    model.locate = locate
    add(
        database,
        (
            Sample(
                Observation(scans=[Scan({"ap0": -50.0})], stamp_s=x, odometry=Pose(x)),
                Pose(x - (9 if x >= 7 and slam_jumped else 0)),
            )
            for x in range(10)
        ),
    )
    assert bool(contradiction(model, database, database.labels()[-10:])) == slam_jumped


def test_a_worse_model_is_not_swapped_in_and_retires_nothing(room, later_simulator):
    database, folder = room
    before, old = manifest(folder), database.labels()
    samples = later_simulator.samples(drives.anywhere(later_simulator.building.occupancy, 30))
    # Without headings, the new model has no landmarks.
    new = add(database, (replace(s, pose=replace(s.pose, yaw_rad=math.nan)) for s in samples))
    note_replacements(database, {label.id: new[0] for label in old})
    update = update_model(database, folder, ONE_THREAD)
    assert "Kept the old model" in update.message
    assert manifest(folder) == before
    assert not database.labels(State.RETIRED)
    assert not [path for path in folder.iterdir() if path.is_dir()]
    with pytest.raises(WiviError, match="no previous model"):
        roll_back(folder)


@pytest.mark.parametrize("is_format_1", [False, True])
def test_a_model_of_another_map_is_refused(site, tmp_path, is_format_1):
    folder = site[1]
    if is_format_1:
        as_format_1(folder)
    with SurveyDatabase.open(tmp_path / "other.db", create=True) as other:
        with pytest.raises(WiviError, match="does not belong"):
            check_update(other, folder, ONE_THREAD, has_images=False)
        add(other, corridor(shift_m=30))
        with pytest.raises(WiviError, match="does not belong"):
            update_model(other, folder, ONE_THREAD)
        assert not other.labels(State.ASIDE)


def test_a_model_without_identities_is_updated_from_its_own_database(site):
    database, folder = site
    as_format_1(folder)
    before = manifest(folder)
    assert "up to date" in update_model(database, folder, ONE_THREAD).message
    refresh(database)
    assert update_model(database, folder, ONE_THREAD).swapped
    roll_back(folder)
    assert manifest(folder) == before


def test_deleted_samples_leave_the_model_and_doubted_ones_never_enter(site):
    database, folder = site
    database.append(database.begin_visit("doubted"), next(corridor(shift_m=9)), State.ASIDE)
    assert "up to date" in update_model(database, folder, ONE_THREAD).message
    database.prune([label for label in database.labels() if label.pose.x > 20])
    assert update_model(database, folder, ONE_THREAD).swapped
    assert load_model(folder).points[:, 0].max() <= 20


def test_a_rollback_can_be_undone_and_a_second_one_changes_nothing(site):
    database, folder = site
    old = manifest(folder)
    refresh(database)
    update_model(database, folder, ONE_THREAD)
    new = manifest(folder)

    def run(*options):
        return CliRunner().invoke(app, ["rollback", str(folder), *options]).stdout, manifest(folder)

    for options, words, expected in (
        ((), "Restored the previous", old),
        ((), "Nothing was changed", old),
        (("--undo",), "that was rolled back", new),
    ):
        output, in_use = run(*options)
        assert words in output
        assert in_use == expected
        assert len(load_model(folder).points)
    with pytest.raises(WiviError, match="no rollback to undo"):
        undo_rollback(folder)

    (folder / next(iter(Manifest.read(folder).files.values()))).write_bytes(b"damaged")
    assert run()[1] == old
    assert len(load_model(folder).points)


def prune(path, *options):
    return CliRunner().invoke(app, ["prune", str(path), *options], catch_exceptions=False).stdout


@pytest.mark.parametrize("then", ["undo", "update", "select"])
def test_prune_keeps_the_retired_samples_while_their_model_is_in_use_again(site, then):
    database, folder = site
    old = refresh(database)
    update_model(database, folder, ONE_THREAD)
    roll_back(folder)
    for options in ((), ("--aside",), ("--aside", "--survey=1")):
        assert f"kept, because {folder} was rolled back" in prune(database.path, *options)
    assert [label.id for label in database.labels(State.RETIRED)] == old

    if then == "undo":
        undo_rollback(folder)
    elif then == "update":
        assert update_model(database, folder, ONE_THREAD).swapped
    assert "kept" not in prune(database.path, *["--survey=1"] * (then == "select"))
    assert not database.labels(State.RETIRED)


@pytest.mark.parametrize("moved", [["site.db"], ["site.db", "model"]])
def test_prune_finds_the_model_that_was_rolled_back_after_a_move(site, tmp_path, moved):
    database, folder = site
    older = refresh(database)
    update_model(database, folder, ONE_THREAD)
    old = refresh(database, seed=2)
    update_model(database, folder, ONE_THREAD)
    roll_back(folder)
    database.close()
    (tmp_path / "moved").mkdir()
    for name in moved:
        shutil.move(tmp_path / name, tmp_path / "moved")
    assert f"Deleted {len(older)} samples" in prune(tmp_path / "moved" / "site.db")
    with SurveyDatabase.open(tmp_path / "moved" / "site.db") as database:
        assert [label.id for label in database.labels(State.RETIRED)] == old


def test_an_update_leaves_the_users_folders_alone(site):
    database, folder = site
    refresh(database)
    for name in ("candidate", PREVIOUS):
        (folder / name).mkdir()
        (folder / name / "notes.txt").write_text("mine")
    with pytest.raises(WiviError, match="previous exists and is not a model"):
        update_model(database, folder, ONE_THREAD)
    assert (folder / PREVIOUS / "notes.txt").read_text() == "mine"
    shutil.rmtree(folder / PREVIOUS)
    assert update_model(database, folder, ONE_THREAD).swapped
    assert (folder / "candidate" / "notes.txt").read_text() == "mine"


def test_a_model_that_is_worse_only_far_from_the_new_survey_fails(site):
    database, folder = site
    refresh(database)
    old, new = load_model(folder), load_model(folder)
    gate = Gate(old, database, database.labels(), {1})
    assert gate.judge(new)[0]
    new.locate = lambda seen: old.locate(seen if old.locate(seen).pose.x < 16 else Observation())
    assert not gate.judge(new)[0]


def test_whole_places_are_held_out(room):
    labels = room[0].labels()
    tests = held_out(labels)
    assert 0.05 < len(tests) / len(labels) < 0.35
    trained_on = {label.pose.x for label in labels if label not in tests}
    assert not {label.pose.x for label in tests} & trained_on
    assert not held_out(labels[:3])


def test_two_updates_do_not_run_at_once(site):
    with exclusive_lock(site[1] / UPDATE_LOCK), pytest.raises(WiviError, match="being updated"):
        update_model(*site, ONE_THREAD)


def test_an_update_in_its_own_process_gives_its_log_and_its_result(site, caplog):
    caplog.set_level("INFO")
    database, folder = site
    refresh(database)
    with UpdateProcess(update_model, database.path, folder, ONE_THREAD) as process:
        assert not process.done()
        assert process.result().swapped
    assert "Training a new model" in caplog.text


def test_a_killed_training_process_is_reported(site):
    with UpdateProcess(update_model, site[0].path, site[1], ONE_THREAD) as process:
        os.kill(process.pid, signal.SIGKILL)
        with pytest.raises(WiviError, match="was killed"):
            process.result()


@pytest.mark.parametrize(
    ("errors_m", "wrong", "is_worse"),
    [
        ([9, 9, 9, 1, 1, 1, 1, 1, 1], [0, 1, 2], False),
        ([2, 2, 2, 2, 2, 2, 3, 3, 3], [], True),
        ([1, 1, 1, 1, 1, 1, 1, 1, 1], [0, 3], True),
    ],
)
def test_one_bad_place_does_not_decide_against_a_model(errors_m, wrong, is_worse):
    places = np.repeat([0, 1, 2], 3)
    old = Scores(np.ones(9), np.zeros(9, bool), places)
    new = Scores(np.array(errors_m), np.isin(range(9), wrong), places)
    assert new.is_worse_than(old, 1.1, 0.01) == is_worse
