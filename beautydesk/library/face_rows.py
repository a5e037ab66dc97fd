"""Read and write the rows of decided faces. Each function runs in its caller's transaction."""

import json
import os
from collections.abc import Collection, Iterable

from sqlite_utils import Database

from beautydesk.faces.face import Face
from beautydesk.library.records import DecidedFace

_KEYS_SUBQUERY = "(select value from json_each(:keys))"
_KEY_COLUMNS = {
    **dict.fromkeys(("placements", "adults", "labels", "subjects"), ("face",)),
    **dict.fromkeys(("comparisons", "rivals", "distinct_pairs"), ("first", "second")),
}
"""The columns that hold a face's key, for each table of decisions."""
_REFERENCES = [(table, column) for table, columns in _KEY_COLUMNS.items() for column in columns]
_DECISION_CLAUSES = [
    f"{table} where " + " or ".join(f"{column} in {_KEYS_SUBQUERY}" for column in columns)
    for table, columns in _KEY_COLUMNS.items()
] + ["flags where digest in (select value from json_each(:digests))"]


def read_faces(db: Database) -> dict[str, Face]:
    rows = db.execute("select key, digest, number, outline, path, orientation from faces")
    return {
        key: Face(key, digest, number, geometry, os.fsdecode(path), orientation)
        for key, digest, number, geometry, path, orientation in rows
    }


def add_faces(db: Database, decided_faces: Iterable[DecidedFace]) -> None:
    for face, jpeg in decided_faces:
        db.conn.execute(
            "insert or ignore into faces (key, digest, number, outline, path, orientation)"
            " values (:key, :digest, :number, :geometry, :path, :orientation)",
            _to_parameters(face),
        )
        if jpeg:
            db.conn.execute("insert or ignore into crops values (?,?)", (face.key, jpeg))


def update_faces(db: Database, faces: Iterable[Face]) -> None:
    db.conn.executemany(
        "update faces set digest = :digest, number = :number, outline = :geometry, path = :path,"
        " orientation = :orientation where key = :key",
        map(_to_parameters, faces),
    )


def delete_unreferenced(db: Database, keys: Collection[str]) -> None:
    """Delete the faces among `keys` that no decision or history step references."""
    if keys:
        conditions = " and ".join(
            f"key not in (select {column} from {table})"
            for table, column in (*_REFERENCES, ("history_faces", "face"))
        )
        query = f"delete from faces where key in {_KEYS_SUBQUERY} and {conditions}"
        db.execute(query, {"keys": json.dumps(list(keys))})


def find_mergeable_profiles(db: Database, old_key: str, new_key: str) -> list[int]:
    """Return the IDs of the profiles with decisions on `old_key` but not on `new_key`.

    A profile with decisions on both keeps both.
    """
    query = " union ".join(
        f"select profile from {table} where {column} = :key" for table, column in _REFERENCES
    )
    old_profiles, new_profiles = (
        {profile for (profile,) in db.execute(query, {"key": key})} for key in (old_key, new_key)
    )
    return sorted(old_profiles - new_profiles)


def replace_key(db: Database, profile: int, old_key: str, new_key: str) -> None:
    """Move the decisions of `profile` from `old_key` to `new_key`, a key of the same face."""
    values = {"profile": profile, "old": old_key, "key": new_key}
    db.execute("insert or ignore into crops select :key, jpeg from crops where key = :old", values)
    for table, column in _REFERENCES:
        db.execute(
            f"update {table} set {column} = :key where profile = :profile and {column} = :old",
            values,
        )


def count_decisions(db: Database, keys: Collection[str], digests: Collection[str]) -> int:
    """Count the decisions of all profiles on the faces `keys` and the photos `digests`."""
    values = {"keys": json.dumps(list(keys)), "digests": json.dumps(list(digests))}
    cursors = (
        db.execute(f"select count(*) from {from_clause}", values)
        for from_clause in _DECISION_CLAUSES
    )
    return sum(cursor.fetchone()[0] for cursor in cursors)


def erase_faces(db: Database, keys: Collection[str], digests: Collection[str]) -> None:
    """Delete the faces `keys`, all decisions on them, and the flags of `digests`."""
    values = {"keys": json.dumps(list(keys)), "digests": json.dumps(list(digests))}
    for from_clause in (*_DECISION_CLAUSES, f"faces where key in {_KEYS_SUBQUERY}"):
        db.execute(f"delete from {from_clause}", values)


def _to_parameters(face: Face) -> dict[str, object]:
    return face._asdict() | {"path": os.fsencode(face.path)}
