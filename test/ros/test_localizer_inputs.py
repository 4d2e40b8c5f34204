"""The localizers, fed by hand or by a driver, with no robot around them."""

import shutil
import time
from dataclasses import replace
from statistics import mean

from geometry_msgs.msg import PoseStamped
from lifecycle_msgs.msg import State, Transition
from lifecycle_msgs.srv import ChangeState, GetState
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image
from tf2_msgs.msg import TFMessage
from wivi_localization.msg import Areas, Csi, Status, WifiScan
from wivi_localization.srv import LoadModel

from wivi import Frame, Observation, Pose, Scan, load_model
from wivi.messages.geometry import pose_from_message, stamp_of
from wivi.model.manifest import FILE_NAME, Manifest
from wivi.radio.capture import read_capture
from wivi.recordings.inputs import open_recording
from wivi.sim.rig import camera_ring
from wivi.sim.simulator import Simulator
from wivi.sim.site import TINY, Site
from wivi.survey.sample import Survey
from wivi.train.settings import TrainSettings
from wivi.train.training import train
from wivi_ros.dds import LATCHED
from wivi_ros.messages.geometry import header, pose_message, time_message, transform_message
from wivi_ros.messages.image import (
    camera_info_message,
    compressed_message,
    image_message,
    mount_message,
)
from wivi_ros.messages.status import STATUS_CODES
from wivi_ros.messages.wifi import csi_message, scan_message


def trained_on(table, folder, every=1):
    samples = list(open_recording(table).samples())[::every]
    train(Survey(samples), folder, TrainSettings(threads=1))
    return folder


def show(ros, frames):
    """Returns a function that publishes the frames as captured just now."""
    publishers = [
        ros.publisher(CompressedImage, f"camera_{frame.camera}/image_raw/compressed")
        for frame in frames
    ]

    def publish(frames=frames):
        for publisher, frame in zip(publishers, frames, strict=True):
            publisher.publish(compressed_message(replace(frame, stamp_s=time.time()), ""))

    return publish


def test_a_missing_model_is_named(ros, tmp_path):
    node = ros.start("lrf_wivi_node", model=tmp_path / "absent")
    assert node.wait(90) == 1
    assert f"No model at {tmp_path}/absent" in node.output
    assert "Traceback" not in node.output


def test_a_broken_parameter_file_is_named(ros, tmp_path):
    (path := tmp_path / "broken.yaml").write_text("jvwl_node:\n  model: somewhere\n")
    node = ros.start("jvwl_node", ros_arguments=["--params-file", str(path)])
    assert node.wait(90) == 1
    assert "broken.yaml" in node.output
    assert "Traceback" not in node.output


def test_a_manager_starts_it_and_a_model_may_come_later(ros, sim_model, sim_queries, tmp_path):
    statuses = ros.listen(Status, "wivi/status", LATCHED)
    poses = ros.listen(PoseStamped, "wivi/pose")
    later = tmp_path / "later"
    ros.start("lrf_wivi_node", model=later, wait_for_model=True, autostart=False)
    state = ros.call(GetState, "lrf_wivi_node/get_state").current_state
    assert state.id == State.PRIMARY_STATE_UNCONFIGURED
    for step in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE):
        request = {"transition": Transition(id=step)}
        assert ros.call(ChangeState, "lrf_wivi_node/change_state", **request).success
    assert f"No model at {later}" in ros.wait_for(lambda: statuses)[0].reason

    shutil.copytree(sim_model, later)
    assert ros.call(LoadModel, "wivi/load_model").success
    observation, truth = sim_queries[0]
    publish = show(ros, observation.frames)

    def located():
        publish()
        return len(poses) >= 3

    ros.wait_for(located, "poses", every_s=0.2)
    assert max(pose_from_message(pose).distance_to(truth) for pose in list(poses)) < 0.1


