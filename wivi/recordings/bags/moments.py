"""Grouping a stream of signals into moments: one frame from each camera, and the WiFi since."""

import math


class Moments:
    """Says when the signals gathered so far make a moment. Cameras set the pace while they run."""

    def __init__(self, frame_period_s: float | None) -> None:
        period_s = frame_period_s or 1.0
        # Just under a period, so that synchronised cameras fall back in step after a lost frame.
        self._frames_within_s = min(0.9 * period_s, 0.5)
        self._wifi_within_s = max(self._frames_within_s, 0.25)
        self._cameras_dead_s = max(3 * period_s, 1.0)
        # Cameras may be slower to start than WiFi.
        self._last_frame_s = None if frame_period_s else -math.inf
        self._sources: set[str] = set()
        self._has_frame = False
        self._began_s = self._now_s = math.nan

    def add(self, source: str, stamp_s: float, is_frame: bool, end_s: float) -> float | None:
        """If this signal begins a new moment, the time of the one that it ends.

        `source` is empty for CSI, whose bursts join up; `end_s` is a burst's last stamp.
        """
        if self._last_frame_s is None:
            self._last_frame_s = stamp_s
        within_s = self._frames_within_s if is_frame and self._has_frame else self._wifi_within_s
        late = abs(stamp_s - self._began_s) > within_s
        # A signal that was slow to arrive joins the current moment.
        late &= not -5 < stamp_s - self._began_s < 0
        repeated = source in self._sources and (is_frame or not self._has_frame)
        ended_s = self.close() if late or repeated else None
        if source:
            self._sources.add(source)
        if math.isnan(self._began_s) or (is_frame and not self._has_frame):
            self._began_s, self._now_s = stamp_s, end_s
        if is_frame:
            self._has_frame, self._last_frame_s = True, stamp_s
        if is_frame or not self._has_frame:
            self._now_s = max(self._now_s, end_s)
        return ended_s

    def close(self) -> float | None:
        """Ends the moment. WiFi between the frames of a slow camera makes none of its own."""
        now_s = self._now_s
        counts = self._has_frame or abs(now_s - (self._last_frame_s or 0.0)) > self._cameras_dead_s
        self._sources, self._has_frame = set(), False
        self._began_s = self._now_s = math.nan
        return now_s if counts else None
