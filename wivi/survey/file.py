"""The database's SQLite file: its transactions and its faults.

It uses the rollback journal, not WAL. Whatever was committed is then in the one file, even after a
kill, and a copy on a read-only disk opens.
"""

from __future__ import annotations

import sqlite3
import threading
import weakref
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wivi.errors import WiviError
from wivi.survey import schema
from wivi.survey.encoding import checksum, identity

BUSY_TIMEOUT_S = 60

# Python 3.10 gives no error codes, only SQLite's own words.
_ADVICE = {
    "disk is full": "cannot be written: the disk is full. Free some space; nothing was changed",
    "disk I/O": "had a disk error; the disk may be full or failing. Nothing was changed",
    "locked": "is locked by another program, such as a long `wivi import`. Try again when it ends",
    "readonly": "cannot be written: it, or its folder, is read-only",
    "unable to open": "cannot be opened: check that its folder exists and may be written",
    "not a database": "is not a survey database, or its first bytes are damaged",
    "too big": "cannot hold a signal of over 1 GB",
}
_NO_ROOM = ("disk is full", "disk I/O", "unable to open")
_DAMAGED = "is damaged. Restore a copy, or import the recordings into a new database"


class DatabaseFile:
    """One connection, which threads may share."""

    def __init__(self, path: Path, create: bool = False, read_only: bool = False) -> None:
        self.path, self._read_only = path, read_only
        self._unwritable: WiviError | None = None
        """Why an older file could not be migrated on disk."""
        if path.is_dir():
            raise WiviError(f"{path} is a folder. A survey database is one file, such as site.db.")
        if not path.is_file() and (path.exists() or not create):
            raise WiviError(f"There is no survey database at {path}. `wivi import` makes one.")
        self._lock = threading.RLock()
        with self.reading():
            self._connection = sqlite3.connect(
                path, BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
            )
        self.close = weakref.finalize(self, self._connection.close)
        self._connection.create_function("checksum", -1, checksum)
        self._connection.create_function("identity", -1, identity)
        self.rows("PRAGMA foreign_keys = ON")
        self.rows("PRAGMA synchronous = EXTRA")
        self.rows("PRAGMA secure_delete = FAST")  # `free_space` removes whole deleted pages.
        self.rows(f"PRAGMA query_only = {read_only}")
        if create and not self.rows("SELECT 1 FROM sqlite_master"):
            self._create()
        self._check_format()

    def for_reading(self) -> DatabaseFile:
        """A connection of its own; or inside a transaction this one, which sees the changes."""
        with self._lock:
            if self._connection.in_transaction:
                return self
        return DatabaseFile(self.path, read_only=True)

    def rows(self, sql: str, *values: Any) -> list[Any]:
        with self.reading():
            return self._connection.execute(sql, values).fetchall()

    def insert(self, table: str, **values: Any) -> int:
        """Adds a row and returns its id."""
        sql = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
        with self.reading():
            return self._connection.execute(sql, tuple(values.values())).lastrowid or 0

    def for_each(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        with self.transaction(), self.reading():
            self._connection.executemany(sql, rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All on disk at the end, or nothing. An inner transaction is part of the outer one."""
        with self._lock:
            if self._connection.in_transaction:
                yield
                return
            self.rows("BEGIN IMMEDIATE")
            try:
                yield
                self.rows("COMMIT")
            finally:
                self._connection.rollback()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turns SQLite's faults, and rows that make no sense, into a message."""
        with self._lock:
            try:
                yield
            except sqlite3.ProgrammingError:
                raise
            except (sqlite3.Error, zlib.error, ValueError, TypeError, KeyError) as error:
                if self._unwritable and "readonly" in str(error):
                    raise self._unwritable from error
                advice = next((v for k, v in _ADVICE.items() if k in str(error)), _DAMAGED)
                raise WiviError(f"{self.path} {advice} ({str(error)[:100]}).") from error

    def free_space(self, delete: Callable[[], None]) -> None:
        """Deletes rows and cuts their pages from the file, even on a full disk.

        Unlike VACUUM, this needs no room for a copy. If there is none for the journal either, that
        is kept in memory, and a kill in those few milliseconds could damage the file.
        """
        with self._lock:
            self.rows(f"PRAGMA query_only = {self._read_only}")
            try:
                for step in delete, self._shrink:
                    self._despite_full_disk(step)
            finally:
                self.rows(f"PRAGMA query_only = {self._read_only or bool(self._unwritable)}")

    def _shrink(self) -> None:
        with self.reading():
            self._connection.executescript("PRAGMA main.incremental_vacuum")

    def _despite_full_disk(self, step: Callable[[], None]) -> None:
        try:
            step()
        except WiviError as error:
            if not any(words in str(error.__cause__) for words in _NO_ROOM):
                raise
            self.rows("PRAGMA main.journal_mode = MEMORY")
            try:
                step()
            finally:
                self.rows("PRAGMA main.journal_mode = DELETE")

    def _create(self) -> None:
        self.rows("PRAGMA auto_vacuum = INCREMENTAL")
        with self.transaction():
            if not self.rows("SELECT 1 FROM sqlite_master"):  # Another process may have been first.
                self._run(schema.SCHEMA)

    def _run(self, script: str) -> None:
        """Unlike `executescript`, this does not end the transaction."""
        for statement in script.split(";"):
            self.rows(statement)

    def _version(self) -> int:
        return self.rows("PRAGMA user_version")[0][0]

    def _migrate(self) -> None:
        """A file that cannot be written is migrated in memory, and is then read-only."""
        try:
            with self.transaction():
                if self._version() == 1:  # Another process may have been first.
                    self._run(schema.FROM_FORMAT_1.format(schema="main"))
        except WiviError as error:
            self._unwritable = error
            self.rows("PRAGMA query_only = OFF")
            self._run(schema.COPY_FORMAT_1)
            self._run(schema.FROM_FORMAT_1.format(schema="temp"))
            self.rows("PRAGMA query_only = ON")

    def _check_format(self) -> None:
        if self.rows("PRAGMA application_id") != [(schema.APPLICATION_ID,)]:
            raise WiviError(
                f"{self.path} is not a survey database. `wivi import SITE.db INPUT` makes one."
            )
        if (version := self._version()) == 1:
            self._migrate()
        elif version != schema.FORMAT_VERSION:
            raise WiviError(
                f"{self.path} has format version {version}, and this WiVi reads versions up to "
                f"{schema.FORMAT_VERSION}. Upgrade WiVi."
            )


def is_survey_database(path: Path) -> bool:
    """By the application id in SQLite's header, whatever the file is called."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(72)[68:] == schema.APPLICATION_ID.to_bytes(4, "big")
