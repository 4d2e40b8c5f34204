"""A recording, put to a model."""

import logging
from collections.abc import Iterator

from threadpoolctl import threadpool_limits

from wivi.evaluate.outcomes import Outcome, Query, answer
from wivi.locate.localizer import Localizer
from wivi.recordings.recording import Recording
from wivi.track.tracker import Tracker

log = logging.getLogger(__name__)


def replay(localizer: Localizer, recording: Recording, track: bool = False) -> Iterator[Outcome]:
    """One outcome per query, in order, on no more threads than the model was loaded with."""
    with threadpool_limits(localizer.model.threads):
        if track:
            yield from answer(Tracker(localizer).update, _minding_odometry(recording))
        else:
            yield from answer(localizer.locate, recording.queries())
    for what, count in recording.dropped.items():
        log.warning("%s: left out %d %s.", recording.path, count, what)


def _minding_odometry(recording: Recording) -> Iterator[Query]:
    without = 0
    for observation, truth in recording.queries():
        without += observation.odometry is None
        yield observation, truth
    if without:
        log.warning(
            "%s: %d queries have no odometry, so they were answered one by one. Tracking needs "
            "odom_x, odom_y and odom_yaw in a table, or odometry in a bag.",
            recording.path,
            without,
        )
