import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from wivi import Pose
from wivi.estimate import Hypothesis
from wivi.geometry.transforms import TransformBuffer
from wivi.messages.geometry import add_transforms, stamp_of
from wivi.signals.recent import RecentSignals
from wivi.survey.slam import SlamLimits, SlamReading, SlamTrust, disagrees
from wivi.surveyor.collector import SensorInputs


@pytest.fixture
def trust():
    trust = SlamTrust(SlamLimits())
    trust.update(SlamReading(Pose(), Pose(50, 0), 0.0), 0.0)
    assert trust.doubt(0.0) is None
    return trust


def test_a_real_healthy_amcl_is_trusted_throughout(data):
    trust, doubts = SlamTrust(SlamLimits()), []
    senses = SensorInputs(RecentSignals(), TransformBuffer(30))
    with AnyReader([data / "bags/nav2_turtlebot/nav2_turtlebot.mcap"]) as bag:
        for connection, _, raw in bag.messages():
            message = bag.deserialize(raw, connection.msgtype)
            if connection.topic.startswith("/tf"):
                add_transforms(senses.transforms, message, connection.topic == "/tf_static")
            elif connection.topic == "/amcl_pose":
                covariance = message.pose.covariance.reshape(6, 6)
                trust.update_covariance(covariance[np.ix_((0, 1, 5), (0, 1, 5))])
            elif reading := senses.slam_now():
                trust.update(reading, stamp_of(message))
                doubts.append(trust.doubt(stamp_of(message)))
    assert len(doubts) > 2000
    assert set(doubts) == {None}


def test_a_silent_slam_goes_stale(trust):
    assert "stale" in trust.doubt(4.5)


@pytest.mark.parametrize("variances", [(4, 0.01, 0.01), (0.01, 0.01, 2), (np.nan, 0, 0)])
def test_a_wide_covariance_is_doubted(trust, variances):
    trust.update_covariance(np.diag(variances))
    assert "uncertain" in trust.doubt(0.0)


def test_a_jump_is_doubted_until_it_has_settled(trust):
    jumped = Pose(0.5, 0)
    assert trust.update(SlamReading(jumped, Pose(50, 0), 1.0), 1.0)
    assert "jumped" in trust.doubt(2.0)
    trust.update(SlamReading(jumped, Pose(50, 0), 4.5), 4.5)
    assert trust.doubt(4.5) is None


def test_a_slight_turn_far_from_the_origin_of_odom_is_no_jump(trust):
    map_from_odom = Pose(50, 0, 0.03) @ Pose(50, 0).inverse()
    assert abs(map_from_odom.y) > 1
    assert trust.update(SlamReading(map_from_odom, Pose(50, 0), 1.0), 1.0) is None


def test_two_publishers_are_named_even_when_they_nearly_agree(trust):
    for step in range(10):
        trust.update(SlamReading(Pose(0.2 * (step % 2), 0), Pose(50, 0), step / 10), step / 10)
    assert trust.doubt(1.0) == "two programs publish map→odom"


def test_a_fix_disagrees_only_beyond_its_own_uncertainty():
    def fix(sigma, floor=""):
        return Hypothesis(Pose(2, 0, floor=floor), np.eye(3) * sigma**2)

    assert disagrees(fix(0.1), Pose()) and not disagrees(fix(0.5), Pose())
    assert disagrees(fix(0.5, "2"), Pose(floor="3")) and not disagrees(fix(0.5, "2"), Pose())
