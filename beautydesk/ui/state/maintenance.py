"""Library maintenance in an open window: polling for external changes, backups and erasure."""

from collections.abc import Callable
from contextlib import suppress

from PySide6.QtCore import QObject, Qt, QTimer

from beautydesk.actions import forget, profiles
from beautydesk.analysis.upgrade import migrate_legacy_faces
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner, ignore_result
from beautydesk.util.errors import UserError
from beautydesk.util.progress import Progress
from beautydesk.workspace import Workspace

_POLL_INTERVAL_MS, _BACKUP_INTERVAL_MS = 1000, 120_000


class Maintenance(QObject):
    """Schedules library maintenance. Use it on the GUI thread only."""

    def __init__(self, state: AppState) -> None:
        super().__init__(state)
        self._state, self._is_erasing = state, False
        self.upgrade_runner = JobRunner(self)
        for interval, slot in (
            (_POLL_INTERVAL_MS, self._poll_changes),
            (_BACKUP_INTERVAL_MS, self._start_backup),
        ):
            timer = QTimer(self, interval=interval)
            timer.timeout.connect(slot)
            timer.start()
        state.profile_opened.connect(self._start_backup)
        state.profile_opened.connect(self._start_upgrade)
        if forget.is_deletion_unfinished():
            QTimer.singleShot(0, self, self._finish_deletion)

    def run_erasure(self, function: Callable[[Workspace], object], success_message: str) -> None:
        """Run `function` as a write job, show `success_message` and reload the workspace.

        Read jobs are cancelled and the window is disabled first, so that nothing writes an erased
        face back.
        """
        state, workspace = self._state, self._state.workspace
        focused_widget = state.window.focusWidget()
        state.bookmark.save_pending()
        runners = self._cancel_read_jobs()

        def erase_data(progress: Progress) -> None:
            progress("Erasing", 0, 0)
            for runner in runners:
                runner.wait_for_jobs()
            function(workspace)

        def on_finished() -> None:
            self._is_erasing = False
            state.window.setEnabled(True)
            if focused_widget:
                focused_widget.setFocus()
            self._reload_workspace()

        self._is_erasing = True
        state.window.setEnabled(False)
        state.write_queue.add_job(erase_data, lambda _: state.status_message.emit(success_message))
        state.write_queue.finished.connect(on_finished, Qt.ConnectionType.SingleShotConnection)

    def _finish_deletion(self) -> None:
        self.run_erasure(forget.finish_profile_deletion, "Finished deleting a profile")

    def _poll_changes(self) -> None:
        state = self._state
        if self._is_erasing:
            return
        with suppress(UserError):
            if state.workspace.cache.is_outdated():
                self._reload_workspace()
                return
            state.sync_session()
            if state.session.status.profile != state.session.profile:
                state.reopen_profile()
            state.bookmark.save_pending()

    def _cancel_read_jobs(self) -> list[JobRunner]:
        """Cancel every read job except the model download, and return their runners."""
        state = self._state
        state.trainer.reset_training()
        state.sort_queue.cancel_jobs()
        runners = [
            child
            for child in state.window.findChildren(JobRunner)
            if child is not state.download.runner
        ]
        for runner in runners:
            runner.cancel_job()
        return runners

    def _reload_workspace(self) -> None:
        """Discard all in-memory state that could refer to erased data, and reopen the profile."""
        state = self._state
        self._cancel_read_jobs()
        state.workspace = Workspace(state.workspace.models)
        state.bookmark.discard_pending()
        state.thumbnails.clear_cache()
        state.reopen_profile()

    def _start_upgrade(self) -> None:
        workspace = self._state.workspace
        self.upgrade_runner.start_job(
            lambda progress: migrate_legacy_faces(workspace, progress),
            on_error=ignore_result,  # The next start or scan retries it.
        )

    def _start_backup(self) -> None:
        state, workspace = self._state, self._state.workspace
        state.write_queue.add_job(
            lambda progress: profiles.back_up_library(workspace),
            on_error=lambda error: state.status_message.emit(f"No backup was made. {error}"),
        )
