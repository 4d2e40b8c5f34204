"""Recognising the samples of a recording that is imported again, perhaps grown or mended."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from wivi.geometry.pose import Pose
from wivi.survey.records import CALENDAR_FROM_S, Visit

SAME_RECORDING_SHARE = 0.9
"""Two tables share some scans by chance. They are one table only if they share this much."""
_MIN_SAMPLES_WITHOUT_NAME = 10


class Entry(NamedTuple):
    """What a sample is compared by."""

    id: int
    visit_id: int
    digest: bytes
    """Of its signals alone."""
    stamp_s: float
    pose: Pose


@dataclass(frozen=True)
class Pairs:
    """New samples, each with the stored one that has the same signals."""

    unchanged: list[tuple[Entry, Entry]]
    relabelled: list[tuple[Entry, Entry]]


class Reimport:
    """Pairs the samples of one recording with stored ones, each at most once."""

    def __init__(self, stored: Iterable[Entry], timed: bool) -> None:
        self._timed = timed
        self._stored = list(stored)
        self._by_label = _index(self._stored, self._label_key)
        self._unchanged: list[tuple[Entry, Entry]] = []
        self._others: list[tuple[Entry, bool]] = []
        self.known: list[Entry] = []
        """The stored samples that were certainly met again."""

    def is_known(self, new: Entry, only_scans: bool) -> bool:
        """Whether the sample is certainly stored already. If not, store it and call `added`."""
        same = self._by_label[self._label_key(new)]
        if same and (self._timed or not only_scans):
            self.known.append(same.pop())
            return True
        return False

    def added(self, new: Entry, only_scans: bool) -> None:
        if same := self._by_label[self._label_key(new)]:
            self._unchanged.append((new, same.pop()))
        else:
            self._others.append((new, not only_scans or new.stamp_s >= CALENDAR_FROM_S))

    def pairs(self, name: str, visits: list[Visit]) -> Pairs:
        """Those of the added samples that repeat a stored survey of the same recording."""
        taken = {old.id for old in self.known} | {old.id for _, old in self._unchanged}
        by_signals = _index((old for old in self._stored if old.id not in taken), self._signal_key)
        shared = Counter(old.visit_id for old in [*self.known, *(o for _, o in self._unchanged)])
        relabelled = []
        for new, distinctive in self._others:
            if same := by_signals[self._signal_key(new)]:
                relabelled.append((new, old := same.pop()))
                # Without `time`, a stamp is the row's number.
                shared[old.visit_id] += distinctive or new.stamp_s == old.stamp_s
        sizes = Counter(old.visit_id for old in self._stored)
        count = len(self.known) + len(self._unchanged) + len(self._others)
        same_ids = {
            visit.id
            for visit in visits
            if shared[visit.id] >= SAME_RECORDING_SHARE * min(sizes[visit.id], count)
        }
        # A few equal readings at other places are chance, unless the file has the same name.
        mendable_ids = {
            visit.id
            for visit in visits
            if visit.id in same_ids
            and (visit.name == name or min(sizes[visit.id], count) >= _MIN_SAMPLES_WITHOUT_NAME)
        }
        return Pairs(
            [pair for pair in self._unchanged if pair[1].visit_id in same_ids],
            [pair for pair in relabelled if pair[1].visit_id in mendable_ids],
        )

    def _signal_key(self, entry: Entry) -> Hashable:
        return entry.digest, entry.stamp_s if self._timed else None

    def _label_key(self, entry: Entry) -> Hashable:
        pose = entry.pose
        yaw_rad = pose.yaw_rad if pose.has_heading else None
        return self._signal_key(entry), pose.x, pose.y, yaw_rad, pose.z, pose.floor


def _index(
    entries: Iterable[Entry], key: Callable[[Entry], Hashable]
) -> Mapping[Hashable, list[Entry]]:
    """Each list is in reverse order, so that `pop` gives the earliest sample."""
    index = defaultdict(list)
    for entry in reversed(list(entries)):
        index[key(entry)].append(entry)
    return index