def test_a_robot_with_other_cameras_on_other_topics_uses_the_same_model(ros, sim_model):
    truth, poses = Pose(2.0, 1.8, 0.7), ros.listen(PoseStamped, "wivi/pose")
    lenses = camera_ring(2, field_of_view_deg=95, height_m=0.9).values()
    simulator = Simulator(Site(TINY, day=1), dict(zip(("head", "tail"), lenses, strict=True)))
    folders, messages = {"head": "/eye/color", "tail": "camera_tail"}, []
    for name, camera in simulator.cameras.items():
        messages.append(
            (f"{folders[name]}/image_raw", image_message(simulator.frame(name, truth), name))
        )
        messages.append((f"{folders[name]}/camera_info", camera_info_message(camera, 0, name)))
    publishers = [ros.publisher(type(message), topic) for topic, message in messages]
    mounts = [
        mount_message(camera, "base_link", name) for name, camera in simulator.cameras.items()
    ]
    ros.publisher(TFMessage, "/tf_static", LATCHED).publish(TFMessage(transforms=mounts))
    statuses = ros.listen(Status, "wivi/status", LATCHED)
    ros.start("lrf_wivi_node", model=sim_model, camera_topics="head:=/eye/color/image_raw")

    def has_used_both():
        for publisher, (_, message) in zip(publishers, messages, strict=True):
            message.header.stamp = time_message(time.time())
            publisher.publish(message)
        return len(poses) >= 8 and len(statuses[-1].last_fix.signals) == 2

    ros.wait_for(has_used_both, "poses from both cameras", every_s=0.2)
    assert max(pose_from_message(pose).distance_to(truth) for pose in list(poses)) < 0.15
    assert not any("camera" in problem for problem in statuses[-1].problems)


def test_map_to_odom_follows_tf_where_an_ekf_differs_from_the_topic(ros, sim_model, sim_queries):
    observation, truth = sim_queries[0]
    by_wheels, by_ekf = Pose(5.0, -2.0, 1.0), Pose(-1.0, 3.0, -2.0)
    odometry, transforms = ros.publisher(Odometry, "odom"), ros.publisher(TFMessage, "/tf")
    heard, publish = ros.listen(TFMessage, "/tf"), show(ros, observation.frames)
    ros.start("lrf_wivi_node", model=sim_model, publish_tf=True)

    def corrections():
        now_s = time.time()
        message = Odometry(header=header(now_s, "odom"), child_frame_id="base_link")
        message.pose.pose = pose_message(by_wheels)
        odometry.publish(message)
        transforms.publish(
            TFMessage(transforms=[transform_message("odom", "base_link", now_s, by_ekf)])
        )
        publish()
        return [t for tf in list(heard) for t in tf.transforms if t.header.frame_id == "map"]

    map_from_odom = ros.wait_for(corrections, "map->odom", every_s=0.1)[-1].transform
    assert (pose_from_message(map_from_odom) @ by_ekf).distance_to(truth) < 0.15


def test_inputs_that_do_not_fit_are_named_and_give_no_pose(ros, sim_model, sim_queries):
    statuses = ros.listen(Status, "wivi/status", LATCHED)
    poses = ros.listen(PoseStamped, "wivi/pose")
    node = ros.start("lrf_wivi_node", model=sim_model, reliability="reliable")
    ros.publisher(Image, "camera_left/image_raw", qos_profile_sensor_data)
    frames = [Frame("front", b"not a picture"), Frame("rear", b"not a picture")]
    publish = show(ros, frames)
    scans, bursts = ros.publisher(WifiScan, "wifi/scan"), ros.publisher(Csi, "wifi/csi")
    csi = sim_queries[0][0].csi[0]
    csi = replace(csi, values=csi.values[..., :8], subcarriers=csi.subcarriers[:8])
    expected = [
        "/camera_left/image_raw is silent: its publisher is best-effort",
        "not a readable JPEG or PNG",
        "but not rear",
        "knows none of the access points",
        "wifi/csi carries 3x2x8",
        "/odom is silent: nothing publishes it",
    ]

    def all_named():
        publish()
        scans.publish(scan_message(Scan({"stranger": -50.0}, time.time())))
        bursts.publish(csi_message(replace(csi, stamps_s=csi.stamps_s * 0 + time.time())))
        said = " ".join(problem for status in list(statuses) for problem in status.problems)
        return all(words in said and words in node.output for words in expected)

    ros.wait_for(all_named, "every problem", every_s=0.2)
    assert not poses
    assert statuses[-1].status == Status.LOST


