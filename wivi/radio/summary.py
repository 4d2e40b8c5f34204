"""What a capture holds, for programs and for people."""

from typing import Any

import numpy as np

from wivi.radio.capture import Capture
from wivi.signals.csi import Csi


def summarize(capture: Capture) -> dict[str, Any]:
    """Suits JSON. What the chip does not report is None."""
    return {
        "format": capture.format,
        "packets": capture.packets,
        "dropped": capture.dropped,
        "duration_s": round(max(float(csi.stamps_s[-1]) for csi in capture.windows), 6),
        "windows": [_summarize_window(csi) for csi in capture.windows],
    }


def describe(summary: dict[str, Any]) -> str:
    """A line for the whole, then a table with a row for each window."""
    rows = [list(summary["windows"][0])]
    rows += [[_cell(value) for value in window.values()] for window in summary["windows"]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(map(str.rjust, row, widths)) for row in rows]
    whole = "{format}: {packets} packets in {duration_s:.2f} s, {dropped} dropped".format(**summary)
    return "\n".join([whole, *table])


def _summarize_window(csi: Csi) -> dict[str, Any]:
    power_dbm = csi.power_dbm[np.isfinite(csi.power_dbm)]
    return {
        "sender": csi.sender or None,
        "packets": len(csi),
        "antennas": list(csi.antennas),
        "streams": csi.values.shape[2],
        "subcarriers": len(csi.subcarriers),
        "span_mhz": round(int(np.ptp(csi.subcarriers)) * csi.spacing_hz / 1e6, 1),
        "frequency_mhz": round(csi.frequency_mhz) or None,
        "power_dbm": round(float(np.median(power_dbm)), 1) if len(power_dbm) else None,
    }


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return "-" if value is None else str(value)
