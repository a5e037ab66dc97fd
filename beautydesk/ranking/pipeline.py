"""The ranking pipeline, which the window and the command line both iterate."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from beautydesk.analysis.exclusions import build_exclusions, decide_exclusions
from beautydesk.analysis.scan import ScanBatch, Scanner
from beautydesk.culling.exclusion_rules import Exclusion
from beautydesk.library.records import Snapshot
from beautydesk.photos.find import AnyPath, PhotoFile, SkippedFile
from beautydesk.ranking.brackets import stack_brackets
from beautydesk.ranking.clustering import cluster_faces
from beautydesk.ranking.face_table import FaceTable, concatenate_tables, match_hashes
from beautydesk.ranking.loading import load_face_table
from beautydesk.ranking.scores import PreferenceModels
from beautydesk.ranking.state import RankingState, rank_table
from beautydesk.ranking.subjects import filter_listed_rows, select_subjects
from beautydesk.ranking.table_cache import TableCache
from beautydesk.util.progress import Progress, check_cancelled, mute_progress
from beautydesk.util.skip_reasons import SkipReason
from beautydesk.workspace import Workspace

_UPDATE_INTERVAL_FACTOR = 10  # Multiple of the last update's duration.
_MAX_UPDATE_INTERVAL_SECONDS = 30
_ROWS_PER_ANALYSIS = 1000  # Clustering this many rows takes as long as analysing one photo.


@dataclass(frozen=True, eq=False)
class RankingUpdate:
    """The ranking of all photos scanned so far."""

    state: RankingState = field(default_factory=RankingState.create_empty)
    skipped: list[SkippedFile] = field(default_factory=list)
    exclusions: list[Exclusion] = field(default_factory=list)
    is_complete: bool = False


def rank_directory(
    workspace: Workspace,
    snapshot: Snapshot,
    paths: Sequence[AnyPath],
    get_models: Callable[[], PreferenceModels | None],
    all_faces: bool,
    progress: Progress,
    yields_partial: bool = True,
) -> Iterator[RankingUpdate]:
    """Rank the photos under `paths`, yielding partial rankings and then the complete one.

    Every update has passed every stage, so a cancelled scan leaves a valid ranking. Each is scored
    by what `get_models` returns at the time, and is unscored while that is None.
    """
    directory = os.path.abspath(paths[0]) if len(paths) == 1 and os.path.isdir(paths[0]) else ""
    scanner = Scanner(workspace, snapshot.profile, progress)
    listing = scanner.list_files(paths)
    table_cache = TableCache(workspace, snapshot, directory, listing, all_faces)
    check_only = mute_progress(progress)

    def load_all_tables() -> Iterator[tuple[ScanBatch, FaceTable]]:
        for table in table_cache.load_tables():
            check_cancelled(progress)
            placeholders = table.faces[~table.is_scored]
            faceless = [SkippedFile(face.path, SkipReason.NO_FACE) for face in placeholders]
            yield ScanBatch(skipped=faceless), select_subjects(table, snapshot, all_faces)
        yield from load_tables(scanner.scan_listing(listing, all_faces, table_cache.loaded_paths))

    def load_tables(batches: Iterator[ScanBatch]) -> Iterator[tuple[ScanBatch, FaceTable]]:
        nonlocal snapshot
        incomplete_files: list[PhotoFile] = []
        for batch in batches:
            snapshot = scanner.update_snapshot(snapshot)
            table, files = load_face_table(
                workspace, snapshot, batch.photos, directory, all_faces, check_only
            )
            incomplete_files += files
            yield batch, select_subjects(table, snapshot, all_faces)
        if incomplete_files:
            yield from load_tables(scanner.scan_files(incomplete_files, all_faces=True))

    def build_update(table: FaceTable, is_complete: bool) -> RankingUpdate:
        listed = stack_brackets(filter_listed_rows(table, directory))
        stage_progress = progress if is_complete else check_only
        state = rank_table(
            workspace, listed, get_models(), snapshot.decisions, update.state, stage_progress
        )
        exclusions = build_exclusions(table.faces, table.exclusion_reasons)
        return RankingUpdate(state, skipped, exclusions, is_complete)

    def cluster_tables(is_complete: bool) -> tuple[FaceTable, FaceTable]:
        """Return the rows of `tables` before and after the per-person rule."""
        table = cluster_faces(concatenate_tables(tables), check_only)
        return table, apply_exclusions(workspace, snapshot, table, all_faces, is_complete)

    update, tables = RankingUpdate(), [FaceTable.from_faces()]
    skipped: list[SkippedFile] = []
    row_count, deadline = 0, 0.0
    for batch, table in load_all_tables():
        tables.append(table)
        skipped = skipped + batch.skipped
        # The first rows are shown at once. Later ones wait, unless an analysis delays the rest.
        pending_count = batch.pending_count if row_count else len(listing.photos) - len(table)
        row_count += len(table)
        is_nearly_complete = pending_count * _ROWS_PER_ANALYSIS < row_count
        is_due = (start_time := time.monotonic()) >= deadline
        if yields_partial and len(table) and is_due and not is_nearly_complete:
            yield (update := build_update(cluster_tables(False)[1], is_complete=False))
            interval = _UPDATE_INTERVAL_FACTOR * (time.monotonic() - start_time)
            deadline = time.monotonic() + min(interval, _MAX_UPDATE_INTERVAL_SECONDS)

    clustered, table = cluster_tables(True)
    is_changed = (clustered.exclusion_reasons > 0) != (table.exclusion_reasons > 0)
    if changed_paths := {face.path for face in table.faces[is_changed]}:
        # The per-person results are stored now, so loading again finds these photos' new subjects.
        files = [file for file in listing.photos if file.path in changed_paths]
        tables = [table[~match_hashes(table.path_hashes, changed_paths)]]
        tables += [rows for _, rows in load_tables(scanner.scan_files(files, all_faces))]
        _, table = cluster_tables(True)
    yield build_update(table, is_complete=True)
    table_cache.store_tables(tables)


def apply_exclusions(
    workspace: Workspace, snapshot: Snapshot, table: FaceTable, all_faces: bool, is_complete: bool
) -> FaceTable:
    """Return the clustered `table` with its final `exclusion_reasons`, and subjects to match."""
    reasons = decide_exclusions(
        workspace,
        table.faces,
        table.embedding_metrics["exclusion_reason"],
        table.clusters,
        snapshot.decisions.adults,
        is_complete,
    )
    if (reasons == table.exclusion_reasons).all():
        return table
    return select_subjects(replace(table, exclusion_reasons=reasons), snapshot, all_faces)
