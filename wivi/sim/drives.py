"""Where the simulated robot goes: on a survey, on errands, or anywhere at all."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from wivi.errors import WiviError
from wivi.geometry.occupancy import OCCUPIED, OccupancyMap
from wivi.geometry.pose import Pose
from wivi.sim.building import Building
from wivi.sim.simulator import Simulator
from wivi.sim.trajectory import Speeds, Trajectory
from wivi.survey.sample import Survey
from wivi.surveyor.plan.route import plan_route
from wivi.surveyor.plan.space import FreeSpace

RADIUS_M = 0.3
"""The robot's, with a margin for furniture that has moved since the map was made."""
_GOAL_TOLERANCE_M = 0.08
_CORNERS_PER_FULL_TURN = 3


def visit(space: FreeSpace, stops: np.ndarray, floor: str = "") -> Trajectory:
    """A drive through those of (N, 2) stops that can be reached from the one before."""
    paths = [space.path(start, end) for start, end in pairwise(stops)]
    corners = np.vstack([stops[:1], *(path for path in paths if path is not None)])
    return Trajectory.through(replace(Pose(*stops[0].tolist()), floor=floor), corners)


def navigate(
    occupancy: OccupancyMap, start: Pose, goal: Pose, speeds: Speeds, obstacle: Sequence[float] = ()
) -> Trajectory | None:
    """A drive that ends just short of the goal, as Nav2's do. `obstacle` is x, y and a radius."""
    if obstacle:
        centres = occupancy.to_map(np.moveaxis(np.indices(occupancy.cells.shape), 0, -1))
        covered = np.linalg.norm(centres - obstacle[:2], axis=-1) <= obstacle[2]
        occupancy = replace(occupancy, cells=np.where(covered, np.int8(OCCUPIED), occupancy.cells))
    try:
        path = FreeSpace(occupancy, start_xy=start.xy).path(start.xy, goal.xy)
    except WiviError:  # The robot stands in a wall.
        return None
    if path is None:
        return None
    last_leg = path[-1] - path[-2]
    path[-1] -= last_leg * _GOAL_TOLERANCE_M / max(math.hypot(*last_leg), _GOAL_TOLERANCE_M)
    return Trajectory.through(start, path, goal.yaw_rad, speeds)


def survey_drive(occupancy: OccupancyMap, spacing_m: float = 1.0, floor: str = "") -> Trajectory:
    """The route that `wivi plan` gives."""
    space = FreeSpace(occupancy, RADIUS_M)
    return visit(space, plan_route(space, spacing_m).stops, floor)


def with_full_turns(route: Trajectory) -> Trajectory:
    """The robot also turns around at every third corner, so that one camera sees all sides."""
    # Each corner has two poses: before the turn, and after it.
    turns = np.arange(len(route.poses)) % (2 * _CORNERS_PER_FULL_TURN) == 0
    before_rad = math.tau * (np.cumsum(turns) - turns)
    added_rad = np.column_stack([before_rad, before_rad + math.tau * turns]).ravel()
    poses = route.poses.repeat(2, axis=0) + np.outer(added_rad, (0, 0, 1))
    return Trajectory(route.times_s.repeat(2) + added_rad / Speeds.turn_rad_s, poses, route.floor)


def errands(occupancy: OccupancyMap, count: int, seed: int = 0, floor: str = "") -> Trajectory:
    """A drive to one random place after another."""
    stops = np.array([pose.xy for pose in anywhere(occupancy, count + 1, seed)])
    return visit(FreeSpace(occupancy, RADIUS_M), stops, floor)


def anywhere(occupancy: OccupancyMap, count: int, seed: int = 0, floor: str = "") -> list[Pose]:
    """Random poses, at least half a metre from walls and furniture."""
    random = np.random.default_rng(seed)
    places = random.choice(FreeSpace(occupancy, radius_m=0.5).xy, count).tolist()
    return [Pose(x, y, random.uniform(-np.pi, np.pi), floor=floor) for x, y in places]


def by_lift(
    building: Building, start: Pose, goal: Pose, period_s: float, ride_s: float = 6.0
) -> list[Pose | None]:
    """The poses of a drive to the lift, a ride, and a drive to the goal. In the lift, None."""
    legs = []
    for begin, end in ((start, building.lift(start.floor)), (building.lift(goal.floor), goal)):
        leg = navigate(building.maps[begin.floor], begin, end, Speeds())
        if leg is None:
            raise WiviError(f"There is no way from {begin} to {end}.")
        legs.append(leg.every(period_s))
    return [*legs[0], *[None] * round(ride_s / period_s), *legs[1]]


def survey(simulator: Simulator, spacing_m: float = 1.0, period_s: float = 0.8) -> Survey:
    """Samples along each floor's planned route, with exact labels: one each 0.4 m by default."""
    maps = simulator.building.maps
    routes = (survey_drive(occupancy, spacing_m, floor) for floor, occupancy in maps.items())
    poses = (pose for route in routes for pose in route.every(period_s))
    return Survey(list(simulator.samples(poses, period_s)), maps)
