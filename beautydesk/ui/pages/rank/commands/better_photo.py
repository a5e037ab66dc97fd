"""Ask which of two photos of one person is the better, until the best three are known."""

import functools
from collections.abc import Callable, Sequence

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent

from beautydesk.analysis.extraction import load_features
from beautydesk.faces.face import Face
from beautydesk.ranking.listing import Listing
from beautydesk.ranking.persons import get_person_mask
from beautydesk.sorting.decisions import Outcome
from beautydesk.sorting.top_photos import TOP_COUNT, ScorePosterior, get_comparison_budget
from beautydesk.ui.pages.page import ViewStack
from beautydesk.ui.pages.rank.dialog import RankDialog
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.ui.widgets.controls import add_action, create_button, create_label
from beautydesk.ui.widgets.face_view import FaceView
from beautydesk.ui.widgets.keyboard import ENTER_KEYS
from beautydesk.ui.widgets.layout import STRETCH, create_column, create_row
from beautydesk.util.arrays import Array

_MAX_PHOTOS = 100  # The photos with the highest moment scores are used.


def select_candidates(listing: Listing, rows: Sequence[int]) -> Array:
    """Return the table indices of the photos to compare, by descending moment.

    These are the photos of `rows` if there are several, or else the row's stack, or else all photos
    of the row's person. Among a person's photos, the stack is ignored.
    """
    ranking_state, mask = listing.ranking_state, listing.get_stack_mask(rows)
    record_indices = listing.rows.record_indices[list(rows)]
    if len(rows) > 1:
        mask = listing.get_row_mask(rows)
    elif listing.person_mask[record_indices].any():
        mask = listing.person_mask
    elif mask.sum() == 1 or listing.filters.person_record_ids:
        mask = get_person_mask(ranking_state, ranking_state.person_ids[record_indices])
    ranked_indices = ranking_state.sort_best_first(by_moment=True)
    ranked_indices = ranked_indices[(mask & ranking_state.scored_mask)[ranked_indices]]
    # Drop duplicates.
    _, first_indices = np.unique(listing.table.key_hashes[ranked_indices], return_index=True)
    return ranked_indices[np.sort(first_indices)[:_MAX_PHOTOS]]


