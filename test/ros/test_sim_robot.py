from types import SimpleNamespace

import numpy as np
import pytest
from action_msgs.msg import GoalStatus, GoalStatusArray
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav2_msgs.action import NavigateToPose
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.action import ActionClient
from ros_harness import running_ros
from sensor_msgs.msg import Image
from wivi_localization.msg import Csi, WifiScan

from wivi import Pose
from wivi.messages.geometry import occupancy_from_message, pose_from_message, stamp_of
from wivi.messages.image import frame_from_message
from wivi_ros.dds import LATCHED
from wivi_ros.messages.geometry import header, pose_message
from wivi_ros.transforms import TransformListener

NEAR, FAR = Pose(1.5, 1.5, 0.0), Pose(3.0, 3.0, 1.0)


@pytest.fixture(scope="module")
def robot():
    """One robot for all of these tests, each of which leaves it in good order."""
    with running_ros() as ros:
        clock = {"publish_clock": True, "time_factor": 4, "odometry_hz": 10, "nav2_delay_s": 0}
        ros.start("sim_robot", namespace="one", rooms=1, camera_hz=0.5, **clock)
        truths = ros.listen(PoseStamped, "one/ground_truth")
        client = ActionClient(ros.node, NavigateToPose, "one/navigate_to_pose")
        ros.wait_for(lambda: truths and client.server_is_ready(), "the robot")

        def go_to(pose):
            goal = PoseStamped(header=header(0, "map"), pose=pose_message(pose))
            return ros.result_of(client.send_goal_async(NavigateToPose.Goal(pose=goal)))

        def wait(seconds):
            count = len(truths)
            ros.wait_for(lambda: len(truths) > count + 10 * seconds, "simulated time")

        def change(**parameters):
            ros.set("one/sim_robot", **parameters)
            wait(0.3)

        yield SimpleNamespace(
            ros=ros,
            truths=truths,
            go_to=go_to,
            wait=wait,
            change=change,
            outcome=lambda goal: ros.result_of(goal.get_result_async()).status,
            pose=lambda: pose_from_message(truths[-1]),
        )


def test_it_stands_until_asked_and_publishes_the_simulators_signals(robot, simulator):
    ros = robot.ros
    maps = ros.listen(OccupancyGrid, "one/map", LATCHED)
    fronts, backs = (ros.listen(Image, f"one/camera_{n}/image_raw") for n in ("front", "back"))
    bursts, scans = ros.listen(Csi, "one/wifi/csi"), ros.listen(WifiScan, "one/wifi/scan")
    start = robot.pose()
    ros.wait_for(lambda: maps and fronts and backs and bursts and scans, "every topic")
    assert robot.pose() == start
    assert np.array_equal(occupancy_from_message(maps[0]).cells, simulator.building.occupancy.cells)
    seen, expected = frame_from_message("front", fronts[0]), simulator.frame("front", start)
    assert np.abs(seen.rgb().astype(int) - expected.rgb()).mean() < 3
    assert {stamp_of(one) for one in fronts}.isdisjoint(stamp_of(one) for one in backs)


def test_images_can_be_stamped_early(robot):
    backs = robot.ros.listen(Image, "one/camera_back/image_raw")
    before_s = stamp_of(robot.ros.wait_for(lambda: backs, "an image")[0])
    robot.change(early_stamps_s=[0.0, 0.0, 0.65, 0.0])
    seen = len(backs)
    robot.ros.wait_for(lambda: len(backs) > seen + 1, "more images")
    assert (before_s - stamp_of(backs[-1])) % 2.0 == pytest.approx(0.65, abs=1e-3)
    robot.change(early_stamps_s="")


def test_a_goal_is_aborted_when_map_to_odom_stops(robot):
    robot.change(pose=[1.1, 1.5, 0.0], time_factor=0.5)
    goal = robot.go_to(FAR)
    robot.change(slam=False, time_factor=4)
    assert robot.outcome(goal) == GoalStatus.STATUS_ABORTED
    assert robot.pose().distance_to(FAR) > 0.5
    robot.change(slam=True)


