"""`wivi compare`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wivi_cli.bag_options import (
    BaseFrame,
    CameraTopics,
    MapFrame,
    Namespace,
    PoseTopic,
    camera_pairs,
)
from wivi_cli.commands.locate import Queries


def command(
    database: Annotated[Path, Argument(metavar="SITE.db", help="The survey database.")],
    queries: Queries,
    report: Annotated[
        Path,
        Option(
            metavar="FOLDER", file_okay=False, help="The folder for tables.md and the CDF plots."
        ),
    ] = Path("comparison"),
    grid: Annotated[
        float | None, Option(min=0.01, help="Metres between reference points, as for `wivi train`.")
    ] = None,
    threads: Annotated[
        int | None, Option(min=1, help="The number of threads. By default, one for each core.")
    ] = None,
    seed: Annotated[
        int, Option(min=0, help="Random seed. The same seed gives the same results.")
    ] = 0,
    epochs: Annotated[
        int | None, Option(min=1, help="The number of training epochs of every variant.")
    ] = None,
    namespace: Namespace = None,
    pose_topic: PoseTopic = None,
    map_frame: MapFrame = None,
    base_frame: BaseFrame = None,
    camera_topics: CameraTopics = "",
) -> None:
    """Run both papers' experiments on your data. The backbone is frozen."""
    from wivi.recordings.bags.options import BagOptions
    from wivi.recordings.inputs import open_recording
    from wivi.survey.database import SurveyDatabase
    from wivi.train.settings import TrainSettings
    from wivi.train.training import training_libraries

    options = BagOptions(
        namespace, pose_topic, map_frame, base_frame, camera_topics=camera_pairs(camera_topics)
    )
    threads = threads or TrainSettings().threads
    settings = TrainSettings(grid_m=grid, threads=threads, seed=seed, epochs=epochs)
    with SurveyDatabase.open(database) as site, training_libraries(threads):
        from wivi.papers.compare.comparison import compare

        for text in compare(
            site.survey(), open_recording(queries, options).queries(), report, settings
        ):
            print(text, flush=True)
