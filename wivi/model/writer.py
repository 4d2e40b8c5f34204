"""Writing a model folder atomically.

A part's file is named after its content, so it can lie beside the files of an older model. The
manifest is replaced last, and in that one step the folder turns from the old model to the new.
"""

import fcntl
import io
import logging
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from wivi.errors import WiviError
from wivi.model.folder import Model, file_name
from wivi.model.manifest import FILE_NAME, Manifest

log = logging.getLogger(__name__)

_PARTIAL = ".partial"
_OWN_FILE = re.compile(rf"[\w-]+\.[0-9a-f]{{8}}\.(npz|onnx)|{re.escape(_PARTIAL)}")


def check_destination(folder: Path) -> None:
    """Refuses a place that cannot be written, or holds other things than a model or its remains."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if nearest.is_dir() and not os.access(nearest, os.W_OK):
        raise WiviError(f"Cannot write the model {folder}: {nearest} is read-only.")
    if nearest != folder:
        if not nearest.is_dir():
            raise WiviError(f"Cannot write the model {folder}: {nearest} is not a folder.")
        return
    if (folder / FILE_NAME).is_file():
        if b'"format_version"' in (folder / FILE_NAME).read_bytes():
            return
    elif folder.is_dir() and all(_OWN_FILE.fullmatch(path.name) for path in folder.iterdir()):
        return
    raise WiviError(f"{folder} exists and is not a model. Name a new or an empty folder.")


class ModelWriter:
    """Gathers a model's parts in memory; nothing reaches the disk before `save`."""

    def __init__(self) -> None:
        self.details: dict[str, Any] = {}
        """Becomes `Manifest.details`, so it must suit JSON."""
        self.notes: list[str] = []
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
        return _Draft(replace(manifest, files=dict.fromkeys(self.parts, "")), self.parts)

    def save(self, folder: Path, manifest: Manifest) -> None:
        check_destination(folder)
        files = {part: file_name(part, data) for part, data in self.parts.items()}
        manifest = replace(manifest, details=self.details, notes=tuple(self.notes), files=files)
        folder.mkdir(parents=True, exist_ok=True)
        directory = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(directory, fcntl.LOCK_EX)
            before = {path.name for path in folder.iterdir()}
            try:
                for part, name in files.items():
                    _write(folder / name, self.parts[part])
                os.fsync(directory)
                _write(folder / FILE_NAME, manifest.to_json().encode())
            except OSError as error:
                _remove_parts(folder, keep=before - {_PARTIAL})
                raise WiviError(f"Cannot write the model {folder}: {error.strerror}.") from error
            os.fsync(directory)
            _remove_parts(folder, keep=set(files.values()))
        finally:
            os.close(directory)


class _Draft(Model):
    def __init__(self, manifest: Manifest, parts: dict[str, bytes]) -> None:
        self.manifest, self.threads, self._parts = manifest, 1, parts

    def read(self, part: str) -> bytes:
        return self._parts[part]


def _write(path: Path, data: bytes) -> None:
    partial = path.with_name(_PARTIAL)
    with partial.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def _remove_parts(folder: Path, keep: set[str]) -> None:
    for path in folder.iterdir():
        if path.name not in keep and _OWN_FILE.fullmatch(path.name):
            path.unlink()
