"""Commands that set a photo's subject: a detected face, or one that the scan missed."""

import functools
from collections.abc import Iterator

from beautydesk.faces.face import Face
from beautydesk.ui.pages.rank.large.viewer import Viewer
from beautydesk.ui.pages.rank.navigator import Navigator, ViewMode
from beautydesk.ui.pages.rank.tiles.grid import RankGrid
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.ui.widgets.menus import Command
from beautydesk.util.arrays import Array


class SubjectCommands:
    def __init__(
        self, state: AppState, grid: RankGrid, viewer: Viewer, navigator: Navigator
    ) -> None:
        self._state, self._grid, self._viewer, self._navigator = state, grid, viewer, navigator
        self.detection_runner = JobRunner(grid)
        for pane in viewer.panes:
            pane.point_selected.connect(self._detect_face_at)
            pane.close_ups.face_clicked.connect(self.set_subject)

    def get_commands(self) -> Iterator[Command]:
        entry = self._grid.get_cursor_entry()
        has_other_faces = bool(entry and entry.group_members)
        yield Command(
            "Make the next face the subject", self._cycle_subject, "T", enabled=has_other_faces
        )
        yield Command("Mark a missed face", self.start_point_selection, "A")

    def set_subject(self, face: Face) -> None:
        self._navigator.track_face(face.key)
        self._state.apply_change(self._state.decisions.choose_subject(face.key), [face])

    def start_point_selection(self) -> None:
        """Open the large view, where the next click locates a missed face."""
        if self._navigator.view_mode is not ViewMode.LARGE:
            self._navigator.toggle_large_view()
        self._viewer.active_pane.set_point_selection(True)

    def _cycle_subject(self) -> None:
        if (entry := self._grid.get_cursor_entry()) and entry.group_members:
            faces = [member.face for member in entry.group_members]
            self.set_subject(faces[(faces.index(entry.face) + 1) % len(faces)])

    def _detect_face_at(self, displayed_face: Face, point: Array) -> None:
        from beautydesk.actions.mark_face import find_face_at

        state = self._state
        task = functools.partial(
            find_face_at, state.workspace, state.snapshot, displayed_face, point
        )
        self.detection_runner.start_job(
            task, self.set_subject, lambda error: state.status_message.emit(str(error))
        )
