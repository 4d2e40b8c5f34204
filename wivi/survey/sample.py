"""What training sees of a survey."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from wivi.geometry.floors import FloorLayout
from wivi.geometry.occupancy import OccupancyMap
from wivi.geometry.pose import Pose
from wivi.signals.frame import Frame
from wivi.signals.observation import Observation

_TRAJECTORY_S = np.arange(-12, 13) / 10


def trajectory_around(pose_at: Callable[[float], Pose | None], stamp_s: float) -> np.ndarray | None:
    """`Sample.trajectory`, as far as `pose_at` knows it. Odometry is best, since it never jumps."""
    if (now := pose_at(stamp_s)) is None:
        return None
    base_from_fixed = now.inverse()
    poses = ((offset_s, pose_at(stamp_s + offset_s)) for offset_s in _TRAJECTORY_S.tolist())
    return np.array(
        [(offset_s, *(base_from_fixed @ pose).vector) for offset_s, pose in poses if pose]
    )


def offset_along(trajectory: np.ndarray, seconds: float) -> list[float]:
    """x, y and yaw of the base at a time of `Sample.trajectory_of`."""
    times_s, *values = trajectory.T
    return [float(np.interp(seconds, times_s, each)) for each in values]


@dataclass(frozen=True, eq=False)
class Sample:
    """An observation and where it was made. A signal's own label is `pose @ signal.offset`."""

    observation: Observation
    pose: Pose
    """map_from_base at the observation's stamp."""
    visit: int = 0
    """Which recording or robot run the sample belongs to; later ones have larger numbers."""
    trajectory: np.ndarray | None = None
    """(N, 4) seconds since the observation's stamp, and x, y and yaw of the base at that time,
    seen from the base at the stamp. Training uses it to estimate each camera's time offset."""

    def trajectory_of(self, frame: Frame) -> np.ndarray:
        """`trajectory` in seconds since the frame's stamp. Without one, the base stands still."""
        if self.trajectory is None or len(self.trajectory) < 2:
            return np.array([[0.0, *frame.offset.vector]])
        trajectory = self.trajectory - (frame.stamp_s - self.observation.stamp_s, 0, 0, 0)
        trajectory[:, 3] = np.unwrap(trajectory[:, 3])
        return trajectory


@dataclass(frozen=True, eq=False)
class Survey:
    """Samples in the order of capture. They may be read from disk on demand: do not list them."""

    samples: Sequence[Sample]
    maps: Mapping[str, OccupancyMap] = field(default_factory=dict)
    """By floor. The only floor of a building has the empty name."""
    identities: tuple[str, ...] = ()
    """`Visit.identity` of each survey that has a sample here, oldest first."""
    fingerprint: str = ""
    """Changes whenever a sample is added, left out or relabelled. Empty without a database."""

    @cached_property
    def poses(self) -> np.ndarray:
        """(samples, 4) x, y, yaw and z."""
        return np.array([(*sample.pose.vector, sample.pose.z) for sample in self.samples])

    @cached_property
    def floors(self) -> np.ndarray:
        """(samples,) the name of each one's floor."""
        return np.array([sample.pose.floor for sample in self.samples], str)

    @cached_property
    def restored(self) -> frozenset[int]:
        """The samples that a person has put back in use. No check leaves them out again."""
        return frozenset()

    @cached_property
    def layout(self) -> FloorLayout:
        return FloorLayout.around(self.poses[:, 0], self.floors)

    def occupancy_at(self, xy: np.ndarray) -> np.ndarray:
        """(N,) states of the maps' cells under (N, 2) points of the building frame."""
        return self.layout.occupancy_at(self.maps, xy)

    def in_building_frame(self) -> Survey:
        """The same survey with its floors side by side, which is how training sees it."""
        shifts_m = [self.layout.shift_m(floor) for floor in self.floors]
        return self.relabelled(self.poses + np.outer(shifts_m, (1, 0, 0, 0)))

    def relabelled(self, poses: np.ndarray) -> Survey:
        """The same survey at (samples, 4) poses of the building frame."""
        moved = Survey(
            _Relabelled(self.samples, poses), self.maps, self.identities, self.fingerprint
        )
        vars(moved).update(poses=poses, floors=self.floors, layout=self.layout)
        return moved


class _Relabelled(Sequence[Sample]):
    def __init__(self, samples: Sequence[Sample], poses: np.ndarray) -> None:
        self._samples, self._poses = samples, poses

    def __len__(self) -> int:
        return len(self._samples)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return _Relabelled(self._samples[index], self._poses[index])
        return replace(self._samples[index], pose=Pose(*self._poses[index].tolist()))
