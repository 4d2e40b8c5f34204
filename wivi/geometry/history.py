"""One transform over time, and the test for a clock that has jumped back.

Both TF and the tracker's odometry are kept in a `TransformHistory`.
"""

import math
from array import array
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

Rigid = Sequence[float]
"""x, y, z, and a quaternion as w, x, y, z."""

REORDERED_S = 0.5
"""How far back a clock's reading, or one publisher's stamp, can be without a jump."""
MIXED_STAMPS_S = 5.0
"""The same for stamps that may come from several publishers, as on /tf."""

_STILL = 0.01
_NEAR_ENTRY_S = 0.1


def has_jumped_back(before_s: float, now_s: float, tolerance_s: float = REORDERED_S) -> bool:
    """Whether the clock was set back or began again, as when a bag loops."""
    return now_s < before_s - tolerance_s


class TransformHistory:
    """Entries in order of time. Flat arrays keep hours of them small.

    An entry is a `Rigid`, followed by `extra` values that are interpolated with it.
    """

    def __init__(self, extra: int = 0) -> None:
        self._width = 7 + extra
        self.stamps_s, self._values = array("d"), array("d")

    def __len__(self) -> int:
        return len(self.stamps_s)

    def insert(self, stamp_s: float, entry: Sequence[float]) -> None:
        """Replaces an entry that has the same stamp."""
        index = bisect_left(self.stamps_s, stamp_s)
        end = index + (index < len(self) and self.stamps_s[index] == stamp_s)
        self.stamps_s[index:end] = array("d", [stamp_s])
        self._values[self._width * index : self._width * end] = array("d", entry)

    def keep_last(self, seconds: float) -> None:
        """Forgets older entries, in batches so that it costs little."""
        if self.stamps_s[0] < self.stamps_s[-1] - 2 * seconds:
            count = max(bisect_left(self.stamps_s, self.stamps_s[-1] - seconds) - 1, 0)
            del self.stamps_s[:count], self._values[: self._width * count]

    def entry(self, index: int) -> list[float]:
        start = self._width * (index % len(self))
        return self._values[start : start + self._width].tolist()

    def between(self, start_s: float, end_s: float) -> tuple[np.ndarray, np.ndarray]:
        """Copies of the (N,) stamps and (N, width) entries that cover a span of time."""
        first = max(bisect_left(self.stamps_s, start_s) - 1, 0)
        end = bisect_left(self.stamps_s, end_s) + 1
        values = np.array(self._values[self._width * first : self._width * end])
        return np.array(self.stamps_s[first:end]), values.reshape(-1, self._width)

    def at(
        self, stamp_s: float, before_s: float, after_s: float, max_gap_s: float = math.inf
    ) -> list[float] | None:
        """Interpolates, or extrapolates by up to `before_s` and `after_s` beyond the ends.

        None in a gap longer than `max_gap_s`, unless nothing moved meanwhile.
        """
        stamps_s = self.stamps_s
        if not stamps_s or not stamps_s[0] - before_s <= stamp_s <= stamps_s[-1] + after_s:
            return None
        last = bisect_left(stamps_s, stamp_s)
        if len(self) == 1 or (last < len(self) and stamps_s[last] == stamp_s):
            return self.entry(last)
        first = last - 1
        # The speed is measured over as long a time as it is used for, which averages out jitter.
        if last == len(self):
            last -= 1
            first = max(bisect_left(stamps_s, 2 * stamps_s[-1] - stamp_s) - 1, 0)
        elif last == 0:
            first, last = 0, min(bisect_left(stamps_s, 2 * stamps_s[0] - stamp_s), len(self) - 1)
        first, last = (first, last) if first < last else (0, 1)
        start, end = self.entry(first), self.entry(last)
        if _dot(start, end) < 0:
            end[3:7] = [-part for part in end[3:7]]
        gap_s = stamps_s[last] - stamps_s[first]
        share = (stamp_s - stamps_s[first]) / gap_s
        if gap_s > max_gap_s and max(abs(b - a) for a, b in zip(start, end, strict=True)) > _STILL:
            near = min(abs(share), abs(1 - share)) * gap_s <= _NEAR_ENTRY_S
            return (start if share < 0.5 else end) if near else None
        # Two entries close in time say little about the speed far beyond them.
        return _blend(start, end, min(max(share, -5), 6))


def _dot(first: Rigid, second: Rigid) -> float:
    return sum(a * b for a, b in zip(first[3:7], second[3:7], strict=True))


def _blend(start: list[float], end: list[float], share: float) -> list[float]:
    """Linear, but spherical for the quaternion, which is not normalised."""
    entry = [a + share * (b - a) for a, b in zip(start, end, strict=True)]
    half_turn = math.acos(min(_dot(start, end), 1.0))
    if half_turn > 1e-3:
        first, second = math.sin((1 - share) * half_turn), math.sin(share * half_turn)
        entry[3:7] = [first * a + second * b for a, b in zip(start[3:7], end[3:7], strict=True)]
    return entry
