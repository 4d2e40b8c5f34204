"""Samples as rows of the database. A signal is JSON fields and the measurement's own bytes."""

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
    for kind, source, stored, text, data in rows:
        if stored != _checksum(kind, source, text, data):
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


def digest(rows: Iterable[SignalRow]) -> bytes:
    """Names a sample by what was measured, however its file was written."""
    result = hashlib.sha256()
    for row in sorted(rows, key=lambda row: row[:2]):
        # The stamps of a window's packets follow its values, and may come from a row number.
        packets = json.loads(row.fields)["shape"][0] if row.kind == "csi" else 0
        result.update(row.data[: len(row.data) - 12 * packets])
    return result.digest()[:16]


def encode_label(sample: Sample) -> dict[str, Any]:
    """The label's columns of the `samples` table, as SQLite gives them back, and their checksum."""
    pose, trajectory = sample.pose, sample.trajectory
    columns = {
        "stamp_s": float(sample.observation.stamp_s),
        "x": float(pose.x),
        "y": float(pose.y),
        "yaw": float(pose.yaw_rad) if pose.has_heading else None,
        "z": float(pose.z),
        "floor": pose.floor,
        "odometry": json.dumps(encode_pose(sample.observation.odometry)),
        "trajectory": None if trajectory is None else np.asarray(trajectory, "<f4").tobytes(),
    }
    return {**columns, "checksum": checksum(*columns.values())}


def decode_trajectory(data: bytes | None) -> np.ndarray | None:
    return None if data is None else np.frombuffer(data, "<f4").reshape(-1, 4).astype(float)


def checksum(*values: object) -> int:
    return zlib.crc32(_canonical(values))


def identity(*values: object) -> str:
    """32 hexadecimal digits that depend only on the values."""
    return hashlib.sha256(_canonical(values)).hexdigest()[:32]


def _canonical(values: Iterable[object]) -> bytes:
    """SQLite stores -0.0 as 0.0, and so does adding zero."""
    return ascii([float(v) + 0.0 if isinstance(v, float) else v for v in values]).encode()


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
