"""`wivi evaluate`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from wivi_cli.bag_options import (
    BaseFrame,
    CameraTopics,
    MapFrame,
    Namespace,
    PoseTopic,
    camera_pairs,
)
from wivi_cli.commands.locate import ModelFolder, Queries, Threads, Track


def command(
    model: ModelFolder,
    queries: Queries,
    track: Track = False,
    as_json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
    report: Annotated[
        Path | None,
        Option(
            metavar="FOLDER",
            file_okay=False,
            help="Write report.html into this folder, with the true and the estimated trajectory "
            "in TUM format.",
        ),
    ] = None,
    database: Annotated[
        Path | None,
        Option(
            metavar="SITE.db",
            help="The model's survey database. The report then shows the survey's photographs "
            "beside the worst queries.",
        ),
    ] = None,
    threads: Threads = 1,
    namespace: Namespace = None,
    pose_topic: PoseTopic = None,
    map_frame: MapFrame = None,
    base_frame: BaseFrame = None,
    camera_topics: CameraTopics = "",
) -> None:
    """Score a model on queries whose true poses are known."""
    import json

    from wivi.errors import WiviError
    from wivi.evaluate.formats import score_rows
    from wivi.evaluate.replay import replay
    from wivi.evaluate.scores import score
    from wivi.methods import load_model
    from wivi.progress import progress
    from wivi.recordings.bags.options import BagOptions
    from wivi.recordings.inputs import open_recording
    from wivi.survey.database import SurveyDatabase

    options = BagOptions(
        namespace, pose_topic, map_frame, base_frame, camera_topics=camera_pairs(camera_topics)
    )
    localizer, recording = load_model(model, threads), open_recording(queries, options)
    photos = None
    if database and not report:
        raise WiviError("--database gives the photographs for a report. Add --report FOLDER.")
    if report:  # A wrong folder or database should fail before the long part.
        from wivi.evaluate.page import prepare_folder
        from wivi.evaluate.photos import SurveyPhotos

        if database:
            with SurveyDatabase.open(database) as site:
                photos = SurveyPhotos(site.survey(), localizer.manifest)
        prepare_folder(report)
    outcomes = list(progress(replay(localizer, recording, track), f"Locating {queries.name}"))
    scores = score(outcomes, localizer.points)
    if as_json:
        print(json.dumps(scores.to_dict(), indent=1))
    else:
        print("\n".join(f"{name:<16}{text}" for name, text in score_rows(scores).items()))
    if report:
        from wivi.evaluate.report import write_report

        write_report(report, scores, localizer, recording, track, photos)