class BetterPhotoDialog(RankDialog):
    """Each answer is stored immediately and trains the moment model."""

    def __init__(
        self,
        state: AppState,
        faces: list[Face],
        moments: Array,
        pick_faces: Callable[[list[Face]], object],
    ) -> None:
        super().__init__(state, "The better photo")
        self._faces = faces
        self._moments = moments
        self._pick_faces = pick_faces
        self._embeddings: Array | None = None
        self._answer_count = 0
        self._max_answers = get_comparison_budget(len(faces))
        self.pair_views = [
            FaceView(state.thumbnails, f"The {side} photo") for side in ("left", "right")
        ]
        self.winner_views = [
            FaceView(state.thumbnails, f"Number {index + 1}") for index in range(TOP_COUNT)
        ]
        self._title_label, self.hint_label = create_label(role="title"), create_label(role="muted")
        self._build_layout()
        runner = JobRunner(state)
        self.finished.connect(runner.cancel_job)
        runner.start_job(
            functools.partial(load_features, state.workspace, faces, state.feature_kind.extractor),
            self._on_embeddings_loaded,
        )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Ignore Enter, with which Qt would click the first answer. A focused button gets it."""
        if event.key() not in ENTER_KEYS:
            super().keyPressEvent(event)

    def _build_layout(self) -> None:
        answer_buttons = []
        for text, icon, key, side, outcome in (
            ("The left one", "arrow-left", "Left", 0, Outcome.WIN),
            ("The right one", "arrow-right", "Right", 1, Outcome.WIN),
            ("A tie", "arrow-up", "Up", 0, Outcome.TIE),
        ):
            answer = functools.partial(self._record_answer, side, outcome)
            add_action(self, text, answer, key)
            answer_buttons.append(create_button(text, answer, icon, tooltip=f"{key} arrow"))
        for side, view in enumerate(self.pair_views):
            view.clicked.connect(functools.partial(self._record_answer, side, Outcome.WIN))
        for view in self.winner_views:
            view.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        add_action(self, "Undo", self._undo_answer, "Ctrl+Z")
        left, right, tie = answer_buttons
        self._question_layout = create_column(
            (create_row(*self.pair_views, spacing=16), 1),
            create_row(STRETCH, left, tie, right, STRETCH),
        )
        self.pick_button = create_button(
            "Pick these", self._pick_winners, "flag-outline", "primary"
        )
        self._continue_button = create_button("Compare some more", self._extend_answer_limit)
        self._result_layout = create_column(
            (create_row(*self.winner_views, spacing=16), 1),
            create_row(STRETCH, self._continue_button, self.pick_button, STRETCH),
        )
        self._body = ViewStack(self._question_layout, self._result_layout)
        self._undo_button = create_button("Undo", self._undo_answer, "undo", tooltip="Ctrl+Z")
        close_button = create_button("Close", self.reject)
        footer = create_row(self.hint_label, STRETCH, self._undo_button, close_button)
        self.set_contents(self._title_label, (self._body, 1), footer)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def _on_embeddings_loaded(self, embeddings: Array) -> None:
        self._embeddings = embeddings
        self._state.session.register_faces(self._faces)
        self._show_next_step()

    def _show_next_step(self) -> None:
        if self._embeddings is None:
            return
        self._undo_button.setEnabled(bool(self._answer_count))
        index_by_key = {face.key: index for index, face in enumerate(self._faces)}
        answers = [
            (index_by_key[first], index_by_key[second], outcome)
            for first, second, outcome, _ in sorted(
                self._state.decisions.photo_comparisons.values()
            )
            if first in index_by_key and second in index_by_key and outcome is not Outcome.SKIP
        ]
        wins = [(first, second) for first, second, outcome in answers if outcome is Outcome.WIN]
        posterior = ScorePosterior(self._moments, self._embeddings, wins)
        pair = posterior.select_next_pair(
            {frozenset((first, second)) for first, second, _ in answers}
        )
        if pair and self._answer_count < self._max_answers:
            self._show_pair(pair if self._answer_count % 2 else pair[::-1])
        else:
            self._show_winners(posterior.get_top_indices(), can_continue=bool(pair))

    def _show_pair(self, pair: tuple[int, int]) -> None:
        for view, index in zip(self.pair_views, pair, strict=True):
            view.set_face(self._faces[index])
        self._title_label.setText("Which of these is the better photo?")
        remaining = self._max_answers - self._answer_count
        self.hint_label.setText(f"Click one, or use the arrow keys. At most {remaining} more.")
        self._body.show_view(self._question_layout)
        self.setFocus()

    def _show_winners(self, best_indices: list[int], can_continue: bool) -> None:
        for view in self.pair_views:
            view.set_face(None)
        padded_indices = [*best_indices, *[None] * TOP_COUNT]
        for view, index in zip(self.winner_views, padded_indices, strict=False):
            view.set_face(None if index is None else self._faces[index])
            view.setVisible(index is not None)
        self._title_label.setText(f"The best of these {len(self._faces)} photos")
        self.hint_label.setText("You can stop here. More choices would seldom change this.")
        self._continue_button.setVisible(can_continue)
        self._body.show_view(self._result_layout)
        self.pick_button.setFocus()

    def _record_answer(self, side: int, outcome: Outcome) -> None:
        first, second = self.pair_views[side].face, self.pair_views[1 - side].face
        if first and second and all(view.visibility.was_visible for view in self.pair_views):
            self._state.apply_change(
                self._state.decisions.choose_photo(first.key, second.key, outcome)
            )
            self._answer_count += 1
            self._show_next_step()
            self.repaint()  # A queued key press counts only once the new pair is painted.

    def _undo_answer(self) -> None:
        if self._answer_count:
            self._state.undo_change()
            self._answer_count -= 1
            self._show_next_step()

    def _extend_answer_limit(self) -> None:
        self._max_answers = self._answer_count + get_comparison_budget(len(self._faces)) // 2 + 1
        self._show_next_step()

    def _pick_winners(self) -> None:
        self._pick_faces([view.face for view in self.winner_views if view.face])
        self.accept()
