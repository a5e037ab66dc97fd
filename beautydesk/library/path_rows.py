"""Read and rewrite stored paths. Each function runs in its caller's transaction."""

import json
import os
from collections.abc import Callable, Set

from sqlite_utils import Database


def read_directory_identities(db: Database) -> dict[str, str]:
    rows = db.execute("select path, identity from places")
    return {os.fsdecode(path): identity for path, identity in rows}


def read_alternate_paths(db: Database) -> list[tuple[str, str]]:
    rows = db.execute("select digest, other.path from other_paths other join faces on face = key")
    return [(digest, os.fsdecode(path)) for digest, path in rows]


def move_directory(db: Database, old: str, new: str) -> None:
    """Rewrite every stored path under the directory `old` to lie under `new`."""
    for table in ("faces", "other_paths", "folders", "places"):
        rebase_column(db, table, "path", old, new)
    _edit_bookmarks(
        db, lambda paths: list(dict.fromkeys(rebase_path(path, old, new) for path in paths))
    )


def rebase_path(path: str, old: str, new: str) -> str:
    """Return `path` with its directory prefix `old` replaced by `new`, if it has that prefix."""
    is_inside = path == old or path.startswith(os.path.join(old, ""))
    return new + path[len(old) :] if is_inside else path


def rebase_column(db: Database, table: str, column: str, old: str, new: str) -> None:
    """Apply `rebase_path` to every value of `column` in `table`."""

    def rebase_encoded(path: bytes) -> bytes:
        return os.fsencode(rebase_path(os.fsdecode(path), old, new))

    db.conn.create_function("rebase", 1, rebase_encoded)
    assignment = f"{column} = rebase({column}) where {column} != rebase({column})"
    db.execute(f"update or replace {table} set {assignment}")


def remove_from_bookmarks(db: Database, removed: Set[str]) -> None:
    """Remove the values in `removed` from every bookmark.

    `removed` contains directories, face keys, or the digests that prefix face keys.
    """

    def is_retained(value: str) -> bool:
        return value not in removed and value.partition(":")[0] not in removed

    _edit_bookmarks(db, lambda values: list(filter(is_retained, values)))


def _edit_bookmarks(db: Database, edit: Callable[[list[str]], list[str]]) -> None:
    for profile, text in db.execute("select id, bookmark from profiles").fetchall():
        bookmark = {name: edit(values) for name, values in json.loads(text).items()}
        db.execute("update profiles set bookmark = ? where id = ?", [json.dumps(bookmark), profile])
