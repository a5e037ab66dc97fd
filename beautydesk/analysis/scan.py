"""Scan directories and analyse the photos that are not cached."""

import functools
import os
import time
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace

from beautydesk.analysis.analyse import AnalysedFile, PhotoAnalyser
from beautydesk.analysis.feature_kinds import get_feature_kind
from beautydesk.analysis.moves import track_directory_moves
from beautydesk.analysis.raw_pairs import find_unpaired_raws
from beautydesk.analysis.recognise import StoredFaces
from beautydesk.analysis.scan_order import analyse_large_faces_first
from beautydesk.analysis.upgrade import migrate_legacy_faces
from beautydesk.faces.face import Face
from beautydesk.library.cache_rows import PhotoOccurrence, ScannedPhoto
from beautydesk.library.records import Profile, Snapshot
from beautydesk.photos.find import AnyPath, FileListing, PhotoFile, SkippedFile, find_photos
from beautydesk.util.batching import split_batches
from beautydesk.util.digests import compute_directory_fingerprints
from beautydesk.util.errors import UserError
from beautydesk.util.progress import Progress, no_progress, track_progress
from beautydesk.util.skip_reasons import SkipReason
from beautydesk.workspace import Workspace

_CACHED_BATCH_SIZE = 2000
_MAX_BATCH_SECONDS = 0.4
_BATCH_ELAPSED_FRACTION = 0.1  # Early batches are small, so the first faces appear at once.


@dataclass
class ScanBatch:
    """The results of part of a scan."""

    faces: list[Face] = field(default_factory=list)
    """Each photo's largest face, or all faces if requested. A duplicate file repeats them."""
    skipped: list[SkippedFile] = field(default_factory=list)
    photos: list[ScannedPhoto] = field(default_factory=list)
    """The readable photos. Those without a face are also in `skipped`."""
    pending_count: int = 0
    """How many photos are still being analysed. 0 for a batch from the cache."""


