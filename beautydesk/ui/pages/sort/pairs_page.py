"""Step two of sorting: choose between two faces of the same bin."""

import functools
import zlib
from collections.abc import Sequence

from PySide6.QtCore import QRect
from PySide6.QtGui import QHideEvent, QResizeEvent
from PySide6.QtWidgets import QLayout, QPushButton, QWidget

from beautydesk.analysis.exclusions import filter_snapshot
from beautydesk.ranking.scores import compute_taste_scores
from beautydesk.sorting import complete, quick
from beautydesk.sorting.answer_effect import compute_answer_effect
from beautydesk.sorting.decisions import BINS, Change, Comparison, Outcome, make_pair
from beautydesk.sorting.order import get_bin_order, get_bin_orders
from beautydesk.taste.taste import Taste
from beautydesk.ui.pages.page import EmptyState, Page, ViewStack, create_page_button
from beautydesk.ui.pages.sort.answer_text import describe_effect
from beautydesk.ui.pages.sort.order_strip import OrderStrip
from beautydesk.ui.pages.sort.steps import StepBar, is_complete_mode
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.ui.state.page_id import PageId
from beautydesk.ui.widgets.controls import (
    add_action,
    create_button,
    create_exclusive_buttons,
    create_label,
)
from beautydesk.ui.widgets.face_view import FaceView
from beautydesk.ui.widgets.layout import STRETCH, create_column, create_panel, create_row
from beautydesk.util.progress import Progress

_GAP = 16
_SUMMARY_WIDTH = 250
_MAX_CARD_WIDTH = 960
_MODES = {
    "quick": ("Quick", "The most informative pairs first. Stop whenever you like."),
    "complete": ("Complete", "Sorts every bin into a full order, in as few questions as it can."),
}


