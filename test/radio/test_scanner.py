"""The scanner, against scripts that stand in for the system's tools."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from radio.tools import Tools, iw_entry

from wivi import WiviError
from wivi.radio.scans import scanner
from wivi.radio.scans.iw import parse_iw
from wivi.radio.scans.network_manager import parse_nmcli, percent_to_dbm
from wivi.radio.scans.reading import Reading

A, B, C = (f"02:00:00:00:00:0{letter}" for letter in "abc")


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """Hides the machine's own tools."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(scanner, "_ADMIN_FOLDERS", ())
    return Tools(tmp_path / "bin")


def nmcli_row(address, percent):
    return "no:a\\:b:{}:Infra:1:2412 MHz:{}\n".format(address.upper().replace(":", "\\:"), percent)


def scanning(tool="auto", frequencies=()):
    return scanner.Scanner(tool, "wlan7", frequencies, max_age_s=100)


def heard(readings):
    return {reading.address: reading.rssi_dbm for reading in readings}


def test_real_iw_output_parses(data):
    many = parse_iw((data / "scans/iw_many.txt").read_text())
    assert len(heard(many)) == 26 and b"" in [reading.ssid for reading in many]
    assert many[0] == Reading("02:00:00:00:00:01", -57, 3.52, 2412, b"network 1")
    one = parse_iw((data / "scans/iw_tabs.txt").read_text())
    assert one == [Reading("02:00:00:00:01:01", -54, 1.41, 2412, b"network 16")]


def test_real_nmcli_output_parses(data):
    readings = parse_nmcli((data / "scans/nmcli_terse.txt").read_text(encoding="utf-8"))
    assert len(readings) == 13
    assert readings[3] == Reading("02:00:00:00:00:1e", -55, 0, 5180, "réseau 3".encode())


def test_percentages_come_back_as_the_dbm_that_made_them():
    for dbm in range(-100, -39):
        assert percent_to_dbm(100 - int(100 * abs(dbm + 40) / 60)) == dbm


@given(st.binary(min_size=1, max_size=32).filter(any) | st.just(b"signal: -1.00 dBm"))
def test_a_networks_name_may_be_any_bytes(ssid):
    printed = "".join(chr(b) if 32 <= b < 127 and b != 92 else f"\\x{b:02x}" for b in ssid)
    assert parse_iw(iw_entry(A, -60, 0.5, printed)) == [Reading(A, -60, 0.5, 2412, ssid)]


@given(st.integers(0, 120), st.integers(0, 20), st.text("BS:\\\n\t -.0159x\u0663", max_size=30))
def test_damaged_output_gives_only_sound_readings(at, lost, noise):
    for parse, text in [(parse_iw, iw_entry(A, -60, 0.5)), (parse_nmcli, nmcli_row(A, 50))]:
        for reading in parse(text[:at] + noise + text[at + lost :]):
            assert len(reading.address) == 17 and reading.rssi_dbm < 0 <= reading.age_s


def test_stale_readings_and_those_given_before_are_left_out(tools, monkeypatch):
    monkeypatch.setattr(scanner, "_boot_time_s", lambda: 1000.0)
    tools.answer("iw", "*dump", iw_entry(A, -50, 30) + iw_entry(B, -60, 30) + iw_entry(C, -70, 200))
    radio = scanning(frequencies=["2412"])
    assert heard(radio.scan()) == {A: -50, B: -60}
    monkeypatch.setattr(scanner, "_boot_time_s", lambda: 1005.0)
    tools.answer("iw", "*dump", iw_entry(A, -50, 34.99) + iw_entry(B, -60, 1))
    assert heard(radio.scan()) == {B: -60}
    assert tools.calls()[:2] == ["iw dev wlan7 scan freq 2412", "iw dev wlan7 scan dump"]


def test_a_busy_card_is_asked_again(tools, monkeypatch):
    monkeypatch.setattr(scanner, "_BUSY_PAUSE_S", 0)
    tools.answer("iw", "*dump", iw_entry(A, -50, 1))
    tools.fail("iw", "*scan", "command failed: Device or resource busy (-16)", times=2)
    assert heard(scanning().scan()) == {A: -50}
    tools.fail("iw", "*scan", "command failed: Device or resource busy (-16)")
    with pytest.raises(WiviError, match="busy"):
        scanning().scan()


def test_without_permission_networkmanager_scans_or_else_the_cure_is_named(tools):
    tools.answer("iw", "*dump", iw_entry(A, -31, 1))
    tools.fail("iw", "*scan", "command failed: Operation not permitted (-1)")
    with pytest.raises(WiviError, match="setcap cap_net_admin"):
        scanning().scan()
    tools.answer("nmcli", "*list*", nmcli_row(A, 100))
    assert heard(scanning().scan()) == {A: -31}
    tools.answer("nmcli", "*permissions", "org.freedesktop.NetworkManager.wifi.scan:auth\n")
    with pytest.raises(WiviError, match="polkit"):
        scanning().scan()


def test_networkmanager_alone_gives_ages_through_dbus(tools, monkeypatch):
    monkeypatch.setattr(scanner, "_boot_time_s", lambda: 1000.5)

    def last_seen(seen_s):
        objects = {
            f"/{address}": {
                "org.freedesktop.NetworkManager.AccessPoint": {
                    "HwAddress": {"type": "s", "data": address.upper()},
                    "LastSeen": {"type": "i", "data": at_s},
                }
            }
            for address, at_s in zip((A, B, C), seen_s, strict=True)
        }
        tools.answer("busctl", "*", json.dumps({"type": "a{oa{sa{sv}}}", "data": [objects]}))

    tools.answer("nmcli", "*list*", nmcli_row(A, 50) + nmcli_row(B, 75) + nmcli_row(C, 75))
    last_seen([998, 997, 500])
    radio = scanning()
    assert radio.scan() == [Reading(A, -70, 2.5, 2412, b"a:b"), Reading(B, -55, 3.5, 2412, b"a:b")]
    last_seen([998, 999, -1])
    assert heard(radio.scan()) == {B: -55}


def test_without_ages_only_readings_that_change_count(tools):
    tools.answer("nmcli", "*list*", nmcli_row(A, 50) + nmcli_row(B, 75))
    radio = scanning()
    assert len(radio.scan()) == 2
    tools.answer("nmcli", "*list*", nmcli_row(A, 50) + nmcli_row(B, 70))
    assert heard(radio.scan()) == {B: -58}


def test_a_missing_tool_is_named(tools):
    with pytest.raises(WiviError, match="apt install iw"):
        scanning()
