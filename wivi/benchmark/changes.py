"""Ways to make a survey or its queries harder."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, cycle

import cv2
import numpy as np

from wivi.evaluate.outcomes import Query
from wivi.signals.frame import Frame
from wivi.signals.observation import Observation
from wivi.sim import conditions

SIGNALS = {"frames": "images", "csi": "CSI", "scans": "RSSI"}
"""From the fields of an observation to their names in a table."""


def only(queries: Sequence[Query], *signals: str) -> list[Query]:
    dropped: dict = {signal: () for signal in SIGNALS if signal not in signals}
    return [(replace(observation, **dropped), truth) for observation, truth in queries]


def without_two_cameras(queries: Sequence[Query]) -> list[Query]:
    """Each pair of cameras fails in turn."""
    names = sorted({frame.camera for observation, _ in queries for frame in observation.frames})
    return [
        (replace(seen, frames=tuple(f for f in seen.frames if f.camera not in dead)), truth)
        for (seen, truth), dead in zip(queries, cycle(combinations(names, 2)))
    ]


def under_hard_conditions(queries: Sequence[Query]) -> Iterator[tuple[str, list[Query]]]:
    """Each condition's name and queries. The condition's strength is drawn for each query."""
    frames = [frame for seen, _ in queries for frame in seen.frames]
    if not frames:
        return
    kinds: dict[str, Callable[[np.random.Generator], conditions.Condition]] = {
        "simulated darkness": conditions.dark,
        "simulated crowd": conditions.crowded,
    }
    if all(frame.calibration for frame in frames):
        kinds["simulated blur of a 2 rad/s turn"] = conditions.blurred
    for name, kind in kinds.items():
        random = np.random.default_rng(0)
        yield name, [(conditions.combined(kind(random))(seen), truth) for seen, truth in queries]


def showing(queries: Sequence[Query], views: Iterable[Sequence[np.ndarray]]) -> list[Query]:
    """Without WiFi, and with each query's images replaced by those of one view."""

    def swapped(frame: Frame, pixels: np.ndarray) -> Frame:
        resized = replace(frame, image=cv2.resize(pixels, frame.grey().shape[::-1]))
        return replace(frame, image=resized.compressed())

    return [
        (replace(seen, frames=tuple(map(swapped, seen.frames, cycle(view)))), truth)
        for (seen, truth), view in zip(only(queries, "frames"), cycle(views))
    ]


def kidnapped(drive: Sequence[Query], at: int, to: int) -> list[Query]:
    """The robot is carried from one row of a drive to a later one, unnoticed by its wheels."""
    (before, _), (after, _) = drive[at], drive[to]
    assert before.odometry and after.odometry
    shift, delay_s = before.odometry @ after.odometry.inverse(), after.stamp_s - before.stamp_s
    moved = [
        (replace(seen, odometry=seen.odometry and shift @ seen.odometry), truth)
        for seen, truth in drive[to:]
    ]
    return [*drive[:at], *((_earlier(seen, delay_s), truth) for seen, truth in moved)]


def _earlier(seen: Observation, delay_s: float) -> Observation:
    return replace(
        seen,
        frames=tuple(replace(frame, stamp_s=frame.stamp_s - delay_s) for frame in seen.frames),
        csi=tuple(replace(window, stamps_s=window.stamps_s - delay_s) for window in seen.csi),
        scans=tuple(replace(scan, stamp_s=scan.stamp_s - delay_s) for scan in seen.scans),
        stamp_s=seen.stamp_s - delay_s,
    )
