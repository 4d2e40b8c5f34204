"""CSI and scans to messages."""

from array import array
from collections.abc import Iterable

import numpy as np
from wivi_localization import msg

from wivi.radio.scans.reading import Reading
from wivi.signals.csi import Csi
from wivi.signals.scan import Scan
from wivi_ros.messages.geometry import header


def csi_message(csi: Csi, frame_id: str = "", format: str = "") -> msg.Csi:
    return msg.Csi(
        header=header(csi.stamps_s[0], frame_id),
        format=format,
        sender=csi.sender,
        receiver=csi.receiver,
        antennas=array("B", csi.antennas),
        streams=csi.values.shape[2],
        subcarriers=array("h", csi.subcarriers.tolist()),
        spacing_hz=float(csi.spacing_hz),
        frequency_mhz=float(csi.frequency_mhz),
        delays_s=array("f", (csi.stamps_s - csi.stamps_s[0]).tolist()),
        power_dbm=array("f", csi.power_dbm.tolist()),
        values=array("f", np.asarray(csi.values, np.complex64).tobytes()),
    )


def scan_message(scan: Scan, frame_id: str = "") -> msg.WifiScan:
    readings = (Reading(address, rssi_dbm) for address, rssi_dbm in scan.rssi_dbm.items())
    return readings_message(readings, scan.stamp_s, frame_id)


def readings_message(readings: Iterable[Reading], stamp_s: float, frame_id: str) -> msg.WifiScan:
    """`stamp_s` is the moment from which the readings' ages count."""
    access_points = [
        msg.AccessPoint(
            address=reading.address,
            ssid=array("B", reading.ssid),
            frequency_mhz=float(reading.frequency_mhz),
            rssi_dbm=float(reading.rssi_dbm),
            age_s=float(reading.age_s),
        )
        for reading in readings
    ]
    return msg.WifiScan(header=header(stamp_s, frame_id), access_points=access_points)
