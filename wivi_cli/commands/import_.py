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
        Path,
        Argument(metavar="SITE.db", help="The survey database. It is created if it is missing."),
    ],
    inputs: Annotated[
        list[Path],
        Argument(
            metavar="INPUT...",
            help="A rosbag2 (folder, .mcap, .db3), a survey table, or another survey database.",
        ),
    ],
    floor: Annotated[
        str,
        Option(metavar="NAME", help="The floor of the inputs, in a building with several floors."),
    ] = "",
    distance: Annotated[
        float | None,
        Option(
            min=0,
            help="Take a sample from a bag each time the robot has moved this many metres. "
            "By default, 0.2. With 0, every moment is kept.",
        ),
    ] = None,
    turn: Annotated[
        float | None,
        Option(
            min=0,
            help="Also take a sample each time the robot has turned this many radians. By "
            "default, 0.25.",
        ),
    ] = None,
    namespace: Namespace = None,
    pose_topic: PoseTopic = None,
    map_frame: MapFrame = None,
    base_frame: BaseFrame = None,
    camera_topics: CameraTopics = "",
) -> None:
    """Add recordings or other databases to a survey database. If one fails, none is added."""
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
