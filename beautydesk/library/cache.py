"""The cache of recomputable data: detected faces, their features and fitted tastes.

Each kind of entry has a version, and a row of another version is treated as missing.
"""

import functools
import json
import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Concatenate

from sqlite_utils import Database

from beautydesk.library import cache_rows, cache_schema
from beautydesk.library.cache_rows import (
    CachedFile,
    CacheEntry,
    Crop,
    PersonExclusion,
    PhotoOccurrence,
    ScannedPhoto,
    TableKey,
)
from beautydesk.library.database import (
    CorruptDatabaseError,
    DatabaseUnavailableError,
    begin_transaction,
    list_database_files,
    open_database,
    query_in_batches,
)
from beautydesk.library.path_rows import rebase_column
from beautydesk.photos.find import PhotoFile
from beautydesk.photos.identity import Identity
from beautydesk.util.batching import split_batches
from beautydesk.util.errors import ConcurrentErasureError, UserError

_FILES_QUERY = f"select {cache_rows.FILE_COLUMNS}, digest, orientation, file_digest from files"
_TABLE_CONDITION = "(profile, folder, all_faces) = (?,?,?)"
_PAGE_CACHE_KIB = 32_000  # Holds the indexes of 50,000 photos, which bulk queries probe at random.


def _inject_connection[**P, T](
    method: Callable[Concatenate[Cache, Database, P], T],
) -> Callable[Concatenate[Cache, P], T]:
    """Pass `method` a connection, recreating the cache if it is missing or corrupt."""

    @functools.wraps(method)
    def call_with_retry(cache: Cache, /, *args: P.args, **kwargs: P.kwargs) -> T:
        def call_method() -> T:
            cache.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with open_database(cache.path) as db:
                cache_schema.ensure_schema(db)
                db.execute("pragma synchronous = normal")
                db.execute(f"pragma cache_size = -{_PAGE_CACHE_KIB}")
                return method(cache, db, *args, **kwargs)

        try:
            return call_method()
        except CorruptDatabaseError:
            cache.clear()
            return call_method()

    return call_with_retry


