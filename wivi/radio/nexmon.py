"""Nexmon's datagrams in a pcap. Each holds one core and stream of one packet."""

import math
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from wivi.radio.broadcom import filled_subcarriers, unpack_floats, unpack_integers
from wivi.radio.decoder import RecordDecoder
from wivi.radio.tones import channel_mhz
from wivi.signals.csi import Csi
from wivi.signals.windows import one_packet

HEADER = struct.Struct("<2sbB6sH2BH2s")
UNPACK: dict[bytes, Callable[[bytes], np.ndarray]] = {
    **dict.fromkeys([b"\x01\x00", b"\x65\x00", b"\xdc\xa6"], unpack_integers),
    **dict.fromkeys(
        [b"\x03\x00", b"\xad\xde"], partial(unpack_floats, exponent_bits=5, magnitude_bits=8)
    ),
    **dict.fromkeys(
        [b"\x6a\x00", b"\x34\xe8"], partial(unpack_floats, exponent_bits=6, magnitude_bits=11)
    ),
}
"""By the header's two bytes for the chip: the 4339 and 43455c0, the 4358 and the 4366c0."""

_BINS = {2: 64, 3: 128, 4: 256}
_PCAP_MAGICS = {
    struct.pack(order + "I", magic): (order, ticks_per_us)
    for order in "<>"
    for magic, ticks_per_us in [(0xA1B2C3D4, 1), (0xA1B23C4D, 1000)]
}
_PCAP_HEADER, _RECORD_HEADER, _IP_AND_UDP, _ETHERNET = 24, 16, 28, 14
_LINK_HEADERS = {101: 0, 113: 16, 228: 0, 276: 20}
"""Raw IP, and what `tcpdump -i any` writes."""


def pcap_record(datagram: bytes, stamp_s: float) -> bytes:
    """Frames a datagram as tcpdump would, but for the network's headers, which are not read."""
    size = _ETHERNET + _IP_AND_UDP + len(datagram)
    header = struct.pack("<4I", *divmod(round(stamp_s * 1e6), 1_000_000), size, size)
    return header + bytes(_ETHERNET + _IP_AND_UDP) + datagram


@dataclass
class _Packet:
    key: tuple[bytes, int, int]
    """The sender, the sequence number and the channel."""
    stamp_s: float
    power_dbm: float
    bins: dict[tuple[int, int], np.ndarray] = field(default_factory=dict)
    """By core and stream."""


class NexmonDecoder(RecordDecoder):
    signature = re.compile(rb"\x11(?=\x11.{14}(?:%s))" % b"|".join(map(re.escape, UNPACK)), re.S)

    def __init__(self) -> None:
        super().__init__()
        self._begun = False
        self._packet: _Packet | None = None
        self._configure("<", 1, _ETHERNET)

    def feed(self, data: bytes) -> list[Csi]:
        if not self._begun:
            data, self._pending = self._pending + data, b""
            self._begun = len(data) >= _PCAP_HEADER
            if self._begun and data[:4] in _PCAP_MAGICS:
                order, ticks_per_us = _PCAP_MAGICS[data[:4]]
                (link,) = struct.unpack_from(order + "I", data, 20)
                self._configure(order, ticks_per_us, _LINK_HEADERS.get(link, _ETHERNET))
                data = data[_PCAP_HEADER:]
        return super().feed(data)

    def pause(self) -> list[Csi]:
        packet, self._packet = self._packet, None
        if packet is None:
            return []
        cores, streams = (sorted(set(axis)) for axis in zip(*packet.bins, strict=True))
        if len(packet.bins) < len(cores) * len(streams):
            self.dropped += 1
            return []
        bins = np.array([[packet.bins[core, stream] for stream in streams] for core in cores])
        sender, _, chanspec = packet.key
        csi = one_packet(
            *filled_subcarriers(np.fft.fftshift(bins, axes=-1)),
            packet.stamp_s,
            packet.power_dbm,
            antennas=tuple(cores),
            sender=sender.hex(":"),
            frequency_mhz=channel_mhz(chanspec & 0xFF),
        )
        return [csi]

    def _configure(self, order: str, ticks_per_us: int, link_header: int) -> None:
        self._record_header = struct.Struct(order + "4I")
        self._ticks_per_us = ticks_per_us
        self.signature_at = _RECORD_HEADER + link_header + _IP_AND_UDP
        self.header_size = self.signature_at + HEADER.size

    def _size(self, header: bytes) -> int:
        size = _RECORD_HEADER + self._record_header.unpack_from(header)[2]
        bins = _BINS.get(HEADER.unpack_from(header, self.signature_at)[-2] >> 11 & 7)
        # A few bytes of no meaning may trail the bins.
        return size if bins and 0 <= size - self.header_size - 4 * bins < 64 else 0

    def _packets(self, record: bytes) -> list[Csi]:
        _, rssi_dbm, _, sender, sequence, *slot, chanspec, chip = HEADER.unpack_from(
            record, self.signature_at
        )
        stream, core = divmod((slot[0] | slot[1]) & 63, 8)
        key = sender, sequence, chanspec
        packet = self._packet
        continues = packet and packet.key == key and (core, stream) not in packet.bins
        ended = [] if continues else self.pause()
        if self._packet is None:
            seconds, ticks, _, _ = self._record_header.unpack_from(record)
            stamp_s = self._clock.seconds(seconds * 1_000_000 + ticks // self._ticks_per_us)
            # Older firmware repeats the magic where the strength now is.
            self._packet = _Packet(key, stamp_s, rssi_dbm if rssi_dbm < 0 else math.nan)
        values = record[self.header_size :][: 4 * _BINS[chanspec >> 11 & 7]]
        self._packet.bins[core, stream] = UNPACK[chip](values)
        return ended
