"""The faces in the directory being ranked, and their scores under the latest taste."""

import functools
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from beautydesk.actions.visits import record_visit
from beautydesk.ranking.pipeline import RankingUpdate, rank_directory
from beautydesk.ranking.scores import PreferenceModels
from beautydesk.ranking.state import RankingState, rank_table
from beautydesk.sorting.decisions import Decisions
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner


class RankResults(QObject):
    changed = Signal()

    def __init__(self, state: AppState, scan_runner: JobRunner, score_runner: JobRunner) -> None:
        super().__init__(state)
        self._state, self.scan_runner, self.score_runner = state, scan_runner, score_runner
        self.directory: Path | None = None
        self.latest_update = RankingUpdate()
        """The scan's latest update, whose scores may be missing or outdated."""
        self.ranking_state = self.latest_update.state
        """The state to display, which lags behind `latest_update` while that is being rescored."""
        self._all_faces = False
        self.new_digests: frozenset[str] = frozenset()
        """The digests of the photos added since the last visit."""
        self._scan_decisions = Decisions()
        self._visit_runner = JobRunner(self)
        scan_runner.finished.connect(self.changed)

    @property
    def is_busy(self) -> bool:
        return self.scan_runner.is_busy or self.score_runner.is_busy

    def open_directory(self, directory: Path | None, all_faces: bool = False) -> None:
        """Start scanning `directory`, or stop scanning if it is None.

        Reopening a directory resumes its scan, because completed work is cached.
        """
        self.score_runner.cancel_job()
        if (directory, all_faces) != (self.directory, self._all_faces):
            self.latest_update = RankingUpdate()
            self.ranking_state = self.latest_update.state
        if directory != self.directory:
            self._visit_runner.cancel_job()
            self.new_digests = frozenset()
        self.latest_update = replace(self.latest_update, is_complete=False)
        self.directory, self._all_faces = directory, all_faces
        workspace, snapshot = self._state.workspace, self._state.snapshot
        self._scan_decisions = snapshot.decisions
        if directory:
            task = functools.partial(
                rank_directory, workspace, snapshot, [directory], self._get_models, all_faces
            )
            self.scan_runner.start_job(task, self._on_update)
        else:
            self.scan_runner.cancel_job()
        self.changed.emit()

    def sync_with_profile(self) -> None:
        """Rescan if the adult or subject decisions changed, and rescore if the models changed."""
        previous, current = self._scan_decisions, self._state.decisions
        if (previous.adults, previous.subjects) != (current.adults, current.subjects):
            self.open_directory(self.directory, self._all_faces)
        self._update_scores()

    def _get_models(self) -> PreferenceModels | None:
        """Return the latest trained models. The scan's thread calls this too."""
        return self._state.trainer.preference_models

    def _on_update(self, result: RankingUpdate) -> None:
        # A repeated scan replaces the previous result only once it is as large, or the grid would
        # be emptied.
        if result.is_complete or len(result.state.table) >= len(self.latest_update.state.table):
            self.latest_update = result
            self._update_scores()
            if not self.score_runner.is_busy:
                self.changed.emit()
        if result.is_complete:
            self._state.sync_session()  # Flags may have been carried over to edited photos.
            self._record_visit()

    def _record_visit(self) -> None:
        workspace, profile = self._state.workspace, self._state.snapshot.profile
        directory = str(self.directory)
        digests = (face.digest for face in self.latest_update.state.table.faces)

        def on_visit_recorded(new_digests: set[str]) -> None:
            if new_digests:
                self.new_digests |= new_digests
                self.changed.emit()

        self._visit_runner.start_job(
            lambda progress: record_visit(workspace, profile, directory, digests), on_visit_recorded
        )

    def _update_scores(self) -> None:
        """Display `latest_update`, after rescoring it if the models have changed since."""
        latest, shown, models = self.latest_update.state, self.ranking_state, self._get_models()
        if not models or (shown.models is models and shown.table.ids is latest.table.ids):
            return
        if latest.models is models:
            self.score_runner.cancel_job()
            self.ranking_state = latest
        elif not self.score_runner.is_busy:
            task = functools.partial(
                rank_table,
                self._state.workspace,
                latest.table,
                models,
                self._state.decisions,
                shown,
            )
            self.score_runner.start_job(task, self._on_scored)

    def _on_scored(self, ranking_state: RankingState) -> None:
        self.ranking_state = ranking_state
        self._update_scores()
        self.changed.emit()
