"""The files of one bag.

metadata.yaml is not read. A killed recorder leaves none, and the files say all that it does.
"""

import re
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import zstandard

from wivi.errors import WiviError
from wivi.recordings.bags.mcap_file import read_mcap
from wivi.recordings.bags.records import MAX_RECORD_BYTES, Damage, Record, Topic
from wivi.recordings.bags.sqlite_file import read_sqlite

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def bag_files(path: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """The splits in order. One that was being compressed counts once."""
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in path.iterdir()
        if file.name.endswith(suffixes)
        and not file.name.startswith("._")
        and not (file.suffix == ".zstd" and file.with_suffix("").exists())
    ]
    if not files:
        raise WiviError(
            f"{path} is a folder with no .mcap or .db3 file. Name a bag's folder, or the CSV file "
            "of a table."
        )
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), file.name))


def read_bag(
    files: list[Path], names: Collection[str] | None = None
) -> Iterator[Topic | Record | Damage]:
    """Topics as they appear, and the messages of the named ones, or of all."""
    for path in files:
        for item in _read_file(path, names):
            if not isinstance(item, Record):
                yield item
            elif names is None or item.topic.name in names:
                yield _decompressed(item) if item.data.startswith(_ZSTD_MAGIC) else item


def _read_file(path: Path, names: Collection[str] | None) -> Iterator[Topic | Record | Damage]:
    if not path.stat().st_size:
        yield Damage(f"{path.name} is empty")
    elif path.name.endswith((".mcap", ".mcap.zstd")):
        yield from read_mcap(path)
    elif path.suffix != ".zstd":
        yield from read_sqlite(path, names)
    else:
        with TemporaryDirectory(prefix="wivi-") as folder:
            yield from read_sqlite(_unpacked(path, Path(folder, path.stem)), names)


def _unpacked(path: Path, target: Path) -> Path:
    """SQLite needs a real file."""
    try:
        with zstandard.open(path) as source, target.open("wb") as copy:
            shutil.copyfileobj(source, copy)
    except zstandard.ZstdError as error:
        raise WiviError(f"{path} is damaged ({error}).") from error
    except OSError as error:
        raise WiviError(
            f"Cannot unpack {path} to {target}: {error.strerror}. Set TMPDIR to a folder with "
            "more free space."
        ) from error
    return target


def _decompressed(record: Record) -> Record:
    """A message that will not decompress is left empty, and so counts as damaged when decoded."""
    try:
        sound = zstandard.frame_content_size(record.data) <= MAX_RECORD_BYTES
        data = zstandard.decompress(record.data, MAX_RECORD_BYTES) if sound else b""
    except zstandard.ZstdError:
        data = b""
    return record._replace(data=data)
