"""Ask whether two persons are the same, in descending order of similarity."""

import functools
from collections.abc import Callable
from enum import Enum, auto

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QWidget

from beautydesk.ranking import persons
from beautydesk.ranking.listing import Listing
from beautydesk.ranking.merge_suggestions import MergeCandidate, MergeSuggestion, suggest_merge
from beautydesk.sorting.decisions import Change, Pair
from beautydesk.ui.pages.page import EmptyState, ViewStack
from beautydesk.ui.pages.rank.dialog import RankDialog
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.thumbnails import ThumbnailCache
from beautydesk.ui.widgets.controls import (
    ElidedLabel,
    add_action,
    create_button,
    create_label,
)
from beautydesk.ui.widgets.face_mosaic import FaceMosaic
from beautydesk.ui.widgets.layout import STRETCH, create_column, create_row
from beautydesk.util.formatting import format_count

_MAX_CONSECUTIVE_DENIALS = 4  # The remaining pairs are less similar still.


class _Answer(Enum):
    SAME = auto()
    DIFFERENT = auto()
    UNSURE = auto()


class _CandidateCard(QFrame):
    def __init__(self, thumbnails: ThumbnailCache) -> None:
        super().__init__()
        self.mosaic, self._label = FaceMosaic(thumbnails), ElidedLabel("heading")
        self.setProperty("role", "card")
        self.setLayout(create_column(self._label, (self.mosaic, 1), margin=12))

    def show_candidate(self, candidate: MergeCandidate) -> None:
        count_text = format_count(candidate.photo_count, "photo")
        self._label.setText(" · ".join(filter(None, (candidate.name, count_text))))
        self.mosaic.setAccessibleName(self._label.text())
        self.mosaic.set_faces(candidate.faces)


class SamePersonDialog(RankDialog):
    """Each yes and no is stored immediately, as one undo step."""

    def __init__(
        self,
        parent: QWidget,
        state: AppState,
        listing: Listing,
        apply_change: Callable[[Change], object],
        precedes_export: bool = False,
    ) -> None:
        """If `precedes_export`, accepting the dialog means to continue with the export."""
        super().__init__(state, "Same person?", parent)
        self._listing, self._apply_change = listing, apply_change
        self.suggestion: MergeSuggestion | None = None
        self._ranking_state = listing.ranking_state
        """The state that the person ids of `suggestion` refer to. A scan replaces the listing's."""
        self._answers: list[tuple[_Answer, Pair]] = []
        self._resume_index = 0
        """The length of `_answers` when the user last chose to continue."""
        self.cards = [_CandidateCard(state.thumbnails) for _ in range(2)]
        self._build_layout(precedes_export)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._show_next_step()

    def _build_layout(self, precedes_export: bool) -> None:
        answer_buttons = []
        for text, icon, key, answer in (
            ("Yes, one person", "check", "Y", _Answer.SAME),
            ("No, two people", "close", "N", _Answer.DIFFERENT),
            ("Skip", "debug-step-over", "S", _Answer.UNSURE),
        ):
            record_answer = functools.partial(self._record_answer, answer)
            add_action(self, text, record_answer, key)
            answer_buttons.append(create_button(f"{text} ({key})", record_answer, icon))
        add_action(self, "Undo", self._undo_answer, "Ctrl+Z")
        reason = "So that each person gets one folder. " if precedes_export else ""
        self._question_layout = create_column(
            create_column(
                create_label("Same person?", "title"),
                create_label(f"{reason}The most alike come first. Stop at any time.", "muted"),
                spacing=2,
            ),
            (create_row(*((card, 1) for card in self.cards), spacing=12), 1),
            create_row(STRETCH, *answer_buttons, STRETCH),
            spacing=12,
        )
        self._resume_button = create_button("Ask about more", self._resume_questions)
        self._summary = EmptyState(self._resume_button)
        self._body = ViewStack(self._question_layout, self._summary)
        self.count_label = create_label(role="muted")
        self._undo_button = create_button("Undo", self._undo_answer, "undo", tooltip="Ctrl+Z")
        close_text = "Go on to the copies" if precedes_export else "Done"
        close_button = create_button(close_text, self.accept, role="primary", tooltip="Enter")
        footer = create_row(self.count_label, STRETCH, self._undo_button, close_button)
        self.set_contents((self._body, 1), footer)
        close_button.setDefault(True)

    def _show_next_step(self) -> None:
        self._ranking_state = self._listing.ranking_state.apply_decisions(self._state.decisions)
        suggestion = suggest_merge(self._ranking_state, (pair for _, pair in self._answers))
        answers = [answer for answer, _ in self._answers]
        recent_answers = answers[self._resume_index :][-_MAX_CONSECUTIVE_DENIALS:]
        should_pause = recent_answers.count(_Answer.DIFFERENT) == _MAX_CONSECUTIVE_DENIALS
        self.suggestion = None if should_pause else suggestion
        if self.suggestion:
            self.cards[0].show_candidate(self.suggestion.first)
            self.cards[1].show_candidate(self.suggestion.second)
        elif suggestion:
            self._summary.set_message("That is probably everyone", "The others are less alike.")
        else:
            self._summary.set_message("Nobody else looks alike", "There is nothing more to ask.")
        self._resume_button.setVisible(bool(suggestion))
        self._body.show_view(self._question_layout if self.suggestion else self._summary)
        merge_count = answers.count(_Answer.SAME)
        self.count_label.setText(
            f"{format_count(merge_count, 'merge')} made" if merge_count else ""
        )
        self._undo_button.setEnabled(bool(answers))
        self.setFocus()

    def _record_answer(self, answer: _Answer) -> None:
        suggestion = self.suggestion
        if not (suggestion and all(card.mosaic.visibility.was_visible for card in self.cards)):
            return
        person_ids = [suggestion.first.person_id, suggestion.second.person_id]
        if answer is _Answer.SAME:
            self._apply_change(persons.create_merge_change(self._ranking_state, person_ids))
        elif answer is _Answer.DIFFERENT:
            self._apply_change(persons.create_distinct_change(self._ranking_state, *person_ids))
        self._answers.append((answer, suggestion.key_pair))
        self._show_next_step()
        self.repaint()  # A queued key press counts only once the new faces are painted.

    def _undo_answer(self) -> None:
        if not self._answers:
            return
        answer, _ = self._answers.pop()
        if answer is not _Answer.UNSURE:
            self._state.undo_change()
        self._resume_index = min(self._resume_index, len(self._answers))
        self._show_next_step()

    def _resume_questions(self) -> None:
        self._resume_index = len(self._answers)
        self._show_next_step()