class Scanner:
    """Yields cached photos immediately and new ones as they are analysed.

    Each batch is cached before it is yielded. If `extract_features`, the profile's features are
    also extracted for new faces.
    """

    def __init__(
        self,
        workspace: Workspace,
        profile: Profile,
        progress: Progress,
        extract_features: bool = True,
    ) -> None:
        self._workspace, self._profile, self._progress = workspace, profile, progress
        self._extractor = get_feature_kind(profile).extractor if extract_features else None
        self._resolve_directory = functools.cache(os.path.realpath)

    def list_files(self, roots: Iterable[AnyPath]) -> FileListing:
        """List the photo files under `roots`.

        Forgotten directories are skipped until `unmark_forgotten` restores them.
        """
        listing = find_photos(
            list(roots), self._progress, self._workspace.library.get_forgotten_fingerprints()
        )
        with suppress(UserError):  # Browsing must still work on a read-only disk.
            self._record_directories(listing)
            migrate_legacy_faces(self._workspace, self._progress, listing.photos)
        return listing

    def scan_listing(
        self, listing: FileListing, all_faces: bool, omitted_paths: Set[str] = frozenset()
    ) -> Iterator[ScanBatch]:
        """Yield batches for the files in `listing`, except `omitted_paths` and paired RAW files."""
        yield ScanBatch(skipped=listing.skipped)
        raws, unreadable_paths = listing.pair_candidates, set()
        files = [file for file in listing.photos if file.path not in omitted_paths]
        for batch in self.scan_files([file for file in files if file not in raws], all_faces):
            unreadable_paths |= {
                path for path, reason in batch.skipped if reason is not SkipReason.NO_FACE
            }
            yield batch
        if raws:
            unpaired_raws = find_unpaired_raws(
                self._workspace.cache, raws, unreadable_paths, self._progress
            )
            yield from self.scan_files(unpaired_raws, all_faces)

    def scan_files(self, files: Sequence[PhotoFile], all_faces: bool) -> Iterator[ScanBatch]:
        """Yield batches for `files`, the cached ones first."""
        uncached_files: list[PhotoFile] = []
        file_batches = split_batches(files, _CACHED_BATCH_SIZE)
        for file_batch in track_progress(file_batches, "Checking for known photos", self._progress):
            photos = [
                photo
                for photo in self._workspace.cache.load_unchanged_photos(file_batch)
                if photo.is_sufficient(all_faces) and self._stored_faces.has_consistent_keys(photo)
            ]
            cached_paths = {photo.file.path for photo in photos}
            uncached_files += [file for file in file_batch if file.path not in cached_paths]
            yield self._build_batch(photos, [], all_faces)
        if uncached_files:
            yield from self._analyse_files(uncached_files, all_faces)

    def update_snapshot(self, snapshot: Snapshot) -> Snapshot:
        """Return `snapshot` with the faces that this scan reassigned to overwritten photos."""
        if not (reassigned := self._stored_faces.reassigned.copy()):
            return snapshot
        return replace(snapshot, faces_by_key={**snapshot.faces_by_key, **reassigned})

    @functools.cached_property
    def _stored_faces(self) -> StoredFaces:
        return StoredFaces(self._workspace.library)

    def _record_directories(self, listing: FileListing) -> None:
        library = self._workspace.library
        parent_directories = {os.path.dirname(file.path) for file in listing.photos}
        track_directory_moves(
            self._workspace,
            [*listing.directories, *sorted(parent_directories.difference(listing.directories))],
        )
        forgotten_paths = [
            path for path, reason in listing.skipped if reason is SkipReason.FORGOTTEN
        ]
        if (
            fingerprints := {
                fingerprint
                for path in forgotten_paths
                for fingerprint in compute_directory_fingerprints(path)
            }
            - library.get_forgotten_fingerprints()
        ):
            library.mark_forgotten(fingerprints, set())

    def _analyse_files(self, files: list[PhotoFile], all_faces: bool) -> Iterator[ScanBatch]:
        progress, stage = self._progress, "Finding every face" if all_faces else "Finding faces"
        analyser = PhotoAnalyser(
            self._workspace, all_faces, self._extractor, self._stored_faces, progress
        )
        progress(stage, 0, len(files))
        pending: list[AnalysedFile] = []
        skipped: list[SkippedFile] = []
        start_time = deadline = time.monotonic()
        try:
            with closing(analyse_large_faces_first(analyser, files)) as results:
                for done_count, analysed in enumerate(results, start=1):
                    if isinstance(analysed, SkippedFile):
                        skipped.append(analysed)
                    else:
                        pending.append(analysed)
                    if time.monotonic() >= deadline or done_count == len(files):
                        ready, pending = pending, []
                        analyser.store_results(ready)
                        photos = [analysed.photo for analysed in ready]
                        batch = self._build_batch(photos, skipped, all_faces)
                        yield replace(batch, pending_count=len(files) - done_count)
                        skipped = []
                        now = time.monotonic()
                        deadline = now + min(
                            _MAX_BATCH_SECONDS, _BATCH_ELAPSED_FRACTION * (now - start_time)
                        )
                    progress(stage, done_count, len(files))
        finally:
            analyser.store_results(pending)

    def _build_batch(
        self, photos: list[ScannedPhoto], skipped: list[SkippedFile], all_faces: bool
    ) -> ScanBatch:
        profile_id, resolve_directory = self._profile.id, self._resolve_directory
        self._workspace.cache.store_occurrences(
            PhotoOccurrence(profile_id, resolve_directory(os.path.dirname(file.path)), digest)
            for file, (digest, _), *_ in photos
        )
        self._stored_faces.update_locations(photos)
        return ScanBatch(
            [face for photo in photos for face in (photo.faces if all_faces else photo.faces[:1])],
            skipped + [SkippedFile(p.file.path, p.skip_reason) for p in photos if p.skip_reason],
            [photo for photo in photos if photo.skip_reason in (None, SkipReason.NO_FACE)],
        )


def scan_photos(
    workspace: Workspace,
    profile: Profile,
    roots: Iterable[AnyPath],
    all_faces: bool = False,
    progress: Progress = no_progress,
    extract_features: bool = True,
) -> Iterator[ScanBatch]:
    """Scan the photos under `roots`, and yield the results in batches."""
    scanner = Scanner(workspace, profile, progress, extract_features)
    yield from scanner.scan_listing(scanner.list_files(roots), all_faces)


def scan_to_completion(
    workspace: Workspace,
    profile: Profile,
    roots: Iterable[AnyPath],
    all_faces: bool = False,
    progress: Progress = no_progress,
    extract_features: bool = True,
) -> ScanBatch:
    """Scan the photos under `roots`, and return all results as one batch."""
    combined = ScanBatch()
    for batch in scan_photos(workspace, profile, roots, all_faces, progress, extract_features):
        combined.faces += batch.faces
        combined.skipped += batch.skipped
        combined.photos += batch.photos
    return combined
