"""The commands of the Profile menu."""

import functools
import re

from PySide6.QtWidgets import QInputDialog

from beautydesk.actions import profiles
from beautydesk.exchange.profile_file import PROFILE_SUFFIX
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.page_id import PageId
from beautydesk.ui.widgets import choosers
from beautydesk.ui.widgets.saving import save_file_as

_PROFILE_NAME_FILTER = f"BeautyDesk profiles (*{PROFILE_SUFFIX})"
_INVALID_FILE_NAME_PATTERN = r'[/\\:*?"<>|]'


def prompt_new_profile(state: AppState) -> None:
    name, accepted = QInputDialog.getText(state.window, "New profile", "Whose taste is it?")
    if accepted:
        state.open_profile(profiles.create_profile(state.workspace, name))
        state.page_requested.emit(PageId.WELCOME)


def prompt_rename_profile(state: AppState) -> None:
    profile = state.snapshot.profile
    name, accepted = QInputDialog.getText(
        state.window, "Rename profile", "New name:", text=profile.name
    )
    if accepted:
        state.open_profile(profiles.rename_profile(state.workspace, profile, name))


def prompt_save_profile(state: AppState) -> None:
    profile = state.snapshot.profile
    name = re.sub(_INVALID_FILE_NAME_PATTERN, " ", profile.name) + PROFILE_SUFFIX
    # The file dialog asks before it replaces a file.
    write = functools.partial(profiles.save_profile, state.workspace, profile, force=True)
    save_file_as(state, "Save the profile", name, _PROFILE_NAME_FILTER, write)


def prompt_load_profile(state: AppState) -> None:
    if source := choosers.choose_file(state.window, "Open a saved profile", _PROFILE_NAME_FILTER):
        task = functools.partial(profiles.load_profile, state.workspace, source, None)
        state.write_queue.add_job(task, state.open_profile)
