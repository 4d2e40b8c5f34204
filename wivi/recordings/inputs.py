"""Opening a recording of either kind."""

from os import PathLike
from pathlib import Path

from wivi.errors import WiviError
from wivi.recordings.recording import Recording
from wivi.recordings.table import Table


def open_recording(path: str | PathLike[str]) -> Recording:
    """A rosbag2 (a folder, or one of its files) or a survey table."""
    path = Path(path).expanduser()
    if not path.exists():
        raise WiviError(f"There is no bag or survey table at {path}.")
    return Table(path)
