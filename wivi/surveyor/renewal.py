"""Which stops renew the stale areas, and which old samples the new ones replace."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from wivi.geometry.occupancy import OCCUPIED, OccupancyMap
from wivi.signals.observation import Observation
from wivi.survey.database import SurveyDatabase
from wivi.survey.records import Label, State
from wivi.surveyor.health import AREA_M, AreaHealth, Square, square_of
from wivi.surveyor.plan.space import points_along

_REACH = 0.75
"""Of a spacing: a stop stands for its cell of the lattice, corners included."""


def stops_for(stale: Sequence[AreaHealth], spacing_m: float, stops: np.ndarray) -> np.ndarray:
    """Indices of those (N, 2) stops that lie in a stale area, or beside one that has none."""
    squares, tree = [square_of(x, y) for x, y in stops], KDTree(stops)
    chosen: set[int] = set()
    for area in stale:
        beside = tree.query_ball_point(area.xy, _REACH * max(spacing_m, AREA_M))
        chosen.update([stop for stop in beside if squares[stop] == area.square] or beside)
    return np.array(sorted(chosen), int)


def squares_around(
    areas: Sequence[AreaHealth], spacing_m: float, stops: np.ndarray
) -> list[Square]:
    """The areas that a visit to these (N, 2) stops renews."""
    tree, reach_m = KDTree(stops), _REACH * max(spacing_m, AREA_M)
    return [area.square for area in areas if tree.query(area.xy)[0] <= reach_m]


def retire_replaced(
    database: SurveyDatabase,
    occupancy: OccupancyMap,
    stops: np.ndarray,
    spacing_m: float,
    new: list[Label],
) -> int:
    """Retires older samples around each of (N, 2) stops, and returns how many.

    A sample stays if a wall hides it from the stop, or if it has a signal that the new ones there
    lack: a survey with a dead camera must not cost the only images of a place.
    """
    new_ids = {label.id for label in new}
    old = [label for label in database.labels(State.ACTIVE) if label.id not in new_ids]
    old_tree, new_tree = (
        KDTree(np.reshape([label.pose.xy for label in labels], (-1, 2))) for labels in (old, new)
    )
    old_samples, new_samples = (database.survey(labels).samples for labels in (old, new))
    retired: set[int] = set()
    for stop in stops:
        in_sight = [
            index
            for index in old_tree.query_ball_point(stop, _REACH * spacing_m)
            if OCCUPIED
            not in occupancy.at(points_along(stop, old[index].pose.xy, occupancy.resolution_m))
        ]
        near = new_tree.query_ball_point(stop, _REACH * spacing_m) if in_sight else []
        renewed = set().union(*(_sources(new_samples[index].observation) for index in near))
        retired.update(
            old[index].id
            for index in in_sight
            if _sources(old_samples[index].observation) <= renewed
        )
    database.set_state(retired, State.RETIRED)
    return len(retired)


def _sources(observation: Observation) -> set[str]:
    wifi = {"CSI": observation.csi, "scans": observation.scans}
    cameras = {f"camera {frame.camera}" for frame in observation.frames}
    return cameras | {kind for kind, signals in wifi.items() if signals}
