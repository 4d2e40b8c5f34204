"""Channel state information, in one form for every chip."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from wivi.geometry.pose import IDENTITY, Pose


@dataclass(frozen=True, eq=False)
class Csi:
    """A window of packets that share a sender, a receiver and a shape."""

    values: np.ndarray
    """(packets, receive antennas, transmit streams, subcarriers) complex64."""
    subcarriers: np.ndarray
    """(subcarriers,) int16 true indices, ascending, without null bins."""
    stamps_s: np.ndarray
    """(packets,) float64 times of capture."""
    power_dbm: np.ndarray
    """(packets,) float32 received power; NaN where the chip gives none."""
    antennas: tuple[int, ...]
    """The physical antenna behind each index of the receive axis, ascending."""
    sender: str = ""
    """Lower-case MAC address; empty when unknown."""
    receiver: str = ""
    """A name that tells several receivers apart; empty when there is only one."""
    spacing_hz: float = 312_500.0
    """Between two consecutive subcarrier indices."""
    frequency_mhz: float = 0.0
    """The centre of the channel; 0 when unknown."""
    offset: Pose = IDENTITY
    """The robot's base at `stamp_s`, seen from the base at the observation's stamp."""

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, packets: slice | np.ndarray) -> Csi:
        return replace(
            self,
            values=self.values[packets],
            stamps_s=self.stamps_s[packets],
            power_dbm=self.power_dbm[packets],
        )

    @property
    def stamp_s(self) -> float:
        """The time of the middle packet."""
        return float(self.stamps_s[len(self) // 2])

    @property
    def link(self) -> tuple[str, str]:
        return self.sender, self.receiver
