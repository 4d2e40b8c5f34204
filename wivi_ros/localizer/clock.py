"""Noticing a clock that jumps back or stands still."""

import time
from collections.abc import Callable

from rclpy.clock import JumpThreshold, TimeJump
from rclpy.duration import Duration

from wivi.geometry.history import REORDERED_S, has_jumped_back
from wivi_ros.node import WiviNode

_SHOWN_S = 5.0
_STILL_AFTER_S = 3.0


class ClockWatch:
    def __init__(self, node: WiviNode, on_jump_back: Callable[[], None]) -> None:
        self._node, self._on_jump_back = node, on_jump_back
        self._jumped_s, self._jump_shown_until = 0.0, 0.0
        self._last_s, self._moved = node.now_s(), time.monotonic()
        back = JumpThreshold(min_forward=None, min_backward=Duration(seconds=-REORDERED_S))
        self._handle = node.get_clock().create_jump_callback(back, post_callback=self._jump)

    def close(self) -> None:
        self._handle.unregister()

    def problems(self) -> list[str]:
        now_s, now = self._node.now_s(), time.monotonic()
        if has_jumped_back(self._last_s, now_s):  # ROS does not announce the system clock's jumps.
            self._jumped(self._last_s - now_s)
        if now_s != self._last_s:
            self._last_s, self._moved = now_s, now
        if now - self._moved > _STILL_AFTER_S:
            return ["use_sim_time is set, but /clock is silent or paused."]
        if now < self._jump_shown_until:
            return [
                f"The clock jumped back by {self._jumped_s:.1f} s, as when a bag loops. Tracking "
                "has restarted."
            ]
        return []

    def _jump(self, jump: TimeJump) -> None:
        self._jumped(-jump.delta.nanoseconds / 1e9)

    def _jumped(self, by_s: float) -> None:
        self._last_s = self._node.now_s()
        self._jumped_s, self._jump_shown_until = by_s, time.monotonic() + _SHOWN_S
        self._on_jump_back()
