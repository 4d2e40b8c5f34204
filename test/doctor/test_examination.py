import re
import sys

import numpy as np
import pytest
from bag_builder import START_S, Drive, in_order, second_publisher, simulated_events, write_mcap

from wivi import Pose
from wivi.doctor.examination import examine
from wivi.doctor.finding import Level
from wivi.recordings.bags.options import BagOptions
from wivi.recordings.inputs import open_recording
from wivi.sim.conditions import knocked


@pytest.fixture
def complaints(tmp_path):
    def check(events, localizer=None, pairs=(), **options):
        path = write_mcap(tmp_path / "run.mcap", events, **options)
        findings = examine(open_recording(path, BagOptions(camera_topics=pairs)), localizer)
        return "\n".join(str(one) for one in findings if one.level is not Level.OK)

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


def renamed(events, old, new):
    return [(time_s, topic.replace(old, new), item) for time_s, topic, item in events]


def test_a_drivers_own_topics_must_be_fixed_by_the_argument_that_is_printed(complaints):
    events = renamed(Drive(compressed=True).events(), "/camera_front/", "/camera/camera/color/")
    text = complaints(events)
    (pairs,) = re.findall(r'^FAIL  cameras: .* camera_topics:="(.*?)"', text)
    assert pairs == "camera_camera_color:=/camera/camera/color/image_raw"
    assert complaints(events, pairs=pairs.split()) == ""


def test_early_stamps_are_named_and_not_blamed_on_the_clocks(complaints):
    text = complaints(Drive(early_s=(0.15, 0.9)).events())
    assert "warn  /camera_front/image_raw: its images are stamped 0.25 s before" in text
    assert "left/image_raw: its images are stamped 1.00 s before" in text and "chrony" not in text


def test_a_slow_but_steady_camera_draws_no_complaint(complaints):
    def is_kept(time_s, topic, _):
        return "image_raw" not in topic or round((time_s - START_S) / 0.2 - 0.1) % 4 == 1

    assert complaints([event for event in Drive(seconds=8).events() if is_kept(*event)]) == ""


def test_a_jump_of_slam_is_named(complaints):
    text = complaints(Drive(seconds=12, slam_jump_s=(4, 8)).events())
    assert re.fullmatch(r"warn  survey: Import will set aside \d samples.*SLAM jumped.*", text)


def test_two_publishers_of_the_pose_are_named(complaints):
    events = in_order(Drive(seconds=8).events() + second_publisher(0, 8))
    assert complaints(events).startswith("FAIL  poses: two programs publish map→odom")


def test_a_frozen_camera_is_named(complaints):
    events, picture = Drive().events(), np.random.default_rng(0).integers(0, 255, 2304, np.uint8)
    for _, topic, item in events:
        if topic == "/camera_left/image_raw":
            item.data = picture
    assert complaints(events).startswith("FAIL  survey: Camera left froze")


def test_other_calibrated_cameras_may_use_a_model(complaints, sim_localizer):
    events = renamed(Drive(seconds=1).events(), "camera_front", "camera_nose")
    assert "camera" not in re.sub(r".*trial fix.*", "", complaints(events, sim_localizer))


def test_a_model_of_another_robot_and_site_does_not_fit(complaints, sim_localizer):
    text = complaints(Drive().events(), sim_localizer)
    assert "it knows the cameras back, right, which send no images" in text
    assert "FAIL  model: it knows 0 of the 1 access points" in text
    assert "arrives is: 2 antennas x 1 streams x 3 subcarriers" in text
    assert "FAIL  map: The map is not the one that was surveyed" in text and "trial fix" in text


@pytest.mark.parametrize("step_rad", [0, 0.25], ids=["standing", "driving"])
@pytest.mark.parametrize("cameras", [[], ["left"]], ids=["sound", "knocked"])
def test_a_knocked_camera_is_named_and_no_other(
    complaints, later_simulator, sim_localizer, cameras, step_rad
):
    centre = Pose(*later_simulator.building.room_centres[0].tolist())
    poses = [centre @ Pose(yaw_rad=step * step_rad) @ Pose(0.8, 0, np.pi / 2) for step in range(10)]
    seen = [sample.observation for sample in later_simulator.samples(poses)]
    for camera in cameras:
        seen = list(map(knocked(np.random.default_rng(0), camera), seen))
    text = complaints(simulated_events(seen, poses), sim_localizer)
    assert re.findall(r"warn  camera (\w+):", text) == cameras
    assert ("turned by" in text) == bool(cameras)
    assert "trial fix" not in text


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
