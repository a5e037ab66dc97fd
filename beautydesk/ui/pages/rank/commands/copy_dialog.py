"""A dialog that shows the plan of an export, and starts exactly that plan."""

from collections.abc import Callable, Set
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from PySide6.QtWidgets import QComboBox, QSpinBox

from beautydesk.actions.export_photos import Exporter, ExportGroup, ExportOptions, ExportPlan
from beautydesk.exchange.results import RankedFace
from beautydesk.photos.sharing import Shape
from beautydesk.ranking.best import ExportSelection, select_for_export
from beautydesk.ui.pages.rank.badges import format_file_name
from beautydesk.ui.pages.rank.commands.export_table import EXISTING_CAPTION, ExportTable
from beautydesk.ui.pages.rank.dialog import RankDialog
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.ui.state.thumbnails import ThumbnailKind
from beautydesk.ui.widgets import choosers, dialogs
from beautydesk.ui.widgets.controls import (
    ElidedLabel,
    add_action,
    create_button,
    create_label,
    set_button_text,
)
from beautydesk.ui.widgets.face_grid import FaceGrid
from beautydesk.ui.widgets.layout import STRETCH, create_panel, create_row
from beautydesk.ui.widgets.text import format_path
from beautydesk.ui.widgets.toggle import Toggle
from beautydesk.util.errors import UserError
from beautydesk.util.formatting import format_count
from beautydesk.util.progress import Progress

_SHAPES_BY_LABEL = {
    "The originals": None,
    "Small, without location": Shape.SMALL,
    "Square, for a profile picture": Shape.SQUARE,
}
_STARS_SETTING_KEY = "rank/stars_in_copies"
_MAX_PER_PERSON_WIDTH = 820
_MAX_COUNT = 99_999


class CopyRequest(NamedTuple):
    title: str
    get_results: Callable[[], list[RankedFace]]
    """Returns the candidates, best first. Runs on a worker thread."""
    selection: ExportSelection
    """The user can change its `count` or `count_per_person`, if it has one."""


