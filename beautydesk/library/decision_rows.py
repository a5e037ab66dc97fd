"""Read and write decision rows. Each function runs in its caller's transaction."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sqlite_utils import Database

from beautydesk.sorting.decisions import (
    Change,
    Comparison,
    Decisions,
    Flag,
    Label,
    Outcome,
    Pair,
    Placement,
    StatedPreference,
    make_pair,
)

_COMPARISON_COLUMNS = "first, second, outcome, turn"


def read_decisions(db: Database, profile: int) -> Decisions:
    def fetch_rows(query: str) -> list[Any]:
        return db.execute(f"{query} where profile = ?", [profile]).fetchall()

    placement_rows = fetch_rows("select face, bin, turn, rating, hint from placements")
    comparisons = map(
        parse_comparison, fetch_rows(f"select {_COMPARISON_COLUMNS} from comparisons")
    )
    return Decisions(
        {face: Placement(*placement) for face, *placement in placement_rows},
        {
            make_pair(comparison.first, comparison.second): comparison
            for comparison in sorted(comparisons, key=lambda item: item.sequence_number)
        },
        {digest: Flag(flag) for digest, flag in fetch_rows("select digest, flag from flags")},
        {face: True for (face,) in fetch_rows("select face from adults")},
        {
            make_pair(*row[:2]): parse_comparison(row)
            for row in fetch_rows(f"select {_COMPARISON_COLUMNS} from rivals")
        },
        {
            face: Label(*label)
            for face, *label in fetch_rows("select face, person, name from labels")
        },
        dict(fetch_rows("select face, turn from subjects")),
        {
            trait: StatedPreference(preference)
            for trait, preference in fetch_rows("select trait, preference from trait_preferences")
        },
        {make_pair(*row): True for row in fetch_rows("select first, second from distinct_pairs")},
    )


def write_change(db: Database, profile: int, change: Change) -> Change:
    """Apply `change` to `profile`, renew its revision and return the inverse change."""

    def replace_values[T](
        table: str, key_column: str, values: Mapping[str, T | None], parse: Callable[..., T]
    ) -> dict[str, T | None]:
        """Write `values` to `table`, and return the previous ones. None deletes a row."""
        previous = {}
        for key, value in values.items():
            row = _pop_row(db, table, f"{key_column} = ?", profile, key)
            previous[key] = row and parse(*row[1:])
            if value:
                _insert_row(db, table, profile, key, *_to_columns(value))
        return previous

    def replace_pairs[T](
        table: str, values: Mapping[Pair, T | None], parse: Callable[[Sequence[Any]], T]
    ) -> dict[Pair, T | None]:
        """Like `replace_values`, for a table whose rows hold a pair's keys in either order."""
        previous = {}
        for pair, value in values.items():
            row = _pop_row(db, table, "first in (?,?) and second in (?,?)", profile, *pair, *pair)
            previous[pair] = row and parse(row)
            if value:
                _insert_row(db, table, profile, *(_to_columns(value) or pair))
        return previous

    inverse = Change(
        change.label,
        replace_values("placements", "face", change.placements, Placement),
        replace_pairs("comparisons", change.comparisons, parse_comparison),
        replace_values("flags", "digest", change.flags, Flag),
        replace_values("adults", "face", change.adults, lambda: True),
        replace_pairs("rivals", change.photo_comparisons, parse_comparison),
        replace_values("labels", "face", change.labels, Label),
        replace_values("subjects", "face", change.subjects, int),
        replace_values("trait_preferences", "trait", change.trait_preferences, StatedPreference),
        replace_pairs("distinct_pairs", change.distinct_pairs, lambda _: True),
    )
    renew_revision(db, profile)
    return inverse


def read_revision(db: Database, profile: int) -> str | None:
    """Return the revision of `profile`, or None if the profile does not exist."""
    row = db.execute("select revision from profiles where id = ?", [profile]).fetchone()
    return str(row[0]) if row else None


def renew_revision(db: Database, profile: int) -> None:
    db.execute("update profiles set revision = ? where id = ?", [secrets.token_hex(8), profile])


def renew_all_revisions(db: Database) -> None:
    db.execute("update profiles set revision = hex(randomblob(8))")


def parse_comparison(row: Sequence[Any]) -> Comparison:
    first, second, outcome, sequence_number = row
    return Comparison(first, second, Outcome(outcome), sequence_number)


def _pop_row(db: Database, table: str, condition: str, profile: int, *values: object) -> Any:
    """Delete the row of `profile` that meets `condition`. Return its other columns, or None."""
    query = f"delete from {table} where profile = ? and {condition} returning *"
    rows = db.conn.execute(query, (profile, *values)).fetchall()
    return rows[0][1:] if rows else None


def _insert_row(db: Database, table: str, *values: object) -> None:
    db.conn.execute(f"insert into {table} values ({','.join('?' * len(values))})", values)


def _to_columns(value: object) -> tuple[object, ...]:
    """Return the column values of a decision. A mark, whose value is True, has none."""
    return value if isinstance(value, tuple) else () if value is True else (value,)
