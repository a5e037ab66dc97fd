"""The tables of the cache."""

import sqlite3
import time
from contextlib import suppress

from sqlite_utils import Database

from beautydesk.library.database import CorruptDatabaseError, begin_transaction

SCHEMA_VERSION = 7

_TABLES = (
    """files (
        path blob primary key, size integer, modified integer, digest text, orientation integer,
        file_digest text) without rowid""",
    """analyses (
        digest text, orientation integer, version integer, every_face integer, problem text,
        aspect real, primary key (digest, orientation)) without rowid""",
    """outlines (
        digest text, orientation integer, number integer, key text, outline blob,
        primary key (digest, orientation, number)) without rowid""",
    "crops (key text primary key, jpeg blob)",
    "vectors (key text, kind text, vector blob, version integer, primary key (key, kind))",
    "origins (key text primary key, digest text) without rowid",  # Of each crop and entry.
    """sightings (
        profile integer, folder blob, digest text, primary key (profile, folder, digest)
    ) without rowid""",
    "twins (pair text primary key, agree integer) without rowid",
    "visits (profile integer, folder blob, digests text, primary key (profile, folder))",
    """person_exclusions (
        key text primary key, version integer, reason integer, face_count integer) without rowid""",
    """face_tables (
        profile integer, folder blob, all_faces integer, number integer, version integer,
        stored_at integer, block blob, primary key (profile, folder, all_faces, number))""",
    "reanalyses (digest text primary key, at integer) without rowid",  # Outdates `face_tables`.
    "scores (cache_key text, block blob)",  # At most one row.
    "tastes (profile integer primary key, recipe text, taste blob)",
    "erasures (at integer)",
)
_ADDED_FILE_COLUMNS = {"change_stamp": "integer", "capture_time": "real", "bracket": "text"}
"""Added in version 5. A row without a stamp matches no file, which is then identified again."""


def ensure_schema(db: Database) -> None:
    """Create missing tables. Raise `CorruptDatabaseError` if the schema is newer.

    An older cache is kept, because erasure relies on its photo records.
    """
    version = db.execute("pragma user_version").fetchone()[0]
    if version > SCHEMA_VERSION:
        raise CorruptDatabaseError(
            f"The cache was written by a newer BeautyDesk: its format is {version},"
            f" and this version reads up to {SCHEMA_VERSION}."
        )
    if version < SCHEMA_VERSION:
        _switch_to_wal(db)
        with begin_transaction(db):
            for table in _TABLES:
                db.execute(f"create table if not exists {table}")
            for name, column_type in _ADDED_FILE_COLUMNS.items():
                if name not in db["files"].columns_dict:
                    db.execute(f"alter table files add column {name} {column_type}")
            db.execute("drop table if exists searches")  # Version 3's, which holds paths.
            for table in ("files", "origins"):
                db.execute(f"create index if not exists {table}_by_digest on {table} (digest)")
            db.execute(f"pragma user_version = {SCHEMA_VERSION}")


def _switch_to_wal(db: Database) -> None:
    """Enable write-ahead logging, with retries.

    The pragma ignores the busy timeout and fails at once if another connection is running it.
    """
    for _ in range(100):
        with suppress(sqlite3.OperationalError):
            db.execute("pragma page_size = 16384")
            db.conn.executescript("pragma journal_mode = wal")
            return
        time.sleep(0.01)
