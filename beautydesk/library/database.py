"""Open SQLite databases, and convert environmental failures into user errors."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sqlite_utils import Database

from beautydesk.util.batching import split_batches
from beautydesk.util.errors import UserError

_ERROR_MESSAGES = {
    sqlite3.SQLITE_FULL: "the disk is full. Free some space and try again",
    sqlite3.SQLITE_IOERR: "the disk is full or failing. Free some space and try again",
    sqlite3.SQLITE_READONLY: "it is read-only. Allow writing to it and its folder",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened. Check that its folder allows writing",
    sqlite3.SQLITE_BUSY: "another program has locked it. Try again in a moment",
}
_MAX_PARAMETERS = 5000  # SQLite limits the number of a query's parameters.


DatabaseError = sqlite3.DatabaseError
"""Raised by queries on a file that another application wrote."""


class CorruptDatabaseError(UserError):
    """The file is corrupt or not a database."""


class DatabaseUnavailableError(UserError):
    """The database is inaccessible: the disk is full or read-only, or the file is locked."""


@contextmanager
def open_database(path: Path) -> Iterator[Database]:
    """Yield a new connection to `path`. One per operation keeps callers thread-safe."""
    try:
        with closing(sqlite3.connect(path, timeout=10, isolation_level=None)) as connection:
            connection.executescript("pragma foreign_keys = on; pragma secure_delete = on;")
            yield Database(connection, execute_plugins=False)
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise CorruptDatabaseError(f"{path} is damaged: {error}.") from error
        if code in _ERROR_MESSAGES:
            raise DatabaseUnavailableError(
                f"Cannot access {path}: {_ERROR_MESSAGES[code]}."
            ) from error
        raise


@contextmanager
def begin_transaction(db: Database) -> Iterator[None]:
    """Run the block in a transaction that takes the write lock at its start.

    `db.atomic()` fails if another connection writes between its first read and its first write.
    """
    db.conn.execute("begin immediate")
    with db.conn:
        yield


def query_in_batches(
    db: Database, query: str, values: Sequence[Any], leading_parameters: Sequence[Any] = ()
) -> Iterator[tuple[Any, ...]]:
    """Yield the rows of `query`, whose `in ({})` is filled with batches of `values`.

    `leading_parameters` are bound before each batch.
    """
    for batch in split_batches(values, _MAX_PARAMETERS):
        yield from db.conn.execute(
            query.format(",".join("?" * len(batch))), (*leading_parameters, *batch)
        )


def list_database_files(path: Path) -> list[Path]:
    """Return the paths of the database `path` and of its WAL, shared-memory and journal files."""
    return [path.with_name(path.name + suffix) for suffix in ("-wal", "-shm", "-journal", "")]
