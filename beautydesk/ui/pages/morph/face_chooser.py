"""The selector for the faces of one photo that may be morphed: all that are not excluded."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QWidget

from beautydesk.actions.adjacent_photo import find_adjacent_faces
from beautydesk.analysis.exclusions import filter_active_exclusions, find_exclusions
from beautydesk.analysis.face_source import FaceSource, find_faces_to_morph
from beautydesk.analysis.recognise import is_source_photo_unchanged
from beautydesk.culling.exclusion_rules import Exclusion
from beautydesk.faces import align
from beautydesk.faces.face import Face
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.ui.state.thumbnails import ThumbnailKind
from beautydesk.ui.widgets.controls import create_button, create_label
from beautydesk.ui.widgets.exclusions import ExclusionsButton
from beautydesk.ui.widgets.face_grid import FaceGrid
from beautydesk.ui.widgets.layout import create_card, create_column
from beautydesk.util.arrays import Array
from beautydesk.util.progress import Progress

_COLUMN_COUNT = 4
_CLICK_RADIUS = 0.6  # Multiple of a face's size.


class _SearchResult(NamedTuple):
    sources: list[FaceSource]
    exclusions: list[Exclusion]


class FaceChooser(QWidget):
    face_selected = Signal(object)
    """Carries the selected `FaceSource`."""
    faces_changed = Signal()
    """Emitted when the selectable faces may have changed."""
    all_excluded = Signal(object)
    """Carries the exclusions when they leave no face to morph."""

    def __init__(self, state: AppState, search_runner: JobRunner) -> None:
        super().__init__()
        self._state, self.search_runner = state, search_runner
        self._result = _SearchResult([], [])
        self._current_key: str | None = None
        """The key of the selected face."""
        self.has_request = False
        """Whether a photo or a face has been requested."""
        self.is_browsing = False
        """Whether the listed faces come from `open_adjacent_photo`."""
        self._order: Sequence[Face] = ()
        self._pending_offset = 0
        self.grid = FaceGrid(
            state.thumbnails, "Faces in this photo", 48, thumbnail_kind=ThumbnailKind.CROP
        )
        self.grid.disable_scrolling(_COLUMN_COUNT)
        self.grid.setSelectionMode(FaceGrid.SelectionMode.SingleSelection)
        self.grid.selection_changed.connect(self._on_selection_changed)
        self._exclusions_button = ExclusionsButton(state)
        tooltip = "Give every adult in this photo the style and settings of the face on show"
        self.apply_to_all_button = create_button("Same for every adult", None, tooltip=tooltip)
        heading = create_label("In this photo", "heading")
        self.setLayout(
            create_column(
                create_card(heading, self.grid, self.apply_to_all_button, self._exclusions_button)
            )
        )
        self.hide()
        state.decisions_changed.connect(self._refresh_faces)

    @property
    def adults(self) -> list[FaceSource]:
        keys = {face.key for face in self.grid.faces}
        return [source for source in self._result.sources if source.face.key in keys]

    def select_face(self, key: str) -> None:
        """Select the face with `key` if it is listed."""
        keys = [face.key for face in self.grid.faces]
        if key in keys and key != self._current_key:
            self.grid.select_rows([keys.index(key)])

    def select_face_at(self, crop_point: Array) -> None:
        """Select the listed face at `crop_point`, in the selected face's crop coordinates."""
        if not (current := self._get_current_source()):
            return
        to_photo = align.invert_transform(align.fit_crop_transform(current.face.points))
        photo_point = align.transform_points(to_photo, crop_point)
        for face in self.grid.faces:
            if np.hypot(*(face.centre - photo_point)) < _CLICK_RADIUS * face.size:
                self.select_face(face.key)

    def clear_view(self) -> None:
        self.search_runner.cancel_job()
        self._result, self._current_key, self._order = _SearchResult([], []), None, ()
        self.has_request = self.is_browsing = False
        self.grid.set_faces([])
        self.hide()

    def open_photo(self, photo: Path) -> None:
        """Detect the faces in `photo` and select the largest."""
        workspace, profile = self._state.workspace, self._state.snapshot.profile
        self._order = ()
        self._start_search(
            lambda progress: [find_faces_to_morph(workspace, profile, photo, True, progress)]
        )

    def open_face(self, face: Face, order: Sequence[Face] = ()) -> None:
        """Select `face` at once, then list the other faces of its photo if that is unchanged.

        `order` is the list that `face` was chosen from, which `open_adjacent_photo` follows.
        """
        workspace, profile = self._state.workspace, self._state.snapshot.profile

        def iter_faces(progress: Progress) -> Iterator[list[Face]]:
            yield [face]
            if is_source_photo_unchanged(face):
                photo_faces = find_faces_to_morph(
                    workspace, profile, Path(face.path), True, progress
                )
                if face.key in (other.key for other in photo_faces):
                    yield photo_faces

        self._order = order
        self._start_search(iter_faces)

    def open_adjacent_photo(self, step: int) -> None:
        """Open the next photo with an adult's face if `step` is 1, or the previous one if -1."""
        if not (current := self._get_current_source()):
            return
        workspace, snapshot, order = self._state.workspace, self._state.snapshot, self._order
        # Presses add up while the search is running.
        offset = step + (self._pending_offset if self.search_runner.is_busy else 0)

        def iter_faces(progress: Progress) -> Iterator[list[Face]]:
            yield find_adjacent_faces(workspace, snapshot, current.face, offset, order, progress)

        self._start_search(iter_faces, offset)

    def _get_current_source(self) -> FaceSource | None:
        sources = self._result.sources
        return next((source for source in sources if source.face.key == self._current_key), None)

    def _start_search(
        self, iter_faces: Callable[[Progress], Iterable[list[Face]]], offset: int = 0
    ) -> None:
        """Run `iter_faces` in the background. `offset` is that of an adjacent photo, or else 0.

        The displayed faces are kept until the first result, because the search may find none.
        """
        workspace, profile = self._state.workspace, self._state.snapshot.profile
        is_first = True

        def iter_results(progress: Progress) -> Iterator[_SearchResult]:
            for faces in iter_faces(progress):
                exclusions = find_exclusions(workspace, profile, faces, progress) if faces else []
                yield _SearchResult(FaceSource.from_faces(workspace, faces), exclusions)

        def on_result(result: _SearchResult) -> None:
            nonlocal is_first
            self._pending_offset = 0
            if not result.sources:
                if offset:
                    side = "later" if offset > 0 else "earlier"
                    self._state.status_message.emit(f"No {side} photo has an adult’s face.")
                return
            if is_first:
                self._current_key, is_first = None, False
            self._result, self.is_browsing = result, bool(offset)
            self._refresh_faces()

        self.search_runner.cancel_job()
        self.has_request, self._pending_offset = True, offset
        self._state.run_when_model_ready(
            lambda: self.search_runner.start_job(iter_results, on_result)
        )

    def _refresh_faces(self) -> None:
        """List the faces that are not excluded.

        Also runs after each decision, which may have added or removed an adult override.
        """
        if not self._result.sources:
            return
        exclusions = filter_active_exclusions(self._result.exclusions, self._state.decisions)
        excluded_keys = {exclusion.face.key for exclusion in exclusions}
        faces = [
            source.face for source in self._result.sources if source.face.key not in excluded_keys
        ]
        keys = [face.key for face in faces]
        with QSignalBlocker(self.grid):
            self.grid.set_faces(faces)
            self.grid.select_rows(
                [keys.index(self._current_key)] if self._current_key in keys else []
            )
        self._exclusions_button.set_exclusions(exclusions)
        self.apply_to_all_button.setVisible(len(faces) > 1)
        self.setVisible(len(self._result.sources) > 1)
        if not faces:
            self._current_key = None
            self.all_excluded.emit(exclusions)
        elif self._current_key not in keys:
            self.grid.select_rows([0])
        self.faces_changed.emit()

    def _on_selection_changed(self) -> None:
        selected_keys = [face.key for face in self.grid.get_selected_faces()]
        for source in self._result.sources:
            if source.face.key in selected_keys:
                self._current_key = source.face.key
                self.face_selected.emit(source)
