import random

from action_msgs.msg import GoalStatus
from std_srvs.srv import Trigger
from wivi_localization.msg import Status

from benchmarks.kills import kill_surveyor, kill_training
from wivi.model.manifest import Manifest
from wivi.survey.database import SurveyDatabase
from wivi_ros.dds import LATCHED


def test_a_map_leads_to_a_localizer_whose_model_is_swapped_and_rolled_back_live(
    ros, make_site, tmp_path
):
    site, model = make_site(ros, tmp_path, publish_clock=True, time_factor=25.0), tmp_path / "model"
    statuses = ros.listen(Status, "wivi/status", LATCHED)
    localizer = ros.start("jvwl_node", model=model, wait_for_model=True, use_sim_time=True)
    site.start_surveyor(model=model)
    ros.wait_for(lambda: statuses, "the localizer")

    def ask(mode):
        status, result = site.ask(mode).end()
        assert status == GoalStatus.STATUS_SUCCEEDED, result.message
        return result.model_updated

    def next_model(old_id):
        ros.wait_for(lambda: statuses[-1].model_id != old_id, "another model")
        fixes = statuses[-1].last_fix.number
        ros.wait_for(lambda: statuses[-1].last_fix.number > fixes, "a fix")
        return statuses[-1].model_id

    assert ask("SURVEY")
    first_id, first, serving = next_model(""), Manifest.read(model), len(statuses)
    # The gate has its own tests. A model without one sample is surely no worse than this one.
    with SurveyDatabase.open(site.path) as database:
        database.prune(database.labels()[:1])
    assert ask("UPDATE")
    second_id = next_model(first_id)
    assert ros.call(Trigger, "wivi/rollback_model").success
    assert (next_model(second_id), Manifest.read(model)) == (first_id, first)
    assert all(status.model_id for status in statuses[serving:])
    assert localizer.poll() is None


def test_kills_lose_no_sample_and_leave_a_model_that_loads(tmp_path):
    chance = random.Random(3)
    figures = kill_surveyor(tmp_path / "site.db", 1, chance, camera_hz=0.0)
    assert figures["surveyor: confirmed samples"] > 0
    assert figures["surveyor: confirmed samples lost"] == 0
    assert figures["surveyor: route finished"]
    assert set(kill_training(tmp_path / "site.db", tmp_path / "model", 2, chance).values()) == {2}
