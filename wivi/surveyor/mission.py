"""One request to the surveyor: a survey, a refresh, or passive collection."""

import logging
import math
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from enum import Enum
from functools import partial

import numpy as np

from wivi.errors import WiviError
from wivi.geometry.camera import Camera
from wivi.geometry.occupancy import OccupancyMap
from wivi.geometry.pose import Pose
from wivi.survey.thinning import Thinning
from wivi.surveyor.collector import Collector, SensorInputs
from wivi.surveyor.driver import Driver, Navigator, Steps
from wivi.surveyor.itinerary import Itinerary, floor_labels, note_key, positions
from wivi.surveyor.plan.headings import even_turns, turns_for
from wivi.surveyor.plan.route import PlanSettings, plan_route
from wivi.surveyor.plan.space import FreeSpace
from wivi.surveyor.revisits import find_replacements, missing_stops, squares_around, stale_stops
from wivi.surveyor.validation import LabelValidator
from wivi.train.update import note_replacements

log = logging.getLogger(__name__)

_MAX_EMPTY_STOPS = 3


class Mode(Enum):
    """As in the Survey action."""

    SURVEY = 0
    REFRESH = 1
    PASSIVE = 2
    UPDATE = 3
    MISSING = 4


@dataclass(frozen=True)
class MissionSettings:
    plan: PlanSettings = PlanSettings()  # noqa: RUF009 (it is frozen)
    keep_out: OccupancyMap | None = None
    step_m: float = 0.4
    """The distance between samples on the way, and also the turn between them in radians."""
    headings: int = 0
    """How many directions to face at each stop. Zero chooses them from the cameras."""
    patience_s: float = 60.0
    floor: str = ""


@dataclass(frozen=True)
class Robot:
    inputs: SensorInputs
    navigator: Navigator
    validator: LabelValidator
    now_s: Callable[[], float]
    rig: Callable[[], Sequence[Camera | None]]
    """The calibration of each camera in use; None for one that has none."""
    missing_signal: Callable[[], str | None] = lambda: None
    """Names a signal that the robot has, but that does not arrive now."""


@dataclass(frozen=True)
class Progress:
    samples: int
    set_aside: int
    total: int = 0
    done: int = 0
    skipped: Sequence[Sequence[float]] = ()
    remaining_s: float = 0.0


