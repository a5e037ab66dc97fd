"""Supply a session with faces: scan its directories and queue the next faces to sort."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal

from beautydesk.actions.choose_next import SELECTION_BATCH_SIZE, choose_next_faces
from beautydesk.actions.session import Session
from beautydesk.analysis.exclusions import find_exclusions
from beautydesk.analysis.scan import ScanBatch, scan_photos
from beautydesk.culling.exclusion_rules import Exclusion
from beautydesk.faces.face import Face
from beautydesk.photos.find import SkippedFile
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.util import resources
from beautydesk.util.progress import Progress

PREFETCH_COUNT = 5
"""The number of queued faces whose portraits are loaded: the displayed one and the next ones."""

_RESELECT_DELAY_MS = 2000


class _CheckedBatch(NamedTuple):
    batch: ScanBatch
    exclusions: list[Exclusion]


class SortQueue(QObject):
    """Runs the scan and the selection of upcoming faces. Use it on the GUI thread only."""

    changed = Signal()

    _session: Session

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.runner, self._selection_runner = JobRunner(self), JobRunner(self)
        self.directories: list[str] = []
        """The profile's sort directories, as of the latest scan."""
        self.skipped: list[SkippedFile] = []
        self.has_model = True
        """If False, exclusions cannot be classified, so only `_adult_directories` are scanned."""
        self._adult_directories: set[Path] = set()
        self._is_scan_complete = True
        self._reselect_timer = QTimer(self, singleShot=True, interval=_RESELECT_DELAY_MS)
        self._reselect_timer.timeout.connect(self._select_next_faces)
        self.runner.finished.connect(self.changed)

    @property
    def is_interrupted(self) -> bool:
        return not (self._is_scan_complete or self.runner.is_busy)

    @property
    def blocked_directories(self) -> list[str]:
        """The directories that cannot be scanned until the vision model is available."""
        return (
            []
            if self.has_model
            else [path for path in self.directories if Path(path) not in self._adult_directories]
        )

    def cancel_jobs(self) -> None:
        self._is_scan_complete = True
        self._reselect_timer.stop()
        self._selection_runner.cancel_job()
        self.runner.cancel_job()

    def set_session(self, session: Session) -> None:
        self.cancel_jobs()
        self._session, self.skipped, self.directories = session, [], []
        self._adult_directories = {resources.SAMPLES_DIRECTORY}

    def confirm_adults(self) -> None:
        """Scan `blocked_directories`, which the user has confirmed to show only adults."""
        self._adult_directories.update(map(Path, self.blocked_directories))
        self.start_scan()

    def start_scan(self) -> None:
        """Scan the profile's directories. A repeated scan resumes, because results are cached."""
        session, has_model = self._session, self.has_model
        workspace, profile = session.workspace, session.profile
        if set(self.directories) - set(session.status.directories):
            session.clear_pool()
        self.directories = session.status.directories
        scannable = [
            directory for directory in self.directories if directory not in self.blocked_directories
        ]

        def scan_directories(progress: Progress) -> Iterator[_CheckedBatch | None]:
            # First pass: only each photo's largest face, which is fast and enough to start sorting.
            faces_by_key: dict[str, Face] = {}
            for all_faces in (False, True):
                batches = scan_photos(workspace, profile, scannable, all_faces, progress, has_model)
                for batch in batches:
                    unchecked_faces = batch.faces if has_model else []
                    faces_by_key |= {face.key: face for face in unchecked_faces}
                    exclusions = find_exclusions(
                        workspace, profile, unchecked_faces, progress, is_complete=False
                    )
                    yield _CheckedBatch(ScanBatch(batch.faces) if all_faces else batch, exclusions)
            exclusions = find_exclusions(workspace, profile, list(faces_by_key.values()), progress)
            yield _CheckedBatch(ScanBatch(), exclusions)
            yield None

        self.cancel_jobs()
        self.skipped = []
        if scannable:
            self._is_scan_complete = False
            self.runner.start_job(scan_directories, self._on_batch)
        self.changed.emit()

    def refill_queue(self) -> None:
        """Select more faces if fewer than half of `SELECTION_BATCH_SIZE` remain in the queue."""
        placements = self._session.snapshot.decisions.placements
        remaining_count = sum(key not in placements for key in self._session.queue)
        if remaining_count < SELECTION_BATCH_SIZE // 2 and not self._selection_runner.is_busy:
            self._select_next_faces(keep_count=remaining_count)

    def _on_batch(self, result: _CheckedBatch | None) -> None:
        if result is None:
            self._is_scan_complete = True
            self._reselect_timer.stop()
            self._select_next_faces()
            return
        self._session.add_exclusions(result.exclusions)
        self._session.add_to_pool(result.batch.faces)
        self.skipped += result.batch.skipped
        if result.batch.faces and not self._reselect_timer.isActive():
            self._reselect_timer.start()
        self.changed.emit()

    def _select_next_faces(self, keep_count: int = 0) -> None:
        """Reselect the queued faces, keeping at least the first `keep_count`.

        Once sorting has begun, the prefetched faces keep their positions.
        """
        session, snapshot = self._session, self._session.snapshot
        kept_keys = session.get_next_keys(
            max(keep_count, PREFETCH_COUNT if snapshot.decisions.placements else 1)
        )
        undecided = session.get_faces(session.get_undecided_keys())
        kept_faces = session.get_faces(kept_keys)

        def on_result(keys: list[str]) -> None:
            session.queue = list(dict.fromkeys([*session.get_next_keys(1), *kept_keys, *keys]))
            self.changed.emit()

        if undecided and self.has_model:
            task = functools.partial(
                choose_next_faces, session.workspace, snapshot, undecided, kept_faces
            )
            self._selection_runner.start_job(task, on_result)
