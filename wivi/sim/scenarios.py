"""Random buildings, rigs, surveys and faults, for fitting and for measuring the confidence."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from wivi.geometry.camera import Camera
from wivi.geometry.pose import Pose
from wivi.signals.observation import Observation
from wivi.sim import conditions, drives
from wivi.sim.conditions import Condition
from wivi.sim.coverage import Coverage
from wivi.sim.rig import measured_by_ruler, random_rig, sees_under_half
from wivi.sim.simulator import Simulator
from wivi.sim.site import LIKENESSES, Site
from wivi.sim.trajectory import Trajectory
from wivi.survey.sample import Sample, Survey, trajectory_around

FIRST_BENCHMARK_SEED = 1000
"""Nothing is fitted or tuned on this seed or a higher one."""

_SAMPLES, _SHORTEST_PERIOD_S = (60, 150), 0.5
_POSES_PER_DRIVE, _QUERIES_PER_POSE, _DRIVES_PER_RENDERING = 8, 3, 2
_DRIVE_STEPS, _DRIVE_PERIOD_S = 12, 0.8
_FAULT_CHANCE = 0.12
"""Of each fault that can happen, so that about half of the queries have none."""


@dataclass(frozen=True)
class Tags:
    faults: tuple[str, ...]
    """The names of this query's conditions."""
    surveyed: bool
    """Whether the survey covered the true place."""
    exact_copy: bool
    """Whether the place is unsurveyed, there is no WiFi, and the usable cameras see exactly what
    they would see at a surveyed place. In a drive, this must have held since its start."""
    drive: int | None = None
    """The queries of one drive follow each other and share a number. None for a single query."""


class TaggedQuery(NamedTuple):
    observation: Observation
    truth: Pose | None
    """None in the lift."""
    tags: Tags


@dataclass(frozen=True, eq=False)
class Scenario:
    site: Site
    rig: dict[str, Camera]
    """The true cameras. The frames may state another calibration."""
    faults: tuple[str, ...]
    """The names of the faults of the survey and the rig."""
    survey: Survey
    queries: Iterable[TaggedQuery]
    """On a later day. They are rendered as they are read, and can be read once."""


def scenario(seed: int, queries: int = 150) -> Scenario:
    """The same seed always gives the same scenario. About half of the queries are in drives."""
    random = np.random.default_rng([seed, *b"scenario"])
    floors = 2 if random.random() < 0.25 else 1
    site = Site(
        rooms=int(random.choice([1, 2] if floors > 1 else [1, 2, 2, 2, 4, 4])),
        seed=seed,
        floors=floors,
        room_likeness=str(random.choice(LIKENESSES)),
        floor_likeness=str(random.choice(LIKENESSES)),
    )
    robot = _Robot(random)
    simulator = Simulator(site, robot.rig, with_csi=robot.has_csi)
    coverage = Coverage.at_random(simulator.building, random)
    samples = _survey_samples(simulator, coverage, robot)
    faults = list(robot.faults)
    if random.random() < 0.2:
        faults.append("noisy labels")
        sizes = random.uniform(0.02, 0.06), random.uniform(0.3, 1), random.uniform(0, 0.15)
    else:
        sizes = random.uniform(0, 0.02), random.uniform(0, 0.2), 0.0
    samples = list(conditions.with_label_noise(samples, *sizes, seed))
    maps = {floor: simulator.building.maps[floor] for floor in coverage.floors}
    day = int(random.integers(1, 100))
    later = Simulator(replace(site, day=day), robot.rig, with_csi=robot.has_csi)
    stream = islice(_LaterDay(later, coverage, robot, random).queries(), queries)
    return Scenario(site, robot.rig, tuple(faults), Survey(samples, maps), stream)


class _Robot:
    """The sensors, with the faults that they have during the survey and after it."""

    def __init__(self, random: np.random.Generator) -> None:
        self.rig = random_rig(random)
        self.has_scans = random.random() < 0.7
        self.has_csi = self.has_scans and random.random() < 0.3
        kinds = ("barrel distortion", "measured by ruler", "early stamps")
        self.faults = [kind for kind in kinds if random.random() < 0.2]
        self._conditions = []
        if "barrel distortion" in self.faults:
            self._conditions.append(conditions.barrel_distorted(random))
        if "measured by ruler" in self.faults:
            stated = {name: measured_by_ruler(one, random) for name, one in self.rig.items()}
            self._conditions.append(conditions.calibrated_as(stated))
        self._early_s = {name: random.uniform(0.03, 0.2) for name in self.rig}

    def sensed(self, seen: Observation, pose_at: Callable[[float], Pose] | None) -> Observation:
        """`pose_at` gives the true pose at a stamp. Without it, the robot stands."""
        seen = seen if self.has_scans else conditions.without_wifi(seen)
        if pose_at and "early stamps" in self.faults:
            seen = conditions.stamped_early(self._early_s, pose_at)(seen)
        return conditions.combined(*self._conditions)(seen)


def _survey_samples(simulator: Simulator, coverage: Coverage, robot: _Robot) -> list[Sample]:
    routes = [coverage.route(floor, sees_under_half(robot.rig)) for floor in coverage.floors]
    duration_s = sum(route.duration_s for route in routes)
    period_s = duration_s / np.clip(duration_s / _SHORTEST_PERIOD_S, _SAMPLES[0], _SAMPLES[1] - 2)
    samples = []
    for visit, route in enumerate(routes):
        start_s = 1000.0 * visit
        pose_at = _on_the_clock(route, simulator.dawn_s + start_s)
        for seen, pose in simulator.queries(route.every(period_s), period_s, start_s):
            assert pose
            trajectory = trajectory_around(pose_at, seen.stamp_s)
            samples.append(Sample(robot.sensed(seen, pose_at), pose, visit, trajectory))
    return samples


