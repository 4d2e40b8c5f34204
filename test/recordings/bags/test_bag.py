from dataclasses import replace

import numpy as np
import pytest
from bag_builder import (
    CAMERAS,
    START_S,
    Drive,
    header,
    in_order,
    message,
    odom_from_base,
    pose_fields,
    second_publisher,
    truth,
    write_db3,
    write_mcap,
)
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from wivi import Pose, WiviError
from wivi.recordings.bags.options import BagOptions
from wivi.recordings.bags.traffic import BODY
from wivi.recordings.inputs import open_recording
from wivi.survey.thinning import Thinning

EVERY_MOMENT = BagOptions(thinning=Thinning(distance_m=0))


@pytest.fixture
def bag(tmp_path):
    return lambda events, options=None: open_recording(
        write_mcap(tmp_path / "run.mcap", events), options
    )


def label_errors(samples, clock_s=START_S):
    """Of every signal's own label, in metres plus radians."""
    errors = []
    for sample in samples:
        seen = sample.observation
        for signal in (*seen.frames, *seen.csi, *seen.scans):
            label, true = sample.pose @ signal.offset, truth(signal.stamp_s - clock_s)
            errors.append(label.distance_to(true) + abs(label.turn_to(true)))
    return errors


def test_each_signal_is_labelled_at_its_own_capture_time(bag):
    samples = list(bag(Drive().events()).samples())
    assert max(label_errors(samples)) < 0.002
    front, left = samples[2].observation.frames
    assert (front.camera, left.camera) == ("front", "left")
    assert left.stamp_s - front.stamp_s == pytest.approx(0.07, abs=1e-4)
    assert front.offset.yaw_rad == pytest.approx(-0.035, abs=1e-3)
    assert front.rgb()[0, 0].tolist() == [200, 0, round((front.stamp_s - START_S) * 50)]


def test_it_keeps_the_calibration_and_the_map(bag):
    recording = bag(Drive().events())
    for frame in next(recording.samples()).observation.frames:
        expected = CAMERAS[frame.camera]
        assert frame.calibration.intrinsics == expected.intrinsics
        assert frame.calibration.distortion == expected.distortion
        assert np.allclose(frame.calibration.base_from_optical, expected.base_from_optical)
    assert recording.maps[""].cells.tolist() == [[0, 100, -1]] * 2
    assert (recording.maps[""].resolution_m, recording.maps[""].origin) == (0.05, Pose(1, 2))


def test_thinning_spaces_the_samples_and_counts_the_rest(bag):
    recording = bag(Drive().events(), BagOptions(thinning=Thinning(0.45, 9.0)))
    poses = [sample.pose for sample in recording.samples()]
    assert len(poses) == 4
    assert poses[0].distance_to(poses[1]) == pytest.approx(0.5, abs=0.01)
    assert recording.dropped == {"moments within 0.45 m and 9 rad of the sample before": 16}


def test_no_wifi_reading_is_stored_twice(bag):
    seen = [sample.observation for sample in bag(Drive().events(), EVERY_MOMENT).samples()]
    packets = [stamp for one in seen for window in one.csi for stamp in window.stamps_s]
    assert len(packets) == len(set(packets)) == 80
    assert sum(len(one.scans) for one in seen) == 4


def test_queries_carry_odometry_and_the_true_pose(bag):
    queries = list(bag(Drive(compressed=True).events()).queries())
    assert len(queries) == 20
    for observation, pose in queries[1:]:
        time_s = observation.stamp_s - START_S
        assert len(observation.frames) == 2 and observation.csi and observation.scans
        assert observation.odometry.distance_to(odom_from_base(time_s)) < 0.002
        assert pose.distance_to(truth(time_s)) < 0.002


def test_a_bag_without_slam_gives_queries_but_no_survey(bag):
    recording = bag(Drive().events(without=["tf", "amcl"]))
    observation, pose = next(recording.queries())
    assert observation.odometry.distance_to(odom_from_base(0.17)) < 0.002 and pose is None
    with pytest.raises(WiviError, match="lacks poses in the map"):
        next(recording.samples())


def test_a_sparse_pose_topic_is_carried_by_odometry(bag):
    samples = list(bag(Drive().events(without=["tf"])).samples())
    assert len(samples) > 5 and max(label_errors(samples)) < 0.002


def test_goals_and_our_own_estimates_are_never_labels(bag):
    fields = {"header": header(START_S, "map"), "pose": pose_fields(Pose())}
    pose = message("geometry_msgs/PoseStamped", **fields)
    others = [(START_S, topic, pose) for topic in ("/goal_pose", "/wivi/pose")]
    with pytest.raises(WiviError, match="lacks poses"):
        next(bag(others + Drive().events(without=["tf", "amcl"])).samples())


