"""Where the simulated robot goes: on a survey, on errands, or anywhere at all."""

from itertools import pairwise

import numpy as np

from wivi.geometry.floor import FloorMap
from wivi.geometry.pose import Pose
from wivi.plan.route import plan_route
from wivi.plan.space import FreeSpace
from wivi.sim.simulator import Simulator
from wivi.sim.trajectory import Trajectory
from wivi.survey.sample import Survey

RADIUS_M = 0.3
"""The robot's, with a margin for furniture that has moved since the map was made."""


def visit(space: FreeSpace, stops: np.ndarray) -> Trajectory:
    """A drive through those of (N, 2) stops that can be reached from the one before."""
    paths = [space.path(start, end) for start, end in pairwise(stops)]
    corners = np.vstack([stops[:1], *(path for path in paths if path is not None)])
    return Trajectory.through(Pose(*stops[0].tolist()), corners)


def survey_drive(floor: FloorMap, spacing_m: float = 1.0) -> Trajectory:
    """The route that `wivi plan` gives."""
    space = FreeSpace(floor, RADIUS_M)
    return visit(space, plan_route(space, spacing_m).stops)


def errands(floor: FloorMap, count: int, seed: int = 0) -> Trajectory:
    """A drive to one random place after another."""
    stops = np.array([pose.xy for pose in anywhere(floor, count + 1, seed)])
    return visit(FreeSpace(floor, RADIUS_M), stops)


def anywhere(floor: FloorMap, count: int, seed: int = 0) -> list[Pose]:
    """Random poses, at least half a metre from walls and furniture."""
    random = np.random.default_rng(seed)
    places = random.choice(FreeSpace(floor, radius_m=0.5).xy, count).tolist()
    return [Pose(x, y, random.uniform(-np.pi, np.pi)) for x, y in places]


def survey(simulator: Simulator, spacing_m: float = 1.0, period_s: float = 0.8) -> Survey:
    """Samples along the planned route, with exact labels: one each 0.4 m by default."""
    floor = simulator.building.floor
    poses = survey_drive(floor, spacing_m).every(period_s)
    return Survey(list(simulator.samples(poses, period_s)), floor)
