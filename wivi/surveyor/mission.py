"""One request to the surveyor: a survey, a refresh, or passive collection."""

import logging
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from enum import Enum
from functools import partial

import numpy as np

from wivi.errors import WiviError
from wivi.geometry.occupancy import OccupancyMap
from wivi.geometry.pose import Pose
from wivi.survey.thinning import Thinning
from wivi.surveyor.collector import Collector, SensorInputs
from wivi.surveyor.driver import Driver, Navigator, Steps
from wivi.surveyor.itinerary import Itinerary
from wivi.surveyor.plan.route import plan_route
from wivi.surveyor.plan.settings import PlanSettings
from wivi.surveyor.plan.space import FreeSpace
from wivi.surveyor.renewal import retire_replaced, squares_around, stops_for
from wivi.surveyor.validation import LabelValidator

log = logging.getLogger(__name__)

_MOST_EMPTY_STOPS = 3


class Mode(Enum):
    """As in the Survey action."""

    SURVEY = 0
    REFRESH = 1
    PASSIVE = 2
    UPDATE = 3


@dataclass(frozen=True)
class MissionSettings:
    plan: PlanSettings = PlanSettings()  # noqa: RUF009 (it is frozen)
    keep_out: OccupancyMap | None = None
    step_m: float = 0.4
    """Between samples on the way; also the radians of a turn between them."""
    headings: int = 1
    patience_s: float = 60.0


@dataclass(frozen=True)
class Robot:
    inputs: SensorInputs
    navigator: Navigator
    validator: LabelValidator
    now_s: Callable[[], float]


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
        self._name, self._validator = mode.name.lower(), robot.validator
        self._database = robot.validator.database
        # A refresh passes each place only once, and part of it is held out to test the new model.
        step_m = settings.step_m / 2 if mode is Mode.REFRESH else settings.step_m
        thinning = Thinning(step_m, step_m, repeats=int(mode is Mode.PASSIVE))
        self.collector = Collector(self._name, robot.inputs, robot.validator, thinning)
        self.itinerary: Itinerary | None = None
        self._empty: list[int] = []
        manner = settings.plan.dwell_s, settings.patience_s
        self._turns_rad = np.arange(settings.headings) * 2 * np.pi / settings.headings
        self._driver = Driver(robot.navigator, self.collector, robot.now_s, self._pose, *manner)

    def collect(self) -> Steps[None]:
        """Samples while someone else drives, until it is closed."""
        while True:
            self._check_labels()
            self.collector.step(now_s := self._robot.now_s())
            doubt = self._validator.trust.doubt(now_s)
            yield f"Waiting, because {doubt}" if doubt else "Collecting"

    def drive(self, restart: bool = False) -> Steps[str]:
        """Drives a route, or the rest of one that was interrupted, and returns a report."""
        yield from self._driver.require(self._reason_to_wait)
        others_goals = self._robot.navigator.others_goals
        yield "Planning"
        with closing(self._drive(restart)) as steps:
            while True:
                self._check_labels()
                if self._robot.navigator.others_goals != others_goals:
                    raise WiviError("Gave way to another client's goal. Ask again to resume.")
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
        remaining_s = route.remainder.duration_s(self._settings.plan)
        return Progress(*samples, len(route.stops), done, skipped, remaining_s)

    def _drive(self, restart: bool) -> Steps[str]:
        plan, occupancy = self._settings.plan, self._validator.occupancy
        assert occupancy is not None
        start = self._pose()
        space = FreeSpace(occupancy, plan.radius_m, start.xy, self._settings.keep_out)
        resumed = None if restart else Itinerary.load(self._name, self._database)
        itinerary = resumed or self._plan(space)
        if not itinerary.stops:
            return "No area that the robot can reach is stale."
        self.itinerary = itinerary
        log.info(
            "%s %s", "Resuming with" if resumed else "Driving to", itinerary.remainder.summary(plan)
        )
        yield "Planning"  # It took a while, and someone may have sent a goal meanwhile.
        yield from self._follow(itinerary, space)
        if not itinerary.is_second_round:
            itinerary.todo, itinerary.is_second_round = itinerary.outcome(self._database)[1], True
            yield from self._follow(itinerary, space)
        if self.mode is Mode.REFRESH:  # Else it would wait out the training where it is lost.
            yield from self._driver.drive(start)
        return self._conclude(itinerary, occupancy)

    def _plan(self, space: FreeSpace) -> Itinerary:
        spacing_m, choose = self._settings.plan.spacing_m, None
        if self.mode is Mode.REFRESH:
            choose = partial(
                stops_for,
                [area for area in self._validator.health.areas() if area.stale],
                spacing_m,
            )
        route = plan_route(space, spacing_m, choose)
        return Itinerary.of(self._name, route, spacing_m, self._database)

    def _follow(self, itinerary: Itinerary, space: FreeSpace) -> Steps[None]:
        empty_stops = 0
        while itinerary.todo:
            itinerary.save(self._database)
            stop = np.array(itinerary.stops[itinerary.todo[0]])
            # The map or the keep-out mask may have changed since a resumed route was planned.
            end = space.contains(stop) and (yield from self._driver.visit(stop, self._turns_rad))
            empty_stops = empty_stops + 1 if isinstance(end, str) else 0
            if empty_stops == _MOST_EMPTY_STOPS:
                raise WiviError(f"Gave up after {empty_stops} stops with no sample, because {end}.")
            if not end:
                itinerary.unreachable.append(itinerary.todo[0])
                log.warning("Skipped the stop at (%.2f, %.2f), which is out of reach.", *stop)
            del itinerary.todo[0]
        itinerary.save(self._database)

    def _conclude(self, itinerary: Itinerary, occupancy: OccupancyMap) -> str:
        sampled, self._empty = itinerary.outcome(self._database)
        report = (
            f"Sampled {len(sampled)} of {len(itinerary.stops)} stops; "
            f"{len(itinerary.unreachable)} out of reach, {len(self._empty)} without a trusted pose."
        )
        if not sampled:
            self.finish()
            raise WiviError(report)
        stops, spacing_m = itinerary.xy(sampled), itinerary.spacing_m
        self._validator.health.renew(
            squares_around(self._validator.health.areas(), spacing_m, stops)
        )
        self._validator.health.save()
        new = itinerary.new_labels(self._database)
        retired = retire_replaced(self._database, occupancy, stops, spacing_m, new)
        self._validator.see_map(occupancy)
        return f"{report} Retired {retired} older samples." if retired else report

    def _reason_to_wait(self) -> str | None:
        self._check_labels()
        no_map = "there is no map" if self._validator.occupancy is None else None
        return (
            no_map
            or self._robot.navigator.reason_to_wait()
            or self.collector.reason_to_wait(self._robot.now_s())
        )

    def _check_labels(self) -> None:
        if refusal := self._validator.refusal(self._robot.now_s()):
            raise WiviError(refusal)

    def _pose(self) -> Pose:
        if (reading := self._validator.trust.reading) is None:
            raise WiviError("The clock began again. Ask again to resume.")
        return reading.pose
