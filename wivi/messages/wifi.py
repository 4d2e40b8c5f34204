"""CSI and scan messages to values."""

import math
from statistics import median
from typing import Any

import numpy as np

from wivi.errors import WiviError
from wivi.messages.geometry import stamp_of
from wivi.radio.broadcom import BINS, filled_subcarriers
from wivi.radio.tones import channel_mhz
from wivi.signals.csi import Csi
from wivi.signals.scan import Scan
from wivi.signals.windows import one_packet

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
        stamp_of(message) + delays_s,
        power_dbm,
        tuple(map(int, message.antennas)),
        message.sender.lower(),
        message.receiver,
        float(message.spacing_hz),
        frequency_mhz=float(message.frequency_mhz),
    )


def csi_from_wiros(message: Any) -> Csi:
    """The one packet in WiROS's rf_msgs/Wifi. Raises WiviError if its fields disagree."""
    shape = int(message.n_sub), int(message.n_rows), int(message.n_cols)
    real, imaginary = np.asarray(message.csi_real), np.asarray(message.csi_imag)
    if (
        shape[0] not in BINS
        or min(shape) < 1
        or not math.prod(shape) == len(real) == len(imaginary)
    ):
        raise WiviError(
            f"A WiROS message has {len(real)} real and {len(imaginary)} imaginary values, which "
            f"do not fit its subcarriers, receivers and transmitters, {shape}."
        )
    if not (real.any() or imaginary.any()) or not (abs(np.r_[real, imaginary]) < 1e15).all():
        raise WiviError("A WiROS message holds only zeros, or values that are out of range.")
    bins = (real + 1j * imaginary).reshape(shape, order="F").transpose(1, 2, 0)
    antennas, streams = bins.any(axis=(1, 2)), bins.any(axis=(0, 2))
    return one_packet(
        *filled_subcarriers(bins[antennas][:, streams]),
        stamp_of(message),
        message.rssi if message.rssi < 0 else math.nan,
        antennas=tuple(np.flatnonzero(antennas).tolist()),
        sender=bytes(message.txmac).hex(":"),
        receiver=message.rx_id,
        frequency_mhz=channel_mhz(int(message.chan)),
    )


def scan_from_message(message: Any) -> Scan:
    """A wivi_localization/WifiScan, stamped when its middle reading was heard."""
    heard = [ap for ap in message.access_points if -200 < ap.rssi_dbm < 0 <= ap.age_s < math.inf]
    heard.sort(key=lambda ap: ap.age_s, reverse=True)
    heard = [ap for ap in heard if ap.age_s <= heard[-1].age_s + LONGEST_SWEEP_S]
    age_s = median(float(ap.age_s) for ap in heard) if heard else 0.0
    return Scan({ap.address.lower(): float(ap.rssi_dbm) for ap in heard}, stamp_of(message) - age_s)
