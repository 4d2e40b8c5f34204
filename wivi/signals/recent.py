"""The latest of each signal, from which an observation is made."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from wivi.signals.csi import Csi
from wivi.signals.frame import Frame
from wivi.signals.observation import Observation
from wivi.signals.scan import Scan
from wivi.signals.windows import join_windows

MAX_PACKETS = 256
"""Of one window. At a thousand packets a second, more would add only bulk."""
MAX_EARLY_S = 1.0
"""How early a camera's driver may stamp its frames. usb_cam does so by a constant up to this."""
_MAX_BURSTS, _MAX_SCANS = 4096, 16


@dataclass(frozen=True)
class MaxAges:
    """How old a signal may be and still count."""

    frame_s: float = 0.5
    csi_s: float = 1.0
    scan_s: float = 6.0


class RecentSignals:
    """The newest frame of each camera, a window of CSI and the last few scans.

    Threads may share it. All stamps must be on one clock; a signal that is dated as far ahead as
    it may be old does not count either.
    """

    def __init__(self, max_ages: MaxAges | None = None) -> None:
        self.max_ages = max_ages or MaxAges()
        self._frames: dict[str, tuple[float, float, Callable[[], Frame | None]]] = {}
        self._bursts: deque[Csi] = deque(maxlen=_MAX_BURSTS)
        self._scans: deque[Scan] = deque(maxlen=_MAX_SCANS)
        self._lock = threading.RLock()

    def add_frame(
        self,
        camera: str,
        stamp_s: float,
        load: Callable[[], Frame | None],
        arrived_s: float | None = None,
    ) -> None:
        """`load` is called only if the frame is used, and may answer None for a damaged one.

        Given its time of arrival, a frame that is stamped up to MAX_EARLY_S early ages from then.
        """
        ages_from_s = stamp_s if arrived_s is None else min(arrived_s, stamp_s + MAX_EARLY_S)
        with self._lock:
            self._frames[camera] = ages_from_s, stamp_s, load

    def add_csi(self, burst: Csi) -> None:
        with self._lock:
            self._bursts.append(burst)
            while abs(burst.stamps_s[-1] - self._bursts[0].stamps_s[-1]) > 2 * self.max_ages.csi_s:
                self._bursts.popleft()
            # Keeps a long `csi_s` cheap when packets are many.
            alike = [other for other in self._bursts if other.link == burst.link]
            if sum(map(len, alike[1:])) >= 4 * MAX_PACKETS:
                self._bursts.remove(alike[0])

    def add_scan(self, scan: Scan) -> None:
        with self._lock:
            if scan.rssi_dbm and scan not in self._scans:
                self._scans.append(scan)

    def clear(self) -> None:
        with self._lock:
            self._frames.clear()
            self._bursts.clear()
            self._scans.clear()

    def stamp_s(self, now_s: float) -> float | None:
        """The stamp that `observation` would have, at no cost; None if nothing is fresh."""
        with self._lock:
            frames, bursts, scans = self._fresh(now_s)
        wifi_s = [float(burst.stamps_s[-1]) for burst in bursts] + [s.stamp_s for s in scans]
        return max([stamp_s for stamp_s, _ in frames] or wifi_s, default=None)

    def newest_frame_s(self, now_s: float) -> float | None:
        """The newest stamp among the fresh frames."""
        with self._lock:
            return max((stamp_s for stamp_s, _ in self._fresh(now_s)[0]), default=None)

    def observation(self, now_s: float, consume: bool = False) -> Observation:
        """The fresh signals, as of the newest frame or else the newest of WiFi. It may be empty.

        With `consume` none of them is given again, so a survey stores each reading once.
        """
        with self._lock:
            frames, bursts, scans = self._fresh(now_s)
            stamp_s = self.stamp_s(now_s)
            if consume:
                self.clear()
        windows = [
            window[abs(window.stamps_s - now_s) <= self.max_ages.csi_s][-MAX_PACKETS:]
            for window in join_windows(bursts)
        ]
        return Observation(
            frames=tuple(filter(None, (load() for _, load in frames))),
            csi=tuple(sorted(windows, key=len, reverse=True)),
            scans=tuple(scans),
            stamp_s=now_s if stamp_s is None else stamp_s,
        )

    def _fresh(
        self, now_s: float
    ) -> tuple[list[tuple[float, Callable[[], Frame | None]]], list[Csi], list[Scan]]:
        ages = self.max_ages
        frames = [self._frames[camera] for camera in sorted(self._frames)]
        return (
            [(at_s, load) for from_s, at_s, load in frames if abs(now_s - from_s) <= ages.frame_s],
            [burst for burst in self._bursts if abs(now_s - burst.stamps_s[-1]) <= ages.csi_s],
            [scan for scan in self._scans if abs(now_s - scan.stamp_s) <= ages.scan_s],
        )
