"""Putting queries to a localizer or a tracker, one at a time."""

import logging
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from wivi.estimate import Estimate
from wivi.geometry.pose import Pose
from wivi.locate.bad_frames import Locate, locate_usable
from wivi.signals.frame import FrameError
from wivi.signals.observation import Observation

log = logging.getLogger(__name__)

Query = tuple[Observation, Pose | None]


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
    """One outcome per query, in order. An unusable image is reported and left out."""
    for number, (observation, truth) in enumerate(queries, 1):
        wall_s, cpu_s = time.perf_counter(), time.process_time()
        estimate, _ = locate_usable(locate, observation, partial(_report, number))
        wall_s, cpu_s = time.perf_counter() - wall_s, time.process_time() - cpu_s
        estimate = replace(estimate, stamp_s=observation.stamp_s, point_probabilities=None)
        yield Outcome(estimate, truth, wall_s, cpu_s, number)


def _report(number: int, error: FrameError) -> None:
    log.warning("Query %d: %s It is answered without that image.", number, error)
