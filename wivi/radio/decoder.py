"""What the decoders of all CSI formats share."""

from abc import ABC, abstractmethod

import numpy as np

from wivi.signals.csi import Csi


class Decoder(ABC):
    """Turns a tool's output into windows of CSI, for files and live sources alike.

    Damaged input never raises: it is counted, and decoding resumes at the next whole packet.
    """

    def __init__(self) -> None:
        self.dropped = 0
        """Damaged packets and stretches of garbage so far."""

    @abstractmethod
    def feed(self, data: bytes) -> list[Csi]:
        """The packets that `data` completes, stamped on the capture's own clock."""

    @abstractmethod
    def finish(self) -> list[Csi]:
        """The packets that the end of the input completes. Feeding may then start afresh."""


class ChipClock:
    """Unwraps a chip's 32-bit counter of microseconds, which overflows every 72 minutes."""

    def __init__(self) -> None:
        self._counter: int | None = None
        self._elapsed_us = 0

    def seconds(self, counters: np.ndarray) -> np.ndarray:
        """(N,) readings to the (N,) times since the first ever. A reset takes no time."""
        if not len(counters):
            return np.empty(0)
        before = np.empty(len(counters), np.uint32)
        before[0] = counters[0] if self._counter is None else self._counter
        before[1:] = counters[:-1]
        steps = (counters.astype(np.uint32) - before).view(np.int32)
        elapsed_us = self._elapsed_us + np.maximum(steps, 0).cumsum(dtype=np.int64)
        self._counter, self._elapsed_us = int(counters[-1]), int(elapsed_us[-1])
        return elapsed_us / 1e6
