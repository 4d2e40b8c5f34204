"""`wivi doctor`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from wivi_cli.bag_options import BaseFrame, MapFrame, Namespace, PoseTopic


def command(
    bag: Annotated[
        Path | None, Argument(metavar="[BAG]", help="Without one, the live robot is checked.")
    ] = None,
    model: Annotated[
        Path | None, Option(help="Check for localizing with this model, not for a survey.")
    ] = None,
    seconds: Annotated[float, Option(min=1, max=600, help="How long to listen, live.")] = 8,
    namespace: Namespace = None,
    pose_topic: PoseTopic = None,
    map_frame: MapFrame = None,
    base_frame: BaseFrame = None,
) -> None:
    """Check a live robot or a bag, and say what to fix. Exits with 1 if something must be."""
    from wivi import WiviError, load_model
    from wivi.doctor.examination import examine, report
    from wivi.doctor.finding import Level
    from wivi.recordings.bags.bag import Bag
    from wivi.recordings.bags.options import BagOptions
    from wivi.recordings.bags.robot import Robot
    from wivi.recordings.inputs import open_recording

    options = BagOptions(namespace, pose_topic, map_frame, base_frame)
    localizer = load_model(model) if model else None
    if bag is None:
        try:
            from wivi_ros.probe import listen

            robot = Robot(listen(seconds), options)
        except ImportError as error:
            raise WiviError(
                f"Checking a live robot needs ROS 2 and this package's messages ({error}). "
                "Run `make setup`, or name a bag."
            ) from error
    elif isinstance(recording := open_recording(bag, options), Bag):
        robot = recording.robot
    else:
        raise WiviError(f"{bag} is a table, not a bag. `wivi import` checks tables.")
    findings = examine(robot, localizer)
    print(report(robot, findings))
    raise Exit(int(any(finding.level is Level.FAIL for finding in findings)))