def test_without_tf_static_it_imports_uncalibrated_and_says_why(bag, caplog):
    sample = next(bag(Drive().events(without=["tf_static"])).samples())
    assert [frame.calibration for frame in sample.observation.frames] == [None, None]
    assert "record /tf_static" in caplog.text


def test_a_rig_beside_the_bag_gives_the_calibration(bag, tmp_path):
    (tmp_path / "rig.yaml").write_text(
        "cameras: {front: {size: [64, 48], intrinsics: [40, 40, 31.5, 23.5], "
        "xyz: [0, 0, 1], rpy: [0, 0, 0]}}"
    )
    front = next(bag(Drive().events(without=["tf_static"])).samples()).observation.frames[0]
    assert front.calibration.intrinsics == (20, 20, 15.5, 11.5)


@pytest.mark.parametrize("pace", [1.0, 3.0, 0.25])
def test_simulated_time_need_not_keep_the_recorders_pace(bag, pace):
    samples = list(bag(Drive(clock_s=10.0, pace=pace).events(), EVERY_MOMENT).samples())
    assert len(samples) == 20 and max(label_errors(samples, 10.0)) < 0.002


def test_a_restarted_simulation_is_labelled_run_by_run(bag):
    first = Drive(clock_s=20.0).events()
    second = Drive(clock_s=18.0, recorder_s=START_S + 10).events()
    samples = list(bag(first + second, EVERY_MOMENT).samples())
    assert len(samples) == 40
    assert max(label_errors(samples[:20], 20.0) + label_errors(samples[20:], 18.0)) < 0.002


def test_a_recorder_whose_clock_went_back_is_refused(bag):
    with pytest.raises(WiviError, match="jumps back"):
        next(bag(Drive(seconds=7).events() * 2).samples())


def test_csi_from_a_clock_that_is_off_is_brought_to_the_robots(bag, caplog):
    windows = [s.observation.csi[0] for s in bag(Drive(csi_offset_s=30).events()).samples()]
    for window in windows:
        assert window.stamps_s[0] - START_S == pytest.approx(window.values.flat[0].real, abs=0.02)
    assert "/wifi/csi are +30.0 s off" in caplog.text


def test_zero_stamps_become_times_of_arrival(bag):
    events = Drive().events()
    for _, topic, item in events:
        if "image" in topic:
            item.header.stamp.sec = item.header.stamp.nanosec = 0
    frame = next(bag(events).samples()).observation.frames[0]
    assert frame.stamp_s == pytest.approx(START_S + 0.2, abs=0.01)


def test_synchronised_cameras_fall_back_in_step_after_a_lost_frame(bag):
    events = Drive(camera_lag_s=0).events()
    events.remove(next(event for event in events if event[1] == "/camera_front/image_raw"))
    for sample in list(bag(events, EVERY_MOMENT).samples())[1:]:
        front, left = sample.observation.frames
        assert front.stamp_s == left.stamp_s


def test_wifi_goes_on_when_the_cameras_die(bag):
    events = [e for e in Drive().events() if "image" not in e[1] or e[0] < START_S + 1]
    last = list(bag(events).samples())[-1].observation
    assert last.csi and not last.frames and last.stamp_s > START_S + 3


def test_each_scan_is_a_query_when_there_is_nothing_else(bag):
    assert len(list(bag(Drive().events(without=["camera", "csi"])).queries())) == 4


def test_a_bag_written_topic_by_topic_is_paired_by_time(bag):
    events = sorted(Drive().events(), key=lambda event: event[1])
    samples = list(bag(events, EVERY_MOMENT).samples())
    assert [len(sample.observation.frames) for sample in samples] == [2] * 20


def test_a_damaged_image_is_dropped_and_counted(bag):
    events = Drive().events()
    next(item for _, topic, item in events if "left/image" in topic).height = 99
    recording = bag(events)
    assert len(next(recording.samples()).observation.frames) == 1
    assert recording.dropped == {"unreadable messages on /camera_left/image_raw": 1}


@pytest.mark.parametrize("shared_tf", [False, True])
def test_robots_are_told_apart_by_namespace(bag, shared_tf):
    events = []
    for name, clock_s in ("a", START_S), ("b", START_S + 0.4):
        drive = Drive(namespace=f"/{name}", frame_prefix=f"{name}/" * shared_tf, clock_s=clock_s)
        for time_s, topic, item in replace(drive, recorder_s=clock_s).events():
            events.append((time_s, topic[2:] if shared_tf and "/tf" in topic else topic, item))
    events.sort(key=lambda event: event[0])
    with pytest.raises(WiviError, match="several robots: /a, /b"):
        bag(events)
    samples = list(bag(events, BagOptions(namespace="b")).samples())
    assert max(label_errors(samples, START_S + 0.4)) < 0.002
    frames = samples[1].observation.frames
    assert [frame.camera for frame in frames if frame.calibration] == ["front", "left"]