def _on_the_clock(route: Trajectory, began_s: float) -> Callable[[float], Pose]:
    return lambda stamp_s: route.pose_at(stamp_s - began_s)


class _LaterDay:
    def __init__(
        self, simulator: Simulator, coverage: Coverage, robot: _Robot, random: np.random.Generator
    ) -> None:
        self._simulator, self._coverage = simulator, coverage
        self._robot, self._random = robot, random
        self._places = {
            floor: drives.anywhere(occupancy, 500, int(random.integers(2**31)), floor)
            for floor, occupancy in simulator.building.maps.items()
        }

    def queries(self) -> Iterator[TaggedQuery]:
        """Without end. Each rendering serves several queries, each with other faults."""
        numbers = count()
        for start_s in count(step=100.0):
            for index in range(_POSES_PER_DRIVE):
                pose, stamp_s = self._place(), self._simulator.dawn_s + start_s + index
                seen = self._robot.sensed(self._simulator.observe(pose, stamp_s), None)
                for _ in range(_QUERIES_PER_POSE):
                    yield from self._with_faults([(seen, pose)], None)
            drive = self._drive(start_s + _POSES_PER_DRIVE)
            for _ in range(_DRIVES_PER_RENDERING):
                yield from self._with_faults(drive, next(numbers))

    def _place(self, floor: str | None = None) -> Pose:
        """Surveyed places are drawn more often than their share of the building."""
        floors = [floor] if floor else list(self._places)
        for _ in range(self._random.integers(1, 3)):
            places = self._places[floors[self._random.integers(len(floors))]]
            pose = places[self._random.integers(len(places))]
            if self._coverage.covers(pose):
                break
        return pose

    def _drive(self, start_s: float) -> list[tuple[Observation, Pose | None]]:
        """In a building with floors, half of the drives have a ride in the lift."""
        building, route = self._simulator.building, None
        if building.site.floors > 1 and self._random.random() < 0.5:
            start, goal = (
                self._place(str(f)) for f in self._random.permutation(list(self._places))
            )
            poses = drives.by_lift(building, start, goal, _DRIVE_PERIOD_S, 3 * _DRIVE_PERIOD_S)
            poses = poses[max(poses.index(None) - _DRIVE_STEPS // 3, 0) :]
        else:
            floor = self._place().floor
            route = self._coverage.visit(floor, [self._place(floor).xy for _ in range(5)])
            poses = list(route.every(_DRIVE_PERIOD_S))
        rendered = self._simulator.queries(poses[:_DRIVE_STEPS], _DRIVE_PERIOD_S, start_s)
        pose_at = _on_the_clock(route, self._simulator.dawn_s + start_s) if route else None
        return [(self._robot.sensed(seen, pose_at), pose) for seen, pose in rendered]

    def _with_faults(
        self, rendered: Sequence[tuple[Observation, Pose | None]], drive: int | None
    ) -> Iterator[TaggedQuery]:
        faults, cameras = self._faults()
        condition, exact_copy = conditions.combined(*faults.values()), True
        for clean, pose in rendered:
            seen = condition(clean)
            surveyed = pose is not None and self._coverage.covers(pose)
            if pose is not None:
                exact_copy = (
                    exact_copy
                    and not (surveyed or seen.scans)
                    and self._coverage.looks_surveyed(self._simulator, pose, cameras)
                )
            yield TaggedQuery(seen, pose, Tags(tuple(faults), surveyed, exact_copy, drive))

    def _faults(self) -> tuple[dict[str, Condition], list[str]]:
        """Random conditions in the order in which they apply, and the cameras that still see.

        A camera is knocked only beside another that sees, since nothing else could reveal it.
        """
        random = self._random
        faults: dict[str, Condition] = {}

        def happens(possible: bool = True) -> bool:
            return possible and random.random() < _FAULT_CHANCE

        cameras = [str(name) for name in random.permutation(list(self._robot.rig))]
        if happens(self._robot.has_scans):
            faults["no WiFi"] = conditions.without_wifi
        elif happens(self._robot.has_scans):
            faults["weaker adapter"] = conditions.weaker_adapter(random)
        if happens(self._robot.has_scans and "no WiFi" not in faults) and random.random() < 0.5:
            return faults | {"no cameras": conditions.only_cameras(())}, []
        if happens(len(cameras) > 1):
            cameras = cameras[: random.integers(1, len(cameras))]
            faults["cameras missing"] = conditions.only_cameras(cameras)
        if happens(len(cameras) > 1 or random.random() < 0.3):
            faults["covered lens"] = conditions.covered(random, cameras[:1])
            cameras = cameras[1:]
        if happens(len(cameras) > 1):
            faults["knocked camera"] = conditions.knocked(random, cameras[0])
        if happens("covered lens" not in faults):
            faults["crowded"] = conditions.crowded(random)
        if happens():
            faults["motion blur"] = conditions.blurred(random)
        if happens():
            faults["dark"] = conditions.dark(random)
        return faults, cameras
