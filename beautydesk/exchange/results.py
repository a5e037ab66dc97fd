"""A ranking, and its CSV and JSON forms."""

import functools
import json
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TextIO

from beautydesk.culling.flaws import Flaw
from beautydesk.exchange.scales import rating_to_bin
from beautydesk.exchange.spreadsheet import write_table
from beautydesk.faces.face import Face
from beautydesk.sorting.decisions import Flag

_COLUMNS = ("rank", "path", "face", "score", "taste", "flaws", "stack", "flag", "moment", "person")
_MIN_PICK_STARS = 4
_DECIMALS = 6


class RankedFace(NamedTuple):
    face: Face
    score: float
    """`taste` adjusted by the moment, or else the user's own decision."""
    taste: float = 0
    flaws: tuple[Flaw, ...] = ()
    stack: int = 0
    flag: Flag | None = None
    moment: float = 0
    person: int = 0
    sort_score: float = 0
    """`score` or `moment`, whichever the results are ordered by."""
    bracket: int = 0
    """A label shared by the frames of one exposure bracket, and otherwise 0."""
    selected_with: Face | None = None
    """The face in another frame of the bracket whose selection for export included this frame."""


class XmpRating(NamedTuple):
    """The stars and flag to write into a photo's XMP."""

    stars: int | None
    flag: Flag | None = None


def write_csv(results: Sequence[RankedFace], stream: TextIO) -> None:
    write_table(stream, _COLUMNS, _format_rows(results, f"{{:.{_DECIMALS}f}}".format))


def write_json(results: Sequence[RankedFace], stream: TextIO) -> None:
    rows = _format_rows(results, functools.partial(round, ndigits=_DECIMALS))
    print(
        json.dumps([dict(zip(_COLUMNS, row, strict=True)) for row in rows], indent=1), file=stream
    )


def score_to_stars(score: float) -> int:
    """Convert `score` to stars: bins 1 and 2 give one star, 9 and 10 give five."""
    return math.ceil(rating_to_bin(score) / 2)


def get_photo_ratings(results: Sequence[RankedFace]) -> dict[str, XmpRating]:
    """Return one rating per photo path, from its first element in `results`."""
    ratings: dict[str, XmpRating] = {}
    for result in results:
        min_stars = _MIN_PICK_STARS if result.flag is Flag.PICK else 1
        stars = (
            max(min_stars, score_to_stars(result.sort_score)) if result.face.is_detected else None
        )
        ratings.setdefault(result.face.path, XmpRating(stars, result.flag))
    return ratings


def _format_rows(
    results: Sequence[RankedFace], format_number: Callable[[float], object]
) -> Iterator[tuple[object, ...]]:
    for rank, result in enumerate(results, start=1):
        face = result.face
        score = taste = moment = person = None
        if face.is_detected:
            score, taste, moment = map(format_number, (result.score, result.taste, result.moment))
            person = result.person
        flaws, flag = " ".join(result.flaws), result.flag or ""
        yield rank, face.path, face.number, score, taste, flaws, result.stack, flag, moment, person
