"""One robot drives through every fault in turn, on simulated time, with WiVi in place of AMCL."""

import copy
import re
import shutil
from itertools import pairwise
from statistics import median

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from localized_robot import LocalizedRobot
from nav_msgs.msg import OccupancyGrid
from ros_harness import running_ros
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray
from wivi_localization.msg import Status
from wivi_localization.srv import LoadModel

from wivi import Pose
from wivi.geometry.transforms import TransformBuffer
from wivi.messages.geometry import add_transforms, stamp_of
from wivi.messages.image import frame_from_message
from wivi_ros.dds import LATCHED

CAMERAS = ["front", "left", "back", "right"]


@pytest.fixture(scope="module")
def started(sim_model):
    with running_ros() as ros:
        robot = {"publish_clock": True, "time_factor": 3, "patrol": True, "slam": False}
        yield LocalizedRobot(ros, sim_model, robot, {"use_sim_time": True, "publish_tf": True})


@pytest.fixture
def drive(started):
    started.status(lambda s: s.status == Status.OK and s.heading_known, "a confident pose")
    yield started
    started.assert_never_sure_and_wrong()


def corrections(messages):
    return [t for tf in list(messages) for t in tf.transforms if t.child_frame_id == "odom"]


def test_poses_come_at_the_rate_of_odometry_and_are_right(drive):
    plain = drive.listen(PoseStamped, "wivi/pose")
    poses = drive.more_poses(40)

    steps_s = [stamp_of(b) - stamp_of(a) for a, b in pairwise(poses)]
    assert min(steps_s) > 0
    assert median(steps_s) == pytest.approx(0.1, abs=0.01)
    assert median(map(drive.error_m, poses)) < 0.08
    assert drive.ros.wait_for(lambda: plain)[0].header.frame_id == "map"


def test_map_to_odom_puts_the_robot_where_it_is(drive):
    messages, buffer = drive.ros.listen(TFMessage, "/tf"), TransformBuffer()
    drive.ros.wait_for(lambda: len(corrections(messages)) > 20, "map->odom")

    for message in list(messages):
        add_transforms(buffer, message)
    stamp_s = buffer.newest_stamp_s("odom", "base_link")
    assert buffer.pose("map", "base_link").distance_to(drive.truth_at(stamp_s)) < 0.25
    assert drive.statuses[-1].publishes_tf


def test_rviz_gets_the_map_and_the_markers(drive):
    maps = drive.listen(OccupancyGrid, "wivi/map", LATCHED)
    arrays = drive.listen(MarkerArray, "wivi/markers")
    wanted = {"points", "hypotheses", "covariance", "path", "status"}

    def complete():
        return next((a for a in list(arrays) if wanted <= {m.ns for m in a.markers}), None)

    markers = {marker.ns: marker for marker in drive.ros.wait_for(complete, "markers").markers}
    assert len(markers["points"].colors) == len(markers["points"].points) > 1
    assert drive.ros.wait_for(lambda: maps, "the map")[0].info.width > 0


def test_the_matches_show_inliers_in_every_camera(drive):
    pictures = drive.listen(Image, "wivi/matches", 1)
    drive.ros.wait_for(lambda: len(pictures) > 2, "the matches")
    for picture in pictures[:3]:
        red, green, _ = np.moveaxis(frame_from_message("", picture).rgb().astype(int), -1, 0)
        assert all(column.any() for column in np.array_split(green - red > 100, 4, axis=1))
    drive.ros.node.destroy_subscription(list(drive.ros.node.subscriptions)[-1])


def test_diagnostics_give_the_rate_age_and_skew_of_each_input(drive):
    arrays = drive.ros.listen(DiagnosticArray, "/diagnostics")
    entries = drive.ros.wait_for(lambda: arrays, "diagnostics")[0].status

    values = {e.name.split(": ")[1]: {v.key: float(v.value) for v in e.values} for e in entries}
    assert set(values) >= {"/odom", "/wifi/csi", *(f"/camera_{c}/image_raw" for c in CAMERAS)}
    assert set(values["/odom"]) == {"rate_hz", "age_s", "clock_skew_s"}
    assert values["/odom"]["rate_hz"] > 0
    assert "median_latency_s" in values["localization"]


def test_a_camera_dies_and_returns(drive):
    drive.set(dead_cameras="left")
    drive.problem("/camera_left/image_raw", "silent")
    assert median(map(drive.error_m, drive.more_poses())) < 0.1

    drive.set(dead_cameras="")
    drive.status(lambda s: "/camera_left/image_raw" in s.last_fix.signals, "the camera's return")
    drive.healthy()


def test_poses_stay_right_when_wifi_stops(drive):
    drive.set(wifi=False)
    drive.problem("/wifi/csi", "silent")
    assert median(map(drive.error_m, drive.more_poses())) < 0.1
    drive.set(wifi=True)


def test_csi_from_a_clock_30_s_off_is_reported_and_still_used(drive):
    drive.set(csi_clock_offset_s=30.0)
    drive.problem("/wifi/csi", "ahead of this node's clock")
    drive.let_pass(2.0)
    drive.status(lambda s: "/wifi/csi" in s.last_fix.signals, "a fix with CSI")
    assert median(map(drive.error_m, drive.more_poses())) < 0.1
    drive.set(csi_clock_offset_s=0.0)


