"""What is written, and what is not, when the robot or its SLAM has trouble."""

from itertools import count

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from ros_harness import running_ros
from visualization_msgs.msg import MarkerArray
from wivi_localization.msg import Fix, Status

from wivi import Hypothesis
from wivi.messages.geometry import pose_from_message, stamp_of
from wivi.survey.records import State
from wivi_ros.dds import LATCHED
from wivi_ros.messages.geometry import hypothesis_message


class Witness:
    """Notes the robot's true poses and, when told to, publishes them as a localizer's fixes."""

    def __init__(self, ros):
        self._ros = ros
        self.truth, self.status, self.publishes_tf = [], None, False
        self.now_s, self._numbers = 0.0, count(1)
        self._statuses = ros.publisher(Status, "wivi/status", LATCHED)
        ros.node.create_subscription(PoseStamped, "ground_truth", self._note, 5000)
        # Like a localizer, it drops what it is too slow for.
        ros.node.create_subscription(PoseStamped, "ground_truth", self._locate, 1)

    def errors_m(self, labels):
        self._ros.wait_for(lambda: self.truth[-1][0] > labels[-1].stamp_s, "the true poses")
        times_s, *xy = np.transpose(self.truth)
        true = np.transpose([np.interp([one.stamp_s for one in labels], times_s, m) for m in xy])
        return np.linalg.norm(true - [label.pose.xy for label in labels], axis=1)

    def _note(self, message):
        self.truth.append((stamp_of(message), message.pose.position.x, message.pose.position.y))

    def _locate(self, message):
        if stamp_of(message) - self.now_s < 0.5:
            return
        self.now_s = stamp_of(message)
        fix = Fix(number=next(self._numbers), stamp=message.header.stamp)
        if self.status is not None:
            fix.status, fix.signals, fix.hypotheses = self.status, ["wifi/scan"], 1
            fix.pose = hypothesis_message(Hypothesis(pose_from_message(message), np.eye(3) * 1e-3))
        self._statuses.publish(Status(last_fix=fix, publishes_tf=self.publishes_tf))


@pytest.fixture(scope="module")
def running(make_site, tmp_path_factory):
    with running_ros() as ros:
        site = make_site(ros, tmp_path_factory.mktemp("site"), publish_clock=True, time_factor=12.0)
        site.witness = Witness(ros)
        site.start_surveyor(stale_age_days=1e5)
        ros.wait_for(lambda: site.witness.now_s, "the robot")
        yield site


@pytest.fixture
def site(running):
    let_pass(running, 1)
    running.began_s = running.witness.now_s
    yield running
    running.witness.status, running.witness.publishes_tf = None, False
    running.ros.set(
        "sim_robot", patrol=False, blocked="", slam_offset="", slam=True, slam_sigma_m=0.1
    )


def let_pass(site, seconds):
    end_s = site.witness.now_s + seconds
    site.ros.wait_for(lambda: site.witness.now_s > end_s, "simulated time to pass")


def since(labels, stamp_s):
    return [label for label in labels if label.stamp_s > stamp_s]


def test_a_stop_out_of_reach_is_skipped_and_reported(site):
    site.ros.set("sim_robot", pose="3.0 2.0 0", blocked="0.8 2.0 1.0")
    survey = site.ask(restart=True)
    status, result = survey.end()
    assert status == GoalStatus.STATUS_SUCCEEDED, result.message
    assert result.skipped
    assert all(stop.x < 1.8 for stop in result.skipped)  # In the obstacle, or cut off by it.
    assert result.stops_done + len(result.skipped) == survey.feedback[-1].stops_total
    assert f"{len(result.skipped)} out of reach" in result.message
    labels = since(site.labels(None), site.began_s)
    assert len(labels) == result.samples > result.stops_done > 0
    assert site.witness.errors_m(labels).max() < 0.05


def test_no_sample_is_taken_while_the_slam_pose_jumps(site):
    site.ros.set("sim_robot", patrol=True)
    passive = site.ask("PASSIVE")
    passive.until(lambda feedback: feedback.samples >= 3)
    site.ros.set("sim_robot", slam_offset="0.5 0 0")
    site.ros.wait_for(lambda: any("jumped" in f.activity for f in passive.feedback), "the jump")
    samples = passive.feedback[-1].samples
    passive.until(lambda feedback: feedback.samples >= samples + 3)
    passive.cancel()
    activities = [feedback.activity for feedback in passive.feedback]
    during = next(index for index, activity in enumerate(activities) if "jumped" in activity)
    assert activities[during + 1] == "Collecting"
    labels = since(site.labels(None), site.began_s)
    first = int(np.argmax(site.witness.errors_m(labels) > 0.25))
    assert labels[first].stamp_s - labels[first - 1].stamp_s > 2


@pytest.mark.parametrize(
    ("fault", "word"), [({"slam": False}, "stale"), ({"slam_sigma_m": 3.0}, "uncertain")]
)
def test_no_sample_is_taken_while_slam_is_silent_or_unsure(site, fault, word):
    site.ros.set("sim_robot", patrol=True, **fault)
    passive = site.ask("PASSIVE")
    samples = passive.until(lambda feedback: word in feedback.activity).samples
    let_pass(site, 5)
    assert passive.cancel()[1].samples == samples


def test_a_minute_of_a_wrong_slam_pose_is_set_aside(site):
    site.witness.status = Status.OK
    site.ros.set("sim_robot", patrol=True)
    passive = site.ask("PASSIVE")
    passive.until(lambda feedback: feedback.samples >= 3)
    site.ros.set("sim_robot", slam_offset="2 1 0.3")
    let_pass(site, 60)
    passive.until(lambda feedback: feedback.set_aside >= 10)
    site.ros.set("sim_robot", slam_offset="")
    let_pass(site, 10)
    good = passive.feedback[-1].samples - passive.feedback[-1].set_aside
    passive.until(lambda feedback: feedback.samples - feedback.set_aside >= good + 3)
    _, result = passive.cancel()
    aside, active = (since(site.labels(s), site.began_s) for s in (State.ASIDE, State.ACTIVE))
    assert len(aside) == result.set_aside
    assert np.median(site.witness.errors_m(aside)) > 2
    assert site.witness.errors_m(active).max() < 0.05


def test_areas_where_the_localizer_is_lost_show_in_rviz_and_are_refreshed(site):
    markers = site.ros.listen(MarkerArray, "wivi/health", LATCHED)
    site.witness.status = Status.LOST
    site.ros.set("sim_robot", patrol=True)
    site.ros.wait_for(
        lambda: markers and any("often lost" in one.text for one in markers[-1].markers), "a flag"
    )
    site.ros.set("sim_robot", patrol=False)
    status, result = site.ask("REFRESH").end()
    assert status == GoalStatus.STATUS_SUCCEEDED, result.message
    assert result.stops_done


def test_it_refuses_to_label_with_the_localizers_own_estimate(site):
    site.ros.set("sim_robot", patrol=True)
    passive = site.ask("PASSIVE")
    passive.until(lambda feedback: feedback.samples >= 1)
    site.witness.publishes_tf = True
    assert "publishes map→odom" in passive.end()[1].message
    goals = site.goals()
    status, result = site.ask().end()
    assert (status, result.samples, site.goals()) == (GoalStatus.STATUS_ABORTED, 0, goals)
