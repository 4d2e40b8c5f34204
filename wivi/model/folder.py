"""Reading a model folder."""

from __future__ import annotations

import io
import zlib
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from wivi.errors import WiviError
from wivi.geometry.occupancy import OccupancyMap
from wivi.geometry.pose import Pose
from wivi.model.manifest import Manifest

if TYPE_CHECKING:
    from onnxruntime import InferenceSession


def file_name(part: str, data: bytes) -> str:
    """`points.npz` is stored as `points.<checksum>.npz`, so two models' files never collide."""
    stem, suffix = part.rsplit(".", 1)
    return f"{stem}.{zlib.crc32(data):08x}.{suffix}"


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

    def __contains__(self, name: str) -> bool:
        return any(part.rsplit(".", 1)[0] == name for part in self.manifest.files)

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        return dict(np.load(io.BytesIO(self.read(f"{name}.npz")), allow_pickle=False))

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
        path = self.folder / Path(self.manifest.files.get(part, part)).name
        data = path.read_bytes() if path.is_file() else b""
        if file_name(part, data) != path.name:
            raise WiviError(
                f"The model {self.folder} is damaged: {path.name} is missing or has changed. "
                "Copy or train the model again."
            )
        return data