def test_a_bag_loops(drive):
    before_s = drive.now_s
    drive.set(clock_offset_s=-1000.0, pose=[1.2, 3.2, 2.0])
    drive.problem("clock jumped back")

    drive.ros.wait_for(lambda: stamp_of(drive.poses[-1]) < before_s - 500, "a pose after the jump")
    drive.status(lambda s: s.status == Status.OK and s.heading_known, "a fix from the images")
    assert median(map(drive.error_m, drive.more_poses())) < 0.1


def test_a_second_source_of_map_to_odom_is_reported(drive):
    assert not any("Something else" in "".join(status.problems) for status in drive.statuses)
    drive.set(slam=True)
    drive.problem("Something else publishes map->odom")
    drive.set(slam=False)


def test_with_every_signal_lost_map_to_odom_stops(drive):
    messages = drive.ros.listen(TFMessage, "/tf")
    drive.set(wifi=False, dead_cameras=CAMERAS, time_factor=8.0)
    status = drive.status(lambda s: s.status == Status.LOST and s.problems, "the status lost")
    assert status.reason
    drive.problem("map->odom is not published")

    sent, poses = len(corrections(messages)), len(drive.poses)
    drive.let_pass(3.0)
    assert (len(corrections(messages)), len(drive.poses)) == (sent, poses)

    drive.set(wifi=True, dead_cameras="", time_factor=3.0)
    drive.ros.wait_for(lambda: len(corrections(messages)) > sent, "map->odom again")


def test_another_map_stops_poses_and_map_to_odom_until_the_surveyed_one_returns(drive):
    maps = drive.listen(OccupancyGrid, "map", LATCHED)
    surveyed = drive.ros.wait_for(lambda: maps, "the map")[0]
    redrawn, publisher = copy.deepcopy(surveyed), drive.ros.publisher(OccupancyGrid, "map", LATCHED)
    redrawn.info.origin.position.x += 1.0
    redrawn.info.origin.position.y += 1.0
    messages = drive.ros.listen(TFMessage, "/tf")
    publisher.publish(redrawn)
    status = drive.problem("not the one that was surveyed", "wivi realign")
    assert (status.status, status.hypotheses) == (Status.LOST, 0)
    assert "not the one that was surveyed" in status.reason

    drive.let_pass(1.0)
    sent, poses = len(corrections(messages)), len(drive.poses)
    drive.let_pass(2.0)
    assert (len(corrections(messages)), len(drive.poses)) == (sent, poses)
    publisher.publish(surveyed)
    drive.more_poses()


def test_a_relocalization_blames_no_signal_and_the_log_ends_on_the_recovery(drive):
    first = len(drive.statuses)
    assert drive.ros.call(Trigger, "wivi/relocalize").success
    drive.more_poses()

    def last_logged():
        return re.findall(r"The status is (\w+)", drive.node.output)[-1]

    drive.ros.wait_for(lambda: last_logged() == "ok", "the recovery in the log")
    assert not any("signal" in status.reason for status in drive.statuses[first:])


def test_a_model_is_swapped_while_poses_keep_coming(drive, sim_model, tmp_path):
    refused = drive.ros.call(LoadModel, "wivi/load_model", model=str(tmp_path / "absent"))
    assert not refused.success
    assert "absent" in refused.message

    other, first = shutil.copytree(sim_model, tmp_path / "other"), len(drive.statuses)
    assert drive.ros.call(LoadModel, "wivi/load_model", model=str(other)).success
    fix = drive.status(lambda s: s.model == str(other), "the new model").last_fix.number
    drive.status(lambda s: s.last_fix.number > fix + 2, "fixes with the new model")
    drive.more_poses()
    assert Status.LOST not in {status.status for status in drive.statuses[first:]}


def test_a_lifecycle_manager_can_pause_it(drive):
    def change(transition):
        request = {"transition": Transition(id=transition)}
        return drive.ros.call(ChangeState, "lrf_wivi_node/change_state", **request).success

    assert not change(Transition.TRANSITION_CONFIGURE)
    assert change(Transition.TRANSITION_DEACTIVATE)
    drive.ros.wait_for(lambda: not drive.ros.node.count_publishers("/wivi/pose"), "no publisher")
    assert change(Transition.TRANSITION_ACTIVATE)
    drive.more_poses()


def test_ctrl_c_exits_cleanly_and_the_last_pose_is_only_a_prior_afterwards(drive):
    drive.set(patrol=False)
    drive.let_pass(1.0)
    assert drive.node.interrupt() == 0
    assert "Traceback" not in drive.node.output

    drive.set(wifi=False, dead_cameras=CAMERAS)
    poses = len(drive.poses)
    drive.node = drive.ros.start("lrf_wivi_node", model=drive.statuses[-1].model, use_sim_time=True)
    drive.problem("/camera_front/image_raw", "silent")
    x, y = map(float, re.search(r"The last pose was (\S+), (\S+)\.", drive.node.output).groups())
    assert Pose(x, y).distance_to(drive.truth_at(drive.now_s)) < 0.1
    assert len(drive.poses) == poses