class CopyDialog(RankDialog):
    """The first click on Copy asks for the destination.

    If what is there changes the plan, the dialog shows the new plan and waits for another click.
    """

    def __init__(
        self,
        state: AppState,
        exporter: Exporter,
        request: CopyRequest,
        start_copy: Callable[[ExportPlan, Set[str]], object],
    ) -> None:
        """`start_copy` receives the plan, and the directory names of the unchecked persons."""
        is_per_person = bool(request.selection.count_per_person)
        max_width = _MAX_PER_PERSON_WIDTH if is_per_person else None
        super().__init__(state, request.title, max_width=max_width)
        self._exporter = exporter
        self._request, self._start_copy = request, start_copy
        self._default_count = request.selection.count_per_person or request.selection.count
        self.plan = ExportPlan(ExportOptions(is_per_person=is_per_person), [])
        self._destination: Path | None = None
        self._excluded_paths: frozenset[str] = frozenset()
        self._last_query: tuple[ExportSelection, ExportOptions] | None = None
        self.plan_runner = JobRunner(state)
        self.preview: ExportTable | FaceGrid
        if is_per_person:
            self.preview = ExportTable(state.thumbnails)
            self.preview.checks_changed.connect(self._update_summary)
        else:
            self.preview = FaceGrid(state.thumbnails, "Photos to copy", 140, self._get_caption)
        self.count_box = QSpinBox(minimum=1, maximum=_MAX_COUNT, value=self._default_count or 1)
        self.count_box.setAccessibleName("How many")
        self.shape_box = QComboBox()
        self.shape_box.setAccessibleName("Kind of copy")
        self.shape_box.addItems(list(_SHAPES_BY_LABEL))
        self._build_layout()
        self.count_box.valueChanged.connect(lambda: self._request_plan())
        self.shape_box.currentIndexChanged.connect(self._on_shape_changed)
        self.finished.connect(self.plan_runner.cancel_job)
        (self.count_box if self._default_count else self.preview).setFocus()
        self._on_shape_changed()

    def _build_layout(self) -> None:
        with_stars = bool(self._state.settings.value(_STARS_SETTING_KEY, False, bool))
        self.stars_toggle = Toggle("With stars and flags", self._save_stars_setting, with_stars, "")
        exclude_button = create_button(
            "Leave out", self.exclude_selected, "minus-circle-outline", tooltip="Del"
        )
        add_action(self, "Leave out", self.exclude_selected, "Del")
        change_button = create_button("Another folder…", self._choose_destination)
        cancel_button = create_button("Cancel", self.reject)
        self.copy_button = create_button("Copy", self._on_copy_clicked, "export-variant", "primary")
        for push_button in (exclude_button, change_button, cancel_button):
            push_button.setAutoDefault(False)
        count_widgets = [create_label("How many"), self.count_box] if self._default_count else []
        heading = create_row((create_label(self._request.title, "title"), 1), *count_widgets)
        self.summary_label = ElidedLabel("heading")
        self._destination_panel = create_panel(
            create_row((self.summary_label, 1), change_button, margin=10), "card"
        )
        self._destination_panel.hide()
        footer = create_row(
            exclude_button,
            STRETCH,
            self.stars_toggle,
            self.shape_box,
            cancel_button,
            self.copy_button,
            spacing=10,
        )
        self.set_contents(heading, (self.preview, 1), self._destination_panel, footer)
        self.copy_button.setDefault(True)

    def exclude_selected(self) -> None:
        """Exclude the selected photos and persons. With a count, the next best photos move up."""
        if isinstance(self.preview, ExportTable):
            self.preview.uncheck_selected_persons()
        self._excluded_paths |= {face.path for face in self.preview.get_selected_faces()}
        self._request_plan()

    @property
    def _shape(self) -> Shape | None:
        return _SHAPES_BY_LABEL[self.shape_box.currentText()]

    @property
    def _checked_groups(self) -> list[ExportGroup]:
        if isinstance(self.preview, ExportTable):
            return list(filter(self.preview.groups_model.is_checked, self.plan.groups))
        return self.plan.groups

    def _request_plan(self, on_plan: Callable[[ExportPlan], object] | None = None) -> None:
        """Build the plan for the current choices, and pass it to `on_plan` or else show it."""
        count, default = self.count_box.value(), self._request.selection
        selection = replace(
            default,
            count=default.count and count,
            count_per_person=default.count_per_person and count,
            omitted_paths=self._excluded_paths,
            destination=self._destination,
        )
        options = self.plan.options._replace(destination=self._destination, shape=self._shape)
        # Enter emits `valueChanged` again with the same count.
        if (selection, options) == self._last_query:
            return
        self._last_query = selection, options
        exporter, get_results = self._exporter, self._request.get_results

        def build_plan(progress: Progress) -> ExportPlan:
            return exporter.build_plan(
                select_for_export(get_results(), selection), options, progress
            )

        self.plan_runner.start_job(build_plan, on_plan or self._show_plan, self._on_plan_failed)
        self._update_summary()

    def _on_plan_failed(self, error: UserError) -> None:
        dialogs.show_warning(self, str(error))
        self._destination = None
        self._request_plan()

    def _show_plan(self, plan: ExportPlan) -> None:
        self.plan = plan
        if isinstance(self.preview, ExportTable):
            self.preview.set_groups(plan.groups)
        else:
            faces = [result.face for result in plan.groups[0].results]
            row = min(max(0, self.preview.currentIndex().row()), len(faces) - 1)
            self.preview.replace_faces(faces, [row] if faces else [], None)
        self._update_summary()
        if not self._default_count:
            self.preview.setFocus()

    def _update_summary(self) -> None:
        """Update the Copy button and the line about the destination."""
        groups, is_ready = self._checked_groups, not self.plan_runner.is_busy
        new_count = sum(group.new_count for group in groups)
        existing_count = sum(len(group.existing_faces) for group in groups)
        # Originals that are there already may still gain stars, a RAW file or sidecars.
        can_update = bool(existing_count) and not self._shape
        can_update |= any(group.former_name for group in groups)
        self.copy_button.setEnabled(is_ready and bool(new_count or can_update))
        self._destination_panel.setVisible(bool(self._destination))
        text = f"Copy {format_count(new_count, 'new photo' if existing_count else 'photo')}"
        if self._destination:
            path = format_path(self._destination)
            existing = format_count(existing_count, "photo")
            summary = f"{existing} already in {path}" if existing_count else f"To {path}"
            self.summary_label.setText(summary if is_ready else f"Looking in {path}…")
            text = "Update the copies" if can_update and not new_count else text
        set_button_text(self.copy_button, text if self._destination else f"{text} to…")

    def _on_shape_changed(self) -> None:
        self.stars_toggle.setVisible(self._shape is None)
        self.preview.thumbnail_kind = (
            ThumbnailKind.PORTRAIT if self._shape is Shape.SQUARE else ThumbnailKind.WHOLE
        )
        self.preview.viewport().update()
        self._request_plan()

    def _save_stars_setting(self) -> None:
        self._state.settings.setValue(_STARS_SETTING_KEY, self.stars_toggle.isChecked())

    def _get_caption(self, row: int) -> tuple[str, str]:
        (group,) = self.plan.groups
        captions = (
            EXISTING_CAPTION if face in group.existing_faces else format_file_name(face.path)
            for face, *_ in group.results[row : row + 1]
        )
        return "", "".join(captions)

    def _choose_destination(self, on_plan: Callable[[ExportPlan], object] | None = None) -> None:
        if destination := choosers.choose_directory(self, "Copy the photos to"):
            self._destination = destination
            self._request_plan(on_plan)

    def _on_copy_clicked(self) -> None:
        def start_if_unchanged(plan: ExportPlan) -> None:
            is_unchanged = plan.groups == self.plan.groups
            self._show_plan(plan)
            if is_unchanged:
                self._start_plan()

        if self._destination:
            self._start_plan()
        else:
            self._choose_destination(start_if_unchanged)

    def _start_plan(self) -> None:
        options = self.plan.options._replace(write_stars=self.stars_toggle.isChecked())
        unchecked_names = {group.directory_name for group in self.plan.groups}.difference(
            group.directory_name for group in self._checked_groups
        )
        self._start_copy(replace(self.plan, options=options), unchecked_names)
        self.accept()
