import sys

import pytest
from bag_builder import START_S, Drive, write_mcap

from wivi.doctor.examination import examine
from wivi.doctor.finding import Level
from wivi.recordings.inputs import open_recording


@pytest.fixture
def complaints(tmp_path):
    def check(events, localizer=None, **options):
        robot = open_recording(write_mcap(tmp_path / "run.mcap", events, **options)).robot
        return "\n".join(str(f) for f in examine(robot, localizer) if f.level is not Level.OK)

    return check


@pytest.mark.parametrize("drive", [Drive(), Drive(clock_s=5.0, pace=4.0)])
def test_a_sound_bag_draws_no_complaint(complaints, drive):
    assert complaints(drive.events()) == ""


@pytest.mark.parametrize(
    ("without", "expected"),
    [
        (["camera", "wifi"], "FAIL  signals: no camera images"),
        (["wifi"], "warn  WiFi: none"),
        (["tf", "amcl"], "FAIL  poses: a survey lacks poses in the map"),
        (["tf", "odom"], "warn  odometry: none"),
        (["tf_static"], "No transform joins base_link to its frame, 'front_optical'"),
        (["left/camera_info"], "There is no /camera_left/camera_info"),
        (["map"], "warn  map: none"),
    ],
)
def test_what_is_missing_is_named(complaints, without, expected):
    assert expected in complaints(Drive().events(without))


def test_a_clock_that_is_off_is_named(complaints):
    assert "FAIL  /wifi/csi: stamped 30.0 s ahead" in complaints(Drive(csi_offset_s=30).events())


def test_a_camera_that_died_is_named(complaints):
    events = [e for e in Drive().events() if "left/image" not in e[1] or e[0] < START_S + 1]
    assert complaints(events).startswith("warn  /camera_left/image_raw: too old to use")


def test_two_cameras_in_one_frame_are_named(complaints):
    events = Drive().events()
    next(
        e[2] for e in events if e[1] == "/camera_left/camera_info"
    ).header.frame_id = "front_optical"
    assert "FAIL  camera left: calibrated" in complaints(events)


@pytest.mark.parametrize("qos", ["reliability: 1\n  durability: 2", "durability: volatile"])
def test_a_static_transform_that_is_not_latched_is_named(complaints, qos):
    assert "warn  /tf_static: volatile" in complaints(Drive().events(), qos=qos)


def test_a_model_of_another_robot_and_site_does_not_fit(complaints, sim_localizer):
    text = complaints(Drive().events(), sim_localizer)
    assert "it knows the cameras back, right, which are not here" in text
    assert "FAIL  model: it knows 0 of the 1 access points" in text
    assert "here is: 2 antennas x 1 streams x 3 subcarriers" in text
    assert "from the survey's" in text and "trial fix" in text


def test_a_live_robot_gets_the_same_checks(ros):
    ros.start("sim_robot", rooms=1, camera_hz=2.0, dead_cameras=["left"], csi_clock_offset_s=30.0)
    ros.wait_for(lambda: ros.node.count_publishers("wifi/csi"), "the robot")

    def diagnosis():
        doctor = ros.run([sys.executable, "-m", "wivi_cli", "doctor", "--seconds", "3"])
        status = doctor.wait(90)
        return "ok    camera front: calibrated" in doctor.output and (status, doctor.output)

    status, report = ros.wait_for(diagnosis, "a report on the cameras")
    assert status == 1 and "FAIL  /wifi/csi: stamped" in report
    assert "FAIL  /camera_left/image_raw: has a publisher but no messages" in report
    assert "poses: from the transform map→base_link" in report
