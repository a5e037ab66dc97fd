"""The geometry of a grid whose first tiles are large."""

from collections.abc import Callable, Iterator
from functools import partial

from PySide6.QtCore import QRect, QSize

_DIVIDER_HEIGHT = 26
_SUFFICIENT_SIDE = 180  # Of the smallest featured tile, in pixels.
_FULL_SCALE_SIDE = 200  # The regular tiles shrink in proportion to featured tiles below this side.
_MIN_SIDE = 48


class FeaturedLayout:
    """The rectangles of `featured_count` large tiles, followed by rows of regular tiles.

    A tile is a square above a caption. Coordinates are relative to the top of the contents.
    """

    def __init__(
        self,
        width: int,
        height: int,
        tile_count: int,
        featured_count: int,
        tile_side: int,
        caption_height: int,
    ) -> None:
        width = max(_MIN_SIDE, width)
        if tile_count > featured_count:
            height -= _DIVIDER_HEIGHT  # So that the divider is visible without scrolling.
        self._tile_count = tile_count
        self._featured_rects = _arrange_tiles(featured_count, width, height, caption_height)
        scale = min(1, self._featured_rects[-1].width() / _FULL_SCALE_SIDE)
        self._column_count = max(1, round(width / (scale * tile_side)))
        side = width // self._column_count
        self._cell_size = QSize(side, side + caption_height)
        self.divider_rect = QRect(0, self._featured_rects[-1].bottom() + 1, width, _DIVIDER_HEIGHT)

    @property
    def height(self) -> int:
        return self.get_tile_rect(self._tile_count - 1).bottom() + 1

    def get_tile_rect(self, index: int) -> QRect:
        if index < len(self._featured_rects):
            return QRect(self._featured_rects[index])
        row, column = divmod(index - len(self._featured_rects), self._column_count)
        width, height = self._cell_size.toTuple()
        return QRect(column * width, self.divider_rect.bottom() + 1 + row * height, width, height)

    def find_tiles(self, rect: QRect) -> list[int]:
        """Return the ascending indices of the tiles that intersect `rect`."""
        featured_count = len(self._featured_rects)
        first_row, last_row = (
            max(0, y - self.divider_rect.bottom() - 1) // self._cell_size.height()
            for y in (rect.top(), rect.bottom())
        )
        regular_indices = range(featured_count, self._tile_count)[
            first_row * self._column_count : (last_row + 1) * self._column_count
        ]
        indices = (*range(featured_count), *regular_indices)
        return [index for index in indices if self.get_tile_rect(index).intersects(rect)]

    def find_vertical_neighbour(self, index: int, direction: int) -> int:
        """Return the nearest tile above (-1) or below (1) tile `index`, or else `index`."""
        rect = self.get_tile_rect(index)
        strip = QRect(0, 0, self.divider_rect.width(), _DIVIDER_HEIGHT + 1)
        strip.moveTop(rect.bottom() + 1 if direction > 0 else rect.top() - strip.height())

        def compute_distance(other_index: int) -> int:
            return abs(self.get_tile_rect(other_index).center().x() - rect.center().x())

        neighbours = [
            other_index
            for other_index in self.find_tiles(strip)
            if not self.get_tile_rect(other_index).intersects(
                QRect(0, rect.top(), strip.width(), rect.height())
            )
        ]
        return min(neighbours, key=compute_distance, default=index)


def _arrange_tiles(count: int, width: int, height: int, caption_height: int) -> list[QRect]:
    """Return `count` tiles that fit `width` and `height`, with the smallest last.

    The first arrangement with sufficiently large tiles is used, or else that with the largest.
    """
    arrangements: list[Callable[[int], Iterator[QRect]]] = [
        partial(_arrange_rows, row_counts, caption_height)
        for row_counts in ([count], [count // 2, count - count // 2])
        if all(row_counts)
    ]
    if count > 1 and count % 2:
        arrangements.insert(0, partial(_arrange_mosaic, count, caption_height))

    def fit_arrangement(arrange: Callable[[int], Iterator[QRect]]) -> list[QRect]:
        for block_width in range(width, 0, -2):
            rects = list(arrange(block_width))
            if rects[-1].bottom() < height or rects[-1].width() <= _MIN_SIDE:
                break
        return rects

    return max(
        map(fit_arrangement, arrangements),
        key=lambda rects: min(_SUFFICIENT_SIDE, rects[-1].width()),
    )


def _arrange_rows(row_counts: list[int], caption_height: int, width: int) -> Iterator[QRect]:
    """Yield rows of `row_counts` tiles, each of which fills `width`."""
    top = 0
    for count in row_counts:
        side = width // count
        yield from (QRect(i * side, top, side, side + caption_height) for i in range(count))
        top += side + caption_height


def _arrange_mosaic(count: int, caption_height: int, width: int) -> Iterator[QRect]:
    """Yield one tile of double height, and the other tiles in two rows to its right."""
    column_count = count // 2
    side = max(1, (width - caption_height) // (2 + column_count))
    height, first_side = side + caption_height, 2 * side + caption_height
    yield QRect(0, 0, first_side, 2 * height)
    for index in range(count - 1):
        row, column = divmod(index, column_count)
        yield QRect(first_side + column * side, row * height, side, height)
