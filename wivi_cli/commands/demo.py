"""`wivi demo`"""

from pathlib import Path
from typing import Annotated

from typer import Option


def command(
    method: Annotated[
        str, Option(help="The method: lrf-wivi, jvwl, lrf-wivi-paper or jvwl-paper.")
    ] = "lrf-wivi",
    out: Annotated[
        Path,
        Option(
            metavar="FOLDER", help="The folder for the maps, the survey, the model and the picture."
        ),
    ] = Path("out/demo"),
    surveyor: Annotated[
        bool,
        Option("--surveyor", help="Survey with the surveyor node, instead of recording a bag."),
    ] = False,
    rooms: Annotated[int, Option(help="Rooms on each floor: 1 or an even number.")] = 4,
    floors: Annotated[
        int, Option(help="The number of floors. With more than one, the robot rides the lift.")
    ] = 2,
    seed: Annotated[
        int, Option(min=0, help="Random seed. Another seed gives another building.")
    ] = 0,
) -> None:
    """Survey, train and localize in a simulated building. It uses the real ROS nodes."""
    from importlib.util import find_spec

    from wivi.errors import WiviError
    from wivi.sim.site import Site

    if not (find_spec("rclpy") and find_spec("wivi_localization")):
        raise WiviError("The demo needs ROS 2 and this package's messages. Run `make demo`.")
    from wivi_ros.demo.run import run_demo

    print(run_demo(out, Site(rooms, seed, floors=floors), method, surveyor))
