"""`wivi doctor`"""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from wivi_cli.bag_options import (
    BaseFrame,
    CameraTopics,
    MapFrame,
    Namespace,
    PoseTopic,
    camera_pairs,
)


def command(
    bag: Annotated[
        Path | None,
        Argument(metavar="[BAG]", help="The bag to check. By default, the live robot is checked."),
    ] = None,
    model: Annotated[
        Path | None,
        Option(
            help="Check whether the robot can localize with this model. By default, the "
            "check is whether it can survey."
        ),
    ] = None,
    seconds: Annotated[
        float, Option(min=1, max=600, help="Seconds for which to listen to a live robot.")
    ] = 8,
    namespace: Namespace = None,
    pose_topic: PoseTopic = None,
    map_frame: MapFrame = None,
    base_frame: BaseFrame = None,
    camera_topics: CameraTopics = "",
) -> None:
    """Check a live robot or a bag, and say what to fix. Exits with 1 if a check fails."""
    from wivi import WiviError, load_model
    from wivi.doctor.examination import examine, report
    from wivi.doctor.finding import Level
    from wivi.recordings.bags.bag import Bag, LiveRecording, TrafficRecording
    from wivi.recordings.bags.options import BagOptions
    from wivi.recordings.inputs import open_recording

    options = BagOptions(
        namespace, pose_topic, map_frame, base_frame, camera_topics=camera_pairs(camera_topics)
    )
    localizer = load_model(model) if model else None
    logging.getLogger("wivi.recordings").setLevel(logging.ERROR)  # The report says it all.
    recording: TrafficRecording
    if bag is None:
        try:
            from wivi_ros.probe import listen

            recording = LiveRecording(listen(seconds), options)
        except ImportError as error:
            raise WiviError(
                f"Checking a live robot needs ROS 2 and this package's messages ({error}). "
                "Run `make setup`, or name a bag."
            ) from error
    elif isinstance(opened := open_recording(bag, options), Bag):
        recording = opened
    else:
        raise WiviError(f"{bag} is a table, not a bag. `wivi import` checks tables.")
    findings = examine(recording, localizer)
    print(report(recording.robot, findings))
    raise Exit(int(any(finding.level is Level.FAIL for finding in findings)))
