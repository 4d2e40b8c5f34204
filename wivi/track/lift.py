"""Noticing that the robot may be in a lift: it stands, recognises nothing and hears no WiFi."""

import math

from wivi.signals.odometry import Reading
from wivi.track.odometry_check import MAX_LEG_M, STILL_M

_SHORTEST_RIDE_S = 1.0
_SILENCE_S = 5.0
"""The longest wait for a scan. WiFi that arrives sooner in a ride may be from before it."""


class LiftDetector:
    def __init__(self) -> None:
        self.floor: str | None = None
        """The floor that the robot may have left, until WiFi is heard again."""
        self.blind_s = 0.0
        """For how long no image had been recognised, at the last update."""
        self.hears_wifi = False
        self._seen_s: float | None = None
        self._heard_s = -math.inf
        self._stopped: Reading | None = None
        self._ride: Reading | None = None

    def begins_ride(self, reading: Reading, floors: int, has_images: bool) -> bool:
        """True once for each ride. Call it before `note`, for a model with that many floors."""
        if self._stopped is None or reading.driven_m - self._stopped.driven_m > STILL_M:
            self._stopped = reading
        if self._ride or self._seen_s is None or not self.blind_s:
            return False
        blind_s, silent_s = reading.stamp_s - self._seen_s, reading.stamp_s - self._heard_s
        if min(blind_s, reading.stamp_s - self._stopped.stamp_s) < _SHORTEST_RIDE_S:
            return False
        if floors > 1:
            heard_since = self._heard_s > self._seen_s + _SILENCE_S
            riding = silent_s >= (_SILENCE_S if heard_since else _SHORTEST_RIDE_S)
        else:  # A lift to an unsurveyed floor is unlikely enough to need every sign.
            riding = has_images and _SILENCE_S < silent_s < math.inf
        self._ride = reading if riding else None
        return riding

    def note(self, reading: Reading, is_recognised: bool, is_heard: bool) -> None:
        """Takes whether an update had images that fitted, and new WiFi."""
        if is_recognised or self._seen_s is None:
            self._seen_s = reading.stamp_s
        self.blind_s = 0.0 if is_recognised else max(reading.stamp_s - self._seen_s, 1e-9)
        if is_heard:
            self._heard_s = reading.stamp_s
        self.hears_wifi = reading.stamp_s - self._heard_s < _SILENCE_S
        if self._ride:
            gone = reading.driven_m - self._ride.driven_m > MAX_LEG_M
            heard = is_heard and (is_recognised or self.blind_s > _SILENCE_S)
            if heard or gone or (is_recognised and self._heard_s == -math.inf):
                self._ride = self.floor = None
