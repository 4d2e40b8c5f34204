"""A building of up to several floors: the cost of its model, its training and a refresh."""

import json
import math
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from benchmarks.load import measure_node, simulated_video
from wivi.benchmark.accuracy import accuracy_row, located
from wivi.benchmark.bench import Bench
from wivi.benchmark.rows import FigureRow, Row, SpeedRow
from wivi.errors import WiviError
from wivi.methods import load_model
from wivi.progress import progress
from wivi.sim import drives
from wivi.sim.building import Building
from wivi.sim.conditions import with_label_noise
from wivi.sim.simulator import Simulator
from wivi.sim.site import Site
from wivi.survey.database import SurveyDatabase

_SAMPLES_PER_ROOM, _MAX_ROOMS_PER_FLOOR = 56, 46
_SPACING_M = 1.5
_REFRESHED_SHARE = 0.05
_QUERIES, _NODE_S = 200, 10.0


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    memory_mb: float
    output: str


class LargeBuilding:
    """Four cameras and WiFi scans. The floors differ only in their furniture."""

    def __init__(self, folder: Path, samples: int) -> None:
        rooms = samples / _SAMPLES_PER_ROOM
        floors = math.ceil(rooms / _MAX_ROOMS_PER_FLOOR)
        self.site = Site(2 * max(1, round(rooms / floors / 2)), floors=floors)
        self.samples = samples
        self.database = folder / f"building_{samples}.db"

    def survey(self) -> None:
        """Renders the survey, unless an earlier run has. A finished floor is never redone."""
        self.database.parent.mkdir(parents=True, exist_ok=True)
        with SurveyDatabase.open(self.database, create=True) as database:
            done = {visit.name for visit in database.visits()}
            for floor in self.site.floor_names:
                if (name := f"survey of floor {floor}") not in done:
                    self._record(database, name, self.site, floor, share=1.0)

    def measure(self, bench: Bench) -> Iterator[Row]:
        building, model = Building(self.site), bench.work / "model"
        name = f"{self.samples:,} simulated samples"
        yield FigureRow(name, "area (1,000 m²)", building.size_m.prod() * self.site.floors / 1e3)
        training = _run("train", self.database, "--out", model)
        yield FigureRow(name, "training on all cores (min)", training.wall_s / 60)
        yield FigureRow(name, "training, CPU time (min)", training.cpu_s / 60)
        yield FigureRow(name, "training's peak memory (GB)", training.memory_mb / 1e3)
        size = sum(path.stat().st_size for path in model.iterdir())
        yield FigureRow(name, "model (KB a sample)", size / self.samples / 1e3)
        yield from self._fixes(bench, name, model)

        node = measure_node(model, simulated_video(replace(self.site, day=1)), _NODE_S)
        yield FigureRow(name, "the node's first pose (s)", node.first_pose_s)
        yield FigureRow(name, "the node's memory (MB)", node.memory_mb)

        copy = Path(shutil.copyfile(self.database, bench.work / "refreshed.db"))
        with SurveyDatabase.open(copy) as database:
            changed = replace(self.site, day=2)
            share = _REFRESHED_SHARE * self.site.floors
            self._record(database, "refresh", changed, self.site.floor_names[0], share)
        update = _run("update", copy, model, "--json")
        work = f"`wivi update` of {_REFRESHED_SHARE:.0%} of the area, CPU time (s)"
        yield SpeedRow(name, work, update.cpu_s, "training", training.cpu_s)
        yield FigureRow(name, "updated model swapped in", json.loads(update.output)["swapped"])

    def _fixes(self, bench: Bench, name: str, model: Path) -> Iterator[Row]:
        later, count = (
            Simulator(replace(self.site, day=1), with_csi=False),
            _QUERIES // self.site.floors,
        )
        maps = later.building.maps
        poses = [pose for f in maps for pose in drives.anywhere(maps[f], count, floor=f)]
        queries = [(later.observe(pose), pose) for pose in poses]
        dataset, _, small_queries = next(bench.tests())
        small = located(bench.model(dataset).localizer, small_queries)
        large = located(load_model(model), queries)
        yield accuracy_row(replace(dataset, name=name), "anywhere", "as recorded", large)
        yield SpeedRow(
            name, "global fix (ms)", large.cpu_ms.median, dataset.name, small.cpu_ms.median
        )

    def _record(
        self, database: SurveyDatabase, name: str, site: Site, floor: str, share: float
    ) -> None:
        """Surveys this share of a floor, from its west end."""
        simulator = Simulator(site, with_csi=False)
        occupancy = simulator.building.maps[floor]
        route = drives.survey_drive(occupancy, _SPACING_M, floor)
        period_s = route.duration_s / (self.samples / site.floors - 0.5)
        poses = route.every(period_s)
        east_m = np.array([site.to_plan(pose).x for pose in poses])
        poses = list(compress(poses, east_m <= np.quantile(east_m, share)))
        samples = with_label_noise(simulator.samples(progress(poses, name), period_s), 0.02, 0.2)
        database.add_visit(name, samples, {floor: occupancy})


def _run(*arguments: object) -> Cost:
    """A `wivi` command in a process of its own, so that the peak of memory is its own."""
    command = [sys.executable, "-m", "wivi_cli", *map(str, arguments)]
    began_s = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise WiviError(f"`wivi {arguments[0]}` failed.")
    cpu_s = usage.ru_utime + usage.ru_stime
    return Cost(time.perf_counter() - began_s, cpu_s, usage.ru_maxrss * 1024 / 1e6, output)