def test_a_lone_robots_namespace_is_found(bag):
    samples = list(bag(Drive(namespace="/fleet/r1", frame_prefix="r1/").events()).samples())
    assert max(label_errors(samples)) < 0.002 and samples[0].observation.frames[0].calibration


def test_wiros_csi_is_read_by_the_bags_own_definition(tmp_path, caplog):
    store = get_typestore(Stores.ROS2_HUMBLE)
    fields = "std_msgs/Header header\nstring rx_id\nuint8[] txmac\nfloat64[] csi_real\n"
    fields += "float64[] csi_imag\nint32 rssi\nint32 chan\nint32 n_sub\nint32 n_rows\nint32 n_cols"
    store.register(get_types_from_msg(fields, "rf_msgs/msg/Wifi"))
    values = {"txmac": range(6), "csi_real": np.arange(128) + 1, "csi_imag": np.ones(128)}
    values |= {"rssi": -40, "chan": 36, "n_sub": 64, "n_rows": 2, "n_cols": 1}
    events = Drive().events(without=["camera", "wifi"]) + [
        (stamp_s, "/csi", message("rf_msgs/Wifi", store, header=header(stamp_s), **values))
        for stamp_s in START_S + np.arange(0, 4, 0.05)
    ]
    sample = next(open_recording(write_mcap(tmp_path / "wiros.mcap", events, store)).samples())
    (window,) = sample.observation.csi
    assert window.sender == "00:01:02:03:04:05" and window.values.shape[1:3] == (2, 1)
    assert len(window) > 3 and window.values[0, 1, 0, 0] - window.values[0, 0, 0, 0] == 64
    with pytest.raises(WiviError, match="80 unreadable messages on /csi"):
        next(open_recording(write_db3(tmp_path / "wiros.db3", events, store)).samples())
    assert "no usable definition of rf_msgs" in caplog.text


@pytest.mark.parametrize(
    ("name", "messages", "has_poses"),
    [
        ("nav2_turtlebot", 8197, True),
        ("neato_fleet", 11241, False),
        ("talker_db3", 20, False),
        ("talker_mcap", 20, False),
    ],
)
def test_real_bags_give_their_count_and_what_they_lack(data, name, messages, has_poses):
    with pytest.raises(WiviError, match=f"has {messages} messages.* lacks a signal") as caught:
        next(open_recording(data / "bags" / name).samples())
    assert ("poses in the map" not in str(caught.value)) == has_poses


def test_poses_from_a_real_nav2_bag_agree_with_amcl(data):
    recording = open_recording(data / "bags" / "nav2_turtlebot")
    amcl = recording.traffic.streams["/amcl_pose"].poses
    arrivals, errors = amcl.arrivals[BODY], []
    for received_s, stamp_s in zip(arrivals.received_s, arrivals.stamps_s, strict=True):
        if pose := recording.robot.motion.in_map(received_s)(stamp_s):
            errors.append(pose.distance_to(amcl.at(received_s).pose("map", BODY, stamp_s)))
    assert len(errors) >= 134 and np.mean(errors) < 0.001


def test_cameras_that_are_stamped_early_share_their_samples_and_keep_their_stamps(tmp_path):
    events = Drive(seconds=6, early_s=(0.15, 0.9)).events()
    samples = list(open_recording(write_mcap(tmp_path / "a.mcap", events)).samples())[2:]
    assert len(samples) > 6
    for sample in samples:
        front, left = sample.observation.frames
        assert left.stamp_s - front.stamp_s == pytest.approx(-0.75, abs=0.2)
        assert (sample.pose @ left.offset).is_near(truth(left.stamp_s - START_S), 0.002, 0.002)
        time_s = sample.observation.stamp_s - START_S
        for offset_s, *pose in sample.trajectory:
            assert (sample.pose @ Pose(*pose)).is_near(truth(time_s + offset_s), 0.005, 0.002)
    assert samples[3].trajectory[[0, -1], 0].tolist() == [-1.2, 1.2]


def test_no_label_is_taken_while_two_programs_publish_the_pose(bag):
    recording = bag(in_order(Drive(seconds=14).events() + second_publisher(5, 9)))
    samples = list(recording.samples())
    assert len(samples) >= 8 and max(label_errors(samples)) < 0.002
    assert recording.dropped["moments at which two programs publish map→odom"] > 20


def test_no_label_is_taken_while_amcl_is_uncertain(bag):
    events = Drive().events()
    for time_s, topic, item in events:
        if topic == "/amcl_pose" and time_s < START_S + 2:
            item.pose.covariance[0] = 9.0
    assert next(bag(events).samples()).observation.stamp_s - START_S == pytest.approx(2, abs=0.25)
