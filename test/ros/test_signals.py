from types import SimpleNamespace

import pytest
from rclpy.parameter import Parameter
from ros_harness import running_ros
from sensor_msgs.msg import CompressedImage, Image
from wivi_localization.msg import WifiScan

from wivi import Frame, Scan
from wivi.errors import WiviError
from wivi_ros.camera_input import CameraTopics
from wivi_ros.messages.image import compressed_message
from wivi_ros.messages.wifi import scan_message
from wivi_ros.node import WiviNode
from wivi_ros.signals import SCAN, SignalSettings, SignalSubscriptions
from wivi_ros.transforms import TransformListener

PAIRS = "front:=/eye/color/image_raw, rear:=camera_old/image_raw/compressed"


class NodeWithSetClock(WiviNode):
    time_s = 100.0

    def now_s(self):
        return self.time_s


@pytest.fixture(scope="module")
def robot():
    with running_ros() as ros:
        given = [Parameter("camera_topics", value=PAIRS)]
        options = {"context": ros.context, "namespace": "ada", "parameter_overrides": given}
        node, arrivals = NodeWithSetClock("listener", SignalSettings, **options), []
        signals = SignalSubscriptions(
            node, node.settings, TransformListener(node), lambda: arrivals.append(1)
        )
        signals.select(["rear"], [SCAN])
        images = ros.publisher(CompressedImage, "ada/camera_old/image_raw/compressed")
        scans = ros.publisher(WifiScan, "ada/wifi/scan")
        ros.executor.add_node(node)
        ros.wait_for(lambda: images.get_subscription_count() and scans.get_subscription_count())

        def send(message, at_s):
            node.time_s, seen = at_s, len(arrivals)
            (scans if isinstance(message, WifiScan) else images).publish(message)
            ros.wait_for(lambda: len(arrivals) > seen, "the message")

        yield SimpleNamespace(node=node, signals=signals, send=send)
        ros.executor.remove_node(node)
        node.destroy_node()


def test_camera_topics_name_the_images_and_the_camera_info_beside_them(robot):
    front, rear, left = (CameraTopics.of(robot.node, name) for name in ("front", "rear", "left"))
    raw = "/eye/color/image_raw"
    assert front == CameraTopics(
        {Image: raw, CompressedImage: f"{raw}/compressed"}, "/eye/color/camera_info"
    )
    assert rear == CameraTopics(
        {CompressedImage: "/ada/camera_old/image_raw/compressed"}, "/ada/camera_old/camera_info"
    )
    assert left.images[Image] == "/ada/camera_left/image_raw"
    assert robot.signals.published_cameras() == ["front", "rear"]


@pytest.mark.parametrize(
    ("pairs", "complaint"),
    [
        (["/eye/image"], "not a camera's name and its image topic"),
        (["front=/eye/image"], "as in front:=/camera"),
        (["front:=/eye/image/"], "not a camera's name and its image topic"),
        (["a:=/one", "a:=/two"], "names a twice"),
        (["a:=/one", "b:=/one"], "names /one twice"),
        (["my-eye:=/one"], "only letters, digits"),
    ],
)
def test_a_wrong_pair_in_camera_topics_is_named(pairs, complaint):
    with pytest.raises(WiviError, match=complaint):
        SignalSettings(camera_topics=tuple(pairs))


def test_an_image_that_is_stamped_early_is_used_and_one_from_a_wrong_clock_is_not(robot):
    signals, health = robot.signals, robot.signals.cameras["rear"].health
    robot.send(compressed_message(Frame("rear", b"jpeg", 199.05), ""), at_s=200.0)
    assert [frame.stamp_s for frame in signals.observation().frames] == [pytest.approx(199.05)]
    assert health.problem(200.0) == ""
    assert not signals.recent.observation(200.6).frames

    signals.clear()
    robot.send(compressed_message(Frame("rear", b"jpeg", 207.0), ""), at_s=210.0)
    assert not signals.observation().frames
    assert "stamped 3.0 s behind" in health.problem(210.0)


def test_slow_scans_each_last_until_the_next_is_due(robot):
    for at_s in (300.0, 308.0, 316.0):
        robot.send(scan_message(Scan({"ap": -50.0}, at_s)), at_s)
    assert [scan.stamp_s for scan in robot.signals.recent.observation(324.0).scans] == [316.0]
    assert not robot.signals.recent.observation(326.0).scans
