"""A TF tree with history, for bags and for nodes alike."""

from __future__ import annotations

import math
import threading
from bisect import bisect_left
from collections import deque
from statistics import median

import numpy as np
from transforms3d.quaternions import quat2mat

from wivi.geometry.history import MIXED_STAMPS_S, Rigid, TransformHistory, has_jumped_back
from wivi.geometry.pose import Pose

MAX_GAP_S = 1.0
"""The longest silence to interpolate across, unless nothing moved."""
MAX_EXTRAPOLATION_S = 0.1
MAX_CORRECTION_AGE_S = 5.0
"""How long map→odom stays valid. It changes slowly, and some SLAM sends it rarely."""


def to_matrix(rigid: Rigid) -> np.ndarray:
    """(4, 4) transform."""
    matrix = np.eye(4)
    matrix[:3, :3] = quat2mat(rigid[3:])
    matrix[:3, 3] = rigid[:3]
    return matrix


def is_odom_frame(frame: str) -> bool:
    """Whether a frame is named as odometry's fixed frame is: odom, robot1/odom, odom_combined."""
    name = frame.rpartition("/")[2].lower()
    return "odom" in name and "base" not in name


class _Link(TransformHistory):
    """The history of one frame in its parent."""

    def __init__(self, parent: str, static: bool, is_correction: bool) -> None:
        super().__init__()
        self.parent, self.static = parent, static
        self.is_correction = is_correction
        """Whether this is map→odom. Every other moving link is interpolated, as tf2 does."""
        self.leads_s: deque[float] = deque(maxlen=51)
        """How far ahead of the links below it a correction was dated, lately."""

    def value(self, stamp_s: float | None) -> Rigid | None:
        if self.static or stamp_s is None:
            return self.entry(-1)
        if self.is_correction:
            return self._correction(stamp_s)
        return self.at(stamp_s, MAX_EXTRAPOLATION_S, MAX_EXTRAPOLATION_S, MAX_GAP_S)

    def _correction(self, stamp_s: float) -> Rigid | None:
        """map→odom moves in steps, and AMCL dates each about a second after its laser scan."""
        stamp_s += self.lead_s
        index = bisect_left(self.stamps_s, stamp_s - 1e-6)
        for near in (index, index - 1):
            limit_s = MAX_CORRECTION_AGE_S if near else MAX_GAP_S
            if 0 <= near < len(self) and abs(self.stamps_s[near] - stamp_s) <= limit_s:
                return self.entry(near)
        return None

    @property
    def lead_s(self) -> float:
        return min(max(median(self.leads_s or [0.0]), 0.0), MAX_CORRECTION_AGE_S)


class TransformBuffer:
    """Threads may share it. With `history_s`, older transforms are forgotten."""

    def __init__(self, history_s: float = math.inf, odom_frame: str = "") -> None:
        """`odom_frame` is needed only if its name does not contain "odom"."""
        self._history_s, self._odom_frame = history_s, odom_frame.lstrip("/")
        self._links: dict[str, _Link] = {}
        self._newest_below: dict[str, float] = {}
        self._lock = threading.Lock()

    def add(self, parent: str, child: str, stamp_s: float | None, rigid: Rigid) -> None:
        """parent_from_child, at a time or, with None, for all time. Nonsense is ignored."""
        parent, child = parent.lstrip("/"), child.lstrip("/")
        norm = math.hypot(*rigid[3:])
        if parent == child or not (0.5 < norm < 2 and math.hypot(*rigid[:3]) < 1e9):
            return
        rigid = (*rigid[:3], *(part / norm for part in rigid[3:]))
        with self._lock:
            link = self._links.get(child)
            if (
                link is None
                or stamp_s is None
                or (link.parent, link.static) != (parent, False)
                or has_jumped_back(link.stamps_s[-1], stamp_s, MIXED_STAMPS_S)
            ):
                is_correction = child == self._odom_frame or is_odom_frame(child)
                link = self._links[child] = _Link(parent, stamp_s is None, is_correction)
            link.insert(stamp_s or 0.0, rigid)
            if stamp_s is None:
                return
            self._newest_below[parent] = stamp_s
            if link.is_correction and child in self._newest_below:
                link.leads_s.append(stamp_s - self._newest_below[child])
            link.keep_last(self._history_s)

    def clear(self) -> None:
        """Forgets all but the static transforms, which are sent only once."""
        with self._lock:
            self._links = {child: link for child, link in self._links.items() if link.static}
            self._newest_below.clear()

    def lookup(self, target: str, source: str, stamp_s: float | None = None) -> np.ndarray | None:
        """(4, 4) target_from_source at a time, or from each link's newest; None if not known."""
        with self._lock:
            if not (chains := self._chains(target, source)):
                return None
            top_from_target, top_from_source = (_compose(chain, stamp_s) for chain in chains)
        if top_from_target is None or top_from_source is None:
            return None
        return np.linalg.solve(top_from_target, top_from_source) if chains[0] else top_from_source

    def pose(self, target: str, source: str, stamp_s: float | None = None) -> Pose | None:
        """The planar part of `lookup`: `pose("map", "base_link", stamp_s)` is map_from_base."""
        matrix = self.lookup(target, source, stamp_s)
        return None if matrix is None else Pose.from_matrix(matrix)

    def history(self, child: str) -> list[tuple[float, Pose]]:
        """Each stamp and planar value of one link, allowing for AMCL's dating."""
        with self._lock:
            if (link := self._links.get(child)) is None:
                return []
            lead_s = link.lead_s
            return [
                (stamp_s - lead_s, Pose.from_matrix(to_matrix(link.entry(index))))
                for index, stamp_s in enumerate(link.stamps_s)
            ]

    def newest_stamp_s(self, target: str, source: str) -> float | None:
        """When the stalest link between two frames was last updated, allowing for AMCL's dating.

        Infinite if all are static, and None if the frames are not connected.
        """
        with self._lock:
            if not (chains := self._chains(target, source)):
                return None
            stamps_s = [
                link.stamps_s[-1] - link.lead_s
                for chain in chains
                for link in chain
                if not link.static
            ]
        return min(stamps_s, default=math.inf)

    def _chains(self, target: str, source: str) -> tuple[list[_Link], list[_Link]] | None:
        """The links from each frame up to the lowest frame that is above both."""
        above_target, above_source = self._ancestors(target), self._ancestors(source)
        top = next((frame for frame in above_source if frame in above_target), None)
        if top is None:
            return None
        return (
            [self._links[frame] for frame in above_target[: above_target.index(top)]],
            [self._links[frame] for frame in above_source[: above_source.index(top)]],
        )

    def _ancestors(self, frame: str) -> list[str]:
        frames = [frame.lstrip("/")]
        while (link := self._links.get(frames[-1])) and link.parent not in frames:
            frames.append(link.parent)
        return frames


def _compose(chain: list[_Link], stamp_s: float | None) -> np.ndarray | None:
    matrix = np.eye(4)
    for link in chain:
        if (rigid := link.value(stamp_s)) is None:
            return None
        matrix = to_matrix(rigid) @ matrix
    return matrix
