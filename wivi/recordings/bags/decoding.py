"""From CDR bytes to message objects."""

import struct
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from wivi.errors import WiviError
from wivi.recordings.bags.records import Record

_MAX_DEFINITION_CHARS = 50_000
# Older releases of rosbags assert, and pass on what the bytes cause.
_FAULTS = (SerdeError, TypesysError, struct.error, ValueError, LookupError, AssertionError)


def decode(record: Record) -> Any:
    """Raises WiviError if the message is damaged or its type unknown."""
    topic = record.topic
    store = own_types() if topic.type in own_types().types else _types(topic.type, topic.definition)
    if store is None:
        raise WiviError(
            f"The bag has no usable definition of {topic.type}, the type of {topic.name}. "
            "Record it as MCAP, which keeps definitions."
        )
    try:
        return store.deserialize_cdr(memoryview(record.data), topic.type)
    except (*_FAULTS, RecursionError) as error:
        raise WiviError(f"A message on {topic.name} is not a whole {topic.type}.") from error


def header_stamp_s(record: Record) -> float:
    """The stamp of a message that begins with a header, without decoding the rest; 0 if cut."""
    if len(record.data) < 12:
        return 0.0
    sec, nanosec = struct.unpack_from("<iI" if record.data[1] else ">iI", record.data, 4)
    return sec + nanosec / 1e9


@cache
def own_types() -> Typestore:
    """ROS's standard messages, which are the same in every distribution, and this package's."""
    store = get_typestore(Stores.ROS2_HUMBLE)
    types = {}
    for name in ("AccessPoint", "Csi", "Fix", "Status", "WifiScan"):
        text = (files("wivi.recordings") / "msg" / f"{name}.msg").read_text(encoding="utf-8")
        types.update(get_types_from_msg(text, f"wivi_localization/msg/{name}"))
    store.register(types)
    return store


@lru_cache(maxsize=16)
def _types(name: str, definition: str) -> Typestore | None:
    """A foreign type, such as WiROS's, from the bag's own definition."""
    if not 0 < len(definition) <= _MAX_DEFINITION_CHARS:
        return None
    store = get_typestore(Stores.ROS2_HUMBLE)
    try:
        types = get_types_from_msg(definition, name)
        store.register({key: fields for key, fields in types.items() if key not in store.types})
    except (*_FAULTS, RecursionError, SyntaxError, TypeError):
        return None
    return store
