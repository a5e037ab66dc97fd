"""The library: profiles, their decisions, and the crop of every decided face."""

import json
import os
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from sqlite_utils import Database

from beautydesk.faces.face import LEGACY_ORIENTATION, Face
from beautydesk.library import decision_rows, face_rows, history, path_rows, profile_names, schema
from beautydesk.library.database import (
    CorruptDatabaseError,
    begin_transaction,
    open_database,
    query_in_batches,
)
from beautydesk.library.records import BookmarkValues, DecidedFace, Profile, Snapshot
from beautydesk.sorting.decisions import Change
from beautydesk.util.errors import CorruptLibraryError, UserError


class WriteResult(NamedTuple):
    change: Change
    old_revision: str
    """The revision before the write, which reveals a write by another process."""
    new_revision: str | None


class ProfileStatus(NamedTuple):
    """The state that the GUI polls to detect changes to its profile."""

    profile: Profile | None
    revision: str | None
    directories: list[str]
    can_undo: bool


class Library:
    """The library database. Thread-safe; each method is one transaction."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open_connection() as db:
            schema.migrate_schema(db, path)

    def list_profiles(self) -> list[Profile]:
        """Return all profiles, the most recently opened first."""
        with self._begin_read() as db:
            return _query_profiles(db, "true")

    def get_last_opened(self) -> Profile | None:
        """Return the profile most recently opened in the GUI, or None."""
        with self._begin_read() as db:
            return next(iter(_query_profiles(db, "used")), None)

    def create_profile(
        self, name: str, change: Change | None = None, decided_faces: Iterable[DecidedFace] = ()
    ) -> Profile:
        """Create the profile `name`, with `change` as its initial decisions."""
        with self._begin_write() as db:
            return _insert_profile(db, name, change, decided_faces)

    def write_by_name(
        self, name: str, change: Change | None = None, decided_faces: Iterable[DecidedFace] = ()
    ) -> Profile:
        """Write `change` to the profile `name`, creating the profile if it does not exist.

        Another process may have created it since the caller checked.
        """
        with self._begin_write() as db:
            profile = _find_profile(db, name)
            if profile and change:
                _write_change(db, profile, change, decided_faces)
            return profile or _insert_profile(db, name, change, decided_faces)

    def rename_profile(self, profile: Profile, name: str) -> Profile:
        with self._begin_write() as db:
            name = _validate_unique_name(db, name, profile.id)
            db.execute("update profiles set name = ? where id = ?", [name, profile.id])
        return profile._replace(name=name)

    def set_features(self, profile: Profile, features: str) -> Profile:
        with self._begin_write() as db:
            db.execute("update profiles set features = ? where id = ?", [features, profile.id])
        return profile._replace(features=features)

    def get_token(self, profile: Profile) -> str | None:
        """Return the token that `profile` shares with its saved files, if it has one."""
        with self._begin_read() as db:
            row = db.execute("select token from tokens where profile = ?", [profile.id]).fetchone()
            return row[0] if row else None

    def add_token(self, profile: Profile, token: str) -> None:
        """Give `profile` the `token`, unless it has one or another profile has this one."""
        with self._begin_write() as db:
            db.execute("insert or ignore into tokens values (?,?)", [profile.id, token])

    def mark_opened(self, profile: Profile) -> None:
        with self._begin_write() as db:
            db.execute("update profiles set used = ? where id = ?", [time.time_ns(), profile.id])

    def get_status(self, profile: Profile) -> ProfileStatus:
        with self._begin_read() as db:
            return ProfileStatus(
                next(iter(_query_profiles(db, "id = ?", profile.id)), None),
                decision_rows.read_revision(db, profile.id),
                _query_directories(db, profile),
                history.can_undo(db, profile.id),
            )

    def load_snapshot(self, profile: Profile) -> Snapshot:
        with self._begin_read() as db:
            decisions = decision_rows.read_decisions(db, profile.id)
            revision = decision_rows.read_revision(db, profile.id)
            return Snapshot(profile, decisions, revision, face_rows.read_faces(db))

    def write_change(
        self, profile: Profile, change: Change, decided_faces: Iterable[DecidedFace]
    ) -> WriteResult:
        """Commit `change` as one undo step. `decided_faces` must include its new faces."""
        with self._begin_write() as db:
            return _write_change(db, profile, change, decided_faces)

    def replay_step(self, profile: Profile, redo: bool) -> WriteResult | None:
        """Undo one step or, if `redo`, redo one. Return None if there is no such step."""
        with self._begin_write() as db:
            old_revision = _require_revision(db, profile)
            change = history.replay_step(db, profile.id, redo)
            new_revision = decision_rows.read_revision(db, profile.id)
            return None if change is None else WriteResult(change, old_revision, new_revision)

    def load_faces(self) -> dict[str, Face]:
        """Return the faces of all profiles, by key."""
        with self._begin_read() as db:
            return face_rows.read_faces(db)

    def has_file_keyed_faces(self) -> bool:
        """Return whether any face is still identified by a whole-file digest."""
        with self._begin_read() as db:
            query = "select 1 from faces where orientation = ?"
            return bool(db.execute(query, [LEGACY_ORIENTATION]).fetchone())

    def get_flagged_digests(self) -> set[str]:
        """Return the digests of the photos that any profile has flagged."""
        with self._begin_read() as db:
            return {digest for (digest,) in db.execute("select digest from flags")}

    def copy_flags(self, old_digest: str, new_digest: str) -> None:
        """Copy flags from a photo to its edit `new_digest`, unless the profile has flagged that."""
        with self._begin_write() as db:
            query = (
                "insert or ignore into flags select profile, ?, flag from flags where digest = ?"
            )
            cursor = db.execute(f"{query} returning profile", [new_digest, old_digest])
            for (profile,) in cursor.fetchall():
                decision_rows.renew_revision(db, profile)

    def load_crops(self, keys: Sequence[str]) -> dict[str, bytes]:
        with self._begin_read() as db:
            return dict(query_in_batches(db, "select key, jpeg from crops where key in ({})", keys))

    def get_cropless_keys(self) -> set[str]:
        """Return the keys of the faces that are stored without a crop."""
        with self._begin_read() as db:
            return {
                key for (key,) in db.execute("select key from faces except select key from crops")
            }

    def update_faces(self, faces: Iterable[Face], unavailable: Iterable[Face] = ()) -> None:
        """Update the rows of `faces`, and record the paths of `unavailable` as alternates."""
        with self._begin_write() as db:
            face_rows.update_faces(db, faces)
            db.conn.executemany(
                "insert or ignore into other_paths select key, ? from faces where key = ?",
                [(os.fsencode(face.path), face.key) for face in unavailable],
            )

    def reassign_faces(self, faces: Iterable[Face]) -> None:
        """Store the new digests of `faces`, and make every open session reload them."""
        with self._begin_write() as db:
            face_rows.update_faces(db, faces)
            decision_rows.renew_all_revisions(db)

    def upgrade_faces(self, faces: Iterable[Face]) -> None:
        """Store the digests and orientations of `faces` that still use a whole-file digest."""
        with self._begin_write() as db:
            db.conn.executemany(
                "update faces set digest = ?, orientation = ? where key = ? and orientation = ?",
                [(face.digest, face.orientation, face.key, LEGACY_ORIENTATION) for face in faces],
            )

    def get_alternate_paths(self) -> list[tuple[str, str]]:
        """Return (digest, path) for each path that was unavailable when a copy was found."""
        with self._begin_read() as db:
            return path_rows.read_alternate_paths(db)

    def get_directory_identities(self) -> dict[str, str]:
        """Return the `get_directory_identity` value of each scanned directory, by path."""
        with self._begin_read() as db:
            return path_rows.read_directory_identities(db)

    def store_directory_identities(self, identities: Mapping[str, str]) -> None:
        with self._begin_write() as db:
            rows = [(os.fsencode(path), identity) for path, identity in identities.items()]
            db.conn.executemany("replace into places values (?,?)", rows)

    def delete_paths(self, paths: Collection[str]) -> None:
        """Delete `paths` from the directory identities and the alternate paths."""
        with self._begin_write() as db:
            for table in ("places", "other_paths"):
                query = f"delete from {table} where path = ?"
                db.conn.executemany(query, zip(map(os.fsencode, paths)))

    def move_directory(self, old: str, new: str) -> None:
        with self._begin_write() as db:
            path_rows.move_directory(db, old, new)

    def merge_faces(self, old_key: str, new_key: str) -> None:
        """Move decisions from `old_key` to `new_key`, which identify the same face."""
        with self._begin_write() as db:
            if profiles := face_rows.find_mergeable_profiles(db, old_key, new_key):
                for profile in profiles:
                    face_rows.replace_key(db, profile, old_key, new_key)
                    decision_rows.renew_revision(db, profile)
                history.clear_referencing_histories(db, {old_key}, set())
                face_rows.delete_unreferenced(db, [old_key])

    def list_directories(self, profile: Profile) -> list[str]:
        """Return the directories that supply the faces for `profile` to sort."""
        with self._begin_read() as db:
            return _query_directories(db, profile)

    def add_directory(self, profile: Profile, directory: str) -> None:
        with self._begin_write() as db:
            db.execute(
                "insert or ignore into folders select id, ? from profiles where id = ?",
                [os.fsencode(directory), profile.id],
            )

    def remove_directory(self, profile: Profile, directory: str) -> None:
        with self._begin_write() as db:
            values = [profile.id, os.fsencode(directory)]
            db.execute("delete from folders where profile = ? and path = ?", values)

    def get_forgotten_fingerprints(self) -> set[str]:
        """Return the fingerprints of the directories that scans exclude."""
        with self._begin_read() as db:
            return {digest for (digest,) in db.execute("select folder from forgotten")}

    def mark_forgotten(self, fingerprints: Iterable[str], directories: Set[str]) -> None:
        """Exclude `fingerprints` from scans, and remove `directories` from every profile."""
        with self._begin_write() as db:
            db.conn.executemany("insert or ignore into forgotten values (?)", zip(fingerprints))
            db.conn.executemany(
                "delete from folders where path = ?", zip(map(os.fsencode, directories))
            )
            path_rows.remove_from_bookmarks(db, directories)

    def unmark_forgotten(self, fingerprints: Iterable[str]) -> None:
        """Include the directories with these `fingerprints` in scans again."""
        with self._begin_write() as db:
            db.conn.executemany("delete from forgotten where folder = ?", zip(fingerprints))

    def count_decisions(self, keys: Collection[str], digests: Collection[str]) -> int:
        with self._begin_read() as db:
            return face_rows.count_decisions(db, keys, digests)

    def erase_photos(self, keys: Set[str], digests: Set[str]) -> None:
        """Delete the faces `keys`, the photos `digests` and their decisions from every profile."""
        with self._begin_write() as db:
            history.clear_referencing_histories(db, keys, digests)
            face_rows.erase_faces(db, keys, digests)
            path_rows.remove_from_bookmarks(db, {*keys, *digests})
            decision_rows.renew_all_revisions(db)
            _finish_erasure(db)

    def delete_profile(self, profile: Profile) -> None:
        with self._begin_write() as db:
            db.execute("delete from profiles where id = ?", [profile.id])
            _finish_erasure(db)

    def get_erasure_time(self) -> int:
        """Return the time of the last erasure in nanoseconds, or 0.

        Backups older than that contain erased data.
        """
        with self._begin_read() as db:
            return int(db.execute("select max(at) from erasures").fetchone()[0] or 0)

    def load_bookmark(self, profile: Profile) -> BookmarkValues:
        with self._begin_read() as db:
            row = db.execute("select bookmark from profiles where id = ?", [profile.id]).fetchone()
            return dict(json.loads(row[0])) if row else {}

    def update_bookmark(self, profile: Profile, updates: BookmarkValues) -> None:
        """Merge `updates` into the bookmark of `profile`."""
        with self._begin_write() as db:
            values = [json.dumps(updates), profile.id]
            db.execute(
                "update profiles set bookmark = json_patch(bookmark, ?) where id = ?", values
            )

    def create_corruption_error(self) -> CorruptLibraryError:
        return CorruptLibraryError(
            f"{self.path} is damaged. Restart BeautyDesk, or run `beautydesk recover`,"
            " to keep it aside and return to the latest backup."
        )

    @contextmanager
    def _open_connection(self) -> Iterator[Database]:
        try:
            with open_database(self.path) as db:
                yield db
        except CorruptDatabaseError as error:
            raise self.create_corruption_error() from error

    @contextmanager
    def _begin_read(self) -> Iterator[Database]:
        with self._open_connection() as db, db.atomic():
            yield db

    @contextmanager
    def _begin_write(self) -> Iterator[Database]:
        with self._open_connection() as db, begin_transaction(db):
            yield db


def _query_profiles(db: Database, condition: str, *values: object) -> list[Profile]:
    query = f"select id, name, features from profiles where {condition} order by used desc, id"
    return [Profile(*row) for row in db.execute(query, values)]


def _find_profile(db: Database, name: str) -> Profile | None:
    by_name = {
        profile_names.to_comparison_key(profile.name): profile
        for profile in _query_profiles(db, "true")
    }
    return by_name.get(profile_names.to_comparison_key(name))


def _insert_profile(
    db: Database, name: str, change: Change | None, decided_faces: Iterable[DecidedFace]
) -> Profile:
    name = _validate_unique_name(db, name)
    cursor = db.execute("insert into profiles (name) values (?)", [name])
    profile = Profile(cursor.lastrowid or 0, name)
    face_rows.add_faces(db, decided_faces)
    decision_rows.write_change(db, profile.id, change or Change(""))
    return profile


def _write_change(
    db: Database, profile: Profile, change: Change, decided_faces: Iterable[DecidedFace]
) -> WriteResult:
    old_revision = _require_revision(db, profile)
    face_rows.add_faces(db, decided_faces)
    history.record_step(db, profile.id, decision_rows.write_change(db, profile.id, change))
    return WriteResult(change, old_revision, decision_rows.read_revision(db, profile.id))


def _query_directories(db: Database, profile: Profile) -> list[str]:
    rows = db.execute("select path from folders where profile = ? order by path", [profile.id])
    return [os.fsdecode(path) for (path,) in rows]


def _require_revision(db: Database, profile: Profile) -> str:
    revision = decision_rows.read_revision(db, profile.id)
    if revision is None:
        raise UserError(f"The profile “{profile.name}” has been deleted. Choose another.")
    return revision


def _validate_unique_name(db: Database, name: str, profile_id: int = 0) -> str:
    name = profile_names.validate_name(name)
    if (existing := _find_profile(db, name)) and existing.id != profile_id:
        raise UserError(f"There is already a profile named “{name}”. Choose another name.")
    return name


def _finish_erasure(db: Database) -> None:
    face_rows.delete_unreferenced(db, face_rows.read_faces(db))
    db.execute("delete from erasures")
    db.execute("insert into erasures values (?)", [time.time_ns()])
