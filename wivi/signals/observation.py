"""Everything that the robot sensed around one moment."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from wivi.geometry.pose import Pose
from wivi.signals.csi import Csi
from wivi.signals.frame import Frame
from wivi.signals.scan import Scan

Signal = TypeVar("Signal", Csi, Scan, Frame)


@dataclass(frozen=True, eq=False)
class Observation:
    """Any mix of signals, each with its own stamp. A localizer answers for `stamp_s`."""

    frames: Sequence[Frame] = ()
    """At most one per camera."""
    csi: Sequence[Csi] = ()
    scans: Sequence[Scan] = ()
    stamp_s: float = 0.0
    odometry: Pose | None = None
    """odom_from_base at `stamp_s`."""

    def __bool__(self) -> bool:
        return bool(self.frames or self.csi or self.scans)

    def aligned(self, pose_at: Callable[[float], Pose | None]) -> Observation:
        """Sets each signal's offset from a trajectory in any fixed frame, such as map or odom.

        A signal whose stamp the trajectory does not cover keeps the offset that it had.
        """
        now = pose_at(self.stamp_s)
        if now is None:
            return self
        base_from_fixed = now.inverse()

        def align(signal: Signal) -> Signal:
            then = None if signal.stamp_s == self.stamp_s else pose_at(signal.stamp_s)
            return signal if then is None else replace(signal, offset=base_from_fixed @ then)

        return replace(
            self,
            frames=tuple(align(frame) for frame in self.frames),
            csi=tuple(align(window) for window in self.csi),
            scans=tuple(align(scan) for scan in self.scans),
        )
