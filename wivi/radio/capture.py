"""Reading a capture file, whose format is recognised from its content."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from wivi.errors import WiviError
from wivi.radio import esp32, picoscenes
from wivi.radio.atheros import AtherosDecoder
from wivi.radio.decoder import Decoder
from wivi.radio.feitcsi import FeitCsiDecoder
from wivi.radio.intel import IntelDecoder
from wivi.radio.nexmon import NexmonDecoder
from wivi.signals.csi import Csi
from wivi.signals.windows import join_windows

DECODERS: dict[str, Callable[[], Decoder]] = {
    "intel": IntelDecoder,
    "picoscenes": picoscenes.PicoScenesDecoder,  # Before FeitCSI, whose headers it can hold.
    "nexmon": NexmonDecoder,
    "esp32": esp32.Esp32Decoder,
    "feitcsi": FeitCsiDecoder,
    "atheros": AtherosDecoder,
}
"""By format, in the order in which they are tried."""

LARGEST_CAPTURE_MB = 500
_RECOGNISED_WITHIN = 1 << 17
_PIECE = 1 << 25
"""Bounds the memory that decoding needs beside its result."""
_PCAPNG = b"\x0a\x0d\x0d\x0a"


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
    data = _read(Path(path))
    if data.startswith(_PCAPNG):
        raise WiviError(f"{path} is a pcapng file. Convert it: editcap -F pcap IN OUT")
    for format in DECODERS:
        if (capture := decode(format, data[:_RECOGNISED_WITHIN])).packets:
            return decode(format, data) if len(data) > _RECOGNISED_WITHIN else capture
        if format == "picoscenes" and data.startswith(picoscenes.MAGIC, 4):
            raise WiviError(
                f"{path} is a PicoScenes file with no readable frame. WiVi reads those of Intel "
                "5300, AX200 and AX210 and Atheros 9300 cards, with CSI segments up to version 4."
            )
    if esp32.MARK in data[:_RECOGNISED_WITHIN]:
        raise WiviError(
            f"{path} has no whole ESP32 line. Each needs the 15, 25 or 26 columns that the board "
            "printed, in its order and with plain whole numbers."
        )
    raise WiviError(
        f"{path} ({len(data)} bytes) does not begin with CSI packets "
        f"of any known format: {', '.join(sorted(DECODERS))}."
    )


def decode(format: str, data: bytes) -> Capture:
    """The whole of a capture whose format is known."""
    decoder = DECODERS[format]()
    pieces = (data[start : start + _PIECE] for start in range(0, len(data), _PIECE))
    windows = join_windows(
        [csi for piece in pieces for csi in decoder.feed(piece)] + decoder.finish()
    )
    return Capture(format, sum(map(len, windows)), windows, decoder.dropped)


def _read(path: Path) -> bytes:
    try:
        size_mb = path.stat().st_size / 1e6
        if not path.is_file():
            raise WiviError(f"The capture {path} is not a file.")
        if size_mb > LARGEST_CAPTURE_MB:
            raise WiviError(
                f"The capture {path} has {size_mb:.0f} MB, and the limit is {LARGEST_CAPTURE_MB}. "
                "Cut it into pieces, as `split -b 400M` does."
            )
        return path.read_bytes()
    except OSError as error:
        raise WiviError(f"Cannot read the capture {path}: {error.strerror}.") from error
