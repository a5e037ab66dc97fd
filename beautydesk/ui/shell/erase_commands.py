"""Commands that preview an erasure, ask for confirmation and run it."""

import functools
from pathlib import Path

from beautydesk.actions import forget
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.ui.state.maintenance import Maintenance
from beautydesk.ui.widgets import choosers, dialogs
from beautydesk.ui.widgets.text import format_path
from beautydesk.util.formatting import format_count

_IRREVERSIBLE_WARNING = (
    "The backups lose it too, so it cannot be undone. The photos themselves are not touched."
)


class EraseCommands:
    def __init__(self, state: AppState, maintenance: Maintenance) -> None:
        self._state, self._maintenance = state, maintenance
        self.preview_runner = JobRunner(state)

    def delete_profile(self) -> None:
        state, profile = self._state, self._state.snapshot.profile

        def confirm_erasure(erasure: forget.ErasurePlan) -> None:
            question = f"Delete the profile “{profile.name}”?"
            detail = f"{erasure} {_IRREVERSIBLE_WARNING}"
            if dialogs.ask_confirmation(state.window, question, detail, "Delete"):
                self._maintenance.run_erasure(
                    lambda workspace: forget.delete_profile(workspace, profile),
                    f"Deleted the profile “{profile.name}”",
                )

        workspace = state.workspace
        self.preview_runner.start_job(
            lambda progress: forget.plan_profile_erasure(workspace, profile), confirm_erasure
        )

    def choose_directory(self) -> None:
        if directory := choosers.choose_directory(self._state.window, "The folder to forget"):
            self.forget_directory(directory)

    def forget_directory(self, directory: Path) -> None:
        task = functools.partial(forget.plan_directory_erasure, self._state.workspace, directory)
        self.preview_runner.start_job(task, self._confirm_directory_erasure)

    def _confirm_directory_erasure(self, erasure: forget.DirectoryErasurePlan) -> None:
        window, name = self._state.window, format_path(erasure.directory)
        if not erasure.has_changes:
            dialogs.show_information(window, name, str(erasure))
            return
        detail = f"{erasure} {_IRREVERSIBLE_WARNING}" if erasure.photo_count else str(erasure)
        detail += "\n\nThe folder then stays out of BeautyDesk until you open it by itself."
        if dialogs.ask_confirmation(window, f"Forget {name}?", detail, "Forget"):
            self._maintenance.run_erasure(
                lambda workspace: forget.forget_directory(workspace, erasure),
                f"Forgot {format_count(erasure.photo_count, 'photo')}",
            )
