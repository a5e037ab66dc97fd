"""Step one of sorting: put each face into one of ten bins, and arrange the board."""

import functools

from PySide6.QtGui import QContextMenuEvent, QResizeEvent
from PySide6.QtWidgets import QLayout, QMenu

from beautydesk.faces.face import Face
from beautydesk.sorting.decisions import DISMISSED, SKIPPED, Change
from beautydesk.sorting.order import get_bin_orders
from beautydesk.sorting.rearrange import rearrange_faces, shift_faces
from beautydesk.ui.pages.page import Page, ViewStack
from beautydesk.ui.pages.sort.board import Board, DropTarget
from beautydesk.ui.pages.sort.dismissed import show_dismissed_faces
from beautydesk.ui.pages.sort.preference_step import PreferenceStep
from beautydesk.ui.pages.sort.status_card import StatusCard
from beautydesk.ui.pages.sort.steps import StepBar
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.page_id import PageId
from beautydesk.ui.state.sort_queue import PREFETCH_COUNT
from beautydesk.ui.widgets import choosers
from beautydesk.ui.widgets.controls import (
    add_action,
    add_bin_shortcuts,
    create_button,
    create_label,
    set_button_text,
)
from beautydesk.ui.widgets.exclusions import ExclusionsButton
from beautydesk.ui.widgets.face_view import FaceView
from beautydesk.ui.widgets.layout import (
    STRETCH,
    create_column,
    create_panel,
    create_row,
    set_visibility,
)
from beautydesk.ui.widgets.menus import Command, fill_menu
from beautydesk.ui.widgets.skipped import SkippedFilesButton

_SIDE_WIDTH = 380
_DISMISS_TOOLTIP = (
    "Not a face, a child, or someone you would rather not judge. Kept out of rankings (Del)"
)


class _SquareFaceView(FaceView):
    def resizeEvent(self, event: QResizeEvent) -> None:
        """Limit the width to the height, so that the side panel stays next to the image."""
        self.setMaximumWidth(self.height())


