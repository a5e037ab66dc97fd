"""The button that counts and lists the files skipped by a scan."""

from collections.abc import Sequence

from PySide6.QtWidgets import QPushButton

from beautydesk.photos.find import SkippedFile
from beautydesk.ui.widgets import dialogs
from beautydesk.ui.widgets.controls import set_button_text, style_button
from beautydesk.util.formatting import format_count


class SkippedFilesButton(QPushButton):
    def __init__(self) -> None:
        super().__init__()
        self._files: Sequence[SkippedFile] = []
        style_button(self, "Skipped files", "file-alert-outline")
        self.clicked.connect(self._show_files)

    def set_files(self, files: Sequence[SkippedFile]) -> None:
        self._files = files
        set_button_text(self, f"{format_count(len(files), 'file')} skipped")
        self.setVisible(bool(files))

    def _show_files(self) -> None:
        dialogs.show_skipped_files(self.window(), "Skipped files", self._files)
