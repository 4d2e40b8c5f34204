"""Signals as rows of the `signals` table: JSON fields, and the measurement's own bytes."""

import hashlib
import json
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from wivi.geometry.camera import Camera
from wivi.geometry.pose import IDENTITY, Pose
from wivi.signals.csi import Csi
from wivi.signals.frame import Frame
from wivi.signals.observation import Observation
from wivi.signals.scan import Scan
from wivi.survey.sample import Sample


class SignalRow(NamedTuple):
    kind: str
    source: str
    """The camera, or the CSI's sender and receiver."""
    checksum: int
    """SQLite itself notices damage to its structure only."""
    fields: str
    data: bytes


def encode_pose(pose: Pose | None) -> list[float] | None:
    return None if pose is None else [*pose.vector.tolist(), float(pose.z)]


def encode(observation: Observation) -> Iterator[SignalRow]:
    for frame in observation.frames:
        calibration = frame.calibration and asdict(frame.calibration)
        yield _row("frame", frame.camera, frame, frame.compressed(), calibration=calibration)
    for window in observation.csi:
        yield _row(
            "csi",
            ">".join(window.link),
            window,
            np.asarray(window.values, "<c8").tobytes()
            + np.asarray(window.stamps_s, "<f8").tobytes()
            + np.asarray(window.power_dbm, "<f4").tobytes(),
            shape=window.values.shape,
            subcarriers=window.subcarriers,
            antennas=window.antennas,
            link=window.link,
            spacing_hz=window.spacing_hz,
            frequency_mhz=window.frequency_mhz,
        )
    for scan in observation.scans:
        levels = {name: float(dbm) for name, dbm in scan.rssi_dbm.items()}
        yield _row("scan", "", scan, json.dumps(levels, sort_keys=True).encode())


def decode(rows: Iterable[SignalRow], stamp_s: float, odometry: Pose | None) -> Observation:
    frames, csi, scans = [], [], []
    for kind, source, checksum, text, data in rows:
        if checksum != _checksum(kind, source, text, data):
            raise ValueError(f"a {kind} fails its checksum")
        fields = json.loads(text)
        offset = Pose(*fields["offset"]) if any(fields["offset"]) else IDENTITY
        if kind == "frame":
            calibration = _camera(json.dumps(fields["calibration"]))
            frames.append(Frame(source, data, fields["stamp_s"], calibration, offset))
        elif kind == "csi":
            csi.append(_csi(fields, data, offset))
        else:
            scans.append(Scan(json.loads(data), fields["stamp_s"], offset))
    return Observation(tuple(frames), tuple(csi), tuple(scans), stamp_s, odometry)


def digest(sample: Sample, rows: Iterable[SignalRow], timed: bool) -> bytes:
    """Names a sample by what was measured, where and when, however its file was written."""
    stamp_s = float(sample.observation.stamp_s) if timed else None
    result = hashlib.sha256(json.dumps([encode_pose(sample.pose), stamp_s]).encode())
    for row in sorted(rows, key=lambda row: row[:2]):
        if row.kind != "csi":
            result.update(row.data)
    for window in sample.observation.csi:
        result.update(window.values.tobytes())
    return result.digest()[:16]


def _row(kind: str, source: str, signal: Frame | Csi | Scan, data: bytes, **more: Any) -> SignalRow:
    fields = {"stamp_s": signal.stamp_s, "offset": encode_pose(signal.offset), **more}
    text = json.dumps(fields, default=lambda array: array.tolist())
    return SignalRow(kind, source, _checksum(kind, source, text, data), text, data)


def _checksum(kind: str, source: str, fields: str, data: bytes) -> int:
    return zlib.crc32(data, zlib.crc32(f"{kind}{source}{fields}".encode()))


@lru_cache(maxsize=64)
def _camera(text: str) -> Camera | None:
    """Frames with the same calibration share one Camera, and so its cached matrices."""
    fields = json.loads(text)
    return fields and Camera.from_dict(fields)


def _csi(fields: dict[str, Any], data: bytes, offset: Pose) -> Csi:
    packets = fields["shape"][0]
    values, stamps, power = np.split(
        np.frombuffer(data, np.uint8), [len(data) - 12 * packets, len(data) - 4 * packets]
    )
    return Csi(
        values=values.view("<c8").reshape(fields["shape"]).copy(),
        subcarriers=np.array(fields["subcarriers"], np.int16),
        stamps_s=stamps.view("<f8").copy(),
        power_dbm=power.view("<f4").copy(),
        antennas=tuple(fields["antennas"]),
        sender=fields["link"][0],
        receiver=fields["link"][1],
        spacing_hz=fields["spacing_hz"],
        frequency_mhz=fields["frequency_mhz"],
        offset=offset,
    )
