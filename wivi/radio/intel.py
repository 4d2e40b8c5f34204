"""Intel 5300 logs, as the Linux 802.11n CSI Tool writes them (Halperin et al., 2011).

A log is a row of records: a big-endian length, a code and a body. A CSI record states its size
three times over, so all are found at once by that signature, with or without garbage between.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import cv2
import numpy as np

from wivi.radio.decoder import Decoder
from wivi.signals.csi import Csi

CSI_CODE, FRAME_CODE = 0xBB, 0xC1
HEADER = np.dtype(
    [
        *[("length", ">u2"), ("code", "u1"), ("clock_us", "<u4"), ("count", "<u2"), ("_", "<u2")],
        *[("chains", "u1"), ("streams", "u1"), ("rssi", "u1", 3), ("noise_dbm", "i1")],
        *[("agc", "u1"), ("order", "u1"), ("size", "<u2"), ("rate", "<u2")],
    ]
)
RATE_40_MHZ = 0x800
SUBCARRIERS = np.array([np.r_[-28:0:2, -1:28:2, 28], np.r_[-58:59:4]], np.int16)
"""At 20 and at 40 MHz."""

_SENDER_AT = 13
_LONGEST_PENDING = 8192
_PACKETS_IN_CACHE = 1024
_STREAM_GAIN = (1.0, 2.0, 10**0.45)
"""The sender splits its power between streams; the chip's maker rounds a third to 4.5 dB."""
_LINEAR_RSSI = np.r_[0.0, 10 ** (np.arange(1, 256) / 10)]


def payload_size(chains: Any, streams: Any) -> Any:
    """In bytes, for numbers or arrays."""
    return 60 * chains * streams + 12


def chain_antennas(chains: int, order: int) -> list[int]:
    """The antenna behind each chain. Like the tool's own scripts, ignores an impossible order."""
    antennas = [order >> 2 * chain & 3 for chain in range(chains)]
    return antennas if len(set(antennas) - {3}) == chains else list(range(chains))


_ANTENNA_MASKS = np.array(
    [
        [sum(1 << a for a in chain_antennas(chains, order)) for order in range(64)]
        for chains in range(4)
    ]
)


class IntelDecoder(Decoder):
    """Gives scaled CSI: the amplitude is the square root of the signal-to-noise ratio."""

    def feed(self, data: bytes) -> list[Csi]:
        data = self._pending + data
        log = np.frombuffer(data, np.uint8)
        starts, headers = find_records(log)
        gaps = np.concatenate([[0], starts + 2 + headers["length"]])
        self._pending = data[max(gaps[-1], len(data) - _LONGEST_PENDING) :]
        if not len(starts):
            return []
        senders, whole, garbled = _between_records(log, gaps[:-1], starts)
        self.dropped += garbled
        starts, headers, senders = starts[whole], headers.take(whole), senders[whole]
        stamps_s = self._clock.all_seconds(headers["clock_us"])
        shapes = _ANTENNA_MASKS[headers["chains"], headers["order"] & 63] << 3
        shapes |= headers["streams"] << 1 | (headers["rate"] & RATE_40_MHZ > 0)
        windows = []
        for rows in _groups(senders << 8 | shapes):
            sender = int(senders[rows[0]])
            address = sender.to_bytes(6, "big").hex(":") if sender else ""
            window = _window(log, starts[rows], headers.take(rows), stamps_s[rows], address)
            self.dropped += len(rows) - len(window)
            windows.append(window)
        return [window for window in windows if len(window)]


def _between_records(
    log: np.ndarray, gaps: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, int]:
    """Reads the 802.11 frames in the gaps, which run from (N,) `gaps` to the records' `starts`.

    Returns the (N,) senders' addresses (0 if unknown), the indices of the records that no frame
    cuts into, and the number of gaps that hold anything but frames.
    """
    senders, cut = np.zeros(len(starts), np.int64), np.zeros(len(starts) + 1, bool)
    if (gaps == starts).all():
        return senders, np.arange(len(starts)), 0
    frames = np.flatnonzero(log[2:] == FRAME_CODE)
    ends = _ends(log, frames)
    record = np.minimum(np.searchsorted(starts, ends), len(starts) - 1)
    fits = (ends == starts[record]) & (ends - frames >= _SENDER_AT + 6)
    in_gap = fits & (frames >= gaps[record])
    if in_gap.any():  # Otherwise the log has no frames, and any that fit do so by chance.
        unexplained = ~np.isin(record, record[in_gap]) & (frames > starts[record - 1])
        cut[record[fits & unexplained]] = True
        fits = in_gap | (fits & unexplained)
        addresses = _rows(log, frames[fits] + _SENDER_AT - 2, 8).view(">i8")[:, 0]
        senders[record[fits]] = addresses & (1 << 48) - 1
    second = np.minimum(_ends(log, gaps), starts)
    only_frames = (senders > 0) & (log[gaps + 2] == FRAME_CODE)
    only_frames &= (second == starts) | (log[second + 2] == FRAME_CODE)
    garbled = cut[:-1] | ((gaps < starts) & ~only_frames)
    return senders, np.flatnonzero(~cut[1:]), int(garbled.sum())


