"""Reading a capture file."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from wivi.errors import WiviError
from wivi.radio.intel import IntelDecoder
from wivi.radio.windows import join_windows
from wivi.signals.csi import Csi


@dataclass(frozen=True)
class Capture:
    format: str
    packets: int
    windows: Sequence[Csi]
    """One for each sender and shape, the longest first. The first packet is stamped 0."""
    dropped: int = 0
    """Damaged packets and stretches of garbage."""


def read_capture(path: str | PathLike[str]) -> Capture:
    """Raises WiviError if the file holds no packet."""
    decoder = IntelDecoder()
    try:
        windows = join_windows(decoder.feed(Path(path).read_bytes()) + decoder.finish())
    except OSError as error:
        raise WiviError(f"Cannot read the capture {path}: {error.strerror}.") from error
    if not windows:
        raise WiviError(f"{path} holds no CSI.")
    return Capture("intel", sum(map(len, windows)), windows, decoder.dropped)
