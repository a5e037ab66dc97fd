"""The test-retest check of the user's consistency. Its answers change no decision."""

from PySide6.QtWidgets import QDialog, QWidget

from beautydesk.actions.insights import RETEST_FACE_COUNT, choose_retest_faces, compute_consistency
from beautydesk.ui.pages.insights.common import create_section_card, show_rank_agreement
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.widgets.controls import (
    add_bin_shortcuts,
    create_bin_buttons,
    create_button,
    create_label,
)
from beautydesk.ui.widgets.face_view import FaceView
from beautydesk.ui.widgets.job_progress import create_progress_bar, set_progress
from beautydesk.ui.widgets.layout import create_column, create_row


class RetestCard(QWidget):
    """The card that starts the retest and displays its result."""

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state, self.result_label = state, create_label(wrap=True)
        self.start_button = create_button(
            f"Sort {RETEST_FACE_COUNT} faces again…", self._open_dialog, "repeat"
        )
        explanation = (
            "A model can hardly agree with you more than you agree with yourself."
            " This changes none of your decisions."
        )
        items = create_row(self.start_button, (self.result_label, 1))
        self.setLayout(
            create_column(create_section_card("How consistent am I?", explanation, items))
        )
        state.profile_opened.connect(self.result_label.clear)

    def _open_dialog(self) -> None:
        dialog = _RetestDialog(self._state)
        template = "The new order {}. In a 2013 study, the average person managed 67%."
        dialog.accepted.connect(
            lambda: show_rank_agreement(self.result_label, template, dialog.gamma)
        )
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()


class _RetestDialog(QDialog):
    def __init__(self, state: AppState) -> None:
        super().__init__(state.window)
        self.setWindowTitle("How consistent am I?")
        self._decisions = state.decisions
        self._faces = state.session.get_faces(choose_retest_faces(state.decisions))
        self._retest_bins: dict[str, int] = {}
        self.view = FaceView(state.thumbnails, "The face to sort again")
        self._bar = create_progress_bar("Faces done")
        prompt = create_label("Which bin would you give this face now?", "title", centred=True)
        items = prompt, (self.view, 1), create_bin_buttons(self._record_answer), self._bar
        self.setLayout(create_column(*items, margin=16, spacing=12))
        self.resize(520, 620)
        add_bin_shortcuts(self, self._record_answer)
        self._show_next_face()

    @property
    def gamma(self) -> float | None:
        return compute_consistency(self._decisions, self._retest_bins)

    def _record_answer(self, bin: int) -> None:
        if not self.view.visibility.was_visible:
            return
        self._retest_bins[self._faces[len(self._retest_bins)].key] = bin
        self._show_next_face()

    def _show_next_face(self) -> None:
        answered_count = len(self._retest_bins)
        set_progress(self._bar, answered_count, len(self._faces))
        if answered_count == len(self._faces):
            self.accept()
        else:
            self.view.set_face(self._faces[answered_count])
