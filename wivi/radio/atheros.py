"""Logs of the Atheros CSI Tool: a header, 10-bit complex values, then the 802.11 frame."""

import math
import re
import struct
from typing import NamedTuple

import numpy as np

from wivi.radio.address import sender_of
from wivi.radio.decoder import RecordDecoder
from wivi.radio.tones import SPACING_HZ, TONES
from wivi.signals.csi import Csi
from wivi.signals.windows import one_packet

_LAYOUT = "HQ2H4x4B3xH"
_BIT_WEIGHTS = np.array([1, 2, 4, 8, 16, 32, 64, 128, 256, -512], np.float32)
_NOISE_FLOOR_DBM = -95
"""The card gives its strength over the noise floor, for which its driver assumes this."""


class _Header(NamedTuple):
    length: int
    clock_us: int
    csi_size: int
    channel_mhz: int
    tones: int
    antennas: int
    streams: int
    snr_db: int
    frame_size: int


def unpack(payload: bytes, count: int) -> np.ndarray:
    """The first (count,) complex64. Raises ValueError if there are fewer."""
    bits = np.unpackbits(np.frombuffer(payload, np.uint8), bitorder="little")
    imaginary_first = bits[: 20 * count].reshape(count, 2, 10) @ _BIT_WEIGHTS
    return imaginary_first[:, 1] + np.complex64(1j) * imaginary_first[:, 0]


class AtherosDecoder(RecordDecoder):
    signature = re.compile(rb"[\x38\x72][\x01-\x03][\x01-\x03]")
    signature_at = 18
    header_size = struct.calcsize("<" + _LAYOUT)

    def _size(self, header: bytes) -> int:
        fields = self._header(header)
        return fields.length + 2 if fields else 0

    def _packets(self, record: bytes) -> list[Csi]:
        header = self._header(record)
        assert header
        shape = header.tones, header.antennas, header.streams
        payload, frame = record[self.header_size :], record[self.header_size + header.csi_size :]
        packet = one_packet(
            unpack(payload[: header.csi_size], math.prod(shape)).reshape(shape).transpose(1, 2, 0),
            TONES[SPACING_HZ, header.tones].indices,
            self._clock.seconds(header.clock_us),
            header.snr_db + _NOISE_FLOOR_DBM,
            sender=sender_of(frame),
            # At 40 MHz the header does not say on which side of its channel the centre lies.
            frequency_mhz=float(header.channel_mhz) if header.tones == 56 else 0.0,
        )
        return [packet]

    def _header(self, record: bytes) -> _Header | None:
        """The byte order is the writing computer's: the one in which the sizes agree."""
        for order in "<>":
            header = _Header(*struct.unpack_from(order + _LAYOUT, record))
            whole = 8 * header.csi_size >= 20 * header.tones * header.antennas * header.streams
            if (
                whole
                and header.length + 2 == self.header_size + header.csi_size + header.frame_size
            ):
                return header
        return None
