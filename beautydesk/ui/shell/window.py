"""The main window: a sidebar of pages, the menus and the status bar."""

import functools
from contextlib import suppress
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEvent, QSettings, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QComboBox, QMainWindow, QStackedWidget

from beautydesk.actions.profiles import list_profiles
from beautydesk.faces.face import Face
from beautydesk.library.records import Profile
from beautydesk.photos.suffixes import CLIP_SUFFIXES, get_suffix
from beautydesk.ui.shell.download import DownloadBanner
from beautydesk.ui.shell.erase_commands import EraseCommands
from beautydesk.ui.shell.menus import add_menus
from beautydesk.ui.shell.meter import AgreementMeter
from beautydesk.ui.shell.pages import PAGES, get_tab_page, load_page_class
from beautydesk.ui.shell.ratings import ImportCommands
from beautydesk.ui.shell.stars_banner import StarsBanner
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import Worker
from beautydesk.ui.state.maintenance import Maintenance
from beautydesk.ui.state.page_id import PageId
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.controls import create_button, create_label
from beautydesk.ui.widgets.dragging import accept_file_drop
from beautydesk.ui.widgets.job_progress import JobProgress
from beautydesk.ui.widgets.keyboard import KeyEventFilter
from beautydesk.ui.widgets.layout import STRETCH, create_column, create_panel, create_row
from beautydesk.ui.widgets.text import sanitise_text
from beautydesk.util.errors import UserError
from beautydesk.workspace import Workspace


def _is_clip(path: Path) -> bool:
    return get_suffix(path.name) in CLIP_SUFFIXES and not path.is_dir()


