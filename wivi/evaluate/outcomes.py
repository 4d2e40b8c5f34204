"""Putting queries to a localizer or a tracker, one at a time."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from wivi.errors import WiviError
from wivi.geometry.pose import Pose
from wivi.locate.estimate import Estimate
from wivi.signals.observation import Observation

log = logging.getLogger(__name__)

Query = tuple[Observation, Pose | None]
Locate = Callable[[Observation], Estimate]
"""`Localizer.locate` or `Tracker.update`."""


@dataclass(frozen=True, eq=False)
class Outcome:
    """What became of one query. It holds no signals, so a long recording fits in memory."""

    estimate: Estimate
    truth: Pose | None
    wall_s: float = 0.0
    cpu_s: float = 0.0
    number: int = 0
    """Its place among the queries, from 1."""


def answer(locate: Locate, queries: Iterable[Query]) -> Iterator[Outcome]:
    """One outcome per query, in order. An unreadable image is reported and left out."""
    for number, (observation, truth) in enumerate(queries, 1):
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        try:
            estimate = locate(observation)
        except WiviError:
            readable = _without_unreadable_images(observation, number)
            if len(readable.frames) == len(observation.frames):
                raise
            estimate = locate(readable)
        wall_s, cpu_s = time.perf_counter() - wall_s, time.process_time() - cpu_s
        estimate = replace(estimate, stamp_s=observation.stamp_s, point_probabilities=None)
        yield Outcome(estimate, truth, wall_s, cpu_s, number)


def _without_unreadable_images(observation: Observation, number: int) -> Observation:
    frames = []
    for frame in observation.frames:
        try:
            frame.grey()
        except WiviError as error:
            log.warning("Query %d: %s It is answered without that image.", number, error)
        else:
            frames.append(frame)
    return replace(observation, frames=tuple(frames))
