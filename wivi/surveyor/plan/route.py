"""A survey's route."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wivi.surveyor.plan.order import drive_distances, driving_order
from wivi.surveyor.plan.settings import PlanSettings
from wivi.surveyor.plan.space import FreeSpace
from wivi.surveyor.plan.stops import lane_axes, place_stops

ARRIVAL_S = 3.0
"""What planning, braking and turning add to each stop."""


@dataclass(frozen=True, eq=False)
class Route:
    stops: np.ndarray
    """(stops, 2) x, y in the map frame, in driving order."""
    legs_m: np.ndarray
    """(stops,) the drive to each from the one before, or from the start."""

    @property
    def length_m(self) -> float:
        return float(self.legs_m.sum())

    def duration_s(self, settings: PlanSettings) -> float:
        """An estimate."""
        return self.length_m / settings.speed_m_s + len(self.stops) * (ARRIVAL_S + settings.dwell_s)

    def summary(self, settings: PlanSettings) -> str:
        minutes = math.ceil(self.duration_s(settings) / 60)
        return (
            f"{len(self.stops)} stops and {self.length_m:.0f} m of driving: "
            f"about {minutes} min at {settings.speed_m_s:g} m/s."
        )


def plan_route(
    space: FreeSpace, spacing_m: float, choose: Callable[[np.ndarray], np.ndarray] | None = None
) -> Route:
    """Covers the space with stops. `choose` takes all (N, 2) and gives the indices to visit."""
    axes = lane_axes(space)
    stops = place_stops(space, spacing_m, axes)
    if choose is not None:
        stops = stops[choose(space.xy[stops])]
    if not len(stops):
        return Route(np.empty((0, 2)), np.empty(0))
    if space.start_xy is None:
        start = stops[(space.xy[stops] @ axes.T).sum(axis=1).argmin()]
    else:
        start = space.nearest(space.start_xy)
    cells = np.union1d(stops, start)
    distances_m = drive_distances(space, cells)
    order = driving_order(distances_m, space.xy[cells] @ axes[1], int(cells.searchsorted(start)))
    legs_m = np.append(0.0, distances_m[order[:-1], order[1:]])
    is_stop = np.isin(cells[order], stops)
    return Route(space.xy[cells[order][is_stop]], legs_m[is_stop])
