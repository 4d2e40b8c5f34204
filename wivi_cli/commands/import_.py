"""`wivi import`"""

from pathlib import Path
from typing import Annotated

from typer import Argument


def command(
    database: Annotated[
        Path, Argument(metavar="SITE.db", help="The survey database; made if it is not there.")
    ],
    inputs: Annotated[
        list[Path],
        Argument(metavar="INPUT...", help="A rosbag2 (folder, .mcap, .db3) or a survey table."),
    ],
) -> None:
    """Add recordings to a survey database."""
    from wivi.recordings.importing import import_recordings

    for result in import_recordings(database, inputs):
        print(result)
