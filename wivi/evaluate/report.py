"""One self-contained HTML page about an evaluation, and its trajectories for evo."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from wivi.errors import WiviError
from wivi.estimate import Status
from wivi.evaluate import figures, page
from wivi.evaluate.formats import score_rows, tum_trajectory
from wivi.evaluate.outcomes import Outcome
from wivi.evaluate.photos import Photo, SurveyPhotos, thumbnail
from wivi.evaluate.scores import WRONG_M, Scores
from wivi.locate.localizer import Localizer
from wivi.recordings.recording import Recording
from wivi.signals.frame import Frame

WORST = 8


@dataclass(frozen=True)
class View:
    """One camera's image of a query, beside the survey's."""

    camera: str
    jpeg: bytes | None
    answered: Photo | None = None
    """The one that was matched, or if that is not known, the nearest to the answer."""
    true: Photo | None = None


@dataclass(frozen=True)
class FloorSection:
    name: str
    surveyed: bool
    scores: Scores
    figure: Figure


def write_report(
    folder: Path,
    scores: Scores,
    localizer: Localizer,
    recording: Recording,
    tracked: bool,
    photos: SurveyPhotos | None = None,
) -> None:
    """Writes the page and both trajectories into a folder from `page.prepare_folder`."""
    worst = np.argsort(-scores.errors_m, kind="stable")[:WORST].tolist()
    outcomes = [scores.outcomes[index] for index in worst]
    views = _views(outcomes, recording, photos)
    page.write_page(
        folder,
        "evaluation.html",
        title=recording.path.resolve().name,
        model=localizer.model.folder.resolve().name,
        manifest=localizer.manifest,
        tracked=tracked,
        scores=scores,
        ok=Status.OK,
        wrong_m=WRONG_M,
        photos=photos,
        rows=score_rows(scores),
        floors=list(_floors(scores, localizer, recording, outcomes)),
        cdf=figures.cdf_figure(scores),
        calibration=figures.calibration_figure(scores),
        sequence=figures.sequence_figure(scores),
        worst=[
            (outcome, scores.errors_m[index], scores.wrong[index], views.get(outcome.number, []))
            for index, outcome in zip(worst, outcomes, strict=True)
        ],
    )
    estimates = [(o.estimate.stamp_s, o.estimate.pose) for o in scores.outcomes]
    truths = [(o.estimate.stamp_s, o.truth) for o in scores.outcomes]
    (folder / page.ESTIMATES).write_text(tum_trajectory(estimates))
    (folder / page.TRUTHS).write_text(tum_trajectory(truths))


def _floors(
    scores: Scores, localizer: Localizer, recording: Recording, worst: list[Outcome]
) -> Iterator[FloorSection]:
    """A query is drawn on its true floor, or if that is not named, on its answer's."""
    names = localizer.layout.names

    def floor_of(outcome: Outcome) -> str:
        assert outcome.truth
        return (outcome.truth.floor or outcome.estimate.floor or names[0]) if any(names) else ""

    floors = np.array([floor_of(outcome) for outcome in scores.outcomes])
    for name in dict.fromkeys([*names, *floors.tolist()]):
        if name in floors:
            own, points = (
                scores.part(floors == name),
                localizer.points[localizer.point_floors == name],
            )
            occupancy = localizer.model.maps.get(name) or recording.maps.get(name)
            figure = figures.map_figure(own, occupancy, points, worst)
            yield FloorSection(name, name in names, own, figure)


def _views(
    outcomes: list[Outcome], recording: Recording, photos: SurveyPhotos | None
) -> dict[int, list[View]]:
    """By query number. The images were not kept, so the recording is read once more."""
    wanted = {outcome.number: outcome for outcome in outcomes}
    return {
        number: [_view(frame, wanted[number], photos) for frame in observation.frames]
        for number, (observation, _) in enumerate(islice(recording.queries(), max(wanted)), 1)
        if number in wanted
    }


def _view(frame: Frame, outcome: Outcome, photos: SurveyPhotos | None) -> View:
    estimate, camera = outcome.estimate, frame.camera
    try:
        jpeg = thumbnail(frame)
    except WiviError:  # It was reported when the query was answered.
        jpeg = None
    if photos is None:
        return View(camera, jpeg)
    answered = photos.matched(*estimate.matches[camera]) if camera in estimate.matches else None
    if estimate.pose and not answered:
        answered = photos.nearest(estimate.pose, camera)
    true = photos.nearest(outcome.truth, camera) if outcome.truth else None
    return View(camera, jpeg, answered, true)
