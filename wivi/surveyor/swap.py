"""Exchanging models on disk. Each step is atomic, so a kill leaves a model that loads."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wivi.errors import WiviError
from wivi.model.folder import Model
from wivi.model.manifest import FILE_NAME
from wivi.model.writer import ModelWriter

PREVIOUS = "previous"
"""The folder, inside a model's, of the model that it replaced."""


def swap_in(candidate: Path, folder: Path) -> None:
    """Puts the candidate in the model's place, and keeps that model for `roll_back`."""
    _copy(folder, folder / PREVIOUS)
    _copy(candidate, folder)


def roll_back(folder: Path) -> None:
    """Restores the model from before the last swap."""
    if not (folder / PREVIOUS / FILE_NAME).is_file():
        raise WiviError(f"{folder} holds no previous model: no update has replaced one.")
    with sole_updater(folder):
        _copy(folder / PREVIOUS, folder)


@contextmanager
def sole_updater(folder: Path) -> Iterator[None]:
    """Keeps a second update or rollback out, for as long as this process lives."""
    lock = os.open(folder / ".update", os.O_CREAT | os.O_RDONLY, 0o644)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise WiviError(f"{folder} is being updated. Try again when that ends.") from None
        yield
    finally:
        os.close(lock)


def _copy(source: Path, destination: Path) -> None:
    model, writer = Model(source), ModelWriter()
    writer.parts = {part: model.read(part) for part in model.manifest.files}
    writer.details, writer.notes = model.manifest.details, list(model.manifest.notes)
    writer.save(destination, model.manifest)
