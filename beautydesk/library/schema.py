"""The library's schema, described in docs/contributing.md.

A released migration never changes, nor does its `name`, which each library records.
"""

import json
import os
import struct
from pathlib import Path

from sqlite_utils import Database, Migrations

from beautydesk.library.database import CorruptDatabaseError, begin_transaction
from beautydesk.util import resources
from beautydesk.util.digests import get_directory_identity
from beautydesk.util.errors import UserError

SCHEMA_VERSION = 5
_PROFILE_COLUMN = "profile integer not null references profiles on delete cascade"
migrations = Migrations("beautydesk")


@migrations(name="format_1")
def create_initial_tables(db: Database) -> None:
    for table in (
        """profiles (
            id integer primary key autoincrement, name text not null unique collate nocase,
            used integer not null default 0, revision text not null default '',
            features text not null default 'siglip', bookmark text not null default '{}')""",
        """faces (
            key text primary key, digest text not null, number integer not null,
            outline blob not null, path blob not null)""",
        "crops (key text primary key references faces on delete cascade, jpeg blob not null)",
        f"""placements (
            {_PROFILE_COLUMN}, face text not null references faces,
            bin integer not null check (bin between -1 and 10), turn integer not null,
            rating real, hint real not null, primary key (face, profile))""",
        f"""comparisons (
            {_PROFILE_COLUMN}, first text not null, second text not null check (first != second),
            outcome text not null check (outcome in ('win', 'tie', 'skip')),
            turn integer not null, primary key (profile, first, second))""",
        f"folders ({_PROFILE_COLUMN}, path blob not null, primary key (profile, path))",
    ):
        db.execute(f"create table {table}")
    db.execute("pragma user_version = 1")


@migrations(name="format_2")
def add_forgotten_directories(db: Database) -> None:
    db.execute("create table forgotten (folder text primary key)")
    db.execute("pragma user_version = 2")


@migrations(name="format_3")
def add_flags_and_history(db: Database) -> None:
    for statement in (
        "alter table faces add column orientation integer not null default 0",
        "create index faces_by_digest on faces (digest)",
        f"""create table flags (
            {_PROFILE_COLUMN}, digest text not null,
            flag text not null check (flag in ('pick', 'reject')),
            primary key (profile, digest))""",
        f"create table adults ({_PROFILE_COLUMN}, face text not null references faces,"
        " primary key (face, profile))",
        f"""create table history (
            id integer primary key, {_PROFILE_COLUMN}, undone integer not null,
            change text not null)""",
        """create table history_faces (
            step integer not null references history on delete cascade, face text not null,
            primary key (step, face))""",
        "create index history_by_face on history_faces (face)",
        "create table erasures (at integer not null)",
        "pragma user_version = 3",
    ):
        db.execute(statement)
    _record_compared_faces(db)
    for profile, text in db.execute("select id, bookmark from profiles").fetchall():
        bookmark = json.loads(text)
        for name in bookmark.keys() & {"page", "mode"}:  # These were stored as UI labels.
            bookmark[name] = [label.lower() for label in bookmark[name]]
        if "recent" in bookmark:
            bookmark["recent"] = [_relocate_samples(directory) for directory in bookmark["recent"]]
        db.execute("update profiles set bookmark = ? where id = ?", [json.dumps(bookmark), profile])
    for (path,) in db.execute("select distinct path from folders").fetchall():
        new_path = os.fsencode(_relocate_samples(os.fsdecode(path)))
        db.execute("update or replace folders set path = ? where path = ?", [new_path, path])
    for key, path in db.execute("select key, path from faces").fetchall():
        directory, name = os.path.split(os.fsdecode(path))
        if (new_directory := _relocate_samples(directory)) != directory:
            db.execute(
                "update faces set path = ? where key = ?", [bytes(Path(new_directory, name)), key]
            )


@migrations(name="format_4")
def add_persons_and_directory_identities(db: Database) -> None:
    for statement in (
        f"""create table rivals (
            {_PROFILE_COLUMN}, first text not null, second text not null check (first != second),
            outcome text not null check (outcome in ('win', 'tie', 'skip')),
            turn integer not null, primary key (profile, first, second))""",
        f"""create table labels (
            {_PROFILE_COLUMN}, face text not null references faces,
            person text not null, name text not null,
            primary key (face, profile))""",
        f"""create table subjects (
            {_PROFILE_COLUMN}, face text not null references faces, turn integer not null,
            primary key (face, profile))""",
        "create table places (path blob primary key, identity text not null)",
        """create table other_paths (
            face text not null references faces on delete cascade, path blob not null,
            primary key (face, path))""",
        "pragma user_version = 4",
    ):
        db.execute(statement)
    directories = {os.path.dirname(path) for (path,) in db.execute("select path from faces")}
    directories |= {path for (path,) in db.execute("select path from folders")}
    identities = [
        (path, get_directory_identity(path)) for path in directories if os.path.isabs(path)
    ]
    db.conn.executemany("insert into places values (?,?)", identities)


@migrations(name="format_5")
def add_trait_preferences_and_tokens(db: Database) -> None:
    for statement in (
        f"""create table trait_preferences (
            {_PROFILE_COLUMN}, trait text not null,
            preference text not null check (preference in ('more', 'less', 'ignore')),
            primary key (profile, trait))""",
        f"""create table distinct_pairs (
            {_PROFILE_COLUMN}, first text not null references faces,
            second text not null references faces check (first != second),
            primary key (first, second, profile))""",
        "create index distinct_pairs_by_second on distinct_pairs (second)",
        f"create table tokens ({_PROFILE_COLUMN} primary key, token text not null unique)",
        "pragma user_version = 5",
    ):
        db.execute(statement)


def _record_compared_faces(db: Database) -> None:
    """Insert a placeholder row for each compared face that has none.

    Restoring a face deleted its row but kept its comparisons, which erasure could then not find.
    """
    unrecorded = db.execute(
        "select first from comparisons union select second from comparisons"
        " except select key from faces"
    )
    for (key,) in unrecorded.fetchall():
        digest, x, y = key.split(":")
        geometry = struct.pack("<13f", int(x) / 1000, int(y) / 1000, *[0] * 11)
        db.execute("insert into faces values (?, ?, 1, ?, x'', 0)", [key, digest, geometry])


def _relocate_samples(directory: str) -> str:
    """Return this installation's samples directory if `directory` is one, else `directory`."""
    is_samples = Path(directory).match("beautydesk/resources/samples")
    return str(resources.SAMPLES_DIRECTORY) if is_samples else directory


def migrate_schema(db: Database, path: Path) -> None:
    """Migrate `db` to `SCHEMA_VERSION`. Raise, without writing, if it is newer or corrupt."""
    version = db.execute("pragma user_version").fetchone()[0]
    if db.table_names() and not migrations.applied(db):
        raise CorruptDatabaseError(f"{path} is not a BeautyDesk library.")
    if version > SCHEMA_VERSION:
        raise UserError(
            f"{path} was written by a newer BeautyDesk: its format is {version}, and this version"
            f" reads up to {SCHEMA_VERSION}. Update BeautyDesk to open it."
        )
    if db.execute("pragma quick_check(1)").fetchone()[0] != "ok":
        raise CorruptDatabaseError(f"{path} is damaged: it fails SQLite’s integrity check.")
    if version < SCHEMA_VERSION:
        with begin_transaction(db):
            migrations.apply(db)
