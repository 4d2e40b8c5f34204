"""One line of a scanning tool's results."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reading:
    address: str
    """The access point's lower-case MAC address."""
    rssi_dbm: float
    age_s: float = 0.0
    frequency_mhz: float = 0.0
    ssid: bytes = b""
