"""`wivi import`"""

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


def command(
    database: Annotated[
        Path, Argument(metavar="SITE.db", help="The survey database; made if it is not there.")
    ],
    inputs: Annotated[
        list[Path],
        Argument(
            metavar="INPUT...",
            help="A rosbag2 (folder, .mcap, .db3), a survey table, or another survey database.",
        ),
    ],
    floor: Annotated[
        str, Option(metavar="NAME", help="The floor of the inputs, in a building with several.")
    ] = "",
    distance: Annotated[
        float | None, Option(min=0, help="Metres between a bag's samples; 0 keeps every moment.")
    ] = None,
    turn: Annotated[
        float | None, Option(min=0, help="A turn of this many radians also earns a sample.")
    ] = None,
    namespace: Namespace = None,
    pose_topic: PoseTopic = None,
    map_frame: MapFrame = None,
    base_frame: BaseFrame = None,
    camera_topics: CameraTopics = "",
) -> None:
    """Add recordings or other databases to a survey database: all of them, or none."""
    from wivi.recordings.bags.options import BagOptions
    from wivi.recordings.importing import import_recordings
    from wivi.survey.thinning import Thinning

    thinning = Thinning(
        Thinning.distance_m if distance is None else distance,
        Thinning.turn_rad if turn is None else turn,
    )
    options = BagOptions(
        namespace, pose_topic, map_frame, base_frame, thinning, camera_pairs(camera_topics)
    )
    for result in import_recordings(database, inputs, options, floor):
        print(result)