class Mission:
    def __init__(self, mode: Mode, robot: Robot, settings: MissionSettings) -> None:
        self.mode, self._robot, self._settings = mode, robot, settings
        # The two kinds of survey resume each other's route.
        self._name = "survey" if mode is Mode.MISSING else mode.name.lower()
        self._validator, self._database = robot.validator, robot.validator.database
        self._skipped_key = note_key("skipped stops", settings.floor)
        # A refresh passes each place only once, and part of it is held out to test the new model.
        step_m = settings.step_m / 2 if mode is Mode.REFRESH else settings.step_m
        thinning = Thinning(step_m, step_m, repeats=int(mode is Mode.PASSIVE))
        self.collector = Collector(self._name, robot.inputs, robot.validator, thinning)
        self.itinerary: Itinerary | None = None
        self._empty: list[int] = []
        self._turns_rad = even_turns(1)
        waits_s = settings.plan.dwell_s, settings.patience_s
        self._driver = Driver(robot.navigator, self.collector, robot.now_s, self._pose, *waits_s)

    def collect(self) -> Steps[None]:
        """Samples while someone else drives, until it is closed."""
        self._check_floor()
        while True:
            self._check_labels()
            self.collector.step(now_s := self._robot.now_s())
            reason = self._validator.reason_to_wait(now_s)
            yield f"Waiting, because {reason}" if reason else "Collecting"

    def wait_until_ready(self) -> Steps[None]:
        """Waits for the map, Nav2, the SLAM pose and the signals."""
        self._check_floor()
        yield from self._driver.require(self._reason_to_wait)

    def drive(self, restart: bool = False) -> Steps[str]:
        """Drives a route, or the rest of one that was interrupted, and returns a report."""
        yield from self.wait_until_ready()
        others_goals = self._robot.navigator.others_goals
        yield "Planning"
        with closing(self._drive(restart)) as steps:
            while True:
                self._check_labels()
                if self._robot.navigator.others_goals != others_goals:
                    raise WiviError(
                        "Gave way to another client's goal. Send the same goal again to resume."
                    )
                try:
                    activity = next(steps)
                except StopIteration as end:
                    return end.value
                yield activity

    def finish(self) -> None:
        """Drops the route, so that the next request plans a new one."""
        if self.itinerary:
            self.itinerary.forget(self._database)

    def progress(self) -> Progress:
        samples = len(self.collector.sample_ids), self.collector.set_aside
        if not (route := self.itinerary):
            return Progress(*samples)
        skipped = [route.stops[stop] for stop in (*route.unreachable, *self._empty)]
        done = len(route.stops) - len(route.todo) - len(skipped)
        remaining_s = route.remainder.duration_s(self._plan_settings)
        return Progress(*samples, len(route.stops), done, skipped, remaining_s)

    @property
    def _plan_settings(self) -> PlanSettings:
        return replace(self._settings.plan, headings=len(self._turns_rad))

    def _drive(self, restart: bool) -> Steps[str]:
        settings, occupancy, start = self._settings, self._validator.occupancy, self._pose()
        assert occupancy is not None
        space = FreeSpace(occupancy, settings.plan.radius_m, start.xy, settings.keep_out)
        resumed = None if restart else Itinerary.load(self._name, settings.floor, self._database)
        itinerary = resumed or self._plan(space, occupancy)
        if not itinerary.stops and self.mode is Mode.MISSING:
            return "No stop is missing from the survey, so the robot did not move."
        if not itinerary.stops:
            return "No area that the robot can reach is stale."
        self.itinerary = itinerary
        count = settings.headings
        self._turns_rad = even_turns(count) if count else turns_for(self._robot.rig())
        summary = itinerary.remainder.summary(self._plan_settings)
        log.info("%s %s", "Resuming with" if resumed else "Starting a route of", summary)
        yield "Planning"  # It took a while, and someone may have sent a goal meanwhile.
        yield from self._follow(itinerary, space)
        if not itinerary.is_second_round:
            itinerary.todo, itinerary.is_second_round = itinerary.outcome(self._database)[1], True
            yield from self._follow(itinerary, space)
        if self.mode is Mode.REFRESH:  # Otherwise it would wait for training where it is lost.
            yield from self._driver.drive(start)
        return self._conclude(itinerary, occupancy)

    def _plan(self, space: FreeSpace, occupancy: OccupancyMap) -> Itinerary:
        spacing_m, floor, choose = self._settings.plan.spacing_m, self._settings.floor, None
        if self.mode is Mode.REFRESH:
            stale = [area for area in self._validator.health.areas() if area.stale]
            choose = partial(stale_stops, stale, spacing_m)
        elif self.mode is Mode.MISSING:
            # A stop that was skipped is not missing: the robot would set off for it at every boot.
            skipped = self._database.note(self._skipped_key) or []
            covered = np.vstack([positions(floor_labels(self._database, floor)), *skipped])
            choose = partial(missing_stops, covered, occupancy, spacing_m)
        route = plan_route(space, spacing_m, choose)
        return Itinerary.of(self._name, floor, route, spacing_m, self._database)

    def _follow(self, itinerary: Itinerary, space: FreeSpace) -> Steps[None]:
        empty_stops = 0
        while itinerary.todo:
            itinerary.save(self._database)
            stop = np.array(itinerary.stops[itinerary.todo[0]])
            yield from self._driver.require(self._robot.missing_signal)
            self._log_progress(stop)
            # The map or the keep-out mask may have changed since a resumed route was planned.
            end = space.contains(stop) and (yield from self._driver.visit(stop, self._turns_rad))
            empty_stops = empty_stops + 1 if isinstance(end, str) else 0
            if empty_stops == _MAX_EMPTY_STOPS:
                raise WiviError(f"Gave up after {empty_stops} stops with no sample, because {end}.")
            if not end:
                itinerary.unreachable.append(itinerary.todo[0])
                log.warning("Skipped the stop at (%.2f, %.2f), which is out of reach.", *stop)
            del itinerary.todo[0]
        itinerary.save(self._database)

    def _log_progress(self, stop: np.ndarray) -> None:
        progress = self.progress()
        number, minutes = progress.done + len(progress.skipped) + 1, progress.remaining_s / 60
        log.info(
            f"Driving to stop {number} of {progress.total}, at ({stop[0]:.2f}, {stop[1]:.2f}). "
            f"{progress.samples} samples are stored, and about {math.ceil(minutes)} min remain."
        )

    def _conclude(self, itinerary: Itinerary, occupancy: OccupancyMap) -> str:
        sampled, self._empty = itinerary.outcome(self._database)
        report = (
            f"Sampled {len(sampled)} of {len(itinerary.stops)} stops; "
            f"{len(itinerary.unreachable)} out of reach, {len(self._empty)} without a trusted pose."
        )
        # If nothing works on a new site, the fault is in the set-up and not in those stops.
        if self.mode is not Mode.REFRESH and floor_labels(self._database, itinerary.floor):
            earlier = self._database.note(self._skipped_key) if self.mode is Mode.MISSING else None
            self._database.set_note(self._skipped_key, [*(earlier or ()), *self.progress().skipped])
        if not sampled:
            self.finish()
            raise WiviError(report)
        stops, spacing_m = itinerary.xy(sampled), itinerary.spacing_m
        health, new = self._validator.health, itinerary.new_labels(self._database)
        health.renew(squares_around(health.areas(), spacing_m, stops))
        health.save()
        if replacements := find_replacements(self._database, occupancy, stops, spacing_m, new):
            note_replacements(self._database, replacements)
            report += f" The next model is trained without {len(replacements)} older samples there."
        return report

    def _reason_to_wait(self) -> str | None:
        self._check_labels()
        no_map = "there is no map" if self._validator.occupancy is None else None
        return (
            no_map
            or self._robot.navigator.reason_to_wait()
            or self._robot.missing_signal()
            or self.collector.reason_to_wait(self._robot.now_s())
        )

    def _check_floor(self) -> None:
        floors = sorted({label.pose.floor for label in self._database.labels()})
        if floors and "" not in floors and not self._settings.floor:
            raise WiviError(
                "Set the parameter `floor` to the floor that the robot is on. "
                f"{self._database.path} has the floors {', '.join(floors)}."
            )

    def _check_labels(self) -> None:
        if self._validator.floor != self._settings.floor:
            raise WiviError(
                "The floor changed. To resume, return to the floor of this route and send the "
                "same goal again."
            )
        if refusal := self._validator.refusal(self._robot.now_s()):
            raise WiviError(refusal)

    def _pose(self) -> Pose:
        if (reading := self._validator.trust.reading) is None:
            raise WiviError("The clock was reset. Send the same goal again to resume.")
        return reading.pose
