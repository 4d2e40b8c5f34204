"""Where 802.11 puts its channels and subcarriers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

SPACING_HZ = 312_500.0
HE_SPACING_HZ = 78_125.0


@dataclass(frozen=True, eq=False)
class Tones:
    """The subcarriers that one kind of frame fills."""

    indices: np.ndarray
    """(tones,) ascending."""
    is_data: np.ndarray
    """(tones,) False for pilots, on which most chips report nothing or nonsense."""

    @classmethod
    def mirrored(cls, first: int, last: int, *pilots: int) -> Tones:
        indices = np.r_[-last : 1 - first, first : last + 1].astype(np.int16)
        return cls(indices, ~np.isin(abs(indices), pilots))

    @property
    def data(self) -> np.ndarray:
        return self.indices[self.is_data]

    def doubled(self, centre: int) -> Tones:
        """Two such bands, about -centre and +centre."""
        indices = np.concatenate([self.indices - centre, self.indices + centre])
        return Tones(indices, np.tile(self.is_data, 2))


LEGACY = Tones.mirrored(1, 26, 7, 21)
HT_20 = Tones.mirrored(1, 28, 7, 21)
HT_40 = Tones.mirrored(2, 58, 11, 25, 53)
VHT_80 = Tones.mirrored(2, 122, 11, 39, 75, 103)
VHT_160 = VHT_80.doubled(128)
HE_20 = Tones.mirrored(2, 122, 22, 48, 90, 116)
HE_40 = Tones.mirrored(3, 244, 10, 36, 78, 104, 144, 170, 212, 238)
HE_80 = Tones.mirrored(3, 500, 24, 92, 158, 226, 266, 334, 400, 468)
HE_160 = HE_80.doubled(512)

TONES = {
    (spacing_hz, len(tones.indices)): tones
    for spacing_hz, kinds in [
        (SPACING_HZ, [LEGACY, HT_20, HT_40, VHT_80, VHT_160]),
        (HE_SPACING_HZ, [HE_20, HE_40, HE_80, HE_160]),
    ]
    for tones in kinds
}
"""By spacing and number of subcarriers."""


def channel_mhz(channel: int) -> float:
    """The centre of a channel in the 2.4 or 5 GHz band; 0 for a number that is none."""
    if 1 <= channel <= 14:
        return 2484.0 if channel == 14 else 2407.0 + 5 * channel
    return 5000.0 + 5 * channel if 32 <= channel <= 177 else 0.0
