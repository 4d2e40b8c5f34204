"""Gathering the parts of a model during training."""

import io
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from wivi.model.folder import Model, file_name
from wivi.model.manifest import Calibration, Manifest
from wivi.model.storage import write_model

log = logging.getLogger(__name__)


class ModelWriter:
    """Gathers a model's parts in memory; nothing reaches the disk before `save`."""

    def __init__(self) -> None:
        self.details: dict[str, Any] = {}
        """Becomes `Manifest.details`, so it must suit JSON."""
        self.notes: list[str] = []
        self.calibrations: tuple[Calibration, ...] = ()
        self.parts: dict[str, bytes] = {}

    def arrays(self, name: str, /, **arrays: Any) -> None:
        buffer = io.BytesIO()
        np.savez(buffer, **arrays)
        self.parts[f"{name}.npz"] = buffer.getvalue()

    def network(self, name: str, onnx: bytes) -> None:
        self.parts[f"{name}.onnx"] = onnx

    def note(self, sentence: str, level: int = logging.INFO) -> None:
        """Tells the user now, and keeps the sentence for `wivi info`."""
        log.log(level, sentence)
        self.notes.append(sentence)

    def draft(self, method: str) -> Model:
        """The parts so far as a model, so that training one stage can run the one before."""
        manifest = Manifest(method, 0, {}, (), (), False, details=self.details)
        return _Draft(replace(manifest, calibrations=self.calibrations), dict(self.parts))

    def save(self, folder: Path, manifest: Manifest) -> None:
        files = {part: file_name(part, data) for part, data in self.parts.items()}
        manifest = replace(manifest, calibrations=self.calibrations or manifest.calibrations)
        manifest = replace(manifest, details=self.details, notes=tuple(self.notes), files=files)
        contents = ((name, self.parts[part]) for part, name in files.items())
        write_model(folder, manifest.to_json().encode(), contents)


class _Draft(Model):
    def __init__(self, manifest: Manifest, parts: dict[str, bytes]) -> None:
        self.manifest, self.threads, self._parts = manifest, 1, parts

    def __contains__(self, name: str) -> bool:
        return f"{name}.npz" in self._parts

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        return dict(np.load(io.BytesIO(self._parts[f"{name}.npz"])))

    def read(self, part: str) -> bytes:
        return self._parts[part]
