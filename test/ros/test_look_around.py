"""A robot with no signals, which therefore turns until something else ends the turn."""

import math
from itertools import pairwise

import pytest
from geometry_msgs.msg import PoseStamped, Twist, Vector3
from localized_robot import LocalizedRobot
from ros_harness import running_ros
from std_srvs.srv import SetBool

from wivi.messages.geometry import pose_from_message


class TurningRobot(LocalizedRobot):
    def __init__(self, ros, model):
        robot = {"publish_clock": True, "time_factor": 4, "camera_hz": 0, "wifi": False}
        robot |= {"slam": False, "nav2_delay_s": 0, "turn_rad_s": 3.0, "pose": [2.0, 2.0, 0.0]}
        super().__init__(ros, model, robot, {"use_sim_time": True})
        self.commands = self.listen(Twist, "cmd_vel")
        self.truths = self.listen(PoseStamped, "ground_truth", 1000)

    def look_around(self, on=True):
        return self.ros.call(SetBool, "wivi/look_around", data=on)

    def turned_rad(self):
        """Since this was last called, once the robot stands."""
        self.let_pass(1.5)
        poses = [pose_from_message(truth) for truth in self.truths]
        del self.truths[:-1]
        assert poses[-1] == poses[-5]
        return sum(before.turn_to(after) for before, after in pairwise(poses))


@pytest.fixture(scope="module")
def robot(sim_model):
    with running_ros() as ros:
        robot = TurningRobot(ros, sim_model)
        robot.problem("/camera_front/image_raw", "silent")
        yield robot


def test_it_never_turns_unasked(robot):
    assert robot.look_around(on=False).success
    assert (robot.turned_rad(), robot.commands) == (0, [])


def test_it_turns_once_on_cmd_vel_while_nav2_is_not_active(robot):
    assert robot.look_around().success
    robot.logged("has made a full turn")
    assert robot.turned_rad() == pytest.approx(math.tau, abs=0.8)
    assert robot.commands[-1] == Twist()
    assert {(each.linear.x, each.angular.z) for each in robot.commands[:-1]} == {(0.0, 0.4)}


@pytest.mark.parametrize("outcome", ["A service call asked", "Something else commands the robot"])
def test_a_person_can_stop_it(robot, outcome):
    joystick, sent = robot.ros.publisher(Twist, "cmd_vel"), len(robot.commands)
    robot.look_around()
    robot.ros.wait_for(
        lambda: len(robot.commands) > sent + 2 and joystick.get_subscription_count() == 3,
        "the turn",
    )
    if "service" in outcome:
        robot.look_around(on=False)
    else:
        joystick.publish(Twist(angular=Vector3(z=0.01)))
    robot.logged(outcome)
    assert 0 < robot.turned_rad() < math.pi


def test_an_active_nav2_makes_the_turn_and_its_refusal_stands(robot):
    robot.set(slam=True, blocked=[2.3, 2.0, 0.2])
    robot.let_pass(0.5)
    sent = len(robot.commands)
    robot.look_around()
    robot.logged("Nav2 ended the turn early")
    assert robot.turned_rad() == 0

    robot.set(blocked="")
    robot.look_around()
    robot.ros.wait_for(lambda: robot.node.output.count("full turn") == 2, "the end of the turn")
    assert robot.turned_rad() == pytest.approx(math.tau)
    assert len(robot.commands) == sent
