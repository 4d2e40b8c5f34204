"""The output of `iw dev X scan`."""

import re

from wivi.radio.address import ADDRESS
from wivi.radio.scans.reading import Reading

_ENTRY = re.compile(rf"^BSS ({ADDRESS})", re.MULTILINE | re.IGNORECASE)
_NUMBER = r"(-?\d{1,10}(?:\.\d{1,3})?)"


def parse_iw(text: str) -> list[Reading]:
    """Leaves out an entry with no strength in dBm or no age, as a few drivers give."""
    parts = _ENTRY.split(text)
    readings = []
    for address, entry in zip(parts[1::2], parts[2::2], strict=True):
        rssi_dbm = _field(entry, rf"signal: {_NUMBER} dBm")
        age_ms = _field(entry, rf"last seen: {_NUMBER} ms ago")
        if rssi_dbm and age_ms and float(rssi_dbm) < 0 <= float(age_ms):
            frequency_mhz = float(_field(entry, f"freq: {_NUMBER}") or 0)
            ssid = _unescaped(_field(entry, r"SSID: ([^\r\n]*)"))
            readings.append(
                Reading(address.lower(), float(rssi_dbm), float(age_ms) / 1000, frequency_mhz, ssid)
            )
    return readings


def _field(entry: str, pattern: str) -> str:
    """Anchored to a line's start, since a network's name may hold any text."""
    match = re.search(r"^[ \t]+" + pattern, entry, re.MULTILINE)
    return match[1] if match else ""


def _unescaped(ssid: str) -> bytes:
    """iw prints awkward bytes as \\xNN. A hidden network's name is all zeros."""
    data = re.sub(rb"\\x([0-9a-f]{2})", lambda match: bytes([int(match[1], 16)]), ssid.encode())
    return data if any(data) else b""
