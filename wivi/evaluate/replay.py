"""A recording, put to a model."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

from threadpoolctl import threadpool_limits

from wivi.evaluate.outcomes import Outcome, Query, answer
from wivi.locate.bad_frames import Locate
from wivi.locate.explanation import explaining
from wivi.locate.localizer import Localizer
from wivi.model.manifest import Manifest
from wivi.recordings.recording import Recording
from wivi.track.tracker import Tracker

log = logging.getLogger(__name__)


def replay(
    localizer: Localizer, recording: Recording, track: bool = False, explain: Path | None = None
) -> Iterator[Outcome]:
    """One outcome per query, in order, on no more threads than the model was loaded with.

    `explain` names a new folder, for each query's matches and evidence.
    """
    queries = _minding_names(recording.queries(), localizer.manifest, recording.path)
    locate: Locate = localizer.locate
    if track:
        locate, queries = Tracker(localizer).update, _minding_odometry(queries, recording.path)
    if explain:
        locate = explaining(locate, localizer, explain)
    with threadpool_limits(localizer.model.threads):
        yield from answer(locate, queries)
    for what, count in recording.dropped.items():
        log.warning("%s: left out %d %s.", recording.path, count, what)


def _minding_names(queries: Iterable[Query], manifest: Manifest, path: Path) -> Iterator[Query]:
    """A misnamed column would otherwise show only as answers that are poor or lost."""
    cameras: set[str] = set()
    access_points: set[str] = set()
    for observation, truth in queries:
        cameras.update(frame.camera for frame in observation.frames if not frame.calibration)
        access_points.update(*(scan.rssi_dbm for scan in observation.scans))
        yield observation, truth
    if unknown := sorted(cameras - manifest.cameras.keys()):
        known = ", ".join(manifest.cameras) or "none"
        log.warning("%s: the model has no camera %s. It has %s.", path, ", ".join(unknown), known)
    if access_points and access_points.isdisjoint(manifest.access_points):
        log.warning("%s: the model knows none of its %d access points.", path, len(access_points))


def _minding_odometry(queries: Iterable[Query], path: Path) -> Iterator[Query]:
    without = 0
    for observation, truth in queries:
        without += observation.odometry is None
        yield observation, truth
    if without:
        log.warning(
            "%s: %d queries have no odometry, so they were answered one by one. Tracking needs "
            "odom_x, odom_y and odom_yaw in a table, or odometry in a bag.",
            path,
            without,
        )
