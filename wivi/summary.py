"""A survey database or a model, in a few lines for people."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from wivi.geometry.occupancy import OccupancyMap
from wivi.geometry.pose import Pose
from wivi.model.describe import describe
from wivi.model.folder import Model
from wivi.model.manifest import Manifest
from wivi.survey.check import check_survey
from wivi.survey.database import SurveyDatabase
from wivi.survey.records import State
from wivi.surveyor.health import health_lines


def database_lines(database: SurveyDatabase) -> Iterator[str]:
    """Reads every active sample, and so finds any damage that training would meet."""
    survey, labels = database.survey(), database.labels()
    yield f"Survey database {database.path}, {database.path.stat().st_size / 1e6:.1f} MB"
    yield f"Samples: {_states(Counter(label.state for label in labels))}"
    if survey.samples:
        manifest = describe(survey)
        yield from _signals(manifest)
        yield from _floors(survey.poses, survey.floors, survey.maps, manifest, "samples")
    states: dict[int, Counter[State]] = defaultdict(Counter)
    for label in labels:
        states[label.visit_id][label.state] += 1
    for visit in database.visits():
        if visit.id in states:
            date = np.datetime64(round(min(abs(visit.date_s), 1e12)), "s").astype("datetime64[D]")
            yield f"Survey {visit.id}: {date}, {visit.name}: {_states(states[visit.id])}"
    reasons = Counter(one.reason for one in labels if one.state is State.ASIDE and one.reason)
    yield from (f"{count} samples are set aside: {why}." for why, count in reasons.items())
    checked = check_survey(survey)
    yield from checked.label_notes("Training will leave out")
    yield from checked.camera_notes()
    yield from health_lines(database)


def model_lines(folder: Path) -> Iterator[str]:
    """Reads every part, and so finds any damage."""
    model = Model(folder)
    manifest, points = model.manifest, model.arrays("points")["xyz"]
    yield f"Model {folder}, {sum(len(model.read(part)) for part in manifest.files) / 1e6:.1f} MB"
    yield f"Method: {manifest.method}"
    yield f"Samples: {manifest.samples}, at {len(points)} reference points"
    yield from _signals(manifest)
    places = [manifest.floors.to_floor(Pose(x, y)) for x, y in points[:, :2].tolist()]
    xy, floors = np.array([one.xy for one in places]), np.array([one.floor for one in places])
    yield from _floors(xy, floors, model.maps, manifest, "reference points")
    yield from manifest.notes


def _states(counts: Counter[State]) -> str:
    others = {State.ASIDE: "set aside", State.RETIRED: "retired"}
    parts = [f"{counts[state]} {words}" for state, words in others.items() if counts[state]]
    return ", ".join([f"{counts[State.ACTIVE]} in use", *parts])


def _floors(
    xy: np.ndarray,
    floors: np.ndarray,
    maps: Mapping[str, OccupancyMap],
    manifest: Manifest,
    what: str,
) -> Iterator[str]:
    """For (N, 2 or more) positions, and the (N,) names of their floors."""
    names = sorted(set(floors.tolist()))
    for name in names:
        here, indent = floors == name, "  " * any(names)
        if any(names):
            yield f"Floor {name or 'with no name'}: {here.sum()} {what}"
        yield indent + _extent(xy[here, :2], manifest.has_heading)
        yield indent + _occupancy(maps.get(name))


def _extent(xy: np.ndarray, has_heading: bool) -> str:
    (left, bottom), (right, top) = xy.min(axis=0), xy.max(axis=0)
    headings = "" if has_heading else ", no headings"
    return f"Extent: x {left:.2f} to {right:.2f} m, y {bottom:.2f} to {top:.2f} m{headings}"


def _signals(manifest: Manifest) -> Iterator[str]:
    for name, camera in manifest.cameras.items():
        calibration = "calibrated, {} x {}".format(*camera.size) if camera else "not calibrated"
        yield f"Camera {name}: {calibration}"
    for link in manifest.csi_links:
        yield f"CSI: {link}"
    if manifest.access_points:
        yield f"RSSI: {len(manifest.access_points)} access points"


def _occupancy(occupancy: OccupancyMap | None) -> str:
    if occupancy is None:
        return "Map: none"
    rows, columns = occupancy.cells.shape
    return f"Map: {columns} x {rows} cells of {occupancy.resolution_m:g} m"
