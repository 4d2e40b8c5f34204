import math
import shutil
from dataclasses import replace

import pytest

from wivi import Pose, WiviError, load_model
from wivi.model.manifest import FILE_NAME, Manifest
from wivi.sim import drives
from wivi.survey.database import SurveyDatabase
from wivi.survey.records import State
from wivi.surveyor.swap import roll_back, sole_updater, swap_in
from wivi.surveyor.update import held_out, update_model
from wivi.train.settings import TrainSettings

ONE_THREAD = TrainSettings(threads=1)


@pytest.fixture
def site(tmp_path, sim_database, sim_model):
    with SurveyDatabase.open(shutil.copy(sim_database, tmp_path)) as database:
        yield database, shutil.copytree(sim_model, tmp_path / "model")


def test_a_swap_keeps_the_old_model_for_a_rollback(site, tmp_path):
    folder, other = site[1], shutil.copytree(site[1], tmp_path / "other")
    before = Manifest.read(folder)
    (other / FILE_NAME).write_text(replace(before, notes=("another",)).to_json())
    swap_in(other, folder)
    assert load_model(folder).manifest.notes == ("another",)
    roll_back(folder)
    assert load_model(folder).manifest == before


def test_a_worse_model_is_not_swapped_in(site, later_simulator):
    database, folder = site
    before = Manifest.read(folder)
    visit_id = database.begin_visit("without headings, so without landmarks")
    database.set_state([label.id for label in database.labels()], State.RETIRED)
    for sample in later_simulator.samples(drives.anywhere(later_simulator.building.occupancy, 12)):
        database.append(visit_id, replace(sample, pose=replace(sample.pose, yaw_rad=math.nan)))

    update = update_model(database, folder, ONE_THREAD)
    assert not update.swapped
    assert "Kept the old model" in update.message
    assert load_model(folder).manifest == before
    assert not [path for path in folder.iterdir() if path.is_dir()]
    with pytest.raises(WiviError, match="no previous model"):
        roll_back(folder)


def test_samples_that_were_set_aside_are_not_trained_on(site, sim_survey):
    database, folder = site
    wrong = replace(sim_survey.samples[0], pose=Pose(9, 9))
    database.append(database.begin_visit("doubted"), wrong, State.ASIDE)
    assert "up to date" in update_model(database, folder, ONE_THREAD).message


def test_an_import_with_an_older_date_is_what_the_model_has_not_seen(site, sim_survey):
    database, folder = site
    sample = sim_survey.samples[0]
    dated = replace(sample, observation=replace(sample.observation, stamp_s=1.1e9))
    database.add_visit("long ago", [dated], None)
    assert database.visits()[0].name == "long ago"
    with pytest.raises(WiviError, match="only 1 places"):
        update_model(database, folder, ONE_THREAD)


def test_whole_places_are_held_out(site):
    labels = site[0].labels()
    tests = held_out(labels)
    assert 0.05 < len(tests) / len(labels) < 0.35
    assert not {label.pose.x for label in tests} & {
        one.pose.x for one in labels if one not in tests
    }
    with pytest.raises(WiviError, match="too few"):
        held_out(labels[:3])


def test_two_updates_do_not_run_at_once(site):
    with sole_updater(site[1]), pytest.raises(WiviError, match="being updated"):
        update_model(*site, ONE_THREAD)
