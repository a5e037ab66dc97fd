"""The Rank page, which lists a directory's photos by score for culling."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from PySide6.QtCore import Qt
from PySide6.QtGui import (
    QContextMenuEvent,
    QHideEvent,
    QKeyEvent,
    QShowEvent,
)
from PySide6.QtWidgets import QPushButton

from beautydesk.actions.train import has_taste
from beautydesk.faces.face import Face
from beautydesk.ranking.filters import Filters
from beautydesk.ranking.listing import Listing
from beautydesk.ranking.view_settings import ViewSettings
from beautydesk.sorting.decisions import Change
from beautydesk.ui.pages.page import EmptyState, Page
from beautydesk.ui.pages.rank.bars.filter_bar import FilterBar
from beautydesk.ui.pages.rank.bars.footer import Footer
from beautydesk.ui.pages.rank.bars.heading import Heading
from beautydesk.ui.pages.rank.bars.people_row import PeopleRow
from beautydesk.ui.pages.rank.bars.person_bar import PersonBar
from beautydesk.ui.pages.rank.bars.viewer_bar import ViewerBar
from beautydesk.ui.pages.rank.card.details import DetailsCard
from beautydesk.ui.pages.rank.commands.controls import Controls
from beautydesk.ui.pages.rank.commands.directories import DirectoryCommands
from beautydesk.ui.pages.rank.commands.exports import ExportCommands
from beautydesk.ui.pages.rank.commands.people import PeopleCommands
from beautydesk.ui.pages.rank.commands.subjects import SubjectCommands
from beautydesk.ui.pages.rank.culler import Culler
from beautydesk.ui.pages.rank.large.photo_loader import PhotoLoader
from beautydesk.ui.pages.rank.large.viewer import Viewer
from beautydesk.ui.pages.rank.navigator import Navigator, ViewMode
from beautydesk.ui.pages.rank.results import RankResults
from beautydesk.ui.pages.rank.saved_view import load_view, save_view
from beautydesk.ui.pages.rank.tiles.grid import RankGrid
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.thumbnails import ThumbnailKind
from beautydesk.ui.widgets.controls import create_button
from beautydesk.ui.widgets.layout import create_column, create_panel, create_row, set_visibility
from beautydesk.ui.widgets.menus import create_menu_button

_FIRST_STEP_MESSAGE = (
    "Choose a folder, or drop it on this window.\n"
    "Of one person, you get the best five and a profile picture.\n"
    "Of an event, you get the best of each shot and each guest."
)


class RankPage(Page):
    OTHER_SHORTCUTS: ClassVar = {
        "Large view": "Space",
        "Back to the grid, or clear the filters": "Esc",
        "Pan the large view": "Shift+arrows",
    }

    def __init__(self, state: AppState) -> None:
        super().__init__(state, [state.decisions_changed, state.trainer.preference_models_changed])
        self.results = RankResults(state, self.create_status_runner(), self.create_status_runner())
        self.listing = Listing(load_view(state.settings))
        self.directories = DirectoryCommands(state, self.results, self.listing)
        loader = PhotoLoader(state.thumbnails)
        self.grid = RankGrid(state.thumbnails, self.listing)
        self.viewer = Viewer(loader, state.thumbnails)
        self.navigator = Navigator(self.grid, self.viewer)
        self.culler = Culler(state, self.listing, self.navigator)
        self.exports = ExportCommands(state, self.grid, self.navigator)
        self._directory: Path | None = None
        self._trait_preferences = state.decisions.trait_preferences
        self._build_layout(loader)
        self.people = PeopleCommands(
            state, self.listing, self.navigator, self.people_row, self.filter_bar
        )
        self.exports.review_persons = self.people.review_before_export
        self.subjects = SubjectCommands(state, self.grid, self.viewer, self.navigator)
        self.controls = Controls(self, self)

        self.results.changed.connect(self._show_results)
        self.navigator.moved.connect(self._update_widgets)
        self.heading.view_changed.connect(self._apply_view_settings)
        self.filter_bar.changed.connect(self._apply_filters)
        self.filter_bar.toggle_button.toggled.connect(self._update_widgets)
        self.filter_bar.search_box.exit_requested.connect(self.reset_focus)
        # Queued, because the slot changes the selection, which must not happen during a selection
        # change.
        self.people_row.selection_changed.connect(
            self.people.filter_by_selection, Qt.ConnectionType.QueuedConnection
        )
        self.people_row.clicked.connect(self.reset_focus)
        self.focus_target = self.grid
        self.details.preview.double_clicked.connect(self.navigator.toggle_large_view)
        self.details.close_ups.face_clicked.connect(self.subjects.set_subject)
        self.details.best_take_button.clicked.connect(lambda: self.controls.request_best_take())
        state.files_added.connect(self.directories.rescan_enclosing_directory)
        state.change_replayed.connect(self._on_change_replayed)
        state.profile_opened.connect(lambda: self.results.open_directory(None))
        self._update_widgets()  # If all were visible, they would enlarge a small window.

    def _build_layout(self, loader: PhotoLoader) -> None:
        state, navigator = self.state, self.navigator
        self.filter_bar = FilterBar(self.listing)
        self.heading = Heading(
            self.listing,
            (self.filter_bar.new_chip, self.filter_bar.toggle_button),
            self.directories.get_menu_entries,
            self.exports.get_menu_entries,
        )
        self.person_bar = PersonBar(
            self.culler,
            lambda: self.controls.open_better_photo_dialog(),
            self.exports.open_profile_picture_dialog,
        )
        self.people_row = PeopleRow(state.thumbnails, self.listing)
        self._everyone_button = create_button(
            "Everyone",
            lambda: self.filter_bar.update_filters(person_record_ids=frozenset()),
            role="chip",
        )
        self._everyone_button.setCheckable(True)
        self._everyone_button.clicked.connect(self._update_widgets)
        self.overview_button = create_button(
            "All people…",
            lambda: self.people.open_overview(),
            "account-multiple-outline",
            tooltip="Name people, and merge anyone who is here twice (G)",
        )
        self.people_panel = create_panel(
            create_row(self._everyone_button, (self.people_row, 1), self.overview_button)
        )
        self.details = DetailsCard(state, loader, self.culler, self._create_more_button())
        self.footer = Footer(state, self.directories.rescan_directory, navigator.rerank_photos)
        self.viewer_bar = ViewerBar(self.viewer, navigator, self.culler, self._create_more_button())
        self._choose_button = create_button(
            "Choose a folder…", self.directories.choose_directory, "folder-open-outline", "primary"
        )
        self._show_all_button = create_button(
            "Show all", self.filter_bar.clear_filters, "filter-off-outline", "primary"
        )
        self._notice = EmptyState(self._choose_button, self._show_all_button)
        body = create_column((self.viewer, 1), (self.grid, 0), (self._notice, 1), spacing=6)
        parts = (
            self.heading,
            self.viewer_bar,
            self.filter_bar,
            self.people_panel,
            self.person_bar,
            (create_row((body, 7), (self.details, 3), spacing=10), 1),
            self.footer,
        )
        self.set_contents(create_column(*parts, spacing=8))

    def _create_more_button(self) -> QPushButton:
        more_button = create_menu_button(
            "", lambda: self.controls.get_menu_entries(), "dots-horizontal", "bare"
        )
        more_button.setAccessibleName("More")
        more_button.setToolTip("Everything that can be done here")
        return more_button

    def open_directory(self, directory: Path) -> None:
        self.directories.open_directory(directory)

    def get_face_order(self) -> Sequence[Face]:
        return self.grid.faces

    def refresh_view(self) -> None:
        self.directories.open_most_recent()
        self.results.sync_with_profile()
        self._show_results()

    def undo_change(self) -> None:
        self.listing.freeze_order()
        super().undo_change()

    def redo_change(self) -> None:
        self.listing.freeze_order()
        super().redo_change()

    def showEvent(self, event: QShowEvent) -> None:
        # Apply decisions made on other pages at once, unless the user is in the large or compare
        # view.
        if not event.spontaneous() and self.navigator.view_mode is ViewMode.GRID:
            self.listing.unfreeze_order()
        super().showEvent(event)

    def hideEvent(self, event: QHideEvent) -> None:
        self.viewer.show_entries([], 0, [])  # Frees the decoded photos.
        self.details.preview.set_face(None, can_detect_others=False)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        event.setAccepted(self.controls.handle_key(event))

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.grid.get_current_face():
            by_keyboard = event.reason() == QContextMenuEvent.Reason.Keyboard
            self.controls.show_context_menu(
                self.grid.get_cursor_position() if by_keyboard else event.globalPos(),
                people_only=self.people_row.hasFocus()
                if by_keyboard
                else self.people_row.underMouse(),
            )

    def _show_results(self) -> None:
        results = self.results
        if not self.isVisible():
            return
        if self.state.decisions.trait_preferences != self._trait_preferences:
            self._trait_preferences = self.state.decisions.trait_preferences
            self._on_preferences_changed()
        if results.directory != self._directory:
            self._directory = results.directory
            self.filter_bar.clear_filters()
            self.grid.pin_to_top()
            self.grid.visibility.clear()
            for key in self.state.bookmark.get_values("photo"):
                self.navigator.track_face(key)
        self.listing.update_state(results.ranking_state, self.state.decisions, results.new_digests)
        self.filter_bar.show_filters()
        self.navigator.sync_with_listing()
        if results.latest_update.is_complete and not results.is_busy:
            self.navigator.stop_tracking()

    def _on_preferences_changed(self) -> None:
        """Release a frozen order and go to the top of the grid, before the new scores arrive."""
        self.listing.unfreeze_order()
        if self.navigator.view_mode is ViewMode.GRID:
            self._reset_cursor()

    def _on_change_replayed(self, change: Change) -> None:
        if self.isVisible():
            self._show_results()
            self.culler.go_to_change(change)

    def _apply_filters(self, filters: Filters) -> None:
        self.listing.set_filters(filters)
        self._reset_cursor()

    def _apply_view_settings(self, view: ViewSettings) -> None:
        previous_view = self.listing.view
        save_view(view, self.state.settings)
        self.listing.set_view(view)
        self.grid.set_cell_size(view.tile_size)
        if view.all_faces != previous_view.all_faces:
            self.directories.rescan_directory()
        if view.order != previous_view.order:
            self._reset_cursor()
        else:
            self.navigator.sync_with_listing()
            self.grid.scroll_to_cursor()

    def _reset_cursor(self) -> None:
        self.navigator.stop_tracking()
        self.grid.sync_with_listing()
        self.grid.pin_to_top()
        self.navigator.sync_viewer()

    def _update_widgets(self) -> None:
        results, grid, listing = self.results, self.grid, self.listing
        entry, in_grid = grid.get_cursor_entry(), self.navigator.view_mode is ViewMode.GRID
        grid_visibility_changes = self.isVisible() and bool(entry) != grid.isVisible()
        should_move_focus = grid_visibility_changes and not self.filter_bar.search_box.hasFocus()
        if entry:
            self.state.bookmark.set_values(photo=[] if grid.is_pinned_to_top else [entry.face.key])
        self.people_row.sync_with_listing()
        self._everyone_button.setChecked(not listing.filters.person_record_ids)
        shows_card = in_grid and bool(entry) and not listing.shows_one_person
        visibility = {
            self.people_panel: in_grid and self.people_row.is_useful,
            self.person_bar: in_grid and bool(entry) and listing.shows_one_person,
            self.heading: in_grid,
            self.filter_bar: in_grid and self.filter_bar.is_expanded,
            self.details: shows_card,
            self.viewer_bar: not in_grid,
            self.viewer: not in_grid,
            grid: bool(entry),
            self._notice: not entry,
            self._show_all_button: bool(listing.listed_mask.any()),
            self._choose_button: not listing.listed_mask.any(),
            self.footer: bool(results.directory),
        }
        set_visibility(visibility)
        if should_move_focus:
            self.reset_focus()

        # Show cached crops during a scan, which needs the CPU cores to decode other photos.
        is_scanning = results.scan_runner.is_busy
        face_thumbnail_kind = (
            ThumbnailKind.CROP if is_scanning or not in_grid else ThumbnailKind.PORTRAIT
        )
        grid.thumbnail_kind = (
            ThumbnailKind.WHOLE if listing.view.whole_photos else face_thumbnail_kind
        )
        self.heading.show_directory(results.directory)
        if entry and listing.shows_one_person:
            self.person_bar.show_entry(listing, entry)
        self.footer.show_results(results, listing)
        person_rank = listing.get_rank_within_person(grid.cursor_row) if shows_card else (0, 0)
        can_detect_others = not (is_scanning and grid.is_pinned_to_top)
        self.details.show_entry(entry if shows_card else None, person_rank, can_detect_others)
        if not in_grid:
            self.viewer_bar.show_row(listing, grid.cursor_row)
        if not entry:
            self._notice.set_message(*self._get_empty_message())

    def _get_empty_message(self) -> tuple[str, str]:
        """Return the title and the advice to show while the grid is empty."""
        results = self.results
        if not results.directory and self.state.download.has_pending_callback:
            return "Waiting for the vision model", "What you chose opens as soon as it is here."
        if not results.directory:
            return "Find your best photos", _FIRST_STEP_MESSAGE
        if not has_taste(self.state.snapshot):
            return "Sort a few faces first", "Without the vision model there is no starter taste."
        if self.listing.listed_mask.any():
            return "No photo matches", "Search for another name, or loosen the filters."
        if results.is_busy or self.state.trainer.runner.is_busy:
            return "Looking for faces…", "The best so far will appear here."
        if not results.latest_update.is_complete:
            return "The search was stopped", "Resume it, or choose another folder."
        return "No photos here", "Choose a folder with photos of people."
