"""One self-contained HTML page about an evaluation, and its trajectories for evo."""

import base64
import io
import logging
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import jinja2
import numpy as np
from matplotlib.figure import Figure

from wivi.errors import WiviError
from wivi.estimate import Status
from wivi.evaluate import figures
from wivi.evaluate.formats import score_rows, tum_trajectory
from wivi.evaluate.outcomes import Outcome
from wivi.evaluate.scores import WRONG_M, Scores
from wivi.locate.localizer import Localizer
from wivi.model.album import Album, Photo, thumbnail
from wivi.recordings.recording import Recording
from wivi.signals.frame import Frame

log = logging.getLogger(__name__)

WORST = 8


@dataclass(frozen=True)
class View:
    """One camera's image of a query, beside the survey's."""

    camera: str
    jpeg: bytes | None
    answered: Photo | None
    """The one that was matched, or for a method that names none, the nearest to the answer."""
    true: Photo | None


def write_report(
    folder: Path, scores: Scores, localizer: Localizer, recording: Recording, tracked: bool
) -> None:
    """Writes report.html, estimate.tum and truth.tum into a folder that exists."""
    worst = np.argsort(-scores.errors_m, kind="stable")[:WORST].tolist()
    outcomes = [scores.outcomes[index] for index in worst]
    views = _views(outcomes, recording, Album(localizer.model))
    occupancy = localizer.model.maps.get("") or recording.maps.get("")
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters |= {"jpeg": _jpeg_address, "png": _png_address}
    page = templates.get_template("report.html").render(
        queries=recording.path.resolve().name,
        model=localizer.model.folder.resolve().name,
        manifest=localizer.manifest,
        tracked=tracked,
        scores=scores,
        ok=scores.share(Status.OK),
        wrong_m=WRONG_M,
        rows=score_rows(scores),
        map=figures.map_figure(scores, occupancy, localizer.points, worst),
        cdf=figures.cdf_figure(scores),
        calibration=figures.calibration_figure(scores),
        sequence=figures.sequence_figure(scores),
        worst=[
            (outcome, scores.errors_m[index], views.get(outcome.number, []))
            for index, outcome in zip(worst, outcomes, strict=True)
        ],
    )
    estimates = [(o.estimate.stamp_s, o.estimate.pose) for o in scores.outcomes]
    truths = [(o.estimate.stamp_s, o.truth) for o in scores.outcomes]
    (folder / "estimate.tum").write_text(tum_trajectory(estimates))
    (folder / "truth.tum").write_text(tum_trajectory(truths))
    (folder / "report.html").write_text(page, encoding="utf-8", errors="replace")
    log.info("Wrote %s.", folder / "report.html")


def _views(outcomes: list[Outcome], recording: Recording, album: Album) -> dict[int, list[View]]:
    """By query number. The images were not kept, so the recording is read once more."""
    wanted = {outcome.number: outcome for outcome in outcomes}
    return {
        number: [_view(frame, wanted[number], album) for frame in observation.frames]
        for number, (observation, _) in enumerate(islice(recording.queries(), max(wanted)), 1)
        if number in wanted
    }


def _view(frame: Frame, outcome: Outcome, album: Album) -> View:
    estimate, camera = outcome.estimate, frame.camera
    if camera in estimate.matches:
        answered = album.photo(*estimate.matches[camera])
    else:
        answered = album.nearest(estimate.pose, camera) if estimate.pose else None
    try:
        jpeg = thumbnail(frame)
    except WiviError:  # It was reported when the query was answered.
        jpeg = None
    true = album.nearest(outcome.truth, camera) if outcome.truth else None
    return View(camera, jpeg, answered, true)


def _jpeg_address(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def _png_address(figure: Figure) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png")
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
