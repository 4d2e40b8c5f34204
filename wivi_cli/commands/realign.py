"""`wivi realign`"""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def command(
    database: Annotated[Path, Argument(metavar="SITE.db", help="The survey database.")],
    new_map: Annotated[Path, Argument(metavar="NEW_MAP.yaml", help="The redrawn Nav2 map.")],
    floor: Annotated[
        str | None,
        Option(metavar="NAME", help="The map's floor, in a building with several floors."),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Report how the maps fit, and change nothing.")
    ] = False,
) -> None:
    """Move the surveys into the frame of a redrawn map. The maps must fit in exactly one way."""
    from wivi.recordings.map_file import read_map
    from wivi.survey.database import SurveyDatabase
    from wivi.survey.editing import realign

    with SurveyDatabase.open(database) as site:
        motion, count = realign(site, read_map(new_map), site.one_floor(floor), dry_run)
    print(
        f"{'Would move' if dry_run else 'Moved'} {count} samples. The old map's origin lies at "
        f"({motion.x:.2f}, {motion.y:.2f}) m in the new map, "
        f"turned by {math.degrees(motion.yaw_rad):.1f}°."
    )
    if not dry_run:
        print("Models of the old map do not fit the new one. Run `wivi train`.")
