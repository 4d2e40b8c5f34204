"""Accuracy with odometry."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from wivi.benchmark import changes
from wivi.benchmark.accuracy import accuracy_row, on_surveyed_floors, rows_by_coverage
from wivi.benchmark.bench import Bench
from wivi.benchmark.datasets import Dataset
from wivi.benchmark.rows import FigureRow, Row
from wivi.benchmark.turning import circle
from wivi.evaluate.outcomes import Query, answer
from wivi.evaluate.scores import Scores, score
from wivi.locate.localizer import Localizer
from wivi.sim.drives import anywhere
from wivi.sim.simulator import Simulator
from wivi.sim.site import Site
from wivi.track.tracker import Tracker

SETTLING_ROWS = 5
_RIGHT_M = 0.3
_CIRCLES = 4


def along_drives(bench: Bench) -> Iterator[Row]:
    for dataset, test, drive in drives_of(bench):
        localizer, half = bench.model(dataset).localizer, len(drive) // 2
        outcomes = list(answer(Tracker(localizer).update, drive))[SETTLING_ROWS:]
        case = f"tracked, after {SETTLING_ROWS} rows"
        yield from rows_by_coverage(dataset, test, case, localizer, outcomes)
        if any(seen.frames and (seen.csi or seen.scans) for seen, _ in drive):
            scores = tracked(localizer, changes.only(drive, "csi", "scans"), half)
            yield accuracy_row(dataset, test, "tracked by WiFi alone, second half", scores)
        if len({truth and truth.floor for _, truth in drive}) > 1:
            continue  # A ride in a lift has already moved the robot without its wheels.
        # On a lap of a ring, half the lap ahead is the opposite side.
        at = half // 2
        errors_m = tracked(localizer, changes.kidnapped(drive, at, at + half), at).errors_m
        wrong = np.flatnonzero(errors_m > _RIGHT_M)
        rows = int(wrong.max(initial=-1)) + 1
        figure = f"{test}: rows until right again, after a kidnapping half the drive ahead"
        yield FigureRow(dataset.name, figure, rows if rows < len(errors_m) else None)


def turning(bench: Bench) -> Iterator[Row]:
    """Always on the simulator, as a table has one stamp for all of a row's signals."""
    localizer, later = bench.model(bench.simulated).localizer, Simulator(Site(bench.rooms, day=1))
    centres = anywhere(later.building.occupancy, _CIRCLES)
    outcomes = [outcome for centre in centres for outcome in circle(localizer, later, centre)]
    case = "tracked at 1 rad/s, cameras out of step, a scan every 4 s"
    row = accuracy_row(bench.simulated, "circles", case, score(outcomes, localizer.points))
    yield replace(row, fix_ms=None, cpu_ms=None)


def drives_of(bench: Bench) -> Iterator[tuple[Dataset, str, list[Query]]]:
    for dataset, test, queries in bench.tests():
        if len(queries) > SETTLING_ROWS and all(seen.odometry for seen, _ in queries):
            yield dataset, test, queries


def tracked(localizer: Localizer, drive: Sequence[Query], first_row: int) -> Scores:
    return on_surveyed_floors(localizer, list(answer(Tracker(localizer).update, drive))[first_row:])
