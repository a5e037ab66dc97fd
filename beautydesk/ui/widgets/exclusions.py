"""Widgets to review the excluded faces and override the exclusion of one person."""

import functools
import os
from collections.abc import Sequence

from PySide6.QtWidgets import QPushButton, QWidget
from shiboken6 import isValid

from beautydesk.analysis.exclusions import filter_active_exclusions, group_exclusions_by_person
from beautydesk.culling.exclusion_rules import Exclusion
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.ui.widgets import dialogs
from beautydesk.ui.widgets.controls import (
    ElidedLabel,
    create_button,
    create_label,
    set_button_text,
    style_button,
)
from beautydesk.ui.widgets.face_grid import FaceGrid
from beautydesk.ui.widgets.layout import create_column, create_row
from beautydesk.ui.widgets.text import sanitise_text
from beautydesk.util.formatting import format_count

_HELP_TEXT = (
    "BeautyDesk judges adults only, and leaves out what may be a child or not a person. It can be"
    " wrong. Look at every face here before you answer, or select only some of them."
)


class ExclusionReview(QWidget):
    """Displays the excluded faces of one person at a time."""

    def __init__(self, state: AppState, exclusions: Sequence[Exclusion]) -> None:
        super().__init__()
        self._state, self._person_index = state, 0
        self._groups: list[list[Exclusion]] = []
        self.grid = FaceGrid(state.thumbnails, "Faces left out", 130, self._get_caption)
        self.grid.selection_changed.connect(self._update_button_text)
        self.mark_adult_button = create_button("", self._mark_adult, "account-check-outline")
        self.previous_button = create_button(
            "Previous", functools.partial(self._step_person, -1), "chevron-left"
        )
        self.next_button = create_button(
            "Next", functools.partial(self._step_person, 1), "chevron-right"
        )
        self._heading = ElidedLabel("heading")
        controls = create_row((self._heading, 1), self.previous_button, self.next_button)
        self.setLayout(
            create_column(
                create_label(_HELP_TEXT, "muted", wrap=True),
                controls,
                self.grid,
                self.mark_adult_button,
            )
        )
        self._refresh_view()
        distinct = list({exclusion.face.key: exclusion for exclusion in exclusions}.values())
        task = functools.partial(
            group_exclusions_by_person, state.workspace, state.snapshot, distinct
        )
        JobRunner(state).start_job(task, self._on_grouped)

    def _on_grouped(self, groups: list[list[Exclusion]]) -> None:
        if isValid(self):
            self._groups = groups
            self._refresh_view()

    def _refresh_view(self) -> None:
        active_groups = (
            filter_active_exclusions(group, self._state.decisions) for group in self._groups
        )
        self._groups = list(filter(None, active_groups))
        self._person_index = max(0, min(self._person_index, len(self._groups) - 1))
        exclusions = self._groups[self._person_index] if self._groups else []
        self.grid.replace_faces([exclusion.face for exclusion in exclusions], [], None)
        position = f"{self._person_index + 1} of {len(self._groups)}"
        self._heading.setText(
            f"{position}: {exclusions[0].message}" if exclusions else "Nobody is left out"
        )
        self.previous_button.setEnabled(self._person_index > 0)
        self.next_button.setEnabled(self._person_index + 1 < len(self._groups))
        self.mark_adult_button.setEnabled(bool(exclusions))
        self._update_button_text()

    def _step_person(self, direction: int) -> None:
        self._person_index += direction
        self._refresh_view()

    def _get_caption(self, row: int) -> tuple[str, str]:
        names = (os.path.basename(face.path) for face in self.grid.faces[row : row + 1])
        return "", sanitise_text("".join(names))

    def _update_button_text(self) -> None:
        count = len(self.grid.get_selected_faces() or self.grid.faces)
        text = f"These {count:,} faces are of an adult" if count > 1 else "This is an adult"
        set_button_text(self.mark_adult_button, text)

    def _mark_adult(self) -> None:
        faces = self.grid.get_selected_faces() or self.grid.faces
        self._state.apply_change(
            self._state.decisions.mark_adult(*(face.key for face in faces)), faces
        )
        self._refresh_view()


class ExclusionsButton(QPushButton):
    """Displays the number of excluded faces, and opens them for review when clicked."""

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self._exclusions: Sequence[Exclusion] = []
        style_button(self, "Faces left out", "shield-account-outline")
        self.clicked.connect(self._open_review)

    def set_exclusions(self, exclusions: Sequence[Exclusion]) -> None:
        self._exclusions = exclusions
        set_button_text(self, f"{format_count(len(exclusions), 'face')} left out")
        self.setVisible(bool(exclusions))

    def _open_review(self) -> None:
        review = ExclusionReview(self._state, self._exclusions)
        dialogs.show_panel(self._state.window, "Left out", review, size=(760, 560))
