from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from radio import writers
from rclpy.serialization import deserialize_message, serialize_message

from wivi import Scan, WiviError
from wivi.messages.wifi import csi_from_message, csi_from_wiros, scan_from_message
from wivi.radio.scans.reading import Reading
from wivi_ros.messages.wifi import csi_message, readings_message, scan_message


def over_the_wire(message):
    return deserialize_message(serialize_message(message), type(message))


def test_csi_survives_a_message():
    csi = writers.channel("intel")
    csi.power_dbm[2] = np.nan
    csi = replace(
        csi,
        values=csi.values[:, ::2],
        antennas=(0, 2),
        stamps_s=csi.stamps_s + 1.7e9,
        receiver="door",
        spacing_hz=78_125.0,
        frequency_mhz=5180.0,
    )
    found = csi_from_message(over_the_wire(csi_message(csi)))
    for name, value in vars(csi).items():
        if name != "stamps_s":
            np.testing.assert_array_equal(getattr(found, name), value)
    np.testing.assert_allclose(found.stamps_s - 1.7e9, csi.stamps_s - 1.7e9, atol=1e-6)


@pytest.mark.parametrize(
    ("field", "value", "complaint"),
    [
        ("streams", 3, "do not fit"),
        ("power_dbm", [], "do not fit"),
        ("delays_s", [float("nan")] * 6, "not finite"),
        ("subcarriers", [1] * 30, "ascending"),
    ],
)
def test_a_csi_message_that_contradicts_itself_is_refused(field, value, complaint):
    message = csi_message(writers.channel("intel"))
    setattr(message, field, value)
    with pytest.raises(WiviError, match=complaint):
        csi_from_message(message)


def test_a_scan_survives_a_message():
    scan = Scan({"02:00:00:00:00:01": -50.0, "02:00:00:00:00:02": -71.5}, 12.5)
    assert scan_from_message(over_the_wire(scan_message(scan))) == scan


def test_a_scan_is_dated_by_its_ages_and_loses_leftovers():
    readings = [("A", -40, 1), ("b", -50, 2), ("c", -60, 4), ("old", -70, 60), ("odd", 100, 1)]
    message = readings_message([Reading(*fields) for fields in readings], 100.0, "")
    assert scan_from_message(message) == Scan({"a": -40, "b": -50, "c": -60}, 98.0)


def wiros_message(csi):
    bins = np.zeros((64, 4, 4), complex)
    bins[32, :2, :2] = 9999
    bins[csi.subcarriers + 32, :2, :2] = csi.values[0].transpose(2, 0, 1)
    bins = bins[:, [0, 2, 1, 3]].ravel(order="F")
    return SimpleNamespace(
        header=SimpleNamespace(stamp=SimpleNamespace(sec=5, nanosec=0)),
        txmac=np.array([2, 0, 0, 0, 0, 1], np.uint8),
        **{"rx_id": "192.168.1.2", "chan": 36, "rssi": -48, "n_sub": 64, "n_rows": 4, "n_cols": 4},
        csi_real=bins.real,
        csi_imag=bins.imag,
    )


def test_wiros_messages_lose_absent_antennas_and_null_bins():
    csi = writers.channel("nexmon", 1)
    found = csi_from_wiros(wiros_message(csi))
    np.testing.assert_array_equal(found.values, csi.values)
    np.testing.assert_array_equal(found.subcarriers, csi.subcarriers)
    assert (found.antennas, found.link) == ((0, 2), (writers.SENDER, "192.168.1.2"))
    assert (found.stamp_s, found.power_dbm[0], found.frequency_mhz) == (5, -48, 5180)


def test_a_wiros_message_of_the_wrong_size_is_refused():
    message = wiros_message(writers.channel("nexmon", 1))
    message.n_sub = 128
    with pytest.raises(WiviError, match="do not fit"):
        csi_from_wiros(message)
