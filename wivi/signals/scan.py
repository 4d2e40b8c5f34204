"""The signal strengths of one WiFi scan."""

from collections.abc import Mapping
from dataclasses import dataclass

from wivi.geometry.pose import IDENTITY, Pose


@dataclass(frozen=True)
class Scan:
    rssi_dbm: Mapping[str, float]
    """By lower-case address or name of the access point; one that was not heard is absent."""
    stamp_s: float = 0.0
    offset: Pose = IDENTITY
    """The robot's base at `stamp_s`, seen from the base at the observation's stamp."""
