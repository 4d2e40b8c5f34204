"""FeitCSI records, from Intel AX200 and AX210 cards: a header, then 16-bit complex values."""

import math
import re
import struct
from typing import NamedTuple

import numpy as np

from wivi.radio.decoder import RecordDecoder
from wivi.radio.tones import HE_SPACING_HZ, SPACING_HZ, TONES, VHT_80, VHT_160
from wivi.signals.csi import Csi
from wivi.signals.windows import one_packet

HEADER = struct.Struct("<I42x2B4xI4x2I6s14x2I176x")
_HE_FORMAT = 4
_ROTATED_TONES = 58
"""At 80 MHz the sender turns all but the lowest 20 MHz by pi, and the card leaves that in."""
_HALVES_WITH_PADDING = {498: 242, 2020: 996}
"""Some firmware pads the first half of 160 MHz. FeitCSI removes that, and PicoScenes does not."""


class _Header(NamedTuple):
    size: int
    antennas: int
    streams: int
    tones: int
    loss_a_db: int
    loss_b_db: int
    sender: bytes
    clock_us: int
    rate: int

    @property
    def spacing_hz(self) -> float:
        return HE_SPACING_HZ if self.rate >> 8 & 7 == _HE_FORMAT else SPACING_HZ

    @property
    def power_dbm(self) -> float:
        losses_db = [loss for loss in (self.loss_a_db, self.loss_b_db) if 0 < loss < 127]
        return 10 * math.log10(sum(10 ** (-loss / 10) for loss in losses_db) or math.nan)


def unpack(
    payload: bytes, antennas: int, streams: int, spacing_hz: float
) -> tuple[np.ndarray, np.ndarray]:
    """The card's bytes to (antennas, streams, subcarriers) values, and their indices."""
    values = np.frombuffer(payload, "<i2").astype(np.float32).view(np.complex64)
    values = values.reshape(antennas, streams, -1)
    if half := _HALVES_WITH_PADDING.get(values.shape[2]):
        values = np.concatenate([values[..., :half], values[..., -half:]], axis=2)
    tones = TONES[spacing_hz, values.shape[2]]
    if tones in (VHT_80, VHT_160):
        values.reshape(-1, len(VHT_80.indices))[:, :_ROTATED_TONES] *= -1
    return values[..., tones.is_data], tones.data


class FeitCsiDecoder(RecordDecoder):
    signature = re.compile(rb"[\x01-\x04](?=[\x01-\x04].{5}[\x00-\x07]\x00\x00)", re.DOTALL)
    signature_at = 46
    header_size = HEADER.size

    def _size(self, header: bytes) -> int:
        fields = _Header(*HEADER.unpack(header))
        known = (fields.spacing_hz, fields.tones) in TONES
        fits = fields.size == 4 * fields.antennas * fields.streams * fields.tones
        return HEADER.size + fields.size if known and fits else 0

    def _packets(self, record: bytes) -> list[Csi]:
        header = _Header(*HEADER.unpack_from(record))
        packet = one_packet(
            *unpack(record[HEADER.size :], header.antennas, header.streams, header.spacing_hz),
            self._clock.seconds(header.clock_us),
            header.power_dbm,
            sender=header.sender.hex(":") if any(header.sender) else "",
            spacing_hz=header.spacing_hz,
        )
        return [packet]
