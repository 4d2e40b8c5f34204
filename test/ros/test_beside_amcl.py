"""`sim_robot` stands in for AMCL: it publishes map->odom, which the tests spoil."""

from geometry_msgs.msg import PoseWithCovarianceStamped
from localized_robot import LocalizedRobot
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from wivi.messages.geometry import stamp_of

ROBOT = {"publish_clock": True, "time_factor": 3, "patrol": True}
NODE = {"use_sim_time": True, "disagreement_s": 2}
SEED_WITHIN_M = 0.5
"""A seed comes from a first fix, which furniture that was moved can shift by decimetres."""


def test_amcl_gets_its_start_pose_and_another_only_on_request(ros, sim_model):
    seeds = ros.listen(PoseWithCovarianceStamped, "initialpose")
    transforms = ros.listen(TFMessage, "/tf")
    drive = LocalizedRobot(ros, sim_model, ROBOT | {"slam": False}, NODE)

    seed = ros.wait_for(lambda: seeds, "the start pose")[0]
    assert seed.header.frame_id == "map"
    assert drive.error_m(seed) < SEED_WITHIN_M
    assert all(t.child_frame_id != "odom" for tf in list(transforms) for t in tf.transforms)

    drive.set(slam=True, slam_offset=[2.0, 0.0, 0.0])
    assert drive.problem("SLAM pose disagrees by").disagrees_with_slam
    sent = len(seeds)
    drive.let_pass(3.0)
    assert len(seeds) == sent

    assert ros.call(Trigger, "wivi/relocalize").success
    ros.wait_for(lambda: len(seeds) > sent, "another seed")
    assert drive.error_m(seeds[-1]) < SEED_WITHIN_M

    drive.set(slam_offset="")
    assert not drive.healthy().disagrees_with_slam
    # It must not take its own seeds for evidence.
    assert "Received the start pose" not in drive.node.output


def test_a_lost_amcl_is_reseeded_a_few_times_once_that_is_turned_on(ros, sim_model):
    seeds = ros.listen(PoseWithCovarianceStamped, "initialpose")
    drive = LocalizedRobot(ros, sim_model, ROBOT, NODE | {"reseed_amcl": True})
    drive.more_poses(40)
    assert not seeds

    spoiled_s = drive.now_s
    drive.set(slam_offset=[0.0, 0.0, 1.5])
    seed = ros.wait_for(lambda: seeds, "a seed")[0]
    assert stamp_of(seed) >= spoiled_s + NODE["disagreement_s"] - 0.5
    assert drive.error_m(seed) < SEED_WITHIN_M

    assert drive.problem("reseeded 3 times", "not reseeded again").disagrees_with_slam
    drive.let_pass(7.0)
    assert len(seeds) == drive.node.output.count("Reseeding AMCL") == 3


def test_an_amcl_whose_frames_have_other_names_is_left_alone(ros, sim_model):
    seeds = ros.listen(PoseWithCovarianceStamped, "initialpose")
    drive = LocalizedRobot(ros, sim_model, ROBOT, NODE | {"odom_frame": "odom_combined"})
    drive.problem("AMCL gets no start pose", "odom_combined")
    drive.more_poses(20)
    assert not seeds
