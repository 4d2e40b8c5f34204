"""A robot with one camera and no WiFi starts in one of two rooms that differ by two posters."""

import math
from dataclasses import replace

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from localized_robot import LocalizedRobot
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient
from std_srvs.srv import SetBool
from wivi_localization.msg import Status

from wivi import Pose
from wivi.estimate import Hypothesis
from wivi.sim import drives
from wivi.sim.simulator import Simulator
from wivi.sim.site import Site
from wivi.survey.sample import Survey
from wivi.train.settings import TrainSettings
from wivi.train.training import train
from wivi_ros.messages.geometry import header, hypothesis_message, pose_message

START, GOAL = Pose(2.3, 1.2, -1.5), Pose(3.0, 1.7, -0.3)
ROBOT = {"rooms": 2, "camera_count": 1, "wifi": False, "pose": START.vector.tolist()}
ROBOT |= {"slam": False, "publish_map": False, "publish_clock": True, "nav2_delay_s": 1}
# From this start the posters are seen clearly. From further away, or with furniture moved, one
# camera's evidence stays near the limit of `ok`, and a turn may end as `ambiguous`.
ROBOT |= {"day": 0}


@pytest.fixture(scope="module")
def model(made_once):
    def make(out):
        survey = drives.survey(Simulator(Site(2)), spacing_m=1.5)
        samples = [
            replace(sample, observation=replace(sample.observation, csi=(), scans=()))
            for sample in survey.samples
        ]
        train(Survey(samples, survey.maps), out, TrainSettings(threads=1))

    return made_once("two-rooms-model", make)


def give_start_pose(drive):
    publisher = drive.ros.publisher(PoseWithCovarianceStamped, "initialpose")
    drive.ros.wait_for(publisher.get_subscription_count, "a subscription to initialpose")
    clicked = Hypothesis(START @ Pose(0.3, -0.2, 0.2), np.diag([0.25, 0.25, math.pi / 46]))
    publisher.publish(
        PoseWithCovarianceStamped(header=header(0, "map"), pose=hypothesis_message(clicked))
    )


def look_around(drive):
    assert drive.ros.call(SetBool, "wivi/look_around", data=True).success
    drive.logged("Stopped looking around")
    assert "The pose is known" in drive.node.output


@pytest.mark.parametrize("help_it", [give_start_pose, look_around])
def test_an_ambiguous_robot_reaches_its_goal_with_help(ros, model, help_it):
    node = {"use_sim_time": True, "publish_tf": True, "cameras": "front"}
    drive = LocalizedRobot(ros, model, ROBOT, node)
    nav2 = ActionClient(ros.node, NavigateToPose, "navigate_to_pose")

    def send_goal():
        goal = PoseStamped(header=header(0, "map"), pose=pose_message(GOAL))
        return ros.result_of(nav2.send_goal_async(NavigateToPose.Goal(pose=goal)))

    status = drive.status(lambda status: status.last_fix.number >= 4, "some fixes")
    assert status.status == Status.AMBIGUOUS
    assert "2D Pose Estimate" in status.reason
    assert "wivi/look_around" in status.reason
    ros.wait_for(nav2.server_is_ready, "Nav2")
    assert not (send_goal().accepted or drive.poses)

    help_it(drive)
    drive.more_poses(1)
    assert drive.truth_at(drive.now_s).distance_to(START) < 1e-6
    drive.let_pass(1.5)  # Nav2 becomes active.
    assert ros.result_of(send_goal().get_result_async()).status == GoalStatus.STATUS_SUCCEEDED
    drive.let_pass(0.2)
    assert drive.truth_at(drive.now_s).distance_to(GOAL) < 0.25
    drive.assert_never_sure_and_wrong()
