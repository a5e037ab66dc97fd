"""Choose the board's cell size and bin widths, so that as many faces as possible are visible."""

import bisect
import math
from collections.abc import Sequence
from typing import NamedTuple

BIN_PADDING = 6
"""The part of a bin's width that its cells cannot use, in pixels."""

_MIN_BIN_WIDTH = 44
_MIN_CELL_SIZE = 40
_MAX_CELL_SIZE = 168
_MAX_VISIBLE_CELLS = 300  # Bounds the cost of a repaint, and the thumbnails that it needs cached.


class BoardLayout(NamedTuple):
    cell_size: int
    bin_widths: list[int]


def compute_equal_layout(face_counts: Sequence[int], width: int, height: int) -> BoardLayout:
    """Return equal bins, with the largest cells that fit `face_counts` into `width` x `height`.

    The bins never move, so they are stable targets for clicks and drops. A full bin scrolls.
    """
    bin_width = width // len(face_counts)
    content_width = max(2, bin_width - BIN_PADDING)
    # Even the narrowest window gets two columns, although its cells are then below the minimum.
    min_size = max(min(_MIN_CELL_SIZE, content_width // 2), _compute_budget_size(width, height))
    column_counts = range(1, max(1, content_width // min_size) + 1)
    cell_size = max(
        min(
            _MAX_CELL_SIZE,
            content_width // count,
            height // math.ceil(max(1, *face_counts) / count),
        )
        for count in column_counts
    )
    if cell_size < min_size:
        cell_size = content_width // column_counts[-1]
    return BoardLayout(cell_size, _distribute_width([bin_width] * len(face_counts), width))


def compute_fitted_layout(face_counts: Sequence[int], width: int, height: int) -> BoardLayout:
    """Return the largest cells that fit `face_counts` into `width` x `height`.

    A fuller bin gets more columns. If even the smallest cells do not fit, the fullest bins scroll.
    """

    def compute_min_widths(cell_size: int, row_count: int) -> list[int]:
        column_counts = (math.ceil(count / row_count) for count in face_counts)
        return [max(_MIN_BIN_WIDTH, n * cell_size + BIN_PADDING) for n in column_counts]

    def is_within_width(cell_size: int, row_count: int) -> bool:
        return row_count > 0 and sum(compute_min_widths(cell_size, row_count)) <= width

    min_size = max(_MIN_CELL_SIZE, _compute_budget_size(width, height))
    min_size = min(min_size, max(1, width // len(face_counts) - BIN_PADDING))  # One column each.
    sizes = range(_MAX_CELL_SIZE, min_size, -1)
    cell_size = next((size for size in sizes if is_within_width(size, height // size)), min_size)
    row_count = bisect.bisect_left(
        range(max(1, *face_counts)), True, key=lambda count: is_within_width(cell_size, count)
    )
    min_widths = compute_min_widths(cell_size, max(1, row_count, height // cell_size))
    return BoardLayout(cell_size, _distribute_width(min_widths, width))


def _compute_budget_size(width: int, height: int) -> int:
    """Return the cell size at which `_MAX_VISIBLE_CELLS` fill `width` x `height`."""
    return math.isqrt(max(0, width * height) // _MAX_VISIBLE_CELLS)


def _distribute_width(min_widths: Sequence[int], total_width: int) -> list[int]:
    """Return `min_widths` with the narrowest increased until their sum is `total_width`."""
    widths = list(min_widths)
    for _ in range(total_width - sum(widths)):
        widths[widths.index(min(widths))] += 1
    return widths
