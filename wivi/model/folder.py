"""Reading a model folder."""

from __future__ import annotations

import io
import struct
import zipfile
import zlib
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from wivi.errors import WiviError
from wivi.geometry.occupancy import OccupancyMap
from wivi.geometry.pose import Pose
from wivi.model.manifest import FORMAT_VERSION, Manifest
from wivi.model.migration import migrated

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

_MAPPED_BYTES = 1 << 20
_LENGTHS_AT = 26
"""Where a ZIP member's header gives the lengths of its name and of its extra field."""


def file_name(part: str, data: bytes) -> str:
    """`points.npz` is stored as `points.<checksum>.npz`, so two models' files never collide."""
    return _named(part, zlib.crc32(data))


def onnx_session(network: bytes, threads: int) -> InferenceSession:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])


class Model:
    """The parts of a model, each checked as it is read."""

    def __init__(self, folder: Path, threads: int = 1) -> None:
        self.folder = folder
        self.threads = threads
        self.manifest = Manifest.read(folder)
        self._migrated: dict[str, dict[str, np.ndarray]] = {}
        if self.manifest.format_version < FORMAT_VERSION:
            names = (part.removesuffix(".npz") for part in self.manifest.files if ".npz" in part)
            old = {name: self.arrays(name) for name in names}
            try:
                self.manifest, self._migrated = migrated(self.manifest, old)
            except (KeyError, TypeError) as error:
                raise WiviError(f"The model {folder} is damaged ({error!r}).") from error

    def __contains__(self, name: str) -> bool:
        stems = (part.rsplit(".", 1)[0] for part in self.manifest.files)
        return name in self._migrated or name in stems

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        """Large arrays of bytes are mapped, so only what queries touch takes up memory."""
        if name in self._migrated:
            return self._migrated[name]
        path = self._checked(f"{name}.npz")
        with zipfile.ZipFile(path) as archive:
            return {
                member.filename.removesuffix(".npy"): _array(archive, member, path)
                for member in archive.infolist()
            }

    def network(self, name: str) -> InferenceSession:
        return onnx_session(self.read(f"{name}.onnx"), self.threads)

    @cached_property
    def maps(self) -> dict[str, OccupancyMap]:
        """By floor, the maps that the survey was labelled in. The folder may be retrained later."""
        maps = {}
        for index, floor in enumerate(self.manifest.floors.names):
            if f"map_{index}" in self:
                grid = self.arrays(f"map_{index}")
                origin = Pose(*grid["origin"].tolist())
                maps[floor] = OccupancyMap(grid["cells"], float(grid["resolution_m"]), origin)
        return maps

    def read(self, part: str) -> bytes:
        return self._checked(part).read_bytes()

    def _checked(self, part: str) -> Path:
        path, checksum = self.folder / Path(self.manifest.files.get(part, part)).name, 0
        if path.is_file():
            with path.open("rb") as file:
                while block := file.read(_MAPPED_BYTES):
                    checksum = zlib.crc32(block, checksum)
        if _named(part, checksum) != path.name:
            raise WiviError(
                f"The model {self.folder} is damaged: {path.name} is missing or has changed. "
                "Copy or train the model again."
            )
        return path


def _array(archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: Path) -> np.ndarray:
    if member.file_size > _MAPPED_BYTES and member.compress_type == zipfile.ZIP_STORED:
        with path.open("rb") as file:
            file.seek(member.header_offset + _LENGTHS_AT)
            file.seek(sum(struct.unpack("<HH", file.read(4))), io.SEEK_CUR)
            np.lib.format.read_magic(file)
            shape, by_columns, dtype = np.lib.format.read_array_header_1_0(file)
            if dtype.itemsize == 1 and not by_columns:  # Wider types are not aligned in the file.
                return np.asarray(np.memmap(path, dtype, "r", file.tell(), shape))
    with archive.open(member) as stream:
        return np.lib.format.read_array(stream, allow_pickle=False)


def _named(part: str, checksum: int) -> str:
    stem, suffix = part.rsplit(".", 1)
    return f"{stem}.{checksum:08x}.{suffix}"
