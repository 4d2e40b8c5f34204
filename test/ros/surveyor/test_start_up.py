"""What the surveyor checks before it drives, and how it copes with a Nav2 that is not ready."""

from action_msgs.msg import GoalStatus
from sensor_msgs.msg import Image

from wivi.survey.database import SurveyDatabase

FAST = {"publish_clock": True, "time_factor": 20.0}


def test_a_survey_outlasts_rejections_and_a_gap_in_tf_and_is_not_repeated_at_boot(
    ros, make_site, tmp_path
):
    site = make_site(ros, tmp_path, slam=False, nav2_delay_s=40.0, **FAST)
    surveyor = site.start_surveyor(floor="ground")
    survey = site.ask("MISSING")
    survey.until(lambda feedback: "no SLAM pose" in feedback.activity)
    ros.set("sim_robot", slam=True, time_factor=10.0)
    survey.until(lambda feedback: feedback.stops_done >= 1 and "Driving" in feedback.activity)
    assert any("Nav2 rejects goals" in feedback.activity for feedback in survey.feedback)
    ros.set("sim_robot", slam=False)
    survey.until(lambda feedback: "TF has stopped" in feedback.activity)
    ros.set("sim_robot", slam=True, time_factor=20.0)
    status, result = survey.end()
    assert status == GoalStatus.STATUS_SUCCEEDED, result.message
    assert (result.stops_done, result.skipped) == (survey.feedback[-1].stops_total, [])
    assert f"Driving to stop 2 of {result.stops_done}" in surveyor.output
    with SurveyDatabase.open(site.path) as database:
        assert {label.pose.floor for label in database.labels()} == {*database.maps()} == {"ground"}

    assert surveyor.interrupt() == 0
    goals, again = len(site.goals()), site.start_surveyor(floor="ground", start="survey")
    ros.wait_for(lambda: "No stop is missing" in again.output, "the report")
    assert len(site.goals()) <= goals


def test_it_does_not_drive_off_without_a_camera_or_a_way_to_train(ros, make_site, tmp_path):
    site = make_site(ros, tmp_path)
    ros.publisher(Image, "/camera/depth/image_rect_raw")
    ros.publisher(Image, "/camera/color/image_raw")
    surveyor = site.start_surveyor()
    survey = site.ask()
    survey.until(lambda feedback: "front:=/camera/color/image_raw" in feedback.activity)
    survey.cancel()
    assert surveyor.interrupt() == 0

    named = {"camera_topics": "front:=/camera/color/image_raw", "optional_signals": "cameras"}
    surveyor = site.start_surveyor(
        start="survey", model=tmp_path / "model", weights=tmp_path / "none", **named
    )
    ros.wait_for(lambda: "The model cannot be trained" in surveyor.output, "the refusal")
    assert "model.safetensors" in surveyor.output
    assert not site.goals()
