"""The dialog that lists the open profile's sort directories."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from beautydesk.photos.availability import is_on_disk
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.widgets import choosers, dialogs, theme
from beautydesk.ui.widgets.controls import add_action, create_button, create_label
from beautydesk.ui.widgets.layout import STRETCH, create_column, create_row
from beautydesk.ui.widgets.text import format_path


class DirectoryList(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state, self.list_widget = state, QListWidget()
        self._directories: list[str] = []
        self.list_widget.setAccessibleName("Folders to sort")
        self.list_widget.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.list_widget.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.remove_button = create_button(
            "Remove from sorting", self._remove_directory, "folder-remove-outline"
        )
        add_button = create_button("Add a folder…", self._add_directory, "folder-plus-outline")
        help_text = (
            "Removing a folder erases nothing: the faces that you sorted stay in their bins."
        )
        self.setLayout(
            create_column(
                create_label(help_text, "muted", wrap=True),
                self.list_widget,
                create_row(add_button, self.remove_button, STRETCH),
            )
        )
        add_action(self, "Remove from sorting", self._remove_directory, "Del")
        self._populate_list()

    def _populate_list(self) -> None:
        self._directories = self._state.session.status.directories
        self.list_widget.clear()
        for directory in self._directories:
            text = (
                format_path(directory)
                if is_on_disk(directory)
                else f"{format_path(directory)} (not found)"
            )
            self.list_widget.addItem(QListWidgetItem(theme.get_icon("folder-outline"), text))
        self.list_widget.setCurrentRow(0)
        self.remove_button.setEnabled(bool(self._directories))

    def _add_directory(self) -> None:
        if directory := choosers.choose_directory(self, "Faces to sort"):
            self._state.add_directory(directory)
            self._populate_list()

    def _remove_directory(self) -> None:
        if self._directories:
            self._state.remove_directory(self._directories[self.list_widget.currentRow()])
            self._populate_list()


def show_directories(state: AppState) -> None:
    dialogs.show_panel(state.window, "Folders to sort", DirectoryList(state), size=(560, 340))