class BinsPage(Page):
    def __init__(self, state: AppState) -> None:
        super().__init__(
            state, [state.decisions_changed, state.sort_queue.changed, state.trainer.evaluated]
        )
        self._is_board_requested = False
        self.preference_step = PreferenceStep(state)
        self.preference_step.finished.connect(self.refresh_view)
        self.focus_target = self.preference_step.continue_button
        self.board = Board(state.thumbnails)
        self.board.bin_clicked.connect(self._on_bin_chosen)
        self.board.dropped.connect(self._on_dropped)
        self.board.selection_changed.connect(self._show_face)
        self.board.open_requested.connect(self._request_morph)
        self._sorting_layout = create_column(
            self._create_header(), self._create_face_row(), self._create_scale(), (self.board, 7)
        )
        self._body = ViewStack(self._sorting_layout, self.preference_step)
        self.set_contents(self._body)
        self._context_menu = QMenu(self)
        self.refresh_view()

        add_bin_shortcuts(self, self._on_bin_chosen)
        add_action(self, "Skip for now", self._skip_face, "S")
        add_action(self, "Set aside", self._dismiss_faces, "Del")
        add_action(self, "Open in Morph", self._request_morph, "M")
        add_action(self, "Back to the next face", self._show_next_face, "Esc")
        for text, step, keys in (
            ("Move up the order", -1, ("Ctrl+Up", "Ctrl+Left")),
            ("Move down the order", 1, ("Ctrl+Down", "Ctrl+Right")),
        ):
            for key in keys:  # Separate actions, so that the shortcut sheet lists both keys.
                add_action(self, text, functools.partial(self._shift_selection, step), key)

    def _create_header(self) -> QLayout:
        self.step_bar = StepBar(self.state, PageId.SORT)
        self._skipped_button = SkippedFilesButton()
        self.exclusions_button = ExclusionsButton(self.state)
        self._dismissed_button = create_button(
            "", lambda: show_dismissed_faces(self.state), "eye-off-outline"
        )
        add_button = create_button(
            "", self.choose_directory, "folder-plus-outline", "bare", "Add a folder to sort"
        )
        add_button.setAccessibleName(add_button.toolTip())
        count_buttons = self._skipped_button, self.exclusions_button, self._dismissed_button
        set_visibility(dict.fromkeys(count_buttons, False))
        return create_row(self.step_bar, STRETCH, *count_buttons, add_button)

    def _create_face_row(self) -> QLayout:
        self.face_view = _SquareFaceView(self.state.thumbnails, "The face to sort", draggable=True)
        self.face_view.clicked.connect(self._clear_selection)
        self._title = create_label(role="title", wrap=True)
        self._instruction = create_label(role="muted", wrap=True)
        self.undo_button = create_button("Undo", self.undo_change, "undo", tooltip="Ctrl+Z")
        buttons = create_row(
            self.undo_button,
            create_button("Skip for now", self._skip_face, "skip-next-outline", tooltip="S"),
            create_button(
                "Set aside", self._dismiss_faces, "eye-off-outline", tooltip=_DISMISS_TOOLTIP
            ),
        )
        self._question_panel = create_panel(create_column(self._title, self._instruction, buttons))
        self.status_card = StatusCard(self.state, self.choose_directory)
        self._side_panel = create_panel(
            create_column(STRETCH, self._question_panel, self.status_card, STRETCH, spacing=16)
        )
        self._side_panel.setMinimumWidth(_SIDE_WIDTH)
        self._face_row = create_row(
            STRETCH, (self.face_view, 1000), (self._side_panel, 1000), STRETCH, spacing=24
        )
        return self._face_row

    def _create_scale(self) -> QLayout:
        self.enlarge_button = create_button(
            "Show the whole board",
            lambda: self.state.page_requested.emit(PageId.BOARD),
            "chevron-double-up",
            "chip",
            "See and rearrange your whole order (Ctrl+3)",
        )
        self._board_hint = create_label(
            "Each bin's best comes first. Drag a face, or press Ctrl with ↑ or ↓", "muted"
        )
        self.board_undo_button = create_button("Undo", self.undo_change, "undo", "chip", "Ctrl+Z")
        middle = self.enlarge_button, self._board_hint, self.board_undo_button
        low_label, high_label = (
            create_label(f"Like {end}", "heading") for end in ("least", "most")
        )
        set_visibility(dict.fromkeys(middle, False))  # Together they would widen a small window.
        return create_row(low_label, STRETCH, *middle, STRETCH, high_label)

    def choose_directory(self) -> None:
        if directory := choosers.choose_directory(self, "Faces to sort"):
            self.state.add_directory(directory)

    def request_board(self, is_requested: bool) -> None:
        """Enlarge the board if `is_requested`. Otherwise it is large only with no face to sort."""
        self._is_board_requested = is_requested
        self.refresh_if_visible()

    def refresh_view(self) -> None:
        session, queue, decisions = self.state.session, self.state.sort_queue, self.state.decisions
        orders = get_bin_orders(decisions)
        self.board.set_faces(
            {number: session.get_faces(order.ranked_faces) for number, order in orders.items()}
        )
        self._show_face()
        self.step_bar.refresh_view()
        self._show_current_view()
        dismissed_count = len(decisions.get_keys_in_bin(DISMISSED))
        set_button_text(self._dismissed_button, f"{dismissed_count:,} set aside")
        self._dismissed_button.setVisible(dismissed_count > 0)
        self._skipped_button.set_files(queue.skipped)
        self.exclusions_button.set_exclusions(session.get_active_exclusions())
        for button in (self.undo_button, self.board_undo_button):
            button.setEnabled(session.status.can_undo)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self._get_target_faces():
            commands = (
                Command("Open in Morph", self._request_morph, "M", "auto-fix"),
                Command("Set aside", self._dismiss_faces, "Del", "eye-off-outline"),
            )
            fill_menu(self._context_menu, commands)
            self._context_menu.popup(event.globalPos())

    def _show_current_view(self) -> None:
        """Display the preference step, a face above the board, or the enlarged board."""
        step, has_next_face = self.preference_step, bool(self.state.session.get_next_keys(1))
        step.refresh_view()
        shows_step = step.is_pending and bool(self.state.sort_queue.directories)
        is_enlarged = self._is_board_requested or not (has_next_face or self._is_restoring_queue())
        has_changed = (shows_step, is_enlarged) != (step.isVisible(), self.board.is_enlarged)
        self._body.show_view(step if shows_step else self._sorting_layout)
        shows_hint = is_enlarged and bool(self.state.decisions.placements)
        set_visibility(
            dict.fromkeys(
                (self.face_view, self._question_panel, self.enlarge_button), not is_enlarged
            )
            | dict.fromkeys((self._board_hint, self.board_undo_button), shows_hint)
        )
        has_pairs = self.step_bar.remaining_pair_count > 0
        self.status_card.refresh_view(has_next_face, has_pairs, is_wide=is_enlarged)
        self._side_panel.setMaximumWidth(self.maximumWidth() if is_enlarged else _SIDE_WIDTH)
        self._sorting_layout.setStretchFactor(self._face_row, 0 if is_enlarged else 12)
        self.board.set_enlarged(is_enlarged)
        if has_changed:
            self.reset_focus()

    def _is_restoring_queue(self) -> bool:
        """Return whether the scan may yet find a bookmarked face, as just after start-up."""
        has_unsorted = not self.state.decisions.placements.keys() >= set(self.state.session.queue)
        return self.state.sort_queue.runner.is_busy and has_unsorted

    def _show_face(self) -> None:
        """Display the face that a digit key would move: the first selected, or the next queued."""
        keys = self.state.session.get_next_keys(PREFETCH_COUNT)
        if keys:
            self.state.bookmark.set_values(line=keys)
        queued, selected = self.state.session.get_faces(keys), self.board.get_selected_faces()
        for face in reversed(queued):
            self.face_view.prefetch_face(face)
        self.face_view.set_face(next(iter(selected or queued), None))
        if selected:
            description = "this face" if len(selected) == 1 else f"these {len(selected):,} faces"
            self._title.setText(f"Move {description}?")
            self._instruction.setText("Click a bin, drag, or press its number. Esc goes back.")
        else:
            self._title.setText("How much do you like this face?")
            self._instruction.setText("Click a bin, drag, or press 1 to 9, and 0 for 10.")

    def _show_next_face(self) -> None:
        if self.preference_step.isVisible():
            self.preference_step.finish_step()
        elif self.board.get_selected_faces():
            self._clear_selection()
        else:
            self.state.page_requested.emit(PageId.SORT)

    def _get_target_faces(self) -> list[Face]:
        """Return the faces that a command applies to: the selected, or else the displayed one."""
        face, is_visible = self.face_view.face, self.face_view.isVisible()
        displayed = [face] if face and is_visible and self.face_view.visibility.was_visible else []
        return self.board.get_selected_faces() or displayed

    def _on_bin_chosen(self, bin: int) -> None:
        if faces := self._get_target_faces():
            self._move_faces(faces, self.state.decisions.assign_bin((f.key for f in faces), bin))

    def _skip_face(self) -> None:
        self._on_bin_chosen(SKIPPED)

    def _dismiss_faces(self) -> None:
        self._on_bin_chosen(DISMISSED)

    def _on_dropped(self, keys: list[str], target: DropTarget) -> None:
        if target.insertion_index is None:
            change = self.state.decisions.assign_bin(keys, target.bin)
        else:
            following_faces = self.board.bins[target.bin].grid.faces[target.insertion_index :]
            next_key = following_faces[0].key if following_faces else None
            change = rearrange_faces(self.state.decisions, keys, target.bin, next_key)
        self._move_faces(self.state.session.get_faces(keys), change)

    def _move_faces(self, faces: list[Face], change: Change) -> None:
        """Apply `change`, which moves `faces`. Unless the board is enlarged, show the next face."""
        was_enlarged = self.board.is_enlarged
        self.state.apply_change(change)
        self.board.scroll_to_faces(faces)
        if not was_enlarged:
            self._clear_selection()
            self.face_view.repaint()  # A queued key press counts once the next face is painted.

    def _shift_selection(self, step: int) -> None:
        if faces := self.board.get_selected_faces():
            keys = [face.key for face in faces]
            self.state.apply_change(shift_faces(self.state.decisions, keys, step))
            self.board.scroll_to_faces(faces)

    def _clear_selection(self) -> None:
        self.board.select_faces([])
        self.reset_focus()

    def _request_morph(self) -> None:
        if faces := self._get_target_faces():
            self.state.morph_requested.emit(faces[0])
