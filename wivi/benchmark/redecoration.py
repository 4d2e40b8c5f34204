"""A quarter of the building is redecorated and an access point moves. Does a refresh mend it?"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from wivi.benchmark.bench import Bench
from wivi.benchmark.dry_run import DryRun
from wivi.benchmark.rows import FigureRow, Row
from wivi.estimate import Status
from wivi.evaluate.outcomes import answer
from wivi.evaluate.scores import score
from wivi.methods import load_model
from wivi.progress import progress
from wivi.sim import drives
from wivi.sim.simulator import Simulator
from wivi.sim.site import Site
from wivi.survey.database import SurveyDatabase
from wivi.surveyor.mission import MissionSettings, Mode
from wivi.surveyor.plan.space import FreeSpace
from wivi.train.settings import TrainSettings
from wivi.train.update import update_model

QUARTER, ACCESS_POINT = 0, 0


def after_redecoration(bench: Bench) -> Iterator[Row]:
    for figure, value in run(bench.new_folder(), Site(bench.rooms)).items():
        yield FigureRow(bench.simulated.name, figure, value)


def run(
    folder: Path,
    site: Site | None = None,
    errands: int = 30,
    queries: int = 300,
    mission: MissionSettings | None = None,
    compare_fresh: bool = True,
) -> dict[str, float]:
    """Surveys, changes the building, runs errands, refreshes; then surveys afresh, to compare."""
    site = site or Site()
    changed = replace(site, day=1, redecorated=QUARTER, moved_access_point=ACCESS_POINT)
    simulator, model = Simulator(changed), folder / "model"
    keep_out, quarter_of = mission.keep_out if mission else None, simulator.building.quarter
    occupancy = FreeSpace(simulator.building.occupancy, keep_out=keep_out).occupancy
    start, *goals = drives.anywhere(occupancy, errands + 1, seed=1)
    settings = TrainSettings(threads=1)

    def drive(robot: DryRun, mode: Mode) -> np.ndarray:
        """The route's length in metres, and its number of stops."""
        robot.driven_m, task = 0.0, robot.mission(mode, mission)
        robot.finish(task.drive())
        return np.array([robot.driven_m, task.progress().total])

    def survey(simulator: Simulator, path: Path, model: Path) -> np.ndarray:
        with SurveyDatabase.open(path, create=True) as database:
            robot = DryRun(simulator, database, start)
            route = drive(robot, Mode.SURVEY)
            update_model(database, model, settings)
            robot.validator.health.clear_renewed()
            robot.validator.health.save()
        return route

    full_route = survey(Simulator(site), folder / "site.db", model)
    localizers = {"stale": load_model(model)}
    with SurveyDatabase.open(folder / "site.db") as database:
        robot = DryRun(simulator, database, start)
        robot.localizer = localizers["stale"]
        for goal in progress(goals, "Errands"):
            robot.errand(goal)
        areas = robot.validator.health.areas()
        length_share, stops_share = drive(robot, Mode.REFRESH) / full_route
        update = update_model(database, model, settings)
    localizers["refreshed"] = load_model(model)
    if compare_fresh:
        survey(simulator, folder / "fresh.db", folder / "fresh")
        localizers["fresh"] = load_model(folder / "fresh")

    is_stale = np.array([bool(area.stale) for area in areas])
    is_changed = quarter_of(np.array([area.xy for area in areas])) == QUARTER
    figures = {
        "changed areas flagged (share)": is_stale[is_changed].mean(),
        "other areas flagged (share)": is_stale[~is_changed].mean(),
        "refresh / full route": length_share,
        "refresh / full stops": stops_share,
        "new model swapped in": update.swapped,
    }
    # The test is on yet another day, so that no model has seen its light or its furniture.
    tests = Simulator(replace(changed, day=2)).samples(drives.anywhere(occupancy, queries, seed=2))
    pairs = [(sample.observation, sample.pose) for sample in tests]
    inside = quarter_of(np.array([pose.xy for _, pose in pairs])) == QUARTER
    for name, localizer in localizers.items():
        scores = score(list(answer(localizer.locate, pairs)), localizer.points)
        in_quarter = scores.part(inside)
        figures[f"{name}: mean error (m)"] = scores.error_m.mean
        figures[f"{name}: median error (m)"] = scores.error_m.median
        figures[f"{name}: mean error in the changed quarter (m)"] = in_quarter.error_m.mean
        figures[f"{name}: within 0.25 m (share)"] = scores.within(0.25)
        figures[f"{name}: ok (share)"] = scores.share(Status.OK)
        figures[f"{name}: ok in the changed quarter (share)"] = in_quarter.share(Status.OK)
    return {name: float(value) for name, value in figures.items()}
