"""The Rank page's Export menu, which uses the latest ranking even while the row order is frozen."""

import functools
from collections.abc import Callable, Iterator, Sequence, Set
from pathlib import Path
from typing import TextIO

import numpy as np

from beautydesk.actions.export_photos import Exporter, ExportPlan
from beautydesk.exchange.copies import CopyReport
from beautydesk.exchange.results import RankedFace, write_csv, write_json
from beautydesk.exchange.sidecars import SidecarReport, write_sidecars
from beautydesk.photos.find import SkippedFile
from beautydesk.ranking.best import ExportSelection
from beautydesk.ranking.state import FlagState
from beautydesk.ui.pages.rank.commands.copy_dialog import CopyDialog, CopyRequest
from beautydesk.ui.pages.rank.navigator import Navigator
from beautydesk.ui.pages.rank.profile_picture.dialog import ProfilePictureDialog
from beautydesk.ui.pages.rank.tiles.grid import RankGrid
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.widgets import dialogs
from beautydesk.ui.widgets.menus import SEPARATOR, Command, MenuEntry
from beautydesk.ui.widgets.saving import save_file_as
from beautydesk.util.arrays import Array
from beautydesk.util.formatting import format_count
from beautydesk.util.progress import Progress
from beautydesk.util.storage import write_text

_DEFAULT_BEST_COUNT, _DEFAULT_COUNT_PER_PERSON = 10, 2
_SIDECAR_EXPLANATION = (
    "A small .xmp file goes beside each photo, for darktable, digiKam and, with RAW files,"
    " Lightroom and Capture One. Your photos and your own ratings and flags stay as they are."
)


