"""CSI and scan messages to values."""

import math
from statistics import median
from typing import Any

import numpy as np

from wivi.errors import WiviError
from wivi.signals.csi import Csi
from wivi.signals.scan import Scan

LONGEST_SWEEP_S = 10.0
"""A reading this much older than the newest in its message is left over from an earlier scan."""


def csi_from_message(message: Any) -> Csi:
    """A wivi_localization/Csi. Raises WiviError if its fields disagree."""
    subcarriers = np.asarray(message.subcarriers, np.int16)
    delays_s = np.asarray(message.delays_s, float)
    power_dbm = np.asarray(message.power_dbm, np.float32)
    parts = np.array(message.values, np.float32)
    shape = (len(delays_s), len(message.antennas), int(message.streams), len(subcarriers))
    if not 0 < 2 * math.prod(shape) == len(parts) or len(power_dbm) != len(delays_s):
        raise WiviError(
            f"A Csi message has {len(parts)} values and {len(power_dbm)} powers, which do not fit "
            f"its packets, antennas, streams and subcarriers, {shape}."
        )
    if not (np.isfinite(parts).all() and np.isfinite(delays_s).all()):
        raise WiviError("A Csi message holds values or delays that are not finite.")
    if (subcarriers[1:] <= subcarriers[:-1]).any() or not 0 < message.spacing_hz < math.inf:
        raise WiviError("A Csi message needs ascending subcarriers and a positive spacing_hz.")
    return Csi(
        parts.view(np.complex64).reshape(shape),
        subcarriers,
        _stamp_s(message) + delays_s,
        power_dbm,
        tuple(map(int, message.antennas)),
        message.sender.lower(),
        message.receiver,
        float(message.spacing_hz),
    )


def scan_from_message(message: Any) -> Scan:
    """A wivi_localization/WifiScan, stamped when its middle reading was heard."""
    heard = [ap for ap in message.access_points if -200 < ap.rssi_dbm < 0 <= ap.age_s < math.inf]
    heard.sort(key=lambda ap: ap.age_s, reverse=True)
    heard = [ap for ap in heard if ap.age_s <= heard[-1].age_s + LONGEST_SWEEP_S]
    age_s = median(float(ap.age_s) for ap in heard) if heard else 0.0
    return Scan({ap.address.lower(): float(ap.rssi_dbm) for ap in heard}, _stamp_s(message) - age_s)


def _stamp_s(message: Any) -> float:
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9