class Cache:
    """The cache database. Thread-safe.

    After an erasure by another instance, writes raise `ConcurrentErasureError`.
    """

    def __init__(self, directory: Path) -> None:
        self.path = directory / "faces.db"
        # Release 1.1.0's cache, which erasure skips.
        for file in list_database_files(directory / "faces-1.db"):
            with suppress(OSError):
                file.unlink()
        self._erasure_time = 0
        with suppress(UserError):  # The library stays readable even if the cache is unusable.
            self._erasure_time = self._load_erasure_time()

    def clear(self) -> None:
        """Delete the cache's files."""
        for file in list_database_files(self.path):
            file.unlink(missing_ok=True)

    def find_unchanged(self, files: Sequence[PhotoFile]) -> dict[PhotoFile, CachedFile]:
        """Return the cached record of each of `files` that is unchanged."""
        requested = set(files)
        return {
            cached.file: cached for cached in self.load_files(files) if cached.file in requested
        }

    @_inject_connection
    def load_files(self, db: Database, files: Sequence[PhotoFile]) -> list[CachedFile]:
        """Return the cached records for the paths of `files`, even if the files have changed."""
        paths = [os.fsencode(file.path) for file in files]
        return list(
            map(
                cache_rows.parse_file_row,
                query_in_batches(db, f"{_FILES_QUERY} where path in ({{}})", paths),
            )
        )

    @_inject_connection
    def load_all_files(self, db: Database) -> list[CachedFile]:
        """Return the cached record of every file."""
        return [cache_rows.parse_file_row(row) for row in db.execute(_FILES_QUERY)]

    @_inject_connection
    def store_file_digests(self, db: Database, digests: Mapping[PhotoFile, str]) -> None:
        """Add the whole-file `digests` to the records of files that are cached and unchanged."""
        query = f"update files set file_digest = ? where ({cache_rows.FILE_COLUMNS}) = (?,?,?,?)"
        rows = [(digest, os.fsencode(file.path), *file[1:]) for file, digest in digests.items()]
        with self._begin_write(db):
            db.conn.executemany(query, rows)

    @_inject_connection
    def load_unchanged_photos(self, db: Database, files: Sequence[PhotoFile]) -> list[ScannedPhoto]:
        """Return the scan results of those of `files` that are unchanged."""
        return cache_rows.read_unchanged_photos(db, files)

    @_inject_connection
    def load_photo(self, db: Database, identity: Identity, file: PhotoFile) -> ScannedPhoto | None:
        """Return the scan result of the image `identity`, as found in `file`."""
        return cache_rows.read_photo(db, identity, file)

    def load_entries(self, keys: Sequence[str], kind: str, version: int) -> list[memoryview | None]:
        """Return the packed entry of this `kind` and `version` for each of `keys`, or None.

        An unusable cache has no entries, so that the list can still be exported.
        """
        with suppress(DatabaseUnavailableError):
            return self._query_entries(keys, kind, version)
        return [None] * len(keys)

    def store_entries(self, entries: Sequence[CacheEntry]) -> None:
        """Store `entries`. An unusable cache is ignored, so that the list can still be exported."""
        with suppress(DatabaseUnavailableError):
            self.store_results(entries=entries)

    @_inject_connection
    def _query_entries(
        self, db: Database, keys: Sequence[str], kind: str, version: int
    ) -> list[memoryview | None]:
        return [
            entry
            for batch in split_batches(keys)
            for entry in cache_rows.read_entries(db, batch, kind, version)
        ]

    def load_person_exclusions(self, version: int) -> dict[str, PersonExclusion]:
        """Return every stored result of the per-person exclusion rule, by face key."""
        with suppress(DatabaseUnavailableError):
            return self._query_person_exclusions(version)
        return {}

    @_inject_connection
    def _query_person_exclusions(self, db: Database, version: int) -> dict[str, PersonExclusion]:
        query = "select key, reason, face_count from person_exclusions where version = ?"
        return {key: PersonExclusion(*row) for key, *row in db.execute(query, [version])}

    @_inject_connection
    def store_person_exclusions(
        self, db: Database, version: int, results: Mapping[str, PersonExclusion]
    ) -> None:
        rows = [(key, version, *result) for key, result in results.items()]
        with self._begin_write(db):
            db.conn.executemany("replace into person_exclusions values (?,?,?,?)", rows)

    @_inject_connection
    def load_crops(self, db: Database, keys: Sequence[str]) -> dict[str, bytes]:
        """Return the packed crops of the face `keys`, omitting missing ones."""
        return dict(query_in_batches(db, cache_rows.CROPS_QUERY, keys))

    @_inject_connection
    def store_results(
        self,
        db: Database,
        photos: Sequence[ScannedPhoto] = (),
        crops: Sequence[Crop] = (),
        entries: Sequence[CacheEntry] = (),
    ) -> None:
        """Store `photos`, `crops` and `entries` in one transaction."""
        with self._begin_write(db):
            cache_rows.add_photos(db, photos)
            cache_rows.add_crops_and_entries(db, crops, entries)

    @_inject_connection
    def load_pair_matches(self, db: Database, pairs: Sequence[str]) -> dict[str, bool]:
        """Return, for each cached key in `pairs`, whether its two files show the same shot."""
        rows = query_in_batches(db, "select pair, agree from twins where pair in ({})", pairs)
        return {pair: bool(is_match) for pair, is_match in rows}

    @_inject_connection
    def store_pair_matches(self, db: Database, matches: Mapping[str, bool]) -> None:
        with self._begin_write(db):
            db.conn.executemany("replace into twins values (?,?)", matches.items())

    @_inject_connection
    def move_directory(self, db: Database, old: str, new: str) -> None:
        """Rewrite the cached paths under the directory `old` to lie under `new`."""
        with self._begin_write(db):
            rebase_column(db, "files", "path", old, new)
            rebase_column(db, "face_tables", "folder", old, new)
            rebase_column(db, "visits", "folder", old, new)
            rebase_column(db, "sightings", "folder", old, os.path.realpath(new))

    @_inject_connection
    def load_table(self, db: Database, key: TableKey, version: int) -> tuple[list[bytes], set[str]]:
        """Return a face table's blocks, and the digests of the photos reanalysed since."""
        query = f"select block, stored_at from face_tables where {_TABLE_CONDITION} and version = ?"
        values = key.profile, os.fsencode(key.directory), key.all_faces, version
        if not (rows := db.execute(query, values).fetchall()):
            return [], set()
        digests = db.execute("select digest from reanalyses where at >= ?", [rows[0][1]])
        return [block for block, _ in rows], {digest for (digest,) in digests}

    @_inject_connection
    def store_table(self, db: Database, key: TableKey, version: int, blocks: list[bytes]) -> None:
        """Replace the blocks of the face table `key`."""
        values, now = (key.profile, os.fsencode(key.directory), key.all_faces), time.time_ns()
        rows = [(*values, number, version, now, block) for number, block in enumerate(blocks)]
        with self._begin_write(db):
            db.execute(f"delete from face_tables where {_TABLE_CONDITION}", values)
            db.conn.executemany("insert into face_tables values (?,?,?,?,?,?,?)", rows)

    @_inject_connection
    def delete_tables(self, db: Database) -> None:
        """Delete every cached face table."""
        db.execute("delete from face_tables")

    @_inject_connection
    def load_scores(self, db: Database, cache_key: str) -> bytes | None:
        """Return the packed scores, or None unless they were stored with `cache_key`."""
        row = db.execute("select block from scores where cache_key = ?", [cache_key]).fetchone()
        return bytes(row[0]) if row else None

    @_inject_connection
    def store_scores(self, db: Database, cache_key: str, block: bytes) -> None:
        with self._begin_write(db):
            db.execute("delete from scores")
            db.execute("insert into scores values (?,?)", [cache_key, block])

    @_inject_connection
    def load_taste(self, db: Database, profile: int, cache_key: str) -> bytes | None:
        """Return the packed taste of `profile`, or None unless it was stored with `cache_key`."""
        query = "select taste from tastes where profile = ? and recipe = ?"
        row = db.execute(query, [profile, cache_key]).fetchone()
        return bytes(row[0]) if row else None

    @_inject_connection
    def store_taste(self, db: Database, profile: int, cache_key: str, taste: bytes) -> None:
        with self._begin_write(db):
            db.execute("replace into tastes values (?,?,?)", [profile, cache_key, taste])

    @_inject_connection
    def store_occurrences(self, db: Database, occurrences: Iterable[PhotoOccurrence]) -> None:
        """Record which profile scanned which photo in which directory, for later erasure."""
        rows = [
            (occurrence.profile, os.fsencode(occurrence.directory), occurrence.digest)
            for occurrence in occurrences
        ]
        with self._begin_write(db):
            db.conn.executemany("insert or ignore into sightings values (?,?,?)", rows)

    @_inject_connection
    def load_occurrences(self, db: Database) -> list[PhotoOccurrence]:
        rows = db.execute("select profile, folder, digest from sightings")
        return [
            PhotoOccurrence(profile, os.fsdecode(directory), digest)
            for profile, directory, digest in rows
        ]

    @_inject_connection
    def load_visit(self, db: Database, profile: int, directory: str) -> set[str]:
        """Return the digests of the photos that `profile` has been shown in `directory`."""
        query = "select digests from visits where profile = ? and folder = ?"
        row = db.execute(query, [profile, os.fsencode(directory)]).fetchone()
        return set(row[0].split()) if row else set()

    @_inject_connection
    def store_visit(
        self, db: Database, profile: int, directory: str, digests: Iterable[str]
    ) -> None:
        with self._begin_write(db):
            values = [profile, os.fsencode(directory), " ".join(digests)]
            db.execute("replace into visits values (?,?,?)", values)

    @_inject_connection
    def load_digests_by_key(self, db: Database) -> dict[str, str]:
        """Return the digest of the source photo of each cached key."""
        return dict(db.execute("select key, digest from origins"))

    def is_outdated(self) -> bool:
        """Return whether another instance has erased data since this one was created."""
        return self._load_erasure_time() > self._erasure_time

    @_inject_connection
    def invalidate_other_writers(self, db: Database) -> None:
        """Record a new erasure time, so that scans elsewhere cannot write erased photos back."""
        with begin_transaction(db):
            self._erasure_time = max(time.time_ns(), _read_erasure_time(db) + 1)
            db.execute("delete from erasures")
            db.execute("insert into erasures values (?)", [self._erasure_time])

    @_inject_connection
    def erase_photos(
        self,
        db: Database,
        digests: Collection[str],
        keys: Collection[str] = (),
        paths: Collection[str] = (),
        occurrences: Collection[PhotoOccurrence] = (),
    ) -> None:
        """Delete all data derived from the photos `digests` and the faces `keys`.

        Also delete the file records of `paths`, and `occurrences`.
        """
        occurrence_rows = [
            (occurrence.profile, os.fsencode(occurrence.directory), occurrence.digest)
            for occurrence in occurrences
        ]
        execute_many = db.conn.executemany
        with begin_transaction(db):
            execute_many("delete from files where path = ?", zip(map(os.fsencode, paths)))
            execute_many(
                "delete from sightings where (profile, folder, digest) = (?,?,?)", occurrence_rows
            )
            cache_rows.erase_photos(db, digests, keys)
            for table in ("face_tables", "scores", "tastes", "twins", "visits"):
                db.execute(f"delete from {table}")
        db.execute("pragma wal_checkpoint(truncate)")

    def retain_photos(self, digests: Collection[str]) -> None:
        """Recreate the cache with only the photos `digests`.

        If they are few, this is faster than securely deleting all other rows.
        """
        rows_by_table = self._read_photo_rows(digests)
        with suppress(PermissionError):  # Windows cannot delete a file that is open elsewhere.
            self.clear()
        self.invalidate_other_writers()
        self._restore_rows(rows_by_table)

    @_inject_connection
    def _read_photo_rows(self, db: Database, digests: Collection[str]) -> dict[str, list[Any]]:
        values = {"digests": json.dumps(list(digests)), "keys": "[]"}
        return {
            table: db.execute(f"select * from {table} where {condition}", values).fetchall()
            for table, condition in cache_rows.PHOTO_CONDITIONS.items()
        }

    @_inject_connection
    def _restore_rows(self, db: Database, rows_by_table: Mapping[str, list[Any]]) -> None:
        with self._begin_write(db):
            for table, rows in rows_by_table.items():
                if rows:
                    placeholders = ",".join("?" * len(rows[0]))
                    db.conn.executemany(
                        f"insert or ignore into {table} values ({placeholders})", rows
                    )

    @_inject_connection
    def _load_erasure_time(self, db: Database) -> int:
        return _read_erasure_time(db)

    @contextmanager
    def _begin_write(self, db: Database) -> Iterator[None]:
        """Open a write transaction. Raise `ConcurrentErasureError` if this instance is outdated."""
        with begin_transaction(db):
            if _read_erasure_time(db) > self._erasure_time:
                raise ConcurrentErasureError
            yield


def _read_erasure_time(db: Database) -> int:
    return int(db.execute("select max(at) from erasures").fetchone()[0] or 0)
