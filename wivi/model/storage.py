"""Writing, copying and removing model folders, without touching any file that WiVi did not write.

A part's file is named after its content, so it can lie beside the files of an older model. The
manifest is replaced last, and in that one step the folder changes from the old model to the new.
"""

import fcntl
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wivi.errors import WiviError
from wivi.model.folder import file_name
from wivi.model.manifest import FILE_NAME

UPDATE_LOCK = ".wivi-update-lock"
_WRITE_LOCK, _PARTIAL = ".wivi-write-lock", ".wivi-partial"
_PART_FILE = re.compile(r"(.+)\.[0-9a-f]{8}\.(\w+)")


@contextmanager
def exclusive_lock(path: Path, if_busy: str | None = None) -> Iterator[None]:
    """Waits for the lock, or raises WiviError(if_busy). The lock ends with the process."""
    descriptor = os.open(path, os.O_CREAT | os.O_RDWR, 0o666)  # NFS needs write access for it.
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (fcntl.LOCK_NB if if_busy else 0))
        except BlockingIOError:
            raise WiviError(if_busy) from None
        yield
    finally:
        os.close(descriptor)


def check_destination(folder: Path) -> None:
    """Refuses a place that cannot be written, or holds other things than a model or its remains."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if nearest.is_dir() and not os.access(nearest, os.W_OK):
        raise WiviError(f"Cannot write the model {folder}: {nearest} is read-only.")
    if nearest != folder:
        if not nearest.is_dir():
            raise WiviError(f"Cannot write the model {folder}: {nearest} is not a folder.")
    elif not (_has_manifest(folder) or (folder.is_dir() and all(map(_is_own, folder.iterdir())))):
        raise WiviError(f"{folder} exists and is not a model. Name a new or an empty folder.")


def write_model(folder: Path, manifest: bytes, files: Iterable[tuple[str, bytes]]) -> None:
    """Replaces the model in the folder. `files` gives the name and the content of each part."""
    check_destination(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with exclusive_lock(folder / _WRITE_LOCK):
        old = _listed_files(folder)
        try:
            for name, data in files:
                _write(folder / name, data)
            _sync(folder)
            _write(folder / FILE_NAME, manifest)
            _sync(folder)
        except OSError as error:
            raise WiviError(f"Cannot write the model {folder}: {error.strerror}.") from error
        finally:
            _remove_unlisted(folder, old)


def copy_model(source: Path, destination: Path) -> None:
    """Copies the files as they are, so the model keeps its format. A damaged one is refused."""
    with exclusive_lock(source / _WRITE_LOCK):
        check_model(source)
        files = ((name, (source / name).read_bytes()) for name in _listed_files(source))
        write_model(destination, (source / FILE_NAME).read_bytes(), files)


def check_model(folder: Path) -> None:
    """Raises WiviError unless the folder has a manifest, and each file in it is whole."""
    if not (names := _listed_files(folder)):
        raise WiviError(f"The model {folder} is damaged: its {FILE_NAME} cannot be read.")
    for name in sorted(names):
        if not _has_own_checksum(folder / name):
            raise WiviError(f"The model {folder} is damaged: {name} is missing or has changed.")


def remove_model(folder: Path) -> None:
    """Removes a model or its remains, and then the folder, unless that holds anything else."""
    if not folder.is_dir():
        return
    old = _listed_files(folder)
    if _has_manifest(folder):
        (folder / FILE_NAME).unlink()
    _remove_unlisted(folder, old)
    (folder / _WRITE_LOCK).unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()


def _has_manifest(folder: Path) -> bool:
    """Whether its manifest is WiVi's. A damaged one counts, so that training can replace it."""
    path = folder / FILE_NAME
    text = path.read_bytes() if path.is_file() else b""
    return b'"format_version"' in text and b'"csi_links"' in text


def _listed_files(folder: Path) -> set[str]:
    """The files that the folder's manifest names; none if it cannot be read."""
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        if _has_manifest(folder):
            names = json.loads((folder / FILE_NAME).read_bytes())["files"].values()
            return {Path(name).name for name in names}
    return set()


def _is_own(path: Path) -> bool:
    return path.name in (UPDATE_LOCK, _WRITE_LOCK, _PARTIAL) or _has_own_checksum(path)


def _has_own_checksum(path: Path) -> bool:
    """A name such as detector.20250101.onnx looks like a part's, but its checksum is wrong."""
    match = _PART_FILE.fullmatch(path.name)
    if not (match and path.is_file() and os.access(path, os.R_OK)):
        return False
    return file_name(f"{match[1]}.{match[2]}", path.read_bytes()) == path.name


def _remove_unlisted(folder: Path, old: set[str]) -> None:
    """Removes the parts of the `old` manifest, and of interrupted writes, that are not in use."""
    in_use = _listed_files(folder)
    if _has_manifest(folder) and not in_use:
        return
    for path in folder.iterdir():
        if path.name not in in_use and (path.name in {*old, _PARTIAL} or _has_own_checksum(path)):
            path.unlink(missing_ok=True)


def _write(path: Path, data: bytes) -> None:
    partial = path.with_name(_PARTIAL)
    with partial.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
