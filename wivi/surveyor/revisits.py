"""Which stops need a visit, when a refresh is due, and which old samples the new ones replace."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from wivi.geometry.occupancy import OCCUPIED, OccupancyMap
from wivi.signals.observation import Observation
from wivi.survey.database import SurveyDatabase
from wivi.survey.records import Label, State
from wivi.surveyor.health import AREA_M, AreaHealth, Square, square_of
from wivi.surveyor.itinerary import GOAL_TOLERANCE_M, positions
from wivi.surveyor.plan.space import points_along

_REACH = 0.75
"""A stop covers its cell of the lattice. That reaches this many spacings, to the corners."""
_SCHEDULE_NOTE = "last scheduled refresh"


def stale_stops(stale: Sequence[AreaHealth], spacing_m: float, stops: np.ndarray) -> np.ndarray:
    """Indices of those (N, 2) stops that lie in a stale area, or beside one that has none."""
    squares, tree = [square_of(x, y) for x, y in stops], KDTree(stops)
    chosen: set[int] = set()
    for area in stale:
        beside = tree.query_ball_point(area.xy, _REACH * max(spacing_m, AREA_M))
        chosen.update([stop for stop in beside if squares[stop] == area.square] or beside)
    return np.array(sorted(chosen), int)


def missing_stops(
    covered: np.ndarray, occupancy: OccupancyMap, spacing_m: float, stops: np.ndarray
) -> np.ndarray:
    """Indices of those (N, 2) stops that have none of the (M, 2) points near and in sight."""
    nearby = KDTree(covered).query_ball_point(stops, max(spacing_m / 2, GOAL_TOLERANCE_M))
    return np.flatnonzero(
        [
            not any(_in_sight(occupancy, stop, covered[index]) for index in indices)
            for stop, indices in zip(stops, nearby, strict=True)
        ]
    )


def squares_around(
    areas: Sequence[AreaHealth], spacing_m: float, stops: np.ndarray
) -> list[Square]:
    """The areas that a visit to these (N, 2) stops renews."""
    tree, reach_m = KDTree(stops), _REACH * max(spacing_m, AREA_M)
    return [area.square for area in areas if tree.query(area.xy)[0] <= reach_m]


def find_replacements(
    database: SurveyDatabase,
    occupancy: OccupancyMap,
    stops: np.ndarray,
    spacing_m: float,
    new: Sequence[Label],
) -> dict[int, int]:
    """For the id of each older sample around the (N, 2) stops, the id of a new one in its place.

    A sample is not replaced if a wall hides it from the stop, or if it has a signal that the new
    ones there lack. Otherwise a survey with a dead camera would remove the only images of a place.
    """
    new_ids, floor = {label.id for label in new}, new[0].pose.floor
    active = database.labels(State.ACTIVE)
    old = [label for label in active if label.pose.floor == floor and label.id not in new_ids]
    old_tree, new_tree = KDTree(positions(old)), KDTree(positions(new))
    old_samples, new_samples = (database.survey(labels).samples for labels in (old, new))
    replacements = {}
    for stop in stops:
        around = old_tree.query_ball_point(stop, _REACH * spacing_m)
        in_sight = [index for index in around if _in_sight(occupancy, stop, old[index].pose.xy)]
        near = new_tree.query_ball_point(stop, _REACH * spacing_m) if in_sight else []
        renewed = _usable_sources(new_samples[index].observation for index in near)
        for index in in_sight:
            if near and _sources(old_samples[index].observation) <= renewed:
                replacements[old[index].id] = new[new_tree.query(stop)[1]].id
    return replacements


def start_refresh_if_due(database: SurveyDatabase, every_h: float, now_s: float) -> bool:
    """True once in each period, the first time a whole period after the schedule was turned on.

    The time of the last refresh is kept in the database, because robots are restarted.
    """
    last_s = database.note(_SCHEDULE_NOTE)
    if not every_h:
        if last_s is not None:
            database.set_note(_SCHEDULE_NOTE, None)
        return False
    is_due = last_s is not None and now_s - last_s >= 3600 * every_h
    if is_due or last_s is None or last_s > now_s:
        database.set_note(_SCHEDULE_NOTE, now_s)
    return is_due


def _in_sight(occupancy: OccupancyMap, from_xy: np.ndarray, to_xy: np.ndarray) -> bool:
    return OCCUPIED not in occupancy.at(points_along(from_xy, to_xy, occupancy.resolution_m))


def _usable_sources(observations: Iterable[Observation]) -> set[str]:
    """The `_sources` of them all, without the cameras that show nothing."""
    found: set[str] = set()
    for observation in observations:
        unseen = (frame for frame in observation.frames if f"camera {frame.camera}" not in found)
        frames = tuple(frame for frame in unseen if not frame.is_blank())
        found |= _sources(replace(observation, frames=frames))
    return found


def _sources(observation: Observation) -> set[str]:
    wifi = {"CSI": observation.csi, "scans": observation.scans}
    cameras = {f"camera {frame.camera}" for frame in observation.frames}
    return cameras | {kind for kind, signals in wifi.items() if signals}
