"""Parse a CSV table of ratings, and infer its scale."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from beautydesk.exchange.scales import (
    STAR_SCALE,
    TEN_POINT_SCALE,
    Scale,
    compute_inlier_range,
    infer_scale,
    rating_to_bin,
)
from beautydesk.exchange.spreadsheet import Table, read_table, unescape_formula
from beautydesk.sorting.decisions import BINS
from beautydesk.util.errors import UserError

MAX_ROWS = 100_000
_IMAGE_HEADINGS = ("image", "path", "sourcefile", "filename", "file name", "file", "photo")
_RATING_HEADINGS = ("rating", "stars", "score", "bin")
"""In order of precedence."""
_BLANK_VALUES = ("", "-", "–", "na", "nan", "n/a", "#n/a")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_THOUSANDS_NUMBER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_MAX_ERRORS_SHOWN = 5


class RatingRow(NamedTuple):
    line: int
    image: str
    rating: float
    """From 1 to 10."""
    face_number: int
    key: str


class Ratings(NamedTuple):
    rows: list[RatingRow]
    scale: Scale
    """The scale used in the file."""
    notes: list[str]


class OutOfScaleError(UserError):
    """A rating is outside the scale. Specifying another scale may resolve it."""


def read_ratings(
    path: Path, scale: Scale | None = None, score_text: Callable[[str], int] = lambda text: 0
) -> Ratings:
    """Read the ratings in `path`, inferring `scale` if it is None.

    `score_text` counts the known photo names in a decoded text, which selects the encoding.
    """
    try:
        return _parse_ratings(
            read_table(path, [_IMAGE_HEADINGS, _RATING_HEADINGS], score_text), scale
        )
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except UserError as user_error:
        raise type(user_error)(*build_import_error(path, user_error.args).args) from user_error


def build_import_error(path: Path, errors: Sequence[str]) -> UserError:
    """Return an error for `path` that lists the first `_MAX_ERRORS_SHOWN` of `errors`."""
    omitted_count = len(errors) - _MAX_ERRORS_SHOWN
    more = [f"And {omitted_count:,} more."] if omitted_count > 0 else []
    return UserError(f"Nothing was imported from {path.name}:", *errors[:_MAX_ERRORS_SHOWN], *more)


def _parse_ratings(table: Table, scale: Scale | None) -> Ratings:
    if len(table.rows) > MAX_ROWS:
        raise UserError(f"it has {len(table.rows):,} rows, over the limit of {MAX_ROWS:,}.")
    image_heading, rating_heading = table.matched_headings
    cells = {line: row[rating_heading] or row.get("bin", "") for line, row in table.rows.items()}
    filled = {line: cell for line, cell in cells.items() if cell.casefold() not in _BLANK_VALUES}
    numbers = _parse_numbers(filled, table.delimiter)
    in_stars = scale == STAR_SCALE or (scale is None and rating_heading == "stars")
    if in_stars:  # Photo managers write 0 for unrated.
        numbers = {line: number for line, number in numbers.items() if number}
    if not numbers:
        raise UserError(f"it has no ratings in the column “{rating_heading}”.")
    notes = (
        [_describe_blank_rows(sorted(cells.keys() - numbers))] if len(numbers) < len(cells) else []
    )

    has_bins = "bin" in table.headings
    is_export = has_bins and (
        "id" in table.headings or all(map(TEN_POINT_SCALE.contains_rating, numbers.values()))
    )
    is_ranking = rating_heading == "score" and {"rank", "path", "face"} <= set(table.headings)
    scale = scale or (TEN_POINT_SCALE if is_export or is_ranking else _infer_checked_scale(numbers))
    if outside := [line for line, number in numbers.items() if not scale.contains_rating(number)]:
        raise OutOfScaleError(
            *(f"Row {n} has {numbers[n]:g}, outside the scale of {scale}." for n in outside)
        )
    ratings = {line: scale.to_ten_point(number) for line, number in numbers.items()}
    if is_export and scale == TEN_POINT_SCALE:
        notes += _resolve_bin_conflicts(table, ratings)
    elif has_bins:
        notes.append("The column “bin” was ignored, because the ratings are on another scale.")
    rows = [_parse_row(line, table.rows[line], image_heading, ratings[line]) for line in ratings]
    return Ratings(rows, scale, notes)


def _parse_row(line: int, cells: dict[str, str], image_heading: str, rating: float) -> RatingRow:
    if not cells[image_heading]:
        raise UserError(f"row {line} names no image.")
    face_number = _parse_integer(cells.get("face") or "1")
    if not face_number:
        raise UserError(
            f"row {line} has the face “{cells['face']}”. Use 1 for a photo's largest face."
        )
    return RatingRow(
        line, unescape_formula(cells[image_heading]), rating, face_number, cells.get("id", "")
    )


def _parse_integer(cell: str) -> int | None:
    match = re.fullmatch(r"(\d{1,9})([.,]0*)?", cell)
    return int(match[1]) if match else None


def _describe_blank_rows(lines: list[int]) -> str:
    if len(lines) == 1:
        return f"Row {lines[0]} has no rating, and was skipped."
    return f"{len(lines):,} rows have no rating, and were skipped. The first is row {lines[0]}."


def _infer_checked_scale(numbers: dict[int, float]) -> Scale:
    inlier_range = compute_inlier_range(list(numbers.values()))
    low, high = inlier_range.low, inlier_range.high
    if outliers := [line for line, number in numbers.items() if not low <= number <= high]:
        description = f"far outside the other ratings ({inlier_range})"
        raise OutOfScaleError(
            *(f"Row {line} has {numbers[line]:g}, {description}." for line in outliers)
        )
    return infer_scale(list(numbers.values()))


def _resolve_bin_conflicts(table: Table, ratings: dict[int, float]) -> list[str]:
    """Resolve rows whose bin and rating disagree, updating `ratings`, and return notes.

    Uses the value that was edited. An export is ordered from best to worst, so that is the value
    which is out of order with its neighbours.
    """
    bins = {}
    for line in ratings:
        if cell := table.rows[line]["bin"]:
            if (bin := _parse_integer(cell)) is None or bin not in BINS:
                raise UserError(f"row {line} has the bin “{cell}”. Use an integer from 1 to 10.")
            bins[line] = bin
    lines = sorted(bins, key=lambda line: _parse_integer(table.rows[line].get("rank", "")) or line)
    consistent = {line for line in lines if bins[line] == rating_to_bin(ratings[line])}
    ceilings = _find_preceding_bins(lines, bins, consistent, max(BINS))
    floors = _find_preceding_bins(lines[::-1], bins, consistent, min(BINS))
    notes = []
    for line in sorted(bins.keys() - consistent):
        prefix = f"Row {line}: its bin, {bins[line]}, and its rating disagree."
        if "rank" in table.headings and not floors[line] <= bins[line] <= ceilings[line]:
            ratings[line] = bins[line]
            notes.append(f"{prefix} The bin was taken.")
        else:
            notes.append(f"{prefix} The rating was taken; empty it to go by the bin.")
    return notes


def _find_preceding_bins(
    lines: list[int], bins: dict[int, int], consistent: set[int], current_bin: int
) -> dict[int, int]:
    """Map each of `lines` to the bin of the nearest preceding line in `consistent`."""
    nearest = {}
    for line in lines:
        nearest[line] = current_bin
        if line in consistent:
            current_bin = bins[line]
    return nearest


def _normalise_number(number: str) -> str:
    return unicodedata.normalize("NFKC", number).replace("\N{MINUS SIGN}", "-")


def _parse_numbers(cells: dict[int, str], delimiter: str) -> dict[int, float]:
    cells = {line: _normalise_number(cell) for line, cell in cells.items()}
    numbers = {}
    for line, cell in cells.items():
        numbers[line] = float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else math.nan
        if not math.isfinite(numbers[line]):
            raise UserError(f"row {line} has the rating “{cell}”, which is not a plain number.")
    commas, points = ([line for line in cells if separator in cells[line]] for separator in ",.")
    separated = commas + points
    may_be_thousands = all(_THOUSANDS_NUMBER.fullmatch(cells[line]) for line in separated) and (
        commas or delimiter != ","
    )
    has_hundreds = any(abs(numbers[line]) >= 100 for line in cells.keys() - separated)
    mixed = (
        commas and points and any(_THOUSANDS_NUMBER.fullmatch(cells[line]) for line in separated)
    )
    if mixed or (separated and may_be_thousands and has_hundreds):
        line = next(line for line in separated if _THOUSANDS_NUMBER.fullmatch(cells[line]))
        raise UserError(
            f"“{cells[line]}” in row {line} could mean thousands or decimals."
            " Use one decimal mark throughout, and no thousands separator."
        )
    return numbers
