import numpy as np
import pytest

from wivi import Csi, Frame, Scan
from wivi.signals.recent import MAX_PACKETS, RecentSignals


def burst(stamps_s, sender="a"):
    stamps_s = np.array(stamps_s, float)
    values = np.ones((len(stamps_s), 1, 1, 2), np.complex64)
    return Csi(values, np.array([-1, 1]), stamps_s, stamps_s * 0, (0,), sender)


def test_only_the_newest_fresh_frame_of_each_camera_is_decoded():
    recent = RecentSignals()
    recent.add_frame("front", 9.8, pytest.fail)
    recent.add_frame("dead", 8.0, pytest.fail)
    recent.add_frame("damaged", 9.8, lambda: None)
    recent.add_frame("front", 9.9, lambda: Frame("front", b"", 9.9))
    observation = recent.observation(10.0)
    assert [frame.stamp_s for frame in observation.frames] == [observation.stamp_s] == [9.9]


def test_fresh_packets_join_by_sender_up_to_a_limit():
    recent = RecentSignals()
    for stamps_s in [7, 8], [8.5, 9.5], [9.6, 9.7]:
        recent.add_csi(burst(stamps_s))
    recent.add_csi(burst(np.linspace(9.5, 9.9, 999), "b"))
    busy, quiet = recent.observation(10.0).csi
    assert len(busy) == MAX_PACKETS and quiet.stamps_s.tolist() == [9.5, 9.6, 9.7]


def test_a_scan_counts_once_and_is_consumed_on_request():
    recent = RecentSignals()
    for scan in Scan({"a": -50}, 1), Scan({"a": -60}, 8), Scan({"a": -60}, 8), Scan({}, 9):
        recent.add_scan(scan)
    assert recent.observation(10, consume=True).scans == (Scan({"a": -60}, 8),)
    assert not recent.observation(10) and recent.stamp_s(10) is None
    recent.add_scan(Scan({"a": -60}, 40))
    assert not recent.observation(10)