class _FacePair(QWidget):
    """Centres two face views side by side, as squares of the largest size that fits."""

    def __init__(self, views: Sequence[FaceView]) -> None:
        super().__init__()
        self._views = views
        for view in views:
            view.setParent(self)
        self.setMinimumHeight(views[0].minimumHeight())

    def resizeEvent(self, event: QResizeEvent) -> None:
        size = min((self.width() - _GAP) // 2, self.height())
        rect = QRect((self.width() - _GAP) // 2 - size, (self.height() - size) // 2, size, size)
        for index, view in enumerate(self._views):
            view.setGeometry(rect.translated(index * (size + _GAP), 0))


class PairsPage(Page):
    def __init__(self, state: AppState) -> None:
        super().__init__(state, [state.decisions_changed])
        self._answers: list[Comparison] = []
        """The answers given since the page was shown, including those that were undone."""
        self._predicted_scores: dict[str, float] = {}
        self._prediction_runner = JobRunner(self)
        header = self._create_header()
        self._pair_layout = self._create_pair_layout()
        self._sort_button = create_page_button(state, "Sort faces", PageId.SORT)
        self._board_button = create_page_button(state, "See the whole board", PageId.BOARD)
        self.empty_state = EmptyState(self._sort_button, self._board_button)
        self._body = ViewStack(self._pair_layout, self.empty_state)
        result_row = create_row(STRETCH, (self._create_result_card(), 1000), STRETCH, spacing=0)
        self.set_contents(header, (self._body, 1), result_row)
        state.trainer.taste_changed.connect(self._start_prediction)
        state.change_replayed.connect(self._restore_undone_pair)
        self._start_prediction()

    def _create_header(self) -> QLayout:
        self.step_bar = StepBar(self.state, PageId.PAIRS)
        self.mode_buttons = create_exclusive_buttons(
            [text for text, _ in _MODES.values()], self._change_mode, self
        )
        for button, (_, tooltip) in zip(self.mode_buttons, _MODES.values(), strict=True):
            button.setToolTip(tooltip)
        self.rank_button = create_page_button(
            self.state, "Next: rank a folder", PageId.RANK, "primary"
        )
        modes = create_row(*self.mode_buttons, spacing=4)
        return create_row(self.step_bar, STRETCH, modes, self.rank_button, spacing=12)

    def _create_pair_layout(self) -> QLayout:
        self.face_views = [
            FaceView(self.state.thumbnails, f"The {side} face") for side in ("left", "right")
        ]
        for side, view in enumerate(self.face_views):
            view.clicked.connect(functools.partial(self._record_answer, side, Outcome.WIN))
        self.hint = create_label(role="muted")
        buttons = (
            self._create_answer_button("The left one", "Left", 0, Outcome.WIN),
            self._create_answer_button("A tie", "Up", 0, Outcome.TIE),
            self._create_answer_button("Skip", "Down", 0, Outcome.SKIP),
            self._create_answer_button("The right one", "Right", 1, Outcome.WIN),
        )
        title = create_label("Which do you prefer?", "title")
        return create_column(
            create_row(STRETCH, title, self.hint, STRETCH, spacing=_GAP),
            (_FacePair(self.face_views), 1),
            create_row(STRETCH, *buttons, STRETCH),
        )

    def _create_result_card(self) -> QWidget:
        self.result_heading = create_label(role="heading")
        self.result_label = create_label(wrap=True)
        self.result_label.setFixedWidth(_SUMMARY_WIDTH)
        self.strip = OrderStrip(self.state.thumbnails)
        self._undo_button = create_button("Undo", self.undo_change, "undo", tooltip="Ctrl+Z")
        summary = create_column(STRETCH, self.result_heading, self.result_label, STRETCH, spacing=2)
        contents = create_row(summary, (self.strip, 1), self._undo_button, spacing=12)
        contents.setContentsMargins(14, 8, 12, 4)
        self._result_card = create_panel(contents, "card")
        self._result_card.setMaximumWidth(_MAX_CARD_WIDTH)
        return self._result_card

    def _create_answer_button(
        self, text: str, key: str, side: int, outcome: Outcome
    ) -> QPushButton:
        answer = functools.partial(self._record_answer, side, outcome)
        add_action(self, text, answer, key)
        return create_button(text, answer, f"arrow-{key.lower()}", tooltip=f"{key} arrow")

    def refresh_view(self) -> None:
        state = self.state
        self.mode_buttons[is_complete_mode(state)].setChecked(True)
        self.step_bar.refresh_view()
        pair = self._select_pair()
        state.bookmark.set_values(pair=list(pair))
        # Assign the sides pseudo-randomly, so that a left or right bias favours neither face.
        keys = sorted(pair, key=lambda key: zlib.crc32(f"{key}{sorted(pair)}".encode()))
        faces = state.session.get_faces(keys) or (None, None)
        for view, face in zip(self.face_views, faces, strict=True):
            view.set_face(face)
        self._body.show_view(self._pair_layout if pair else self.empty_state)
        if not pair:
            self.empty_state.set_message(*self._get_empty_message())
        is_done = not self.step_bar.remaining_pair_count
        self.hint.setText(
            "A good place to stop: more pairs only fine-tune."
            if is_done
            else "Click a face, or use the arrow keys."
        )
        self.rank_button.setVisible(is_done and bool(state.decisions.binned_keys))
        self._board_button.setVisible(bool(state.decisions.binned_keys))
        self._undo_button.setEnabled(state.session.status.can_undo)
        self._show_result(pair)

    def hideEvent(self, event: QHideEvent) -> None:
        """Discard `_answers`, because other pages can change the orders that they affected."""
        self._answers.clear()

    def _select_pair(self) -> Sequence[str]:
        """Return the keys of the two faces to compare, or an empty sequence if no pair is left."""
        decisions, pair = self.state.decisions, self.state.bookmark.get_values("pair")
        if is_complete_mode(self.state):
            return complete.select_next_pair(decisions)[0] or ()
        if self._is_pair_pending(pair):
            return pair
        return quick.select_next_pair(decisions, self._predicted_scores) or ()

    def _is_pair_pending(self, pair: Sequence[str]) -> bool:
        """Return whether both faces of `pair` are listed in one bin and have not been compared."""
        decisions = self.state.decisions
        is_listed = any(set(pair) <= set(decisions.get_keys_in_bin(bin)) for bin in BINS)
        return len(pair) == 2 and is_listed and make_pair(*pair) not in decisions.comparisons

    def _get_empty_message(self) -> tuple[str, str]:
        orders = get_bin_orders(self.state.decisions).values()
        if all(len(order.faces) < 2 for order in orders):
            return "No pairs yet", "Pairs come from bins that hold two faces or more."
        if any(order.partial_order.incomparable_pair_count for order in orders):
            return "No pairs left", "Every bin is in order, apart from the pairs that you skipped."
        return "Every bin is in order", "Sort more faces to get new pairs."

    def _show_result(self, pair: Sequence[str]) -> None:
        """Display the effect of the latest answer that is not undone, or else the bin of `pair`."""
        decisions, get_faces = self.state.decisions, self.state.session.get_faces
        effects = (compute_answer_effect(decisions, answer) for answer in reversed(self._answers))
        if effect := next(filter(None, effects), None):
            answer = effect.answer
            marked_keys = [] if answer.outcome == Outcome.SKIP else [answer.first, answer.second]
            self.result_heading.setText("Your last answer")
            self.result_label.setText(describe_effect(effect))
            self.strip.set_order(get_faces(effect.new_order), effect.old_order, marked_keys)
        elif pair:
            bin = decisions.placements[pair[0]].bin
            keys = get_bin_order(decisions, bin).ranked_faces
            self.result_heading.setText(f"Bin {bin} so far")
            self.result_label.setText("Both faces come from here. Your answers put it in order.")
            self.strip.set_order(get_faces(keys), keys, [])
        self.strip.setAccessibleDescription(self.result_label.text())
        self._result_card.setVisible(bool(effect or pair))

    def _record_answer(self, side: int, outcome: Outcome) -> None:
        first, second = self.face_views[side].face, self.face_views[1 - side].face
        if first and second and all(view.visibility.was_visible for view in self.face_views):
            change = self.state.decisions.compare_faces(first.key, second.key, outcome)
            self._answers += filter(None, change.comparisons.values())
            self.state.apply_change(change)
            self.repaint()  # A queued key press counts only once the next pair is painted.

    def _change_mode(self, index: int) -> None:
        self.state.bookmark.set_values(mode=[list(_MODES)[index]])
        self.refresh_view()

    def _restore_undone_pair(self, change: Change) -> None:
        for pair, answer in change.comparisons.items():
            if answer is None:
                self.state.bookmark.set_values(pair=list(pair))

    def _start_prediction(self) -> None:
        workspace = self.state.workspace
        snapshot, taste = self.state.snapshot, self.state.trainer.taste

        def predict_scores(taste: Taste, progress: Progress) -> dict[str, float]:
            filtered = filter_snapshot(workspace, snapshot, progress)
            scores = compute_taste_scores(workspace, filtered, taste, filtered.faces, progress)
            return dict(zip(filtered.decisions.binned_keys, scores.tolist(), strict=True))

        def on_result(predicted: dict[str, float]) -> None:
            self._predicted_scores = predicted

        if taste:
            self._prediction_runner.start_job(functools.partial(predict_scores, taste), on_result)
