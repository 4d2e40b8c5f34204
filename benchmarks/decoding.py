"""How fast an Intel 5300 log is decoded and scaled, against csiread."""

import logging
from pathlib import Path

import numpy as np

from wivi.benchmark.rows import SpeedRow
from wivi.benchmark.speed import median_s
from wivi.radio.capture import read_capture
from wivi.radio.intel import CSI_CODE, HEADER, payload_size

log = logging.getLogger(__name__)

PACKETS, _CHAINS, _STREAMS = 40_000, 3, 2


def measure(folder: Path) -> SpeedRow:
    path = folder / "random.dat"
    path.write_bytes(random_log(PACKETS))
    data, work = f"{PACKETS:,} packets, {_CHAINS} x {_STREAMS}", "decode and scale Intel CSI (s)"
    try:
        import csiread
    except ImportError:
        log.warning("There is no baseline for Intel decoding: `pip install csiread` gives one.")
        return SpeedRow(data, work, median_s(lambda: read_capture(path))[0])

    def by_csiread() -> None:
        reader = csiread.Intel(str(path), _CHAINS, _STREAMS, if_report=False)
        reader.read()
        reader.get_scaled_csi(inplace=True)

    ours_s, theirs_s = median_s(lambda: read_capture(path), by_csiread)
    return SpeedRow(data, work, ours_s, "csiread", theirs_s)


def random_log(packets: int) -> bytes:
    """Valid records around random values, with the antennas in changing order."""
    random, size = np.random.default_rng(0), payload_size(_CHAINS, _STREAMS)
    records = np.zeros(packets, [("header", HEADER), ("payload", "u1", size)])
    records["payload"] = random.integers(256, size=(packets, size), dtype=np.uint8)
    header = {
        "length": size + HEADER.itemsize - 2,
        "code": CSI_CODE,
        "clock_us": 1000 * np.arange(packets),
        "chains": _CHAINS,
        "streams": _STREAMS,
        "rssi": random.integers(30, 45, (packets, 3)),
        "noise_dbm": -90,
        "agc": 30,
        "order": random.choice([0b100100, 0b100001, 0b000110], packets),
        "size": size,
    }
    for name, value in header.items():
        records["header"][name] = value
    return records.tobytes()
