"""A survey table, with the images, captures, rig and map that go with it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from wivi.errors import WiviError
from wivi.geometry.pose import Pose
from wivi.progress import progress
from wivi.radio.capture import read_capture
from wivi.recordings.recording import Recording, beside, log
from wivi.recordings.rig import read_rig
from wivi.recordings.table_rows import Row, read_rows
from wivi.recordings.typed import find_file
from wivi.signals.csi import Csi
from wivi.signals.frame import Frame
from wivi.signals.observation import Observation
from wivi.signals.scan import Scan
from wivi.survey.sample import Sample

MAX_IMAGE_BYTES = 128 << 20
STOREY_M = 2.4
"""The least difference in height between two floors."""


class Table(Recording):
    """All of a row's signals share its pose and its time."""

    def __init__(self, path: Path, floor: str = "") -> None:
        super().__init__(path, floor)
        self._rows = read_rows(path, self.floor)
        self.timed = any(row.time_s is not None for row in self._rows)
        cameras = {name for row in self._rows for name in row.images}
        rig = beside(path, "rig") if cameras else None
        self._rig = read_rig(rig) if rig else {}
        if rig and (missing := cameras - self._rig.keys()):
            log.warning("%s has no calibration for %s.", rig, ", ".join(sorted(missing)))

    @property
    def floors(self) -> list[str]:
        return list(dict.fromkeys(row.pose.floor for row in self._rows if row.pose)) or [self.floor]

    def queries(self) -> Iterator[tuple[Observation, Pose | None]]:
        self.dropped.clear()
        for index, row in enumerate(self._rows):
            yield self._observation(index, row, strict=False), row.pose

    def samples(self) -> Iterator[Sample]:
        self.dropped.clear()
        self._check_storeys()
        kept = 0
        rows = sorted(self._rows, key=lambda row: row.time_s or 0.0)
        for index, row in enumerate(progress(rows, f"Reading {self.path.name}")):
            if row.pose is None:
                self._drop("rows with no x and y")
            elif observation := self._observation(index, row, strict=True):
                kept += 1
                yield Sample(observation, row.pose)
            else:
                self._drop("rows with no signal")
        self._check_calibrations()
        if not kept:
            raise WiviError(f"{self.path} has no usable row: it has {self._reasons()}.")

    def _check_storeys(self) -> None:
        heights_m = [row.pose.z for row in self._rows if row.pose and not row.pose.floor]
        if heights_m and max(heights_m) - min(heights_m) >= STOREY_M:
            raise WiviError(
                f"{self.path} has z from {min(heights_m):g} to {max(heights_m):g} m, so it seems "
                "to cover several floors. Add a column `floor` that names each row's floor, and "
                "put each floor's map beside the table as map_FLOOR.yaml. If it is all one "
                "floor, name that floor with --floor."
            )

    def _observation(self, index: int, row: Row, strict: bool) -> Observation:
        """A survey is `strict`: it needs every file. A query goes on without the missing ones."""
        stamp_s = float(index) if row.time_s is None else row.time_s
        frames = [
            Frame(camera, _image_bytes(path), stamp_s, self._rig.get(camera))
            for camera, name in row.images.items()
            if (path := self._file(name, row, strict))
        ]
        if strict:
            checked = (self._checked(f, f"{row.images[f.camera]}, line {row.line}") for f in frames)
            frames = list(filter(None, checked))
        capture = self._file(row.csi, row, strict) if row.csi else None
        return Observation(
            frames=tuple(frames),
            csi=self._csi(capture, stamp_s) if capture else (),
            scans=(Scan(row.rssi_dbm, stamp_s),) if row.rssi_dbm else (),
            stamp_s=stamp_s,
            odometry=row.odometry,
        )

    def _file(self, name: str, row: Row, strict: bool) -> Path | None:
        try:
            return find_file(self.path.parent, name, f"{self.path}, line {row.line}")
        except WiviError as error:
            if strict:
                raise
            self._drop("missing files", error)
            return None

    def _csi(self, path: Path, stamp_s: float) -> tuple[Csi, ...]:
        try:
            windows = read_capture(path).windows
        except WiviError as error:
            self._drop("unreadable captures", error)
            return ()
        # A capture keeps time on its chip's own clock.
        return tuple(replace(w, stamps_s=w.stamps_s - w.stamp_s + stamp_s) for w in windows)


def _image_bytes(path: Path) -> bytes:
    if path.stat().st_size > MAX_IMAGE_BYTES:
        raise WiviError(f"{path} is over the limit for an image, {MAX_IMAGE_BYTES >> 20} MB.")
    return path.read_bytes()
