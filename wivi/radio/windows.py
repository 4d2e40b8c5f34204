"""Joining bursts of CSI into windows."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import replace

import numpy as np

from wivi.signals.csi import Csi


def window_key(csi: Csi) -> Hashable:
    """Equal for the packets that may share a window: one sender, one receiver and one shape."""
    return csi.link, csi.antennas, csi.values.shape[2], csi.subcarriers.tobytes(), csi.spacing_hz


def join_windows(bursts: Iterable[Csi]) -> list[Csi]:
    """One window for each sender, receiver and shape, the longest first."""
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
