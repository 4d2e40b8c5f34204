"""The text that ESP32 boards print: one `CSI_DATA` line for each packet, among log lines."""

import re
from dataclasses import dataclass

import numpy as np

from wivi.radio import tones
from wivi.radio.address import ADDRESS
from wivi.radio.decoder import Decoder
from wivi.signals.csi import Csi
from wivi.signals.windows import join_windows, one_packet

MARK = b"CSI_DATA"
_LONGEST_LINE = 8192
_ADDRESS = re.compile(ADDRESS.encode())

_CLASSIC_BINS = {64, 128, 188, 190, 192, 306}
"""The legacy training field comes first, and the others that a frame had follow it."""
_CLASSIC_SUBCARRIERS = tones.LEGACY.indices[tones.LEGACY.indices != 1]
"""The chip overwrites the first two bins, one of which can be subcarrier 1."""
_C5_C6_TONES = {
    53: tones.LEGACY,
    57: tones.HT_20,
    64: tones.LEGACY,
    117: tones.HT_40,
    128: tones.HT_40,
    245: tones.HE_20,
    256: tones.HE_20,
}
"""By the number of bins, which ascend about the middle one."""
_C5_12_BIT_SUBCARRIERS = tones.LEGACY.indices[tones.LEGACY.indices % 2 == 0]
"""With 12 bits a value, the C5 reports every second subcarrier of the legacy training field."""


@dataclass(frozen=True, eq=False)
class Line:
    columns: list[bytes]
    """Those before the array, without the first."""
    bins: np.ndarray
    """(bins,) complex64, in the order printed."""
    has_commas: bool
    """Whether the array has, as in esp-csi. That tells it from a line that lost a column."""


def split_line(line: bytes) -> Line:
    """Raises ValueError if the line has lost characters."""
    head, _, rest = line.rpartition(MARK)[2].partition(b"[")
    array, bracket, _ = rest.partition(b"]")
    numbers = [int(number) for number in array.replace(b",", b" ").split()]
    if not bracket or len(numbers) % 2 or max(map(abs, numbers)) > 1 << 15:
        raise ValueError("the array is damaged")
    imaginary_first = np.array(numbers, np.float32).reshape(-1, 2)
    bins = imaginary_first[:, 1] + np.complex64(1j) * imaginary_first[:, 0]
    return Line(head.split(b",")[1:-1], bins, b"," in array)


class Esp32Decoder(Decoder):
    """Reads ESP32-CSI-Tool (26 columns), esp-csi (25) and esp-csi on the C5 and C6 (15)."""

    def feed(self, data: bytes) -> list[Csi]:
        # Spreadsheets and CSV writers add quotes, and may change the separator.
        data = data.translate(bytes.maketrans(b";\t\r", b",,\n"), b'"')
        *lines, pending = (self._pending + data).split(b"\n")
        self._pending = pending[-_LONGEST_LINE:]
        packets = []
        for line in lines:
            if marks := line.rstrip(b", ").removesuffix(MARK).count(MARK):  # A header ends in it.
                try:
                    packets.append(self._packet(split_line(line[-_LONGEST_LINE:])))
                    self.dropped += marks - 1
                except ValueError:
                    self.dropped += marks
        return join_windows(packets)

    def finish(self) -> list[Csi]:
        return self.feed(b"\n")

    def _packet(self, line: Line) -> Csi:
        columns, bins = line.columns, line.bins
        spacing_hz = tones.SPACING_HZ
        if len(columns) == (23 if line.has_commas else 24) and len(bins) in _CLASSIC_BINS:
            channel, secondary_channel, clock_us = map(int, columns[15:18])
            subcarriers = _CLASSIC_SUBCARRIERS
            values = bins[subcarriers + 32 if secondary_channel else subcarriers % 64]
        elif len(columns) == 13 and len(bins) in _C5_C6_TONES:
            channel, clock_us = map(int, columns[7:9])
            subcarriers = _C5_C6_TONES[len(bins)].indices
            values = bins[subcarriers + len(bins) // 2]
            if _C5_C6_TONES[len(bins)] is tones.HE_20:
                spacing_hz = tones.HE_SPACING_HZ
            elif _C5_C6_TONES[len(bins)] is tones.HT_40:
                channel = 0  # The line does not say on which side of it the centre lies.
        elif len(columns) == 13 and len(bins) == len(_C5_12_BIT_SUBCARRIERS):
            channel, clock_us = map(int, columns[7:9])
            if int(columns[11]) != 2 * len(bins):
                raise ValueError("the line is the rest of a longer one")
            subcarriers, values = _C5_12_BIT_SUBCARRIERS, bins
        else:
            raise ValueError("the line has lost columns or values")
        sender, rssi_dbm = columns[1].strip().lower(), int(columns[2])
        if not _ADDRESS.fullmatch(sender) or not -128 <= rssi_dbm <= 127:
            raise ValueError("the sender or its strength is damaged")
        return one_packet(
            values[None, None],
            subcarriers,
            self._clock.seconds(clock_us),
            rssi_dbm,
            sender=sender.decode(),
            spacing_hz=spacing_hz,
            frequency_mhz=tones.channel_mhz(channel),
        )
