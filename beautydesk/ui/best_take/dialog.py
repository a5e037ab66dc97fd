"""A dialog that shows a shot's faces beside the photo, and saves the chosen combination."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from PySide6.QtCore import QModelIndex, QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QDialog, QPushButton
from shiboken6 import isValid

from beautydesk.actions.load_shot import has_clip
from beautydesk.photos.sharing import Shape
from beautydesk.transfer.head import get_face_centre
from beautydesk.transfer.shot import Selection
from beautydesk.ui.best_take import jobs
from beautydesk.ui.best_take.table import TakeModel, TakeTable
from beautydesk.ui.pages.page import EmptyState, ViewStack
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner, ignore_result
from beautydesk.ui.widgets import choosers, dialogs
from beautydesk.ui.widgets.controls import (
    ElidedLabel,
    Slot,
    add_action,
    create_button,
    create_label,
)
from beautydesk.ui.widgets.job_progress import JobProgress
from beautydesk.ui.widgets.layout import STRETCH, create_column, create_panel, create_row
from beautydesk.ui.widgets.menus import Command, create_menu_button
from beautydesk.ui.widgets.saving import queue_save
from beautydesk.ui.widgets.zoom_view import Framing, ZoomView
from beautydesk.util.errors import UserError
from beautydesk.util.formatting import format_count
from beautydesk.util.progress import Progress

_WINDOW_FRACTION = 0.95
_MAX_TABLE_WIDTH, _MAX_TABLE_HEIGHT = 0.42, 0.75  # Fractions of the dialog.
_ZOOMED_FACE_FRACTION = 0.4  # Of the view's height.
_PHOTO_FILTER = "Lossless PNG (*.png);;JPEG (*.jpg *.jpeg);;Lossless TIFF (*.tif *.tiff)"


class BestTakeDialog(QDialog):
    """Opens the shot of the first of `paths`, which are photos or videos."""

    model: TakeModel
    preview: jobs.Preview

    def __init__(self, state: AppState, paths: Sequence[Path]) -> None:
        super().__init__(state.window)
        self._state, self._paths = state, paths
        self._extra_clips: list[Path] = []
        self._has_takes = False
        self._load_runner, self._fit_runner, self._render_runner = (
            JobRunner(state) for _ in range(3)
        )
        self.table, self.view = TakeTable(), ZoomView("The photo")
        self.summary_label, self.status_label = ElidedLabel("muted"), ElidedLabel("")
        self._notice = EmptyState()
        self._build_layout()
        self.setWindowTitle("Best take")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(state.window.size() * _WINDOW_FRACTION)
        self.table.face_chosen.connect(self._choose_face)
        self.table.cursor_moved.connect(self._on_cursor_moved)
        self.table.horizontalHeader().sectionClicked.connect(self._set_base)
        for runner in (self._load_runner, self._fit_runner, self._render_runner):
            self.finished.connect(runner.cancel_job)
            runner.finished.connect(self._update_widgets)
        self._load_takes([])

    def _build_layout(self) -> None:
        def create_key_button(text: str, slot: Slot, icon: str, key: str, hint: str) -> QPushButton:
            button = create_button(text, slot, icon, tooltip=f"{hint} ({key})")
            add_action(self, text, button.click, key)
            return button

        self.before_button = create_key_button(
            "Before", self._update_widgets, "compare", "\\", "Show the base as it was taken"
        )
        self._zoom_button = create_key_button(
            "Zoom", self._apply_zoom, "magnify", "Z", "Show this row’s face close up"
        )
        for button in (self.before_button, self._zoom_button):
            button.setCheckable(True)
        self.view.framing_changed.connect(lambda: self._zoom_button.setChecked(self.view.is_zoomed))
        automatic_button = create_key_button(
            "Automatic", self._choose_automatically, "auto-fix", "A", "Choose by your moment again"
        )
        base_button = create_key_button(
            "Use as base",
            lambda: self._set_base(self.table.currentIndex().column()),
            "image-outline",
            "B",
            "Take the bodies and the background from this column",
        )
        self._frames_button = create_menu_button(
            "Add frames", self._get_clip_commands, "movie-outline"
        )
        export_button = create_menu_button("Export", self._get_export_commands, "export-variant")
        self.morph_button = create_key_button(
            "Save and morph…", self._save_and_morph, "", "M", "Save the photo and open it in Morph"
        )
        self.save_button = create_button(
            "Save…", self._save_photo, "content-save-outline", "primary", "Ctrl+S"
        )
        add_action(self, "Save", self.save_button.click, "Ctrl+S")
        self._choice_widgets = (self.table, automatic_button, base_button)
        self._result_buttons = (export_button, self.morph_button, self.save_button)

        self._content = create_panel(
            create_column(
                (create_row(self.table, (self.view, 1), spacing=12), 1), self.status_label
            )
        )
        self._body = ViewStack(self._content, self._notice)
        heading = create_row(
            (create_column(create_label("Best take", "title"), self.summary_label, spacing=2), 1),
            JobProgress(self._load_runner, self),
            JobProgress(self._state.write_queue, self),
            self._zoom_button,
            self.before_button,
        )
        footer = create_row(
            automatic_button,
            base_button,
            self._frames_button,
            STRETCH,
            create_button("Close", self.reject),
            *self._result_buttons,
        )
        self.setLayout(create_column(heading, (self._body, 1), footer, margin=16, spacing=10))

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._has_takes:
            self._fit_table()

    def _fit_table(self) -> None:
        width, height = _MAX_TABLE_WIDTH * self.width(), _MAX_TABLE_HEIGHT * self.height()
        self.table.fit_cells(QSize(round(width), round(height)))

    def _load_takes(self, extra_clips: list[Path]) -> None:
        state = self._state
        self._notice.set_message("The takes will appear here", "")
        task = functools.partial(
            jobs.load_takes, state.workspace, state.snapshot, self._paths, extra_clips
        )
        self._start_loading(task, functools.partial(self._show_takes, extra_clips))

    def _start_loading[T](self, task: Callable[[Progress], T], show: Callable[[T], None]) -> None:
        self._load_runner.start_job(task, show, self._show_error)
        self._update_widgets()

    def _show_takes(self, extra_clips: list[Path], result: jobs.LoadResult) -> None:
        self._extra_clips = extra_clips
        model = TakeModel(result.loaded, result.thumbnails, self)
        if not model.persons:
            self._notice.set_message(
                "Nobody is in two takes of this shot",
                "Select several takes of one shot in Rank, or add frames from a video of it.",
            )
            return
        self.model, self.preview, self._has_takes = model, result.preview, True
        self.table.setModel(model)
        self._fit_table()
        self._show_base(result.preview)
        self.table.setCurrentIndex(model.index(0, model.takes.index(model.selection.base)))

    def _show_base(self, preview: jobs.Preview) -> None:
        """Show `preview`, and check every face against its base in the background."""
        model = self.model
        self._render_runner.cancel_job()
        self._show_preview(preview)
        cells = list(itertools.product(model.persons, model.takes))
        self._fit_runner.start_job(
            functools.partial(jobs.find_rejections, model.loaded.shot, model.selection.base, cells),
            lambda item: model.add_rejection(*item),
        )
        self.table.setFocus()

    def _show_preview(self, preview: jobs.Preview) -> None:
        self.preview = preview
        self.model.set_selection(preview.selection)
        self.before_button.setChecked(False)
        self._update_widgets()

    def _show_error(self, error: UserError) -> None:
        if self._has_takes:
            dialogs.show_warning(self, str(error))
        else:
            self._notice.set_message("No best take from these", str(error))

    def _choose_face(self, index: QModelIndex) -> None:
        model = self.model
        if (cell := model.get_cell(index)) in model.rejections:
            return
        (person, take), (base, donors) = cell, model.selection
        model.set_selection(Selection.from_sources(base, {**donors, person: take}))
        self._render_runner.start_job(
            functools.partial(jobs.render_choice, model.loaded.shot, self.preview, model.selection),
            self._show_preview,
        )

    def _choose_automatically(self) -> None:
        self._choose_base(self.model.loaded.list_base_candidates())

    def _set_base(self, column: int) -> None:
        if (take := self.model.takes[column]) != self.model.selection.base:
            self._choose_base([take])

    def _choose_base(self, candidates: Sequence[int]) -> None:
        task = functools.partial(jobs.render_automatic_choice, self.model.loaded, candidates)
        self._start_loading(task, self._show_base)

    def _on_cursor_moved(self) -> None:
        if self._zoom_button.isChecked():
            self._apply_zoom()
        self._update_widgets()

    def _apply_zoom(self) -> None:
        """Frame the face of the cursor's row if the Zoom button is checked, or else the photo."""
        person, _ = self.model.get_cell(self.table.currentIndex())
        face = self.model.loaded.shot.persons[person].get(self.model.selection.base)
        framing, image = Framing(), self.preview.before
        if face and self._zoom_button.isChecked():
            face_height = face.head.size * self.view.get_fitted_rect().height() / image.height()
            zoom = max(1, _ZOOMED_FACE_FRACTION * self.view.height() / face_height)
            framing = Framing(zoom, *get_face_centre(face.head.points) / image.size().toTuple())
        self.view.set_framing(framing)

    def _update_widgets(self) -> None:
        is_ready = self._has_takes and not self._load_runner.is_busy
        was_enabled = self.table.isEnabled()
        for widget in (*self._choice_widgets, *self._result_buttons):
            widget.setEnabled(is_ready)
        for button in (self.before_button, self._zoom_button):
            button.setEnabled(self._has_takes)
        self._body.show_view(self._content if self._has_takes else self._notice)
        if not self._has_takes:
            return
        if is_ready and not was_enabled:
            self.table.setFocus()
        model, preview, index = self.model, self.preview, self.table.currentIndex()
        self.view.set_image(preview.before if self.before_button.isChecked() else preview.after)
        self.summary_label.setText(self._format_summary())
        if index.isValid():
            self.status_label.setText(model.describe_cell(model.get_cell(index)))

    def _format_summary(self) -> str:
        (base, donors), loaded = self.preview.selection, self.model.loaded
        change = f"{format_count(len(donors), 'face')} replaced" if donors else "unchanged"
        parts = [f"{self.model.format_source(base)}, {change}", "Click a face to put it in"]
        if unmatched := loaded.list_unmatched_paths():
            parts.append(f"Not of this shot: {', '.join(path.name for path in unmatched)}")
        return " · ".join(parts)

    def _get_clip_commands(self) -> Iterator[Command]:
        path = self._get_base_path()
        add_own_clip = functools.partial(self.add_clip, path)
        yield Command("From the base’s Live or Motion Photo", add_own_clip, enabled=has_clip(path))
        yield Command("From a video…", lambda: self.add_clip(choosers.choose_clip(self)))

    def add_clip(self, path: Path | None) -> None:
        """Load the takes again, with the frames of the clip `path`."""
        if path:
            self._load_takes([*self._extra_clips, path])

    def _get_export_commands(self) -> Iterator[Command]:
        for text, shape in (("A small copy…", Shape.SMALL), ("A square copy…", Shape.SQUARE)):
            yield Command(text, functools.partial(self.save_for_sharing, shape))

    def save_for_sharing(self, shape: Shape) -> None:
        if target := self._choose_target(f"Save a {shape} copy", f"-{shape}.jpg", "JPEG (*.jpg)"):
            compositor, selection, *_ = self.preview
            self._queue_write(
                functools.partial(compositor.save_for_sharing, selection, shape), target
            )

    def _save_and_morph(self) -> None:
        self._save_photo(self._state.path_requested.emit)

    def _save_photo(self, on_saved: Callable[[Path], object] = ignore_result) -> None:
        def close_dialog(target: Path) -> None:
            if isValid(self):
                self.accept()
            on_saved(target)

        if target := self._choose_target("Save the best take", ".png", _PHOTO_FILTER):
            compositor, selection, *_ = self.preview
            write = functools.partial(compositor.save_photo, selection)
            self._queue_write(write, target, close_dialog)

    def _get_base_path(self) -> Path:
        if not self._has_takes:
            return self._paths[0]
        return self.model.loaded.sources[self.model.selection.base].path

    def _choose_target(self, title: str, name_ending: str, name_filter: str) -> Path | None:
        base = self._get_base_path().absolute()
        default_path = base.with_name(f"{base.stem}-best{name_ending}")
        return choosers.choose_save_path(self, title, str(default_path), name_filter)

    def _queue_write(
        self,
        write: Callable[[Path, Progress], None],
        target: Path,
        on_saved: Callable[[Path], object] = ignore_result,
    ) -> None:
        """Queue `write`. The dialog stays open until it succeeds, so a failure loses no choice."""
        state = self._state

        def announce_file(_: Path) -> None:
            state.files_added.emit(target.parent)
            on_saved(target)

        queue_save(state, target, write, announce_file)
