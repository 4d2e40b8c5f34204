import pytest

from wivi.recordings.bags.records import Record, Topic
from wivi.recordings.bags.traffic import STATUS, TF, Traffic


def test_damaged_transforms_are_reported_once():
    traffic, topic = Traffic(), Topic("/tf", TF[0])
    for item in topic, Record(topic, 1.0, b"cut"), Record(topic, 2.0, b"cut"):
        traffic.add(item)
    assert traffic.damage == ["/tf has damaged messages, which were skipped"]


def test_a_status_shows_our_own_tf_even_where_the_bag_keeps_no_definitions():
    interfaces = pytest.importorskip("wivi_localization.msg")
    from rclpy.serialization import serialize_message

    traffic, topic = Traffic(), Topic("/ada/wivi/status", STATUS[0])
    traffic.add(topic)
    traffic.add(Record(topic, 1.0, serialize_message(interfaces.Status(publishes_tf=True))))
    assert traffic.own_tf == {"/ada"}