def test_goals_are_rejected_until_there_has_been_a_map_to_odom(robot):
    ros = robot.ros
    ros.start(
        "sim_robot",
        namespace="two",
        rooms=1,
        camera_hz=0,
        slam=False,
        frame_prefix="two/",
        nav2_delay_s=0,
    )
    client = ActionClient(ros.node, NavigateToPose, "two/navigate_to_pose")
    beliefs = ros.listen(PoseWithCovarianceStamped, "two/amcl_pose", LATCHED)
    ros.wait_for(client.server_is_ready, "the action server")

    def is_accepted():
        return ros.result_of(client.send_goal_async(NavigateToPose.Goal())).accepted

    assert not is_accepted()
    ros.set("two/sim_robot", slam=True)
    ros.wait_for(lambda: beliefs, "the SLAM pose")
    assert is_accepted()
    ros.processes[-1].interrupt()


def test_a_newer_goal_aborts_the_running_one_and_is_reached(robot):
    statuses = robot.ros.listen(GoalStatusArray, "one/navigate_to_pose/_action/status", LATCHED)
    robot.change(pose=[1.0, 3.0, 0.0], time_factor=0.5)
    older, newer = robot.go_to(FAR), robot.go_to(NEAR)
    assert robot.outcome(older) == GoalStatus.STATUS_ABORTED
    robot.change(time_factor=4)
    assert robot.outcome(newer) == GoalStatus.STATUS_SUCCEEDED
    robot.wait(0.2)
    assert 0.01 < robot.pose().distance_to(NEAR) < 0.25
    assert GoalStatus.STATUS_EXECUTING in {s.status for one in statuses for s in one.status_list}


def test_cancelling_stops_the_robot(robot):
    robot.change(pose=NEAR.vector.tolist(), time_factor=0.5)
    goal = robot.go_to(FAR)
    goal.cancel_goal_async()
    assert robot.outcome(goal) == GoalStatus.STATUS_CANCELED
    robot.change(time_factor=4)
    stopped = robot.pose()
    robot.wait(0.5)
    assert robot.pose() == stopped
    assert stopped.distance_to(FAR) > 0.5


def test_a_goal_that_cannot_be_reached_is_aborted(robot):
    robot.change(pose=[1.4, 1.5, 0.0], blocked=[FAR.x, FAR.y, 0.3])
    for place in (FAR, Pose(20.0, 2.0), Pose(np.nan, 2.0)):
        assert robot.outcome(robot.go_to(place)) == GoalStatus.STATUS_ABORTED
    robot.change(blocked="")


def test_slam_follows_a_kidnapping_that_the_wheels_miss_and_can_be_made_wrong(robot):
    transforms = TransformListener(robot.ros.node).buffer
    wheels = robot.ros.listen(Odometry, "one/odom")
    beliefs = robot.ros.listen(PoseWithCovarianceStamped, "one/amcl_pose", LATCHED)
    robot.ros.wait_for(lambda: wheels and beliefs and transforms.pose("map", "base_link", None))
    robot.change(pose=[2.0, 2.5, 1.0], slam_offset=[1.0, 0.0, 0.0])
    robot.ros.wait_for(lambda: pose_from_message(beliefs[-1]).distance_to(Pose(3, 2.5)) < 0.02)
    robot.ros.wait_for(lambda: transforms.pose("map", "base_link", None).x > 2.98)
    assert robot.pose().distance_to(Pose(2.0, 2.5)) < 1e-6
    assert pose_from_message(wheels[0]).distance_to(pose_from_message(wheels[-1])) < 1e-6
    robot.change(slam_offset="")


def test_sensors_and_clocks_fail_on_request_and_recover(robot):
    ros = robot.ros
    lefts, bursts = ros.listen(Image, "one/camera_left/image_raw"), ros.listen(Csi, "one/wifi/csi")
    ros.wait_for(lambda: lefts and bursts)
    robot.change(dead_cameras="left", wifi=False)
    failed_s = stamp_of(robot.truths[-1]) + 0.5
    robot.wait(3)
    assert max(stamp_of(lefts[-1]), stamp_of(bursts[-1])) < failed_s
    robot.change(dead_cameras="", wifi=True, csi_clock_offset_s=30, clock_offset_s=-1000)
    ros.wait_for(lambda: max(stamp_of(lefts[-1]), stamp_of(bursts[-1])) < failed_s - 800)
    ros.wait_for(lambda: 29 < stamp_of(bursts[-1]) - stamp_of(robot.truths[-1]) < 31)
    robot.change(csi_clock_offset_s=0, clock_offset_s=0)
