import os

import pytest
from radio.tools import Tools, iw_entry
from wivi_localization.msg import WifiScan

from wivi.messages.wifi import scan_from_message

NEAR, GONE = "02:00:00:00:00:01", "02:00:00:00:00:02"


def test_scans_are_published_with_their_ages_once_the_card_is_up(ros, tmp_path, monkeypatch):
    tools = Tools(tmp_path / "bin")
    monkeypatch.setenv("PATH", str(tools.folder), prepend=os.pathsep)
    tools.answer("iw", "*dump", iw_entry(NEAR, -48, 1.5, r"caf\xe9") + iw_entry(GONE, -80, 25))
    tools.fail("iw", "*scan", "command failed: Network is down (-100)", times=1)
    messages = ros.listen(WifiScan, "wifi/scan")
    scanner = ros.start("rssi_scanner", tool="iw", interface="wlan7", pause_s=0.1)
    message = ros.wait_for(lambda: messages, "a scan")[0]

    assert scan_from_message(message).rssi_dbm == {NEAR: -48}
    (reading,) = message.access_points
    assert (reading.age_s, bytes(reading.ssid)) == (pytest.approx(1.5), b"caf\xe9")
    assert scanner.interrupt() == 0
    assert "Network is down" in scanner.output