def find_records(log: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (N,) offsets and (N,) headers of the whole CSI records among the bytes."""
    if len(log) <= HEADER.itemsize:
        return np.empty(0, int), np.empty(0, HEADER)
    starts = np.flatnonzero(log[2 : 2 - HEADER.itemsize] == CSI_CODE)
    starts = starts[log[starts] < 3]
    headers = _rows(log, starts, HEADER.itemsize).view(HEADER)[:, 0]
    chains, streams = headers["chains"].astype(int), headers["streams"]
    size = payload_size(chains, streams)
    valid = (headers["size"] == size) & (headers["length"] == size + HEADER.itemsize - 2)
    valid &= (chains * streams > 0) & (np.maximum(chains, streams) <= 3)
    rows = np.flatnonzero(valid)
    # A record that runs into the next one has lost its end.
    limits = np.append(starts[rows[1:]], len(log))
    rows = rows[starts[rows] + HEADER.itemsize + size[rows] <= limits]
    return starts[rows], headers.take(rows)


def unpack(
    log: np.ndarray, starts: np.ndarray, orders: np.ndarray, chains: int, streams: int
) -> np.ndarray:
    """The payloads at (N,) offsets to (N, antennas, streams, 30, 2) int8, real then imaginary."""
    size = payload_size(chains, streams)
    raw = np.empty((len(starts), chains * streams * 60), np.uint8)
    for rows in _groups(orders):
        offsets, shifts = _layout(chains, streams, int(orders[rows[0]]))
        # With a packet in each column, every step below runs along whole rows.
        payloads = cv2.transpose(_rows(log, starts[rows], size))
        words = payloads[1:] * np.uint16(256) + payloads[:-1]
        raw[rows] = cv2.transpose((words[offsets] >> shifts).astype(np.uint8))
    return raw.view(np.int8).reshape(-1, chains, streams, 30, 2)


@cache
def _layout(chains: int, streams: int, order: int) -> tuple[np.ndarray, np.ndarray]:
    """The byte and the bit at which each number starts, in the order of `unpack`."""
    subcarrier, chain, stream, part = np.ogrid[:30, :chains, :streams, :2]
    bits = 3 * (subcarrier + 1) + 16 * ((subcarrier * chains + chain) * streams + stream) + 8 * part
    bits = bits[:, np.argsort(chain_antennas(chains, order))].transpose(1, 2, 0, 3).ravel()
    return bits >> 3, (bits & 7).astype(np.uint16)[:, None]


def _window(
    log: np.ndarray, starts: np.ndarray, headers: np.ndarray, stamps_s: np.ndarray, sender: str
) -> Csi:
    chains, streams = int(headers["chains"][0]), int(headers["streams"][0])
    rssi = _LINEAR_RSSI[headers["rssi"]].sum(axis=1)
    power_dbm = 10 * np.log10(np.where(rssi > 0, rssi, np.nan)) - 44 - headers["agc"]
    noise_dbm = np.where(headers["noise_dbm"] == -127, -92, headers["noise_dbm"])
    noise_share = np.where(rssi > 0, 10 ** ((noise_dbm - power_dbm) / 10), 0)
    values = np.empty((len(starts), chains, streams, 30), np.complex64)
    raw_power = np.empty(len(starts))
    for first in range(0, len(starts), _PACKETS_IN_CACHE):
        some = slice(first, first + _PACKETS_IN_CACHE)
        raw = unpack(log, starts[some] + HEADER.itemsize, headers["order"][some], chains, streams)
        parts = values[some].view(np.float32).reshape(len(raw), -1)
        parts[:] = raw.reshape(parts.shape)
        raw_power[some] = np.einsum("ij,ij->i", parts, parts) / 30
        # In raw units, quantisation adds a noise power of one for each link.
        noise = raw_power[some] * noise_share[some] + chains * streams
        parts *= np.sqrt(_STREAM_GAIN[streams - 1] / noise).astype(np.float32)[:, None]
    window = Csi(
        values,
        SUBCARRIERS[1 if headers["rate"][0] & RATE_40_MHZ else 0],
        stamps_s,
        power_dbm.astype(np.float32),
        tuple(sorted(chain_antennas(chains, int(headers["order"][0])))),
        sender,
    )
    return window if raw_power.all() else window[raw_power > 0]


def _ends(log: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """(N,) offsets at which records that began at the (N,) offsets would end."""
    return starts + 2 + _rows(log, starts, 2).view(">u2")[:, 0]


def _rows(log: np.ndarray, starts: np.ndarray, width: int) -> np.ndarray:
    """(N, width) bytes from each of the (N,) offsets."""
    return np.ndarray((len(log) - width + 1, width), np.uint8, log, strides=(1, 1))[starts]


def _groups(keys: np.ndarray) -> Iterator[np.ndarray]:
    """The ascending indices of each distinct key."""
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    yield from np.split(order, np.flatnonzero(ordered[1:] != ordered[:-1]) + 1)