class ExportCommands:
    def __init__(self, state: AppState, grid: RankGrid, navigator: Navigator) -> None:
        self._state, self._grid, self._navigator = state, grid, navigator
        self._listing = grid.listing
        self.review_persons: Callable[[Callable[[], None]], object] = lambda proceed: proceed()
        """Runs before a per-person export, whose preview opens when it calls `proceed`."""

    def get_menu_entries(self) -> Iterator[MenuEntry]:
        any_shown = bool(self._listing.visible_mask.any())
        yield from self.get_copy_commands()
        yield Command("Profile picture…", self.open_profile_picture_dialog, enabled=any_shown)
        yield SEPARATOR
        yield Command("Write stars and flags…", self._write_stars, enabled=any_shown)
        for name, write in (("csv", write_csv), ("json", write_json)):
            save = functools.partial(self._save_ranking, name, write)
            yield Command(f"Save as {name.upper()}…", save, enabled=any_shown)

    def get_copy_commands(self) -> Iterator[Command]:
        any_shown = bool(self._listing.visible_mask.any())
        any_picks = bool(self._get_pick_mask().any())
        for text, slot, key, enabled in (
            ("Copy the picks…", self.copy_picks, "Ctrl+Shift+C", any_picks),
            ("Copy the best…", self.copy_best, "", any_shown),
            ("Copy the best of each person…", self.copy_per_person, "Ctrl+Shift+E", any_shown),
            ("Copy the selected…", self.copy_selected, "", any_shown),
        ):
            yield Command(text, slot, key, enabled=enabled)

    def open_profile_picture_dialog(self) -> None:
        if face := self._grid.get_current_face():
            ProfilePictureDialog(self._state, face).open()

    def copy_picks(self) -> None:
        """Open the copy dialog for all of the directory's picks, ignoring the filters."""
        if self._get_pick_mask().any():
            self._open_copy_all_dialog("The picks", self._get_pick_mask())
        else:
            self._state.status_message.emit("Nothing here is picked yet. P picks a photo.")

    def copy_selected(self) -> None:
        """Open the copy dialog for the target rows. A closed stack gives its top bracket whole."""
        listing, rows = self._listing, self._navigator.get_target_rows()
        closed_rows = [
            row
            for row in rows
            if listing.rows.stack_sizes[row] > 1 and not listing.rows.is_open[row]
        ]
        mask = listing.get_bracket_mask(closed_rows)
        mask &= listing.sort_keys.flag_states != FlagState.REJECTED
        mask[listing.rows.record_indices[rows]] = True
        self._open_copy_all_dialog("The selected photos", mask)

    def copy_best(self) -> None:
        """Open the copy dialog for the best photos. Beside a main person's, only picks count."""
        listing, mask = self._listing, self._listing.visible_mask
        if (mask & listing.person_mask).any():
            mask = mask & (listing.person_mask | self._get_pick_mask())
        selection = ExportSelection(
            _DEFAULT_BEST_COUNT,
            one_per_photo=True,
            varied=listing.view.stacked,
            appends_unscored=False,
        )
        get_results = self._create_results_getter(mask)
        self._open_copy_dialog(CopyRequest("The best photos", get_results, selection))

    def copy_per_person(self) -> None:
        self.review_persons(self._open_per_person_dialog)

    def _open_per_person_dialog(self) -> None:
        """Open the copy dialog for each person's best photos.

        A group photo counts for every person in it. Picks without a detected face are included.
        """
        listing, ranking_state = self._listing, self._listing.ranking_state
        is_photo_shown = np.isin(
            listing.table.digest_hashes, listing.table.digest_hashes[listing.visible_mask]
        )
        mask = (
            listing.visible_mask
            if listing.filters.person_record_ids
            else ranking_state.active_mask & is_photo_shown
        )
        get_results = functools.cache(lambda: ranking_state.build_results(mask, by_moment=True))
        selection = ExportSelection(
            count_per_person=_DEFAULT_COUNT_PER_PERSON,
            varied=listing.view.stacked,
            appends_unscored=False,
        )
        self._open_copy_dialog(CopyRequest("The best of each person", get_results, selection))

    def _get_pick_mask(self) -> Array:
        return self._listing.listed_mask & (self._listing.sort_keys.flag_states == FlagState.PICKED)

    def _create_results_getter(self, mask: Array) -> Callable[[], list[RankedFace]]:
        """Return a memoised function that lists the results selected by the boolean `mask`.

        Call it on a worker thread, because listing a large directory is slow.
        """
        ranking_state, by_moment = self._listing.ranking_state, self._listing.sorts_by_moment
        return functools.cache(lambda: ranking_state.build_results(mask, by_moment))

    def _save_ranking(
        self, suffix: str, write: Callable[[Sequence[RankedFace], TextIO], None]
    ) -> None:
        get_results = self._create_results_getter(self._listing.visible_mask)

        def write_file(target: Path, progress: Progress) -> None:
            write_text(functools.partial(write, get_results()), target, progress)

        file_filter = f"{suffix.upper()} (*.{suffix})"
        save_file_as(self._state, "Save the ranking", f"ranking.{suffix}", file_filter, write_file)

    def _open_copy_all_dialog(self, title: str, mask: Array) -> None:
        selection = ExportSelection(one_per_photo=True)
        self._open_copy_dialog(CopyRequest(title, self._create_results_getter(mask), selection))

    def _open_copy_dialog(self, request: CopyRequest) -> None:
        exporter = Exporter(self._listing.ranking_state)

        def start_copy(plan: ExportPlan, omitted_names: Set[str]) -> None:
            self._state.write_queue.add_job(
                lambda progress: exporter.run_plan(plan, progress, omitted_names),
                functools.partial(self._report_copies, plan),
            )

        CopyDialog(self._state, exporter, request, start_copy).open()

    def _write_stars(self) -> None:
        shown = self._listing.visible_mask
        photo_count = len({face.path for face in self._listing.table.faces[shown]})
        get_results = self._create_results_getter(shown)
        question = f"Write stars and flags for {format_count(photo_count, 'photo')}?"
        if dialogs.ask_confirmation(self._state.window, question, _SIDECAR_EXPLANATION, "Write"):
            self._state.write_queue.add_job(
                lambda progress: write_sidecars(get_results(), progress),
                self._report_stars,
            )

    def _report_copies(self, plan: ExportPlan, copied: CopyReport) -> None:
        if plan.options.destination and (copied.count or copied.existing_count):
            dialogs.show_destination(self._state.window, str(copied), plan.options.destination)
        self._report_outcome(str(copied), copied.failed + copied.notes)

    def _report_stars(self, written: SidecarReport) -> None:
        kept_text = (
            f". Your own stars stay on {len(written.user_rated):,}" if written.user_rated else ""
        )
        summary = f"Rated {format_count(written.rated_count, 'photo')}{kept_text}"
        self._report_outcome(summary, written.failed + written.malformed)

    def _report_outcome(self, summary: str, failures: list[SkippedFile]) -> None:
        self._state.status_message.emit(summary)
        if failures:
            dialogs.show_skipped_files(
                self._state.window, f"{summary}. These need a look", failures
            )
