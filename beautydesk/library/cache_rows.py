"""Read and write a photo's cache rows. Each function runs in its caller's transaction."""

import bisect
import json
import operator
import os
import time
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple, Self

from sqlite_utils import Database

from beautydesk.faces.face import Face
from beautydesk.library.database import query_in_batches
from beautydesk.photos.find import PhotoFile
from beautydesk.photos.identity import Identity
from beautydesk.photos.shot_metadata import BracketExposure, ShotMetadata
from beautydesk.util import cache_keys
from beautydesk.util.skip_reasons import SkipReason

FILE_COLUMNS = "path, size, modified, change_stamp"
"""The columns of `files` that hold a `PhotoFile`."""
CROPS_QUERY = "select key, jpeg from crops where key in ({})"
_PHOTO_CONDITION = "digest in (select value from json_each(:digests))"
_FACE_CONDITION = f"""key in (
    select key from origins where {_PHOTO_CONDITION} union select value from json_each(:keys))"""
PHOTO_CONDITIONS = {
    **dict.fromkeys(("crops", "vectors", "person_exclusions", "origins"), _FACE_CONDITION),
    **dict.fromkeys(("files", "analyses", "reanalyses", "outlines", "sightings"), _PHOTO_CONDITION),
}
"""For each table, the SQL condition for rows of the photos `:digests` and the faces `:keys`."""
_PHOTO_COLUMNS = """digest, orientation, every_face, problem, aspect,
    key, number, outline, key in (select key from crops)"""
_FACES_JOIN = "left join outlines using (digest, orientation) where version = ?"
_GET_NUMBER = operator.attrgetter("number")


class CachedFile(NamedTuple):
    file: PhotoFile
    identity: Identity
    file_digest: str | None = None
    """Computed only while the library has faces that are keyed by a whole-file digest."""


class ScannedPhoto(NamedTuple):
    """The result of face detection in one file."""

    file: PhotoFile
    identity: Identity
    faces: list[Face]
    """Largest first."""
    all_faces: bool
    """False if small faces were not searched for."""
    skip_reason: SkipReason | None = None
    aspect_ratio: float = 1
    """Width divided by height of the upright image."""
    metadata: ShotMetadata = ShotMetadata()
    """Stored per file, because files with the same image may have different tags."""

    def copy_for_file(self, file: PhotoFile) -> Self:
        """Return this result for `file`, which holds the same image."""
        faces = [face._replace(path=file.path) for face in self.faces]
        return self._replace(file=file, faces=faces)

    def is_sufficient(self, all_faces: bool) -> bool:
        """Return whether this result satisfies a scan with the option `all_faces`."""
        return self.all_faces or not all_faces

    def is_superset_of(self, other: ScannedPhoto) -> bool:
        """Return whether this result is as complete as `other` and has all of its faces."""
        keys = {face.key for face in self.faces}
        return self.is_sufficient(other.all_faces) and keys >= {face.key for face in other.faces}


class Crop(NamedTuple):
    face: Face
    jpeg: bytes


class CacheEntry(NamedTuple):
    """Packed values for a face or, if `key` equals `digest`, for a whole photo."""

    key: str
    digest: str
    kind: str
    version: int
    packed: bytes


class PersonExclusion(NamedTuple):
    """The result of the per-person exclusion rule for one face."""

    reason: int
    face_count: int
    """How many of the person's faces the result is based on."""


class PhotoOccurrence(NamedTuple):
    """A record that a profile scanned a photo in a directory."""

    profile: int
    directory: str
    """The real path of the directory that contained the photo."""
    digest: str


class TableKey(NamedTuple):
    """Identifies a cached face table."""

    profile: int
    directory: str
    all_faces: bool


def parse_file_row(row: Sequence[Any]) -> CachedFile:
    path, size, modified, change_stamp, digest, orientation, file_digest = row
    file = PhotoFile(os.fsdecode(path), size, modified, change_stamp)
    return CachedFile(file, Identity(digest, orientation), file_digest)


def read_unchanged_photos(db: Database, files: Sequence[PhotoFile]) -> list[ScannedPhoto]:
    """Return the results for those of `files` whose size, mtime and stamp are as stored."""
    files_by_path = {os.fsencode(file.path): file for file in files}
    query = f"""select {FILE_COLUMNS}, capture_time, bracket, {_PHOTO_COLUMNS}
        from files join analyses using (digest, orientation) {_FACES_JOIN} and path in ({{}})"""
    rows = query_in_batches(db, query, list(files_by_path), [cache_keys.DETECTION])
    return _parse_photos(
        (file, row[4:]) for row in rows if (file := files_by_path[row[0]])[1:] == row[1:4]
    )


def read_photo(db: Database, identity: Identity, file: PhotoFile) -> ScannedPhoto | None:
    """Return the result for the image `identity`, as found in `file`, without metadata."""
    query = f"""select null, null, {_PHOTO_COLUMNS}
        from analyses {_FACES_JOIN} and (digest, orientation) = (?,?)"""
    rows = db.conn.execute(query, [cache_keys.DETECTION, *identity])
    return next(iter(_parse_photos((file, row) for row in rows)), None)


