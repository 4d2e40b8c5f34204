from wivi.recordings.bags.records import Record, Topic
from wivi.recordings.bags.traffic import TF, Traffic


def test_damaged_transforms_are_reported_once():
    traffic, topic = Traffic(), Topic("/tf", TF[0])
    for item in topic, Record(topic, 1.0, b"cut"), Record(topic, 2.0, b"cut"):
        traffic.add(item)
    assert traffic.damage == ["/tf has damaged messages, which were skipped"]
