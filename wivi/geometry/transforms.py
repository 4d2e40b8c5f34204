"""A TF tree with history, for bags and for nodes alike."""

from __future__ import annotations

import math
import threading
from array import array
from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from statistics import median

import numpy as np
from transforms3d.quaternions import quat2mat

from wivi.geometry.pose import Pose

Rigid = Sequence[float]
"""x, y, z, and a quaternion as w, x, y, z."""

MAX_GAP_S = 1.0
"""The longest silence to interpolate across, unless nothing moved."""
MAX_EXTRAPOLATION_S = 0.1
MAX_CORRECTION_AGE_S = 5.0
"""How long map→odom stays valid. It changes slowly, and some SLAM sends it rarely."""
CLOCK_RESET_S = 5.0
"""A stamp this far behind the one before means that the clock began again."""


def to_matrix(rigid: Rigid) -> np.ndarray:
    """(4, 4) transform."""
    matrix = np.eye(4)
    matrix[:3, :3] = quat2mat(rigid[3:])
    matrix[:3, 3] = rigid[:3]
    return matrix


class _Link:
    """The history of one frame in its parent. Flat arrays keep hours of it small."""

    def __init__(self, parent: str, static: bool) -> None:
        self.parent, self.static = parent, static
        self.stamps_s, self.values = array("d"), array("d")
        self.leads_s: deque[float] = deque(maxlen=51)
        """How far ahead of the links below it this one was dated, lately."""

    def insert(self, stamp_s: float, rigid: Rigid) -> None:
        index = bisect_left(self.stamps_s, stamp_s)
        repeated = int(index < len(self.stamps_s) and self.stamps_s[index] == stamp_s)
        self.stamps_s[index : index + repeated] = array("d", [stamp_s])
        self.values[7 * index : 7 * (index + repeated)] = array("d", rigid)

    def forget(self, before_s: float) -> None:
        count = bisect_left(self.stamps_s, before_s)
        del self.stamps_s[:count], self.values[: 7 * count]

    def entry(self, index: int) -> np.ndarray:
        return np.array(self.values[7 * index : 7 * index + 7])

    def interpolated(self, stamp_s: float) -> np.ndarray | None:
        stamps_s = self.stamps_s
        if not stamps_s[0] - MAX_EXTRAPOLATION_S <= stamp_s <= stamps_s[-1] + MAX_EXTRAPOLATION_S:
            return None
        if len(stamps_s) == 1:
            return self.entry(0)
        index = min(max(bisect_left(stamps_s, stamp_s), 1), len(stamps_s) - 1)
        before, after = self.entry(index - 1), self.entry(index)
        if before[3:] @ after[3:] < 0:
            after[3:] *= -1
        gap_s = stamps_s[index] - stamps_s[index - 1]
        share = (stamp_s - stamps_s[index - 1]) / gap_s
        if gap_s > MAX_GAP_S and abs(after - before).max() > 0.01:
            near = min(abs(share), abs(1 - share)) * gap_s <= MAX_EXTRAPOLATION_S
            return (before if share < 0.5 else after) if near else None
        # Two entries close in time say little about the speed beyond them.
        share = min(max(share, -5), 6)
        rigid = before + share * (after - before)
        half_turn = math.acos(min(before[3:] @ after[3:], 1.0))
        if half_turn > 0.01:
            weights = math.sin((1 - share) * half_turn), math.sin(share * half_turn)
            rigid[3:] = weights[0] * before[3:] + weights[1] * after[3:]
        return rigid

    def correction(self, stamp_s: float) -> np.ndarray | None:
        """map→odom moves in steps, and AMCL dates each about a second after its laser scan."""
        stamp_s += self.lead_s
        index = bisect_left(self.stamps_s, stamp_s - 1e-6)
        for near in (index, index - 1):
            limit_s = MAX_CORRECTION_AGE_S if near else MAX_GAP_S
            if 0 <= near < len(self.stamps_s) and abs(self.stamps_s[near] - stamp_s) <= limit_s:
                return self.entry(near)
        return None

    @property
    def lead_s(self) -> float:
        return min(max(median(self.leads_s or [0.0]), 0.0), MAX_CORRECTION_AGE_S)


class TransformBuffer:
    """Threads may share it. With `history_s`, older transforms are forgotten."""

    def __init__(self, history_s: float = math.inf) -> None:
        self._history_s = history_s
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
                or stamp_s < link.stamps_s[-1] - CLOCK_RESET_S
            ):
                link = self._links[child] = _Link(parent, static=stamp_s is None)
            link.insert(stamp_s or 0.0, rigid)
            if stamp_s is None:
                return
            self._newest_below[parent] = stamp_s
            if child in self._newest_below:
                link.leads_s.append(stamp_s - self._newest_below[child])
            if link.stamps_s[0] < stamp_s - 2 * self._history_s:
                link.forget(stamp_s - self._history_s)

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

    def newest_stamp_s(self, target: str, source: str) -> float | None:
        """When the stalest link between two frames was last updated, allowing for AMCL's dating.

        Infinite if all are static, and None if the frames are not connected.
        """
        with self._lock:
            if not (chains := self._chains(target, source)):
                return None
            stamps_s = [
                link.stamps_s[-1] - (link.lead_s if link is _correction(chain) else 0.0)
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


def _correction(chain: list[_Link]) -> _Link | None:
    """The top moving link, if it corrects another below it: map→odom."""
    moving = [link for link in chain if not link.static]
    return moving[-1] if len(moving) > 1 else None


def _compose(chain: list[_Link], stamp_s: float | None) -> np.ndarray | None:
    matrix, correction = np.eye(4), _correction(chain)
    rigid: np.ndarray | None
    for link in chain:
        if link.static or stamp_s is None:
            rigid = link.entry(len(link.stamps_s) - 1)
        else:
            rigid = link.correction(stamp_s) if link is correction else link.interpolated(stamp_s)
        if rigid is None:
            return None
        matrix = to_matrix(rigid.tolist()) @ matrix
    return matrix
