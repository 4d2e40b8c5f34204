"""The demo's steps."""

import logging
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from wivi_localization.action import Survey

from wivi.errors import WiviError
from wivi.evaluate.scores import Summary
from wivi.geometry.pose import Pose
from wivi.methods import find_method
from wivi.recordings.importing import import_recordings
from wivi.recordings.map_file import read_map, write_map
from wivi.sim.building import Building
from wivi.sim.drives import survey_drive
from wivi.sim.opengl import load_mujoco
from wivi.sim.simulator import Simulator
from wivi.sim.site import MAX_FLOORS, Site
from wivi.survey.database import SurveyDatabase
from wivi.train.settings import TrainSettings
from wivi.train.training import train
from wivi_ros.demo.later_drive import Drive, drive_through, site_parameters
from wivi_ros.demo.operator import private_operator
from wivi_ros.demo.picture import save_picture
from wivi_ros.sim_robot.bag import record_bag
from wivi_ros.sim_robot.settings import RobotSettings

log = logging.getLogger("wivi.demo")

_SPACING_M = 1.5
_MARK = ".wivi-demo"
_SURVEY_ROBOT: dict[str, Any] = {"compressed": True, "camera_hz": 1.2, "odometry_hz": 10.0}
_SURVEYOR = {"spacing_m": _SPACING_M, "dwell_s": 0.5, "patience_s": 3600, "use_sim_time": True}


def run_demo(out: Path, site: Site, method: str, by_surveyor: bool) -> str:
    """Leaves the maps, the survey, the model and a picture in `out`, and returns a summary."""
    find_method(method)
    load_mujoco()
    _clear(out)
    later = Simulator(replace(site, day=1))
    for floor, occupancy in later.building.maps.items():
        write_map(occupancy, out / f"{_named('map', floor)}.yaml")

    if by_surveyor:
        log.info("1/3 The surveyor node drives the simulated robot through the building.")
    else:
        log.info(
            "1/3 The simulated robot drives the planned route on each floor, and records bags."
        )
    for floor in site.floor_names:
        (_survey_by_surveyor if by_surveyor else _survey_by_bag)(out, site, floor)

    log.info("2/3 Training %s.", method)
    if frozen := method.endswith("-paper"):
        log.info("To be quick, the demo freezes the backbone, which the paper does not.")
    with SurveyDatabase.open(out / "site.db") as database:
        train(database.survey(), out / "model", TrainSettings(method, freeze_backbone=frozen))

    log.info("3/3 A day later, in other light and with furniture moved, the node finds the robot.")
    drive = drive_through(later.site, _tour(later.building), out / "model")
    median_cm = 100 * np.median(drive.errors[:, 0])
    title = f"{method} in simulation, a day after the survey: median error {median_cm:.1f} cm"
    save_picture(out / "demo.png", drive, later, title)
    return f"{_summary(drive, method)}\nPicture: {out / 'demo.png'}"


def _survey_by_bag(out: Path, site: Site, floor: str) -> None:
    route = survey_drive(read_map(out / f"{_named('map', floor)}.yaml"), _SPACING_M, floor)
    robot: dict[str, Any] = {**site_parameters(site), **_SURVEY_ROBOT}
    record_bag(bag := out / _named("survey", floor), route, RobotSettings(floor=floor, **robot))
    log.info("%s", *import_recordings(out / "site.db", [bag], floor=floor))


def _survey_by_surveyor(out: Path, site: Site, floor: str) -> None:
    with private_operator() as operator:
        clock = {"publish_clock": True, "time_factor": 8.0}
        operator.start("sim_robot", **site_parameters(site), floor=floor, **_SURVEY_ROBOT, **clock)
        operator.start("surveyor", database=out / "site.db", floor=floor, **_SURVEYOR)
        result = operator.ask(Survey, "wivi/survey", Survey.Goal(), patience_s=300 * site.rooms)
        log.info("%s", result.message)


def _named(stem: str, floor: str) -> str:
    return f"{stem}_{floor}" if floor else stem


def _tour(building: Building) -> list[Pose]:
    """Through every room of the lowest floor, into the lift, and through the top floor."""
    site, centres = building.site, sorted(building.room_centres.tolist())
    sides = (-0.6, 0.6) if site.floors == 1 or site.rooms == 1 else (0.0,)
    eastwards = [Pose(x + side, y, side) for x, y in centres for side in sides]
    if site.floors == 1:
        return eastwards
    first, last = site.floor_names[0], site.floor_names[-1]
    below, above = ([site.to_map(pose, floor) for pose in eastwards] for floor in (first, last))
    return [*reversed(below), building.lift(first), *above]


def _summary(drive: Drive, method: str) -> str:
    errors_m, errors_deg = drive.errors.T
    metres = Summary.of(errors_m)
    lines = [
        f"Simulated drive of {drive.duration_s:.0f} s with {method}: "
        f"{len(drive.errors)} poses published, {drive.ok:.1%} of the statuses ok.",
        f"Position error: mean {metres.mean:.3f} m, median {metres.median:.3f} m, "
        f"95% within {metres.p95:.3f} m, worst {metres.max:.3f} m",
    ]
    if np.isfinite(errors_deg).any():
        degrees = Summary.of(errors_deg[np.isfinite(errors_deg)])
        lines.append(f"Heading error: median {degrees.median:.2f}°, worst {degrees.max:.2f}°")
    for leg in drive.legs[1:]:
        if len(leg.times_s):
            wait_s = leg.times_s[0] - leg.truth.times_s[0]
            result = f"gave a pose after {wait_s:.1f} s, and named floor {leg.named_floor}"
        else:
            result = "was never sure of a pose"
        lines.append(f"When the lift opened on floor {leg.truth.floor}, the node {result}.")
    return "\n".join(lines)


def _clear(out: Path) -> None:
    """Removes what an earlier demo left, and touches nothing else."""
    if out.exists() and any(out.iterdir()) and not (out / _MARK).exists():
        raise WiviError(f"{out} holds files that are not the demo's. Name another with --out.")
    out.mkdir(parents=True, exist_ok=True)
    (out / _MARK).touch()
    for floor in ("", *map(str, range(1, MAX_FLOORS + 1))):
        shutil.rmtree(out / _named("survey", floor), ignore_errors=True)
        for suffix in ("yaml", "pgm"):
            (out / f"{_named('map', floor)}.{suffix}").unlink(missing_ok=True)
    for name in ("site.db", "site.db-journal", "demo.png"):
        (out / name).unlink(missing_ok=True)
