"""PicoScenes files: frames of named, versioned segments, around each card's own CSI bytes."""

import math
import re
import struct
from typing import NamedTuple

import numpy as np

from wivi.radio import atheros, feitcsi, intel
from wivi.radio.address import sender_of
from wivi.radio.decoder import LONGEST_RECORD, RecordDecoder
from wivi.radio.tones import HE_SPACING_HZ, SPACING_HZ, TONES
from wivi.signals.csi import Csi
from wivi.signals.windows import one_packet

MAGIC = b"\x15\x03\x15\x20\x01\x00"
_INTEL_5300, _ATHEROS_9300, _INTEL_AX = 0x5300, 0x9300, (0x2000, 0x2100)
_HE_FORMATS = (3, 4)
_CSI_HEADERS = {
    1: struct.Struct("<HbHQ12xH4B4x"),
    2: struct.Struct("<HbHQ12xH4B6x"),
    3: struct.Struct("<HbHQ12xH3B2xB6x"),
    4: struct.Struct("<HxbHQ12xH3B2xB6x"),
}
"""By the segment's version."""
_AX_CLOCK_AT = 90


class _Header(NamedTuple):
    device: int
    kind: int
    width_mhz: int
    carrier_hz: int
    tones: int
    streams: int
    chains: int
    extra_streams: int
    order: int

    @property
    def spacing_hz(self) -> float:
        return HE_SPACING_HZ if self.kind in _HE_FORMATS else SPACING_HZ


class PicoScenesDecoder(RecordDecoder):
    """Reads what Intel 5300, AX200 and AX210 and Atheros 9300 cards recorded."""

    signature = re.compile(re.escape(MAGIC))
    signature_at = 4
    header_size = 11

    def _size(self, header: bytes) -> int:
        size = 4 + int.from_bytes(header[:4], "little")
        return size if self.header_size < size <= LONGEST_RECORD else 0

    def _packets(self, record: bytes) -> list[Csi]:
        try:
            return [self._packet(*self._segments(record))]
        except (struct.error, KeyError, ValueError):
            self.dropped += 1
            return []

    def _segments(self, record: bytes) -> tuple[dict[bytes, tuple[int, bytes]], bytes]:
        """The version and content of each by its name, and the 802.11 frame that follows them."""
        segments, at = {}, self.header_size
        for _ in range(record[at - 1]):
            size, name_size = struct.unpack_from("<IB", record, at)
            name, version = struct.unpack_from(f"<{name_size}sH", record, at + 5)
            segments[name.rstrip(b"\0")] = version, record[at + 7 + name_size : at + 4 + size]
            at += 4 + size
        return segments, record[at:]

    def _packet(self, segments: dict[bytes, tuple[int, bytes]], frame: bytes) -> Csi:
        version, content = segments[b"CSI"]
        header = _Header(*_CSI_HEADERS[version].unpack_from(content))
        values, subcarriers = _unpack(header, content[_CSI_HEADERS[version].size :])
        order = header.order if header.device == _INTEL_5300 else 0
        # Every version of this segment starts with the clock and ends with the strengths.
        version, basic = segments[b"RxSBasic"]
        clock_us, noise_dbm, strength_db = struct.unpack("<2xQ2b3x", basic[:10] + basic[-5:])
        if header.device in _INTEL_AX:
            (clock_us,) = struct.unpack_from("<I", segments[b"MVMExtra"][1], _AX_CLOCK_AT)
        return one_packet(
            values,
            subcarriers,
            self._clock.seconds(clock_us),
            strength_db + (noise_dbm if version < 3 else 0),
            antennas=tuple(sorted(intel.chain_antennas(header.chains, order))),
            sender=sender_of(frame),
            spacing_hz=header.spacing_hz,
            frequency_mhz=header.carrier_hz / 1e6,
        )


def _unpack(header: _Header, payload: bytes) -> tuple[np.ndarray, np.ndarray]:
    """(antennas, streams, subcarriers) values, and their indices."""
    chains, streams = header.chains, header.streams + header.extra_streams
    if not (0 < chains <= 3 and 0 < streams <= 3):
        raise ValueError("an impossible shape")
    if header.device in _INTEL_AX:
        return feitcsi.unpack(payload, chains, streams, header.spacing_hz)
    if header.device == _ATHEROS_9300:
        shape = header.tones, streams, chains
        subcarriers = TONES[header.spacing_hz, header.tones].indices
        return atheros.unpack(payload, math.prod(shape)).reshape(shape).T, subcarriers
    if header.device == _INTEL_5300 and len(payload) == intel.payload_size(chains, streams):
        log, orders = np.frombuffer(payload, np.uint8), np.array([header.order])
        raw = intel.unpack(log, np.array([0]), orders, chains, streams)[0].astype(np.float32)
        return raw.view(np.complex64)[..., 0], intel.SUBCARRIERS[int(header.width_mhz == 40)]
    raise ValueError("an unknown device, or a damaged payload")
