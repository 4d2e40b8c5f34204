"""sqlite3 storage, in the order in which it was written."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path

from wivi.errors import WiviError
from wivi.recordings.bags.records import Damage, Record, Topic


def read_sqlite(path: Path, names: Collection[str] | None) -> Iterator[Topic | Record | Damage]:
    """The topics, then the messages of those with the given names, or of all."""
    # A killed recorder may leave its last messages in a log, which `immutable` would ignore.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    topics: dict[int, Topic] = {}
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as connection:
            # With this, SQLite reads a file that is shorter than its header says.
            connection.execute("PRAGMA writable_schema = ON")
            connection.row_factory = sqlite3.Row
            topics = _topics(connection)
            yield from topics.values()
            ids = [id_ for id_, topic in topics.items() if names is None or topic.name in names]
            for id_, received_ns, data in connection.execute(
                "SELECT topic_id, CAST(timestamp AS INTEGER), CAST(data AS BLOB) FROM messages"
                f" WHERE topic_id IN ({', '.join(map(str, ids))}) ORDER BY id"
            ):
                yield Record(topics[id_], received_ns / 1e9, data or b"")
    except (sqlite3.Error, ValueError, LookupError, TypeError) as error:
        if not topics:
            raise WiviError(f"{path} is not a readable rosbag2 file ({error}).") from error
        yield Damage(f"{path.name} is cut short or damaged; everything before the damage was read")


def _topics(connection: sqlite3.Connection) -> dict[int, Topic]:
    definitions = {}
    if connection.execute("PRAGMA table_info(message_definitions)").fetchall():
        rows = connection.execute("SELECT * FROM message_definitions WHERE encoding = 'ros2msg'")
        definitions = {row["topic_type"]: row["encoded_message_definition"] for row in rows}
    return {
        int(row["id"]): Topic(
            "/" + str(row["name"]).lstrip("/"),
            str(row["type"]),
            str(definitions.get(row["type"], "")),
            str(row.get("offered_qos_profiles", "")),
        )
        for row in map(dict, connection.execute("SELECT * FROM topics"))
    }
