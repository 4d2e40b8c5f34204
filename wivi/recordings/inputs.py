"""Opening a recording of either kind."""

from os import PathLike
from pathlib import Path

from wivi.errors import WiviError
from wivi.recordings.bags.options import BagOptions
from wivi.recordings.recording import BAG_SUFFIXES, Recording
from wivi.recordings.table import Table

_OTHER_FILES = {
    (".bag",): "a ROS 1 bag. Convert it with `rosbags-convert --src FILE --dst FOLDER`",
    (".xlsx", ".xls", ".ods"): "a spreadsheet. Save it as CSV, in UTF-8",
    (".dat", ".pcap", ".pcapng", ".csi"): (
        "a CSI capture, which has no position. Name it in the `csi` column of a table "
        "with the columns x,y,csi"
    ),
    (".db",): "a database, which only `wivi import` can take, and only if it is a survey database",
}


def open_recording(
    path: str | PathLike[str], options: BagOptions | None = None, floor: str = ""
) -> Recording:
    """A rosbag2 (a folder, or one of its files) or a survey table, made on that floor."""
    path = Path(path).expanduser()
    if not path.exists():
        raise WiviError(f"There is no bag or survey table at {path}.")
    if path.name == "metadata.yaml":
        path = path.parent
    if path.is_dir() or path.name.endswith(BAG_SUFFIXES):
        from wivi.recordings.bags.bag import Bag  # Its libraries are slow to import.

        return Bag(path, options, floor)
    for suffixes, what in _OTHER_FILES.items():
        if path.suffix.lower() in suffixes:
            raise WiviError(f"{path} seems to be {what}.")
    return Table(path, floor)
