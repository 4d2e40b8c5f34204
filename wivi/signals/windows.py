"""Making windows of CSI from packets and bursts."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from wivi.signals.csi import Csi


def one_packet(
    values: np.ndarray, subcarriers: np.ndarray, stamp_s: float, power_dbm: float, **fields: Any
) -> Csi:
    """(antennas, streams, subcarriers) values as a window. `fields` are the others of Csi."""
    fields.setdefault("antennas", tuple(range(len(values))))
    return Csi(
        values.astype(np.complex64)[None],
        subcarriers.astype(np.int16, copy=False),
        np.array([stamp_s], float),
        np.array([power_dbm], np.float32),
        **fields,
    )


def window_key(csi: Csi) -> Hashable:
    """Equal for the packets that may share a window: one sender, receiver, channel and shape."""
    band = csi.frequency_mhz, csi.spacing_hz, csi.subcarriers.tobytes()
    return csi.link, band, csi.antennas, csi.values.shape[2]


def join_windows(bursts: Iterable[Csi]) -> list[Csi]:
    """One window for each `window_key`, the longest first."""
    groups = defaultdict(list)
    for burst in bursts:
        groups[window_key(burst)].append(burst)
    return sorted(map(_concatenate, groups.values()), key=len, reverse=True)


def _concatenate(bursts: list[Csi]) -> Csi:
    if len(bursts) == 1:
        return bursts[0]
    return replace(
        bursts[0],
        values=np.concatenate([burst.values for burst in bursts]),
        stamps_s=np.concatenate([burst.stamps_s for burst in bursts]),
        power_dbm=np.concatenate([burst.power_dbm for burst in bursts]),
    )
