"""Compose the README's picture: a sort, the ranking that follows from it, and a morph."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFont, QImage, QPainter

from beautydesk.actions.train import load_or_train_taste
from beautydesk.actions.view import load_portrait
from beautydesk.faces.face import Face
from beautydesk.ranking.scores import compute_taste_scores
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.thumbnails import to_qimage
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.drawing import draw_rounded_image, fill_rounded_rect
from beautydesk.util.arrays import Pixels

_WIDTH, _MARGIN, _GAP = 1760, 28, 10
_HEADING_HEIGHT, _CAPTION_HEIGHT = 58, 40
_FACES_PER_ROW, _PORTRAIT_SIDE = 10, 256


class _Row(NamedTuple):
    heading: str
    images: Sequence[Pixels]
    captions: Sequence[str]

    @property
    def image_side(self) -> float:
        return (_WIDTH - 2 * _MARGIN + _GAP) / len(self.images) - _GAP

    @property
    def height(self) -> float:
        return _HEADING_HEIGHT + self.image_side + _CAPTION_HEIGHT


def render_overview(state: AppState, morph_frames: Sequence[Pixels]) -> QImage:
    """Return the picture for the open profile. `morph_frames` run from beastified to beautified."""
    session, binned_keys = state.session, state.decisions.binned_keys
    bins = [state.decisions.get_bin(key) for key in binned_keys]
    unseen = session.get_faces(sorted(set(session.pool) - set(binned_keys)))
    taste = load_or_train_taste(state.workspace, state.snapshot)
    scores = compute_taste_scores(state.workspace, state.snapshot, taste, unseen).tolist()
    blanks = [""] * (len(morph_frames) // 2 - 1)
    rows = (
        _sample_row("You sort a few faces", session.get_faces(binned_keys), bins, "Bin {}"),
        _sample_row("It ranks new ones by your taste", unseen, scores, "{:.1f}"),
        _Row(
            "It morphs a face along that taste",
            morph_frames,
            ["Beastify", *blanks, "The original", *blanks, "Beautify"],
        ),
    )
    height = round(sum(row.height for row in rows)) + _MARGIN
    image = QImage(_WIDTH, height, QImage.Format.Format_ARGB32)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        fill_rounded_rect(painter, QRectF(image.rect()), theme.get_colour("background"), 20)
        painter.translate(_MARGIN, _MARGIN / 2)
        for row in rows:
            _draw_row(painter, row)
            painter.translate(0, row.height)
    return image


def _sample_row(heading: str, faces: Sequence[Face], values: Sequence[float], pattern: str) -> _Row:
    """Return a row of `faces` at even quantiles of `values`, which `pattern` formats."""
    indices = np.argsort(values)[np.linspace(0, len(faces) - 1, _FACES_PER_ROW).round().astype(int)]
    images = [load_portrait(faces[index], _PORTRAIT_SIDE) for index in indices]
    return _Row(heading, images, [pattern.format(values[index]) for index in indices])


def _draw_row(painter: QPainter, row: _Row) -> None:
    def draw_text(text: str, rect: QRectF, is_heading: bool) -> None:
        font = QFont(painter.font())
        font.setPixelSize(28 if is_heading else 22)
        font.setBold(is_heading)
        painter.setFont(font)
        painter.setPen(theme.get_colour("accent" if is_heading else "muted"))
        alignment = Qt.AlignmentFlag.AlignVCenter if is_heading else Qt.AlignmentFlag.AlignCenter
        painter.drawText(rect, alignment, text)

    draw_text(row.heading, QRectF(0, 0, _WIDTH, _HEADING_HEIGHT), True)
    side = row.image_side
    for index, (pixels, caption) in enumerate(zip(row.images, row.captions, strict=True)):
        rect = QRectF(index * (side + _GAP), _HEADING_HEIGHT, side, side)
        draw_rounded_image(painter, to_qimage(pixels), rect, 12)
        draw_text(caption, QRectF(rect.left(), rect.bottom(), side, _CAPTION_HEIGHT), False)
