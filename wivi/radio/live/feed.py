"""CSI as it comes: bursts of packets from a live source, or from a capture at its own pace."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace

import numpy as np

from wivi.radio.capture import DECODERS, Capture
from wivi.radio.live.sources import Chunks
from wivi.signals.csi import Csi

log = logging.getLogger(__name__)

Bursts = Generator[list[Csi], None, None]

BURST_S = 0.05
"""A message costs its subscribers the same for one packet as for fifty."""
_RECONNECT_S = 0.5
_BURST_BYTES, _BURST_PACKETS = 1 << 18, 1000
"""A backlog goes out in several bursts, so that no message is huge."""


class Feed(ABC):
    def __init__(self, format: str) -> None:
        self.format = format
        self.dropped = 0
        """Damaged packets and stretches of garbage so far."""
        self.bytes_read = 0
        self.problem = ""
        """Why the source is not connected."""

    @abstractmethod
    def bursts(self) -> Bursts:
        """Every BURST_S, the new packets, if any, stamped on the clock of `time.monotonic`."""


class Replay(Feed):
    def __init__(self, capture: Capture, loop: bool) -> None:
        super().__init__(capture.format)
        self.dropped = capture.dropped
        self._windows, self._loop = capture.windows, loop

    def bursts(self) -> Bursts:
        while True:
            start_s = time.monotonic()
            windows = [replace(csi, stamps_s=csi.stamps_s + start_s) for csi in self._windows]
            while windows:
                time.sleep(BURST_S)
                now_s = time.monotonic()
                due = [
                    (csi, int(np.searchsorted(csi.stamps_s[:_BURST_PACKETS], now_s)))
                    for csi in windows
                ]
                yield [csi[:count] for csi, count in due if count]
                windows = [csi[count:] for csi, count in due if count < len(csi)]
            if not self._loop:
                return


class LiveFeed(Feed):
    """Reconnects for ever."""

    def __init__(self, format: str, name: str, connect: Callable[[], Chunks]) -> None:
        super().__init__(format)
        self._name, self._connect = name, connect
        self._warned_of = ""

    def bursts(self) -> Bursts:
        while True:
            try:
                yield from self._while_connected()
            except OSError as error:
                self.problem = error.strerror or str(error)
                if self.problem != self._warned_of:
                    log.warning("Cannot read %s: %s. Trying again.", self._name, self.problem)
                    self._warned_of = self.problem
            for _ in range(round(_RECONNECT_S / BURST_S)):
                time.sleep(BURST_S)
                yield []

    def _while_connected(self) -> Bursts:
        decoder, dropped_before = DECODERS[self.format](), self.dropped
        unread = bytearray()
        begun_s = arrived_s = stamped_s = time.monotonic()

        def burst(ended: bool) -> list[Csi]:
            nonlocal stamped_s
            windows = decoder.feed(bytes(unread)) if unread else decoder.pause()
            windows += decoder.finish() if ended else []
            unread.clear()
            self.dropped = dropped_before + decoder.dropped
            if windows:
                windows, stamped_s = _restamped(windows, stamped_s, arrived_s), arrived_s
            return windows

        try:
            with closing(self._connect()) as source:
                for chunk in source:
                    self.problem = ""
                    if chunk and self._warned_of:
                        log.info("Reading %s again.", self._name)
                        self._warned_of = ""
                    if chunk:
                        unread.extend(chunk)
                        self.bytes_read += len(chunk)
                        arrived_s = time.monotonic()
                    if time.monotonic() - begun_s >= BURST_S or len(unread) >= _BURST_BYTES:
                        yield burst(ended=False)
                        begun_s = time.monotonic()
        except OSError:
            yield burst(ended=True)
            raise


def _restamped(windows: list[Csi], earliest_s: float, arrived_s: float) -> list[Csi]:
    """The newest packet has just arrived, and the chip's clock says how much older the rest are."""
    shift_s = arrived_s - max(csi.stamps_s[-1] for csi in windows)
    return [
        replace(csi, stamps_s=np.maximum(csi.stamps_s + shift_s, earliest_s)) for csi in windows
    ]
