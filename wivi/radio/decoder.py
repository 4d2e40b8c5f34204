"""What the decoders of all CSI formats share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from wivi.signals.csi import Csi
from wivi.signals.windows import join_windows

LONGEST_RECORD = 1 << 18


class Decoder(ABC):
    """Turns the bytes of a capture into windows of CSI, for files and live sources alike.

    Damaged input never raises: it is counted, and decoding resumes at the next whole packet.
    """

    def __init__(self) -> None:
        self.dropped = 0
        """Damaged packets and stretches of garbage so far."""
        self._pending = b""
        self._clock = ChipClock()

    @abstractmethod
    def feed(self, data: bytes) -> list[Csi]:
        """The packets that `data` completes, stamped in seconds since the first."""

    def pause(self) -> list[Csi]:
        """The packets that a lull in the input shows to be complete."""
        return []

    def finish(self) -> list[Csi]:
        """The packets that the end of the input completes."""
        self.dropped += bool(self._pending)
        self._pending = b""
        return self.pause()


class RecordDecoder(Decoder):
    """For binary records that are found by a signature in their header, not by counting bytes."""

    signature: re.Pattern[bytes]
    signature_at: int
    header_size: int

    @abstractmethod
    def _size(self, header: bytes) -> int:
        """Of the whole record; 0 when the header is not a valid one."""

    @abstractmethod
    def _packets(self, record: bytes) -> list[Csi]: ...

    def feed(self, data: bytes) -> list[Csi]:
        data = self._pending + data
        spans = list(self._spans(data))
        packets: list[Csi] = []
        done = 0
        for (start, end), (limit, _) in zip(spans, [*spans[1:], (len(data), 0)], strict=False):
            if end <= limit:  # A record that runs into the next one has lost its end.
                self.dropped += start > done + 1  # Some tools begin with a byte of their own.
                packets += self._packets(data[start:end])
                done = end
        self._pending = data[max(done, len(data) - LONGEST_RECORD) :]
        return join_windows(packets)

    def _spans(self, data: bytes) -> Iterator[tuple[int, int]]:
        for match in self.signature.finditer(data, self.signature_at):
            start = match.start() - self.signature_at
            header = data[start : start + self.header_size]
            if len(header) == self.header_size and (size := self._size(header)):
                yield start, start + size


class ChipClock:
    """Unwraps a chip's 32-bit counter of microseconds, which overflows every 72 minutes."""

    def __init__(self) -> None:
        self._counter_us: int | None = None
        self._elapsed_us = 0

    def seconds(self, counter_us: int) -> float:
        """The time since the first reading. A reset of the counter takes no time."""
        if self._counter_us is not None:
            step_us = (counter_us - self._counter_us) % 2**32
            self._elapsed_us += step_us if step_us < 2**31 else 0
        self._counter_us = counter_us
        return self._elapsed_us / 1e6

    def all_seconds(self, counters_us: np.ndarray) -> np.ndarray:
        """`seconds` for (N,) uint32 readings at once, with N > 0."""
        self.seconds(int(counters_us[0]))
        steps_us = (counters_us[1:] - counters_us[:-1]).view(np.int32)
        elapsed_us = np.concatenate([[self._elapsed_us], np.maximum(steps_us, 0)]).cumsum()
        self._counter_us, self._elapsed_us = int(counters_us[-1]), int(elapsed_us[-1])
        return elapsed_us / 1e6