class MainWindow(QMainWindow):
    def __init__(self, workspace: Workspace, settings: QSettings) -> None:
        super().__init__()
        self.settings, self.state = settings, AppState(workspace, settings, self)
        self._maintenance = Maintenance(self.state)
        self.erase_commands = EraseCommands(self.state, self._maintenance)
        self.import_commands = ImportCommands(self.state)
        self.stars_banner = StarsBanner(self.state, self.import_commands.read_stars)
        self.download_banner = DownloadBanner(self.state)
        self.current_page = PageId.WELCOME
        self._pages: dict[str, Any] = {}
        """The widgets that have been created, by `PageEntry.class_path`."""
        self._is_close_pending = False
        KeyEventFilter(self)
        self._stack = QStackedWidget()
        self.profile_box = QComboBox()
        self.meter = AgreementMeter(self.state)
        self.profile_box.setAccessibleName("Profile")
        self.profile_box.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.profile_box.textActivated.connect(self.state.reopen_profile)
        self.tabs = {
            page: create_button(
                entry.title, functools.partial(self.show_page, page), entry.icon, "page"
            )
            for page, entry in PAGES.items()
            if not entry.parent
        }
        for tab in self.tabs.values():
            tab.setCheckable(True)
        profile_layout = create_column(
            create_label("Profile", "muted"), self.profile_box, spacing=4
        )
        footer = create_column(self.meter, profile_layout, spacing=20, margin=4)
        sidebar = create_panel(
            create_column(*self.tabs.values(), STRETCH, footer, spacing=2, margin=10), "sidebar"
        )
        sidebar.setFixedWidth(176)
        content = create_column(
            self.download_banner, self.stars_banner, (self._stack, 1), spacing=0
        )
        self.setCentralWidget(create_panel(create_row(sidebar, content, spacing=0)))
        self.setAcceptDrops(True)
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().setMinimumHeight(30)
        add_menus(self)

        state = self.state
        state.runner_added.connect(self._add_progress_widget)
        for runner in (
            state.sort_queue.runner,
            state.write_queue,
            state.trainer.runner,
            self._maintenance.upgrade_runner,
            self.erase_commands.preview_runner,
            self.import_commands.read_runner,
        ):
            self._add_progress_widget(runner)
        state.status_message.connect(
            lambda text: self.statusBar().showMessage(f"  {sanitise_text(text)}", 6000)
        )
        state.write_queue.finished.connect(
            self._close_if_pending, Qt.ConnectionType.QueuedConnection
        )
        state.page_requested.connect(self.show_page)
        state.rank_requested.connect(self._rank_directory)
        state.morph_requested.connect(self._morph_face)
        state.morph_copies_requested.connect(
            lambda faces: self.get_page(PageId.MORPH).save_copies(faces)
        )
        state.stills_requested.connect(self._open_stills_dialog)
        state.best_take_requested.connect(self._open_best_take_dialog)
        state.path_requested.connect(self.open_path)
        state.profile_opened.connect(self._refresh_profiles)
        state.profile_opened.connect(self._show_welcome_if_empty)
        self.resize(QSize(1280, 800).boundedTo(self.screen().availableSize() * 0.92))
        if geometry := settings.value("geometry"):
            self.restoreGeometry(geometry)

    def start_session(self, profile: Profile, path: Path | None = None) -> None:
        """Open `profile`, then open `path` or, if that is None, restore the bookmarked page."""
        self.state.open_profile(profile)
        stored_names = [] if path else self.state.bookmark.get_values("page")
        page = next((page for page in PAGES if page in stored_names), PageId.SORT)
        self.show_page(self._resolve_page(page))
        if path:
            self.open_path(path)

    def get_page(self, page: PageId) -> Any:
        """Return the widget of `page`, creating it on first use."""
        class_path = PAGES[page].class_path
        if class_path not in self._pages:
            self._pages[class_path] = load_page_class(page)(self.state)
            self._stack.addWidget(self._pages[class_path])
        return self._pages[class_path]

    def show_page(self, page: PageId) -> None:
        self.current_page, widget = page, self.get_page(page)
        if page in (PageId.SORT, PageId.BOARD):
            widget.request_board(page == PageId.BOARD)
        self._stack.setCurrentWidget(widget)
        widget.reset_focus()
        for tab_page, tab in self.tabs.items():
            tab.setChecked(tab_page == get_tab_page(page))
        self.state.bookmark.set_values(page=[page])

    def reapply_theme(self) -> None:
        theme.apply_theme(self.settings)

    def open_path(self, path: Path) -> None:
        """Open a clip in the stills dialog, a photo in Morph, or a directory in Rank or Sort.

        A directory is ranked if Rank is the current page, and is otherwise added for sorting.
        """
        if _is_clip(path):
            self._open_stills_dialog([path])
        elif not path.is_dir():
            self.get_page(PageId.MORPH).face_chooser.open_photo(path)
            self.show_page(PageId.MORPH)
        elif self.current_page == PageId.RANK:
            self._rank_directory(path)
        else:
            self.state.add_directory(path)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        accept_file_drop(event)

    def dragMoveEvent(self, event: QDropEvent) -> None:
        accept_file_drop(event)

    def dropEvent(self, event: QDropEvent) -> None:
        paths = accept_file_drop(event)
        if clips := list(filter(_is_clip, paths)):
            self._open_stills_dialog(clips)
            return
        for path in [path for path in paths if path.is_dir()] or paths[:1]:
            self.open_path(path)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow():
            with suppress(UserError):  # A command may have added a profile meanwhile.
                self._refresh_profiles()
        super().changeEvent(event)

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.state.write_queue.is_busy:
            self._is_close_pending = True
            self.state.status_message.emit(
                "BeautyDesk will close as soon as it has finished writing."
            )
            event.ignore()
            return
        self.state.bookmark.save_pending()
        self.settings.setValue("geometry", self.saveGeometry())
        self.settings.sync()

    def _close_if_pending(self) -> None:
        if self._is_close_pending:
            self.close()

    def _resolve_page(self, page: PageId) -> PageId:
        """Return `page`, or `WELCOME` if `page` is part of Sort and the profile has no faces."""
        has_faces = self.state.session.status.directories or self.state.decisions.placements
        return PageId.WELCOME if get_tab_page(page) == PageId.SORT and not has_faces else page

    def _show_welcome_if_empty(self) -> None:
        if (page := self._resolve_page(self.current_page)) != self.current_page:
            self.show_page(page)

    def _rank_directory(self, directory: Path) -> None:
        self.get_page(PageId.RANK).open_directory(directory)
        self.show_page(PageId.RANK)

    def _morph_face(self, face: Face) -> None:
        order = self.get_page(self.current_page).get_face_order()
        self.get_page(PageId.MORPH).face_chooser.open_face(face, order)
        self.show_page(PageId.MORPH)

    def _open_stills_dialog(self, clips: list[Path]) -> None:
        from beautydesk.ui.stills.dialog import StillsDialog

        self.state.run_when_model_ready(lambda: StillsDialog(self.state, clips).open())

    def _open_best_take_dialog(self, paths: list[Path]) -> None:
        from beautydesk.ui.best_take.dialog import BestTakeDialog

        self.state.run_when_model_ready(lambda: BestTakeDialog(self.state, paths).open())

    def _add_progress_widget(self, runner: Worker) -> None:
        self.statusBar().addPermanentWidget(widget := JobProgress(runner, self))
        widget.hide()

    def _refresh_profiles(self) -> None:
        name = self.state.snapshot.profile.name
        self.profile_box.clear()
        self.profile_box.addItems(
            sorted(profile.name for profile in list_profiles(self.state.workspace))
        )
        self.profile_box.setCurrentText(name)
        self.setWindowTitle(f"{name} – BeautyDesk")
