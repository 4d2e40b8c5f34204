"""A survey's route."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wivi.errors import WiviError
from wivi.surveyor.plan.headings import MAX_HEADINGS
from wivi.surveyor.plan.order import drive_distances, driving_order
from wivi.surveyor.plan.space import RADIUS_M, FreeSpace
from wivi.surveyor.plan.stops import lane_axes, place_stops

ARRIVAL_S = 3.0
"""What planning, braking and turning add to each heading at a stop."""
RANGES = {
    "spacing_m": (0.1, 100.0),
    "radius_m": (0.0, 5.0),
    "speed_m_s": (0.01, 10.0),
    "dwell_s": (0.0, 600.0),
    "headings": (1, MAX_HEADINGS),
}


@dataclass(frozen=True)
class PlanSettings:
    spacing_m: float = 1.5
    """The distance between stops. The default is JVWL's best grid."""
    radius_m: float = RADIUS_M
    """The radius of a circle around the robot."""
    speed_m_s: float = 0.3
    """The robot's mean speed, which only the estimate of the time uses."""
    dwell_s: float = 2.0
    """How long the robot stands still for a sample."""
    headings: int = 1
    """How many directions the robot faces at each stop."""

    def __post_init__(self) -> None:
        for name, (low, high) in RANGES.items():
            if not low <= (value := getattr(self, name)) <= high:
                raise WiviError(f"{name} must be from {low:g} to {high:g}, not {value:g}.")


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
        stop_s = settings.headings * (ARRIVAL_S + settings.dwell_s)
        return self.length_m / settings.speed_m_s + len(self.stops) * stop_s

    def summary(self, settings: PlanSettings) -> str:
        minutes = math.ceil(self.duration_s(settings) / 60)
        headings = f" with {settings.headings} headings each," if settings.headings > 1 else ""
        return (
            f"{len(self.stops)} stops{headings} and {self.length_m:.0f} m of driving: "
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
