"""Undo and redo. Each profile has one history, shared by all windows and commands.

Each step stores the change that undoes it or, once it is undone, the change that redoes it.
"""

import json
from collections.abc import Set
from typing import Any

from sqlite_utils import Database

from beautydesk.library import decision_rows, face_rows
from beautydesk.sorting.decisions import (
    Change,
    Comparison,
    Flag,
    Label,
    Pair,
    Placement,
    StatedPreference,
    make_pair,
)

MAX_STEPS = 200


def record_step(db: Database, profile: int, inverse: Change) -> None:
    """Append a step that `inverse` undoes. Delete redo steps and those beyond `MAX_STEPS`."""
    _delete_steps(db, "profile = ? and undone", profile)
    step_id = db.execute(
        "insert into history (profile, undone, change) values (?, 0, ?)",
        [profile, _pack_change(inverse)],
    ).lastrowid
    db.conn.executemany(
        "insert into history_faces values (?,?)", [(step_id, face) for face in inverse.face_keys]
    )
    expired_query = "select id from history where profile = ? order by id desc limit -1 offset ?"
    _delete_steps(db, f"id in ({expired_query})", profile, MAX_STEPS)


def replay_step(db: Database, profile: int, redo: bool) -> Change | None:
    """Undo the latest step or, if `redo`, redo one. Return the applied change, or None."""
    order = "id" if redo else "id desc"
    row = db.execute(
        f"select id, change from history where profile = ? and undone = ? order by {order} limit 1",
        [profile, redo],
    ).fetchone()
    if not row:
        return None
    step_id, packed = row
    change = _unpack_change(packed)
    inverse = decision_rows.write_change(db, profile, change)
    db.execute(
        "update history set undone = ?, change = ? where id = ?",
        [not redo, _pack_change(inverse), step_id],
    )
    return change


def can_undo(db: Database, profile: int) -> bool:
    query = "select 1 from history where profile = ? and not undone"
    return bool(db.execute(query, [profile]).fetchone())


def clear_referencing_histories(db: Database, faces: Set[str], digests: Set[str]) -> None:
    """Delete the history of each profile with a step that references `faces` or `digests`.

    The whole history is deleted because one with missing steps cannot be replayed.
    """
    steps = db.execute("select profile, change from history").fetchall()
    profiles = {
        profile
        for profile, packed in steps
        if (change := _unpack_change(packed)).face_keys & faces or change.flags.keys() & digests
    }
    for profile in profiles:
        _delete_steps(db, "profile = ?", profile)


def _delete_steps(db: Database, condition: str, *values: object) -> None:
    steps_query = f"select id from history where {condition}"
    faces = db.execute(
        f"select face from history_faces where step in ({steps_query})", values
    ).fetchall()
    db.execute(f"delete from history where {condition}", values)
    face_rows.delete_unreferenced(db, [face for (face,) in faces])


def _pack_change(change: Change) -> str:
    """Return `change` as JSON. The keys are part of the library's format."""
    return json.dumps(
        {
            "label": change.label,
            "placements": change.placements,
            "comparisons": list(change.comparisons.items()),
            "flags": change.flags,
            "adults": change.adults,
            "rivals": list(change.photo_comparisons.items()),
            "labels": change.labels,
            "subjects": change.subjects,
            "trait_preferences": change.trait_preferences,
            "distinct_pairs": list(change.distinct_pairs.items()),
        }
    )


def _unpack_change(packed: str) -> Change:
    added_in_format_4: dict[str, Any] = {"rivals": [], "labels": {}, "subjects": {}}
    added_in_format_5: dict[str, Any] = {"trait_preferences": {}, "distinct_pairs": []}
    fields = added_in_format_4 | added_in_format_5 | json.loads(packed)

    def parse_comparisons(name: str) -> dict[Pair, Comparison | None]:
        return {
            make_pair(*pair): row and decision_rows.parse_comparison(row)
            for pair, row in fields[name]
        }

    return Change(
        fields["label"],
        {face: row and Placement(*row) for face, row in fields["placements"].items()},
        parse_comparisons("comparisons"),
        {digest: flag and Flag(flag) for digest, flag in fields["flags"].items()},
        fields["adults"],
        parse_comparisons("rivals"),
        {face: row and Label(*row) for face, row in fields["labels"].items()},
        fields["subjects"],
        {
            trait: preference and StatedPreference(preference)
            for trait, preference in fields["trait_preferences"].items()
        },
        {make_pair(*pair): is_distinct for pair, is_distinct in fields["distinct_pairs"]},
    )
