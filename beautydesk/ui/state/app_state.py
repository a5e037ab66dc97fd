"""State shared by the pages: the open profile and its decisions."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QObject, QSettings, Signal
from PySide6.QtWidgets import QWidget

from beautydesk.actions import profiles, source_directories
from beautydesk.actions.session import Session
from beautydesk.analysis.feature_kinds import FeatureKind, get_feature_kind
from beautydesk.culling.exclusion_rules import Exclusion
from beautydesk.faces.face import Face
from beautydesk.library.records import Profile, Snapshot
from beautydesk.sorting.decisions import Change, Decisions
from beautydesk.ui.state.bookmark import Bookmark
from beautydesk.ui.state.jobs import WriteQueue
from beautydesk.ui.state.model_download import ModelDownload
from beautydesk.ui.state.page_id import PageId
from beautydesk.ui.state.sort_queue import SortQueue
from beautydesk.ui.state.thumbnails import ThumbnailCache
from beautydesk.ui.state.trainer import Trainer
from beautydesk.util.errors import UserError
from beautydesk.workspace import Workspace


class AppState(QObject):
    """Shared application state, for use on the GUI thread only.

    A background job captures `workspace` and `snapshot` before it starts.
    """

    profile_opened = Signal()
    decisions_changed = Signal()
    change_replayed = Signal(object)
    """Carries the `Change` that an undo or redo applied."""
    status_message = Signal(str)
    page_requested = Signal(PageId)
    rank_requested = Signal(object)
    """Carries a directory to open in Rank."""
    morph_requested = Signal(object)
    morph_copies_requested = Signal(object)
    """Carries the faces to which the Morph page's settings are to be applied."""
    stills_requested = Signal(object)
    """Carries the paths of the clips."""
    best_take_requested = Signal(object)
    """Carries the paths of the photos and videos of one shot."""
    path_requested = Signal(object)
    """Carries a path to open as if it were dropped on the window."""
    files_added = Signal(object)
    """Carries the directory in which photos were saved."""
    directory_opened = Signal(object)
    """Carries a directory that the user has chosen to sort or rank."""
    runner_added = Signal(object)

    session: Session
    bookmark: Bookmark

    def __init__(self, workspace: Workspace, settings: QSettings, window: QWidget) -> None:
        super().__init__(window)
        self.workspace, self.settings, self.window = workspace, settings, window
        self.thumbnails = ThumbnailCache(workspace, self)
        self.sort_queue = SortQueue(self)
        self.trainer = Trainer(self)
        self.write_queue = WriteQueue(self)
        self.download = ModelDownload(workspace.models, self)
        self.download.completed.connect(self._start_background_jobs)
        self.trainer.exclusions_found.connect(self._add_exclusions)

    @property
    def snapshot(self) -> Snapshot:
        return self.session.snapshot

    @property
    def decisions(self) -> Decisions:
        return self.snapshot.decisions

    @property
    def feature_kind(self) -> FeatureKind:
        return get_feature_kind(self.session.profile)

    @property
    def has_model(self) -> bool:
        """Whether every model that the profile's feature kind needs is available locally."""
        return not (self.download.is_requested or self.feature_kind.needs_download)

    def open_profile(self, profile: Profile) -> None:
        """Start a new session for `profile` and restart the background jobs."""
        if hasattr(self, "bookmark"):
            self.bookmark.save_pending()
        self.session = Session(self.workspace, profiles.ensure_stored(self.workspace, profile))
        self.session.mark_opened()
        self.bookmark = Bookmark(self.session)
        self.trainer.reset_training()
        self.sort_queue.set_session(self.session)
        self.download.pop_callback()
        if not self.feature_kind.uses_vision_model:
            self.download.abort_download()
        self.profile_opened.emit()
        self._start_background_jobs()

    def reopen_profile(self, name: str | None = None) -> None:
        """Open the profile called `name`.

        If `name` is None, reopen the current profile or, if it was deleted, any remaining one.
        """
        stored_profiles = profiles.list_profiles(self.workspace)
        matches = [profile for profile in stored_profiles if profile.id == self.session.profile.id]
        if name is None and stored_profiles:
            self.open_profile((matches or stored_profiles)[0])
        else:
            self.open_profile(profiles.find_profile(self.workspace, name))

    def set_feature_kind(self, kind: FeatureKind) -> None:
        """Store `kind` as the profile's feature kind and reopen the profile."""
        self.open_profile(profiles.choose_features(self.workspace, self.session.profile, kind))

    def run_when_model_ready(self, callback: Callable[[], object]) -> None:
        """Call `callback` once the vision model is available or the user has declined it."""
        if self.has_model:
            callback()
        else:
            self.download.request_model(callback)

    def add_directory(self, directory: Path) -> None:
        """Add `directory` to the profile's sort directories, scan it and show the Sort page."""
        source_directories.add_directory(self.workspace, self.session.profile, directory)
        self.sync_session(rescan=True)
        self.page_requested.emit(PageId.SORT)
        self.directory_opened.emit(directory)

    def remove_directory(self, directory: str) -> None:
        source_directories.remove_directory(self.workspace, self.session.profile, directory)
        self.sync_session()

    def sync_session(self, rescan: bool = False) -> None:
        """Load changes written by other windows, commands and background jobs.

        Restart the scan if `rescan` is true or the sort directories have changed.
        """
        if self.session.reload_if_stale():
            self._on_decisions_changed()
        if rescan or self.session.status.directories != self.sort_queue.directories:
            self._start_scan()

    def apply_change(self, change: Change, faces: Sequence[Face] = ()) -> None:
        """Store `change` and notify the pages.

        `faces` are the faces in `change` that did not come from the Sort page.
        """
        self.session.register_faces(faces)
        try:
            self.session.apply_change(change)
        except UserError as error:
            raise UserError(
                f"The last change ({change.label}) was not saved.", str(error)
            ) from error
        self._on_decisions_changed()

    def assign_bin(self, faces: Sequence[Face], bin: int) -> None:
        self.apply_change(
            self.decisions.assign_bin(dict.fromkeys(face.key for face in faces), bin), faces
        )

    def undo_change(self) -> None:
        self._report_replay("Undid", self.session.undo_change())

    def redo_change(self) -> None:
        self._report_replay("Redid", self.session.redo_change())

    def _report_replay(self, verb: str, change: Change | None) -> None:
        if change:
            self.change_replayed.emit(change)
            self.status_message.emit(f"{verb}: {change.label}")
        else:
            self.status_message.emit("There is nothing more to undo or redo.")
        self._on_decisions_changed()

    def _start_background_jobs(self) -> None:
        self._start_scan()
        self._on_decisions_changed()

    def _start_scan(self) -> None:
        self.sort_queue.has_model = self.has_model
        if not self.has_model and (self.session.status.directories or self.decisions.binned_keys):
            self.download.request_model()
        self.sort_queue.start_scan()

    def _on_decisions_changed(self) -> None:
        self.decisions_changed.emit()
        if self.has_model:
            self.trainer.start_training(self.workspace, self.snapshot)
        self.sort_queue.refill_queue()

    def _add_exclusions(self, exclusions: list[Exclusion]) -> None:
        previous_snapshot = self.snapshot
        self.session.add_exclusions(exclusions)
        if self.snapshot is not previous_snapshot:
            self.decisions_changed.emit()
