"""Widgets shared by the cards of the Insights page."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QFocusEvent, QWheelEvent
from PySide6.QtWidgets import QComboBox, QFrame, QLabel

from beautydesk.actions.insights import MAX_DISAGREEMENTS, PairedScores
from beautydesk.ui.state.thumbnails import ThumbnailCache
from beautydesk.ui.widgets.controls import create_label
from beautydesk.ui.widgets.face_grid import FaceGrid
from beautydesk.ui.widgets.face_model import CaptionProvider
from beautydesk.ui.widgets.layout import LayoutItem, create_card
from beautydesk.ui.widgets.text import format_pair_accuracy


class CompactComboBox(QComboBox):
    def __init__(self, name: str, slot: Callable[[], object]) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.setMaximumWidth(260)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.activated.connect(lambda: slot())

    def replace_items(self, texts: Sequence[str]) -> None:
        """Replace the items with `texts`, keeping the current item if it is among them."""
        current_text = self.currentText()
        self.clear()
        self.addItems(texts)
        self.setCurrentText(current_text)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # The page scrolls instead.


class FaceRow(FaceGrid):
    def __init__(
        self, thumbnails: ThumbnailCache, name: str, caption: CaptionProvider | None
    ) -> None:
        super().__init__(thumbnails, name, 100, caption)
        self.disable_scrolling(MAX_DISAGREEMENTS)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        """Clear the selection, which may be off screen and which the next digit key would move."""
        self.clearSelection()
        super().focusOutEvent(event)


class ScorePairRow(FaceRow):
    """A row of faces, each captioned with its two scores formatted by `caption_formats`."""

    def __init__(
        self, thumbnails: ThumbnailCache, name: str, caption_formats: tuple[str, str] | None = None
    ) -> None:
        super().__init__(thumbnails, name, self._get_caption if caption_formats else None)
        self._formats = caption_formats or ("", "")
        self._score_pairs: list[tuple[float, float]] = []

    def show_faces(self, scores: PairedScores, rows: Sequence[int]) -> None:
        self.set_faces([])
        self._score_pairs = [(scores.own[i], scores.other[i]) for i in rows]
        self.set_faces([scores.faces[i] for i in rows])

    def _get_caption(self, row: int) -> tuple[str, str]:
        user_score, other_score = self._score_pairs[row]
        return self._formats[0].format(user_score), self._formats[1].format(other_score)


def create_section_card(title: str, explanation: str, *items: LayoutItem) -> QFrame:
    return create_card(
        create_label(title, "heading"), create_label(explanation, "muted", wrap=True), *items
    )


def show_rank_agreement(target: QLabel, template: str, gamma: float | None) -> None:
    """Set `target` to `template` with its placeholder filled by the agreement of two rankings.

    The tooltip gives the statistic `gamma`, which is None if they have no ordered pair in common.
    """
    if gamma is None:
        target.setText(template.format("has no ordered pair in common with yours"))
        target.setToolTip("")
    else:
        target.setText(template.format(f"matches yours on {format_pair_accuracy((1 + gamma) / 2)}"))
        target.setToolTip(f"Goodman and Kruskal's Gamma: {gamma:+.2f}")