def _parse_photos(rows: Iterable[tuple[PhotoFile, Sequence[Any]]]) -> list[ScannedPhoto]:
    """Group `rows` by file, omitting any photo with a missing crop.

    A row holds the capture time, the bracket exposure and `_PHOTO_COLUMNS`.
    """
    photos: dict[str, ScannedPhoto] = {}
    incomplete_paths = set()
    for file, row in rows:
        capture_time, bracket, digest, orientation, all_faces, reason, aspect_ratio = row[:7]
        key, number, geometry, has_crop = row[7:]
        if not (photo := photos.get(file.path)):
            skip_reason = reason and SkipReason.__members__.get(reason)
            identity = Identity(digest, orientation)
            metadata = ShotMetadata(capture_time, bracket and BracketExposure(*json.loads(bracket)))
            photo = photos[file.path] = ScannedPhoto(
                file, identity, [], bool(all_faces), skip_reason, aspect_ratio, metadata
            )
        if has_crop:
            face = Face(key, digest, number, geometry, file.path, orientation)
            bisect.insort(photo.faces, face, key=_GET_NUMBER)
        elif key:
            incomplete_paths.add(file.path)
    return [photo for path, photo in photos.items() if path not in incomplete_paths]


def add_photos(db: Database, photos: Sequence[ScannedPhoto]) -> None:
    """Store `photos`. Faces are kept as they are where a concurrent scan has stored a superset."""
    execute = db.conn.execute
    for photo in photos:
        file, identity, (capture_time, exposure) = photo.file, photo.identity, photo.metadata
        bracket = exposure and json.dumps(exposure)
        file_row = (os.fsencode(file.path), *file[1:], *identity, capture_time, bracket)
        execute(
            f"""replace into files ({FILE_COLUMNS}, digest, orientation, capture_time, bracket)
                values (?,?,?,?,?,?,?,?)""",
            file_row,
        )
        if (existing := read_photo(db, identity, photo.file)) and existing.is_superset_of(photo):
            continue
        if existing:
            execute("replace into reanalyses values (?,?)", [identity.digest, time.time_ns()])
        reason = photo.skip_reason.name if photo.skip_reason else None
        row = (*identity, cache_keys.DETECTION, photo.all_faces, reason, photo.aspect_ratio)
        execute("replace into analyses values (?,?,?,?,?,?)", row)
        execute("delete from outlines where digest = ? and orientation = ?", identity)
        db.conn.executemany(
            "insert or ignore into outlines values (?,?,?,?,?)",
            [(*identity, face.number, face.key, face.geometry) for face in photo.faces],
        )


def read_entries(
    db: Database, keys: Sequence[str], kind: str, version: int
) -> list[memoryview | None]:
    """Return the packed entry of this `kind` and `version` for each of `keys`, or None.

    SQLite aggregates the entries into one row, so the GIL is released once instead of once per key.
    """
    query = """select json_group_array(keys.key), json_group_array(length(cast(vector as blob))),
        cast(group_concat(vector, '') as blob) from json_each(?) as keys
        cross join vectors on vectors.key = keys.value and kind = ? and version = ?"""
    indices, sizes, data = db.conn.execute(query, [json.dumps(keys), kind, version]).fetchone()
    entries: list[memoryview | None] = [None] * len(keys)
    view, end = memoryview(data or b""), 0
    for index, size in zip(json.loads(indices), json.loads(sizes), strict=True):
        entries[index] = view[end : (end := end + (size or 0))]
    return entries


def add_crops_and_entries(
    db: Database, crops: Sequence[Crop], entries: Sequence[CacheEntry]
) -> None:
    """Store `crops` and `entries`, and the source photo of each."""
    execute_many = db.conn.executemany
    stored = dict(query_in_batches(db, CROPS_QUERY, [face.key for face, _ in crops]))
    changed = {face.key: jpeg for face, jpeg in crops if stored.get(face.key) != jpeg}
    execute_many("replace into crops values (?,?)", changed.items())
    # Derived from the replaced crops.
    execute_many("delete from vectors where key = ?", zip(changed))
    execute_many(
        "replace into vectors (key, kind, version, vector) values (?,?,?,?)",
        [(entry.key, entry.kind, entry.version, entry.packed) for entry in entries],
    )
    digests_by_key = {entry.key: entry.digest for entry in entries}
    digests_by_key |= {face.key: face.digest for face, _ in crops}
    execute_many("replace into origins values (?,?)", digests_by_key.items())


def erase_photos(db: Database, digests: Collection[str], keys: Collection[str]) -> None:
    values = {"digests": json.dumps(list(digests)), "keys": json.dumps(list(keys))}
    for table, condition in PHOTO_CONDITIONS.items():
        db.execute(f"delete from {table} where {condition}", values)
