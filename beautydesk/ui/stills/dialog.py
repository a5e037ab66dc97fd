"""A dialog that lists a clip's best frames, steps them frame by frame and saves them."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QImage, QPixmap
from PySide6.QtWidgets import QDialog, QListWidget, QListWidgetItem
from shiboken6 import isValid

from beautydesk.actions.stills import find_stills, save_stills
from beautydesk.library.records import Snapshot
from beautydesk.ui.pages.page import EmptyState, ViewStack
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.ui.state.thumbnails import to_qimage
from beautydesk.ui.widgets import choosers, dialogs
from beautydesk.ui.widgets.controls import ElidedLabel, add_action, create_button, set_button_text
from beautydesk.ui.widgets.job_progress import JobProgress
from beautydesk.ui.widgets.layout import STRETCH, create_column, create_row
from beautydesk.ui.widgets.zoom_view import ZoomView
from beautydesk.util.errors import UserError
from beautydesk.util.formatting import format_count
from beautydesk.util.progress import Progress
from beautydesk.video.clip import Clip
from beautydesk.video.frame import Frame
from beautydesk.workspace import Workspace

_STILLS_PER_PERSON = 6
_MAX_STILLS = 18
_INITIALLY_CHECKED_COUNT = 3
_PREVIEW_LONG_SIDE = 900
_THUMBNAIL_SIZE = QSize(128, 96)
_WINDOW_FRACTION = 0.9
_KEYBOARD_HINT = "Space ticks the frames to save. Shift with an arrow moves by one frame."


class Candidate(NamedTuple):
    clip: Path
    seconds: float
    image: QImage


class StillsDialog(QDialog):
    """Processes `clips` one after another."""

    def __init__(self, state: AppState, clips: Sequence[Path]) -> None:
        super().__init__(state.window)
        self._state, self._pending_clips = state, list(clips)
        self.candidates: list[Candidate] = []
        self._is_saving = False
        self.search_runner, self.step_runner = JobRunner(state), JobRunner(state)
        self._title_label, self._hint_label = ElidedLabel("title"), ElidedLabel("muted")
        self._view = ZoomView("The frame")
        self._notice = EmptyState()
        self._body = ViewStack(self._view, self._notice)
        self.filmstrip = QListWidget()
        self._build_layout()
        self.setWindowTitle("Stills")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(state.window.size() * _WINDOW_FRACTION)
        self.filmstrip.currentRowChanged.connect(self._update_widgets)
        self.filmstrip.itemChanged.connect(self._update_widgets)
        for runner in (self.search_runner, self.step_runner):
            self.finished.connect(runner.cancel_job)
        state.write_queue.finished.connect(self._on_write_finished)
        self._load_next_clip()

    def _build_layout(self) -> None:
        filmstrip = self.filmstrip
        filmstrip.setAccessibleName("The best frames")
        filmstrip.setViewMode(QListWidget.ViewMode.IconMode)
        filmstrip.setMovement(QListWidget.Movement.Static)
        filmstrip.setWrapping(False)
        filmstrip.setIconSize(_THUMBNAIL_SIZE)
        filmstrip.setSpacing(4)
        filmstrip.setFixedHeight(_THUMBNAIL_SIZE.height() + 54)
        self._view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        step_buttons = []
        for text, direction, key_name in (("A frame back", -1, "Left"), ("A frame on", 1, "Right")):
            step = functools.partial(self.step_frame, direction)
            add_action(self, text, step, f"Shift+{key_name}")
            step_buttons.append(
                create_button(
                    text, step, f"chevron-{key_name.lower()}", tooltip=f"Shift+{key_name}"
                )
            )
        self.save_button = create_button(
            "Save", self._save_checked, "content-save-outline", "primary"
        )
        self._next_button = create_button("Next clip", self._load_next_clip, tooltip="N")
        add_action(self, "Next clip", self._next_button.click, "N")
        close_button = create_button("Close", self.reject)
        for push_button in (*step_buttons, self._next_button, close_button):
            push_button.setAutoDefault(False)
        self._step_buttons = step_buttons
        heading = create_row(
            (create_column(self._title_label, self._hint_label, spacing=2), 1),
            JobProgress(self.search_runner, self),
            JobProgress(self._state.write_queue, self),
        )
        footer = create_row(
            *step_buttons, STRETCH, close_button, self._next_button, self.save_button
        )
        self.setLayout(
            create_column(heading, (self._body, 1), filmstrip, footer, margin=16, spacing=10)
        )
        self.save_button.setDefault(True)

    def step_frame(self, direction: int) -> None:
        """Replace the current candidate with the next (1) or previous (-1) frame."""
        if self.candidates and not self.step_runner.is_busy:
            index = self.filmstrip.currentRow()
            task = functools.partial(_load_adjacent_candidate, self.candidates[index], direction)
            self.step_runner.start_job(
                task, functools.partial(self._set_candidate, index), self._show_error
            )

    def _load_next_clip(self) -> None:
        clip, state = self._pending_clips.pop(0), self._state
        self.step_runner.cancel_job()
        self.candidates = []
        self.filmstrip.clear()
        self._title_label.setText(clip.name)
        self._notice.set_message("The best frames will appear here", "")
        self._next_button.setVisible(bool(self._pending_clips))
        self._update_widgets()
        task = functools.partial(_find_candidates, state.workspace, state.snapshot, clip)
        self.search_runner.start_job(task, self._add_candidate, self._show_error)

    def _add_candidate(self, candidate: Candidate) -> None:
        index, item = len(self.candidates), QListWidgetItem()
        is_checked = index < _INITIALLY_CHECKED_COUNT
        item.setCheckState(Qt.CheckState.Checked if is_checked else Qt.CheckState.Unchecked)
        self.candidates.append(candidate)
        self.filmstrip.addItem(item)
        self._set_candidate(index, candidate)
        if not index:
            self.filmstrip.setCurrentRow(0)
            self.filmstrip.setFocus()

    def _set_candidate(self, index: int, candidate: Candidate) -> None:
        self.candidates[index], item = candidate, self.filmstrip.item(index)
        transform_mode = Qt.TransformationMode.SmoothTransformation
        aspect_mode = Qt.AspectRatioMode.KeepAspectRatio
        thumbnail = QPixmap.fromImage(
            candidate.image.scaled(_THUMBNAIL_SIZE * 2, aspect_mode, transform_mode)
        )
        icon = QIcon(thumbnail)
        icon.addPixmap(thumbnail, QIcon.Mode.Selected)  # Qt would tint it.
        item.setIcon(icon)
        minutes, seconds = divmod(round(candidate.seconds, 2), 60)
        item.setText(f"{minutes:.0f}:{seconds:05.2f}")
        self._update_widgets()

    def _update_widgets(self) -> None:
        index, checked_count = self.filmstrip.currentRow(), len(self._get_checked_candidates())
        has_current = 0 <= index < len(self.candidates)
        self._view.set_image(self.candidates[index].image if has_current else QImage())
        self._body.show_view(self._view if has_current else self._notice)
        self._hint_label.setText(_KEYBOARD_HINT if has_current else "")
        self.filmstrip.setVisible(bool(self.candidates))
        set_button_text(
            self.save_button,
            f"Save {format_count(checked_count, 'still')}…" if checked_count else "Save…",
        )
        self.save_button.setEnabled(bool(checked_count) and not self._is_saving)
        self._next_button.setEnabled(bool(self._pending_clips) and not self._is_saving)
        for step_button in self._step_buttons:
            step_button.setEnabled(has_current)

    def _show_error(self, error: UserError) -> None:
        self._notice.set_message("No stills from this one", str(error))
        self._body.show_view(self._notice)

    def _get_checked_candidates(self) -> list[Candidate]:
        states = (
            self.filmstrip.item(index).checkState() for index in range(self.filmstrip.count())
        )
        pairs = zip(self.candidates, states, strict=False)
        return [candidate for candidate, state in pairs if state is Qt.CheckState.Checked]

    def _save_checked(self) -> None:
        """Queue the write. The frames stay until it succeeds, so a failure loses no choice."""
        checked, state = self._get_checked_candidates(), self._state
        clip, timestamps = checked[0].clip, [candidate.seconds for candidate in checked]
        if not (directory := choosers.choose_directory(self, "Save the stills in", clip.parent)):
            return

        def on_saved(paths: list[Path]) -> None:
            state.files_added.emit(directory)
            summary = f"Saved {format_count(len(paths), 'still')}"
            state.status_message.emit(summary)
            if not isValid(self):
                return
            if self._pending_clips:
                self._load_next_clip()
            else:
                self.accept()
                dialogs.show_destination(state.window, summary, directory)

        state.write_queue.add_job(
            functools.partial(save_stills, clip, timestamps, directory), on_saved
        )
        self._is_saving = True
        self._update_widgets()

    def _on_write_finished(self) -> None:
        self._is_saving = False
        self._update_widgets()


def _find_candidates(
    workspace: Workspace, snapshot: Snapshot, path: Path, progress: Progress
) -> Iterator[Candidate]:
    stills = find_stills(workspace, snapshot, path, _STILLS_PER_PERSON, progress)
    with Clip(path) as clip:
        for still in stills[:_MAX_STILLS]:
            yield _create_candidate(path, clip.get_frame(still.seconds))


def _load_adjacent_candidate(candidate: Candidate, direction: int, progress: Progress) -> Candidate:
    with Clip(candidate.clip) as clip:
        frame = clip.get_adjacent_frame(candidate.seconds, direction)
        return _create_candidate(candidate.clip, frame) if frame else candidate


def _create_candidate(path: Path, frame: Frame) -> Candidate:
    return Candidate(path, frame.timestamp, to_qimage(frame.decode_pixels(_PREVIEW_LONG_SIDE)))
