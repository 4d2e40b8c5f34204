"""`wivi plan`"""

import logging
import math
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option


def command(
    map_file: Annotated[Path, Argument(metavar="MAP.yaml", help="A Nav2 map.")],
    spacing: Annotated[
        float | None,
        Option(metavar="M", help="Distance between stops, in metres. By default, 1.5."),
    ] = None,
    start: Annotated[
        str | None,
        Option(
            metavar="X,Y",
            help="The robot's start position, in metres. By default, it is in the largest "
            "free region.",
        ),
    ] = None,
    radius: Annotated[
        float | None, Option(metavar="M", help="Radius of the robot, in metres. By default, 0.25.")
    ] = None,
    keep_out: Annotated[
        Path | None,
        Option(metavar="MASK.yaml", help="A Nav2 map whose occupied cells the route must avoid."),
    ] = None,
    speed: Annotated[
        float | None,
        Option(metavar="M/S", help="Mean speed, for the time estimate. By default, 0.3."),
    ] = None,
    headings: Annotated[
        int,
        Option(
            metavar="N",
            help="The number of directions to face at each stop, for the time estimate. One "
            "camera needs 3 or 4.",
        ),
    ] = 1,
    picture: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the route to a PNG, SVG or PDF.")
    ] = None,
) -> None:
    """Print a survey's stops as CSV, in driving order."""
    import numpy as np

    from wivi.recordings.map_file import read_map
    from wivi.surveyor.plan.route import PlanSettings, plan_route
    from wivi.surveyor.plan.space import FreeSpace

    chosen = {"spacing_m": spacing, "radius_m": radius, "speed_m_s": speed}
    given = {name: value for name, value in chosen.items() if value is not None}
    settings = PlanSettings(**given, headings=headings)
    start_xy = None if start is None else np.array(_point(start))
    mask = None if keep_out is None else read_map(keep_out)
    space = FreeSpace(read_map(map_file), settings.radius_m, start_xy, mask)
    route = plan_route(space, settings.spacing_m)
    summary = route.summary(settings)
    if picture:
        from wivi.surveyor.plan.picture import save_picture

        save_picture(space, route, summary, picture)
    print("x,y", *(f"{x:.3f},{y:.3f}" for x, y in route.stops), sep="\n")
    logging.getLogger("wivi").info(summary)


def _point(text: str) -> tuple[float, float]:
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        x = y = math.nan
    if not math.isfinite(x + y):
        raise BadParameter(f"'{text}' is not two numbers, such as 2.5,-1", param_hint="--start")
    return x, y
