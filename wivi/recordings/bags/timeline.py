"""Transforms over a whole recording, whose clock may differ from the recorder's."""

from array import array
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from wivi.geometry.history import MIXED_STAMPS_S, Rigid, has_jumped_back
from wivi.geometry.transforms import TransformBuffer


@dataclass
class Arrivals:
    """When each message of a series was received, and how it was stamped."""

    received_s: array = field(default_factory=lambda: array("d"))
    stamps_s: array = field(default_factory=lambda: array("d"))

    def __len__(self) -> int:
        return len(self.received_s)

    def add(self, received_s: float, stamp_s: float) -> None:
        self.received_s.append(received_s)
        self.stamps_s.append(stamp_s)

    def now_s(self, received_s: float) -> float:
        """The time by this series' clock when the recorder's showed `received_s`.

        It follows the nearest messages, since simulated time need not keep the wall's pace.
        """
        if not self:
            return received_s
        after = bisect_right(self.received_s, received_s)
        near = slice(max(after - 1, 0), after + 1)
        offsets_s = np.subtract(self.stamps_s[near], self.received_s[near])
        if abs(offsets_s[-1] - offsets_s[0]) > MIXED_STAMPS_S:
            return received_s + float(offsets_s[0])
        return received_s + float(np.interp(received_s, self.received_s[near], offsets_s))


class Timeline:
    """A new buffer begins whenever the clock does, as when a simulation is restarted."""

    def __init__(self) -> None:
        self.buffers = [TransformBuffer()]
        self.arrivals: dict[str, Arrivals] = defaultdict(Arrivals)
        """By child frame."""
        self.parents: dict[str, str] = {}
        self._restarts_s: list[float] = []
        self._latest_s: dict[str, float] = {}

    def add(self, parent: str, child: str, received_s: float, stamp_s: float, rigid: Rigid) -> None:
        parent, child, stamp_s = parent.lstrip("/"), child.lstrip("/"), stamp_s or received_s
        if has_jumped_back(self._latest_s.get(child, stamp_s), stamp_s, MIXED_STAMPS_S):
            self.buffers.append(TransformBuffer())
            self._restarts_s.append(received_s)
            self._latest_s.clear()
        self._latest_s[child] = stamp_s
        self.parents[child] = parent
        self.arrivals[child].add(received_s, stamp_s)
        self.buffers[-1].add(parent, child, stamp_s, rigid)

    def at(self, received_s: float) -> TransformBuffer:
        return self.buffers[bisect_right(self._restarts_s, received_s)]
