"""Read CSV as spreadsheets save it, and write CSV with formulas escaped."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

from beautydesk.util.errors import UserError

_FORMULA_PREFIX = r"'*[=+\-@\s]"
_is_formula_like, _has_separator = re.compile(_FORMULA_PREFIX).match, re.compile(r"[;\t\r]").search
_MAX_BYTES = 50_000_000
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_CODE_PAGES = "1250 1251 1252 1253 1254 1255 1256 1257 1258 874 932 949 950".split()
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "gb18030", "mac_roman"]
_ENCODINGS += [f"cp{page}" for page in _CODE_PAGES]


class Table(NamedTuple):
    headings: list[str]
    """In lower case."""
    matched_headings: list[str]
    """The heading that met each requirement."""
    rows: dict[int, dict[str, str]]
    """By line number."""
    delimiter: str


def read_table(
    path: Path, required: Sequence[Sequence[str]], score_text: Callable[[str], int]
) -> Table:
    """Read `path`, whose header is the first row with a heading from each `required` list.

    A few names are too little text to detect the encoding: `best()` misreads even valid UTF-8.
    The decoding with the highest `score_text` is used instead, and in a tie valid UTF-8.
    """
    import charset_normalizer

    with path.open("rb") as file:
        data = file.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise UserError(f"its size is over the limit of {_MAX_BYTES // 10**6} MB.")
    if data.startswith(_WORKBOOK_SIGNATURES):
        raise UserError("it is a spreadsheet workbook, not CSV text. Save it as CSV.")
    matches = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1)
    utf8_text = data.decode("utf-8-sig", "surrogateescape")  # File names can be any bytes.
    texts = list(dict.fromkeys([*map(str, matches), utf8_text]))
    texts.sort(key=lambda text: not _is_utf8_decoding(text, data))
    text = max(texts, key=score_text) if len(texts) > 1 else utf8_text
    try:
        return _parse_table(text, required)
    except csv.Error as error:
        raise UserError(f"it is not CSV: {error}.") from error


def _is_utf8_decoding(text: str, data: bytes) -> bool:
    """Return whether `data` is valid UTF-8 for `text`. With NUL characters, it is UTF-16."""
    return "\0" not in text and data.endswith(text.encode(errors="replace"))


def _parse_table(text: str, required: Sequence[Sequence[str]]) -> Table:
    """Parse `text` with the first delimiter that yields a header matching `required`."""
    for delimiter in ",;\t|":
        stream = io.StringIO(text, newline="")
        reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True)
        rows = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
        for line, header in rows:
            headings = [cell.casefold() for cell in header]
            matched = [next((name for name in names if name in headings), "") for names in required]
            if not all(matched):
                continue
            if duplicates := [name for name in matched if headings.count(name) > 1]:
                raise UserError(f"row {line} has two columns named “{duplicates[0]}”. Keep one.")
            body = {
                n: _parse_record(n, headings, row) for n, row in rows if any(row) and row != header
            }
            return Table(headings, matched, body, delimiter)
    expected = " and ".join(f"“{names[0]}”" for names in required)
    raise UserError(f"no row has the headings {expected}.")


def _parse_record(line: int, headings: list[str], cells: list[str]) -> dict[str, str]:
    if any(cells[len(headings) :]):
        raise UserError(
            f"row {line} has more cells ({len(cells)}) than the header ({len(headings)})."
            " Quote values that contain the delimiter."
        )
    return dict.fromkeys(headings, "") | dict(zip(headings, cells, strict=False))


def write_table(stream: TextIO, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    plain = csv.writer(stream, lineterminator="\n")
    quoted = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in (columns, *rows):
        texts = [cell for cell in row if isinstance(cell, str)]
        if any(map(_is_formula_like, texts)):
            row = [escape_formula(cell) if isinstance(cell, str) else cell for cell in row]
        # Where the list separator is a semicolon, an unquoted one would start a new cell.
        (quoted if _has_separator("".join(texts)) else plain).writerow(row)


def escape_formula(text: str) -> str:
    """Prefix an apostrophe if a spreadsheet would evaluate `text`, such as =1+1.jpg."""
    return f"'{text}" if _is_formula_like(text) else text


def unescape_formula(cell: str) -> str:
    return cell[1:] if re.match(f"'{_FORMULA_PREFIX}", cell) else cell
