"""Counting each piece of evidence once."""

import math
from collections import deque
from collections.abc import Hashable
from dataclasses import replace

from wivi.geometry.pose import Pose
from wivi.signals.csi import Csi
from wivi.signals.observation import Observation
from wivi.signals.scan import Scan


class Stride:
    """Tells how far the robot has left the spot of the last evidence behind.

    Evidence from one spot repeats its own errors, so there the latest only replaces the one
    before. It is added to the record when the robot has moved on.
    """

    def __init__(self, length_m: float) -> None:
        self._length_m = length_m
        self._spot: Pose | None = None

    def advance(self, odometry: Pose) -> float:
        """0 on the same spot, and up to 1 for a whole stride."""
        share = self._spot.distance_to(odometry) / self._length_m if self._spot else math.inf
        if share < 1 / 3:
            return 0.0
        self._spot = odometry
        return min(share, 1.0)


class SpentWifi:
    """The scans and CSI windows that have been counted. Observations repeat them for seconds."""

    def __init__(self) -> None:
        self._keys: deque[Hashable] = deque(maxlen=64)

    def spend(self, observation: Observation) -> None:
        fresh = self.remove_from(observation)
        self._keys.extend(map(_key, (*fresh.scans, *fresh.csi)))

    def remove_from(self, observation: Observation) -> Observation:
        return replace(
            observation,
            scans=tuple(scan for scan in observation.scans if _key(scan) not in self._keys),
            csi=tuple(window for window in observation.csi if _key(window) not in self._keys),
        )


def _key(signal: Scan | Csi) -> Hashable:
    if isinstance(signal, Csi):
        return signal.link, signal.stamp_s
    # A scanner that answers from its cache gives the old readings a new stamp. With only a few
    # access points, though, two real scans are often the same.
    readings = frozenset(signal.rssi_dbm.items())
    return readings if len(readings) > 3 else (readings, signal.stamp_s)
