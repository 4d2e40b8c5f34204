"""`wivi locate`"""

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

ModelFolder = Annotated[Path, Argument(metavar="MODEL", help="The folder that `wivi train` wrote.")]
Queries = Annotated[Path, Argument(metavar="INPUT", help="A rosbag2 or a survey table.")]
Track = Annotated[
    bool, Option("--track", help="Track the queries as one drive, using their odometry.")
]
Threads = Annotated[
    int, Option(min=1, max=256, help="The number of CPU threads that one query may use.")
]


def command(
    model: ModelFolder,
    queries: Queries,
    track: Track = False,
    threads: Threads = 1,
    tum: Annotated[
        bool, Option("--tum", help="Print a TUM trajectory, for evo, in place of the CSV.")
    ] = False,
    explain: Annotated[
        Path | None,
        Option(
            metavar="FOLDER",
            help="Write two files for each query into this new or empty folder: a picture of its "
            "images with the survey images that they matched, and the evidence for each "
            "candidate.",
        ),
    ] = None,
    namespace: Namespace = None,
    pose_topic: PoseTopic = None,
    map_frame: MapFrame = None,
    base_frame: BaseFrame = None,
    camera_topics: CameraTopics = "",
) -> None:
    """Print a pose for each query, as CSV."""
    from wivi.evaluate.formats import csv_header, csv_row, tum_trajectory
    from wivi.evaluate.replay import replay
    from wivi.methods import load_model
    from wivi.recordings.bags.options import BagOptions
    from wivi.recordings.inputs import open_recording

    options = BagOptions(
        namespace, pose_topic, map_frame, base_frame, camera_topics=camera_pairs(camera_topics)
    )
    localizer = load_model(model, threads)
    outcomes = replay(localizer, open_recording(queries, options), track, explain)
    estimates = (outcome.estimate for outcome in outcomes)
    if tum:
        print(tum_trajectory((estimate.stamp_s, estimate.pose) for estimate in estimates), end="")
        return
    with_floor = any(localizer.layout.names)
    for index, estimate in enumerate(estimates):
        if index == 0:  # Only now, so that an input that is refused prints nothing.
            print(csv_header(with_floor))
        print(csv_row(estimate, with_floor), flush=True)
