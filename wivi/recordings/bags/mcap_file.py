"""MCAP storage, read front to back: a killed recorder leaves no index."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import zstandard
from mcap.exceptions import McapError
from mcap.records import Channel, Chunk, Message, Schema
from mcap.stream_reader import StreamReader, breakup_chunk

from wivi.errors import WiviError
from wivi.recordings.bags.records import MAX_RECORD_BYTES, Damage, Record, Topic

_MAGIC = b"\x89MCAP0\r\n"
# lz4 raises RuntimeError.
_FAULTS = (McapError, ValueError, OverflowError, RuntimeError, struct.error, zstandard.ZstdError)


class _Bounded:
    """A stream that refuses an absurd length before any memory is taken for it."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def read(self, length: int) -> bytes:
        if not 0 <= length <= MAX_RECORD_BYTES:
            raise ValueError(f"a record of {length} bytes")
        return self._stream.read(length)


def read_mcap(path: Path) -> Iterator[Topic | Record | Damage]:
    """Each topic comes before its messages."""
    definitions: dict[int, Schema] = {}
    topics: dict[int, Topic] = {}
    for item in _items(path):
        if isinstance(item, Message) and item.channel_id in topics:
            yield Record(topics[item.channel_id], item.log_time / 1e9, item.data)
        elif isinstance(item, Schema):
            definitions[item.id] = item
        elif isinstance(item, Channel) and item.id not in topics:
            schema = definitions.get(item.schema_id) or Schema(0, b"", "", "")
            text = schema.data.decode(errors="replace") if schema.encoding == "ros2msg" else ""
            qos = item.metadata.get("offered_qos_profiles", "")
            topics[item.id] = Topic("/" + item.topic.lstrip("/"), schema.name, text, qos)
            yield topics[item.id]
        elif isinstance(item, Damage):
            yield item


def _items(path: Path) -> Iterator[Any]:
    with zstandard.open(path) if path.suffix == ".zstd" else path.open("rb") as stream:
        try:
            if not _MAGIC.startswith(stream.read(len(_MAGIC))):
                raise WiviError(f"{path} is not an MCAP file.")
            bounded: Any = _Bounded(stream)
            for item in StreamReader(bounded, skip_magic=True, emit_chunks=True).records:
                yield from _unpack(item, path) if isinstance(item, Chunk) else [item]
        except _FAULTS:
            yield Damage(
                f"{path.name} is cut short or damaged; everything before the damage was read"
            )


def _unpack(chunk: Chunk, path: Path) -> list[Any]:
    try:
        claimed = zstandard.frame_content_size(chunk.data) if chunk.compression == "zstd" else 0
        if max(chunk.uncompressed_size, claimed) <= MAX_RECORD_BYTES:
            return breakup_chunk(chunk, validate_crc=True)
    except _FAULTS:
        pass
    return [Damage(f"{path.name} has a damaged chunk, which was skipped")]
