"""The Insights page, which analyses the user's taste from their decisions."""

import functools
from enum import IntEnum
from typing import NamedTuple

from PySide6.QtWidgets import QScrollArea, QWidget

from beautydesk.actions import insights
from beautydesk.actions.evaluate import require_enough_faces
from beautydesk.actions.explain import TasteExplanation, can_explain
from beautydesk.actions.insights import Overview
from beautydesk.library.records import Snapshot
from beautydesk.ui.pages.insights.checks import ChecksSection
from beautydesk.ui.pages.insights.experiments import ExperimentsSection
from beautydesk.ui.pages.insights.explanation import ExplanationSection
from beautydesk.ui.pages.page import EmptyState, Page, ViewStack, create_page_button
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.page_id import PageId
from beautydesk.ui.widgets.controls import (
    add_action,
    add_bin_shortcuts,
    create_button,
    create_exclusive_buttons,
    create_label,
)
from beautydesk.ui.widgets.face_grid import FaceGrid
from beautydesk.ui.widgets.layout import STRETCH, create_column, create_row, create_scroll_area
from beautydesk.ui.widgets.preferences import create_preferences_button
from beautydesk.util.errors import UserError


class Section(IntEnum):
    EXPLANATION = 0
    CHECKS = 1
    EXPERIMENTS = 2


_TITLES = {
    Section.EXPLANATION: "In words",
    Section.CHECKS: "You and the model",
    Section.EXPERIMENTS: "The papers' experiments",
}


class _Request(NamedTuple):
    is_explanation: bool
    """If False, the request is for the overview, which the other two sections share."""
    snapshot: Snapshot


class InsightsPage(Page):
    """Computes only the visible section, so the explanation never waits for cross-validation."""

    def __init__(self, state: AppState) -> None:
        super().__init__(state, [state.trainer.taste_changed])
        self.runner = self.create_status_runner()
        self.explanation = ExplanationSection(state, self.create_status_runner)
        self.checks = ChecksSection(state.thumbnails, self._assign_bin)
        self.experiments = ExperimentsSection(state, self.create_status_runner())
        self._section = Section.EXPLANATION
        self._displayed_snapshots: dict[Section, Snapshot] = {}
        self._pending_request: _Request | None = None
        self.tabs = create_exclusive_buttons(_TITLES.values(), self._open_section, self)
        self._sort_button = create_page_button(state, "Sort faces", PageId.SORT, "primary")
        self._retry_button = create_button("Work it out", self.refresh_view, role="primary")
        self.preferences_button = create_preferences_button(state)
        self._empty_state_buttons = self._sort_button, self._retry_button, self.preferences_button
        self._empty_state = EmptyState(*self._empty_state_buttons)
        contents = self.explanation, self.checks, self.experiments
        self._scroll_areas = [
            _create_section_area(widget, title)
            for widget, title in zip(contents, _TITLES.values(), strict=True)
        ]
        self._body = ViewStack(*self._scroll_areas, self._empty_state)
        heading = create_row(create_label("Your taste", "title"), STRETCH, *self.tabs, spacing=4)
        self.set_contents(heading, (self._body, 1))
        self.focus_target = self._scroll_areas[self._section]
        add_bin_shortcuts(self, self._assign_bin)
        add_action(self, "Work it out, if stopped", self.refresh_view, "F5")
        self.runner.finished.connect(self._on_runner_finished)
        state.profile_opened.connect(self._clear_view)

    def refresh_view(self) -> None:
        section, snapshot = self._section, self.state.snapshot
        has_statements = can_explain(snapshot) and snapshot.decisions.trait_preferences
        try:
            if not (section is Section.EXPLANATION and has_statements):
                require_enough_faces(snapshot)
        except UserError as error:
            self._on_insufficient_data(error)
            return
        if section in self._displayed_snapshots:
            self._show_section()
        else:
            self._show_empty_state("Studying your decisions…", "This takes a moment.")
        if self._displayed_snapshots.get(section) is not snapshot:
            self.state.run_when_model_ready(self._start_analysis)

    def _open_section(self, section: int) -> None:
        self._section = Section(section)
        self.focus_target = self._scroll_areas[section]
        self.refresh_view()

    def _start_analysis(self) -> None:
        workspace, snapshot = self.state.workspace, self.state.snapshot
        request = _Request(self._section == Section.EXPLANATION, snapshot)
        if self.runner.is_busy and self._pending_request == request:
            return
        self._pending_request = request
        if request.is_explanation:
            explanation_task = functools.partial(insights.try_explain_taste, workspace, snapshot)
            self.runner.start_job(
                explanation_task, self._show_explanation, self._on_insufficient_data
            )
        else:
            overview_task = functools.partial(insights.compute_overview, workspace, snapshot)
            self.runner.start_job(overview_task, self._show_overview, self._on_insufficient_data)

    def _show_explanation(self, explanation: TasteExplanation | None) -> None:
        self.explanation.show_explanation(explanation)
        self._mark_computed(Section.EXPLANATION)

    def _show_overview(self, overview: Overview) -> None:
        self.checks.show_overview(overview)
        self.experiments.show_overview(overview)
        self._mark_computed(Section.CHECKS, Section.EXPERIMENTS)

    def _mark_computed(self, *sections: Section) -> None:
        if self._pending_request:
            self._displayed_snapshots |= dict.fromkeys(sections, self._pending_request.snapshot)
        self._pending_request = None
        if self._section in sections:
            self._show_section()

    def _show_section(self) -> None:
        needs_focus = self._empty_state.isVisible()
        self._body.show_view(self._scroll_areas[self._section])
        if needs_focus:
            self.reset_focus()

    def _show_empty_state(self, title: str, message: str, *visible_buttons: QWidget) -> None:
        self._empty_state.set_message(title, message)
        for widget in self._empty_state_buttons:
            widget.setVisible(widget in visible_buttons)
        self._body.show_view(self._empty_state)

    def _on_insufficient_data(self, error: UserError) -> None:
        self._clear_view()
        buttons = [self._sort_button]
        if self._section is Section.EXPLANATION and can_explain(self.state.snapshot):
            buttons.append(self.preferences_button)
        self._show_empty_state("Too little to tell yet", str(error), *buttons)

    def _on_runner_finished(self) -> None:
        if self._pending_request and self._section not in self._displayed_snapshots:
            self._show_empty_state(
                "Stopped", "Nothing has been worked out yet.", self._retry_button
            )

    def _clear_view(self) -> None:
        self._pending_request = None
        self._displayed_snapshots.clear()
        self.runner.cancel_job()
        self.explanation.clear_view()
        self.experiments.clear_view()
        for grid in self.findChildren(FaceGrid):
            grid.set_faces([])

    def _assign_bin(self, bin: int) -> None:
        grids = self.findChildren(FaceGrid)
        if faces := [face for grid in grids for face in grid.get_selected_faces()]:
            self.state.assign_bin(faces, bin)
        else:
            self.state.status_message.emit("First select a face.")


def _create_section_area(content: QWidget, name: str) -> QScrollArea:
    layout = create_column(content, STRETCH)
    layout.setContentsMargins(0, 0, 6, 0)  # Space for the scroll bar.
    return create_scroll_area(layout, name)
