"""Counting each piece of evidence once."""

import math
from collections import deque
from collections.abc import Hashable
from copy import copy
from dataclasses import replace

import numpy as np

from wivi.geometry.pose import Pose
from wivi.signals.csi import Csi
from wivi.signals.frame import Frame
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
        self._keys.extend([*map(_key, fresh.scans), *map(_key, fresh.csi)])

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


class FrozenCameras:
    """A driver that hangs can go on publishing its last image under new stamps."""

    def __init__(self) -> None:
        self._first_seen: dict[str, tuple[bytes | np.ndarray, Pose]] = {}

    def remove_from(self, observation: Observation, odometry: Pose) -> Observation:
        """Leaves out each image that has stayed the same while the robot moved."""
        live = [frame for frame in observation.frames if not self._is_frozen(frame, odometry)]
        return replace(observation, frames=tuple(live))

    def _is_frozen(self, frame: Frame, odometry: Pose) -> bool:
        here = odometry @ frame.offset
        first, there = self._first_seen.get(frame.camera, (None, here))
        if first is None or not _same_image(first, frame.image):
            # A copy, because a capture loop may fill the same array again.
            self._first_seen[frame.camera] = copy(frame.image), here
            return False
        return here.distance_to(there) > 0.02 or abs(here.turn_to(there)) > 0.01


def _same_image(first: bytes | np.ndarray, second: bytes | np.ndarray) -> bool:
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return np.array_equal(first[::8], second[::8])
    return isinstance(first, bytes) and isinstance(second, bytes) and first == second