def test_a_jvwl_model_that_was_surveyed_with_csi_uses_it(ros, sim_model, sim_queries, tmp_path):
    folder = shutil.copytree(sim_model, tmp_path / "model")
    (folder / FILE_NAME).write_text(replace(Manifest.read(folder), method="jvwl").to_json())
    ros.start("jvwl_node", model=folder)
    statuses, bursts = ros.listen(Status, "wivi/status", LATCHED), ros.publisher(Csi, "wifi/csi")

    def fix():
        for csi in sim_queries[0][0].csi:
            stamps_s = csi.stamps_s - csi.stamps_s[-1] + time.time()
            bursts.publish(csi_message(replace(csi, stamps_s=stamps_s)))
        return statuses and statuses[-1].last_fix.number and statuses[-1].last_fix

    first = ros.wait_for(fix, "a fix", every_s=0.1)
    assert (first.signals, first.hypotheses > 0) == (["/wifi/csi"], True)


def test_a_replayed_log_gives_the_pose_that_locate_gives(ros, data, tmp_path):
    model = trained_on(data / "real/polyu-csi/survey.csv", tmp_path / "model", every=3)
    log = data / "real/polyu-csi/logs/d23_p03_l01.dat"
    offline = load_model(model).locate(Observation(csi=read_capture(log).windows))
    statuses = ros.listen(Status, "wivi/status", LATCHED)

    ros.start("lrf_wivi_node", model=model, reliability="reliable")
    driver = ros.start("csi_driver", source=log)
    ros.wait_for(lambda: "has ended" in driver.output, "the end of the log")
    ros.wait_for(lambda: statuses and "No signal" in statuses[-1].reason, "the last fix")
    fix = statuses[-1].last_fix
    assert fix.status == STATUS_CODES[offline.status]
    assert pose_from_message(fix.pose).distance_to(offline.pose) < 0.05


def test_real_scans_alone_give_areas_and_a_coarse_pose(ros, data, tmp_path):
    model = trained_on(data / "real/corridor-rssi/survey.csv", tmp_path / "model", every=4)
    queries = list(open_recording(data / "real/corridor-rssi/test.csv").queries())[::30]
    statuses, areas = ros.listen(Status, "wivi/status"), ros.listen(Areas, "wivi/areas")
    publisher = ros.publisher(WifiScan, "wifi/scan")
    ros.start("jvwl_node", model=model, max_rate_hz=100)

    def located(scan):
        sent_s = time.time()

        def answered():
            publisher.publish(scan_message(replace(scan, stamp_s=time.time())))
            fixed = statuses and statuses[-1].last_fix.number
            return fixed and statuses[-1].hypotheses and stamp_of(statuses[-1]) >= sent_s

        ros.wait_for(answered, "a fix", every_s=0.03)
        return pose_from_message(statuses[-1].best_guess)

    assert mean(located(query.scans[0]).distance_to(truth) for query, truth in queries) < 1.9
    assert not statuses[-1].heading_known
    assert "heading is unknown" in statuses[-1].reason
    assert statuses[-1].best_guess.covariance[35] > 1e3
    probabilities = [area.probability for area in areas[-1].areas]
    assert probabilities == sorted(probabilities, reverse=True)
    assert probabilities[0] > 0
