"""Message boxes and simple dialogs. All text is displayed as plain text."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QMessageBox,
    QPlainTextEdit,
    QWidget,
)

from beautydesk.photos.find import SkippedFile
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.controls import create_label
from beautydesk.ui.widgets.layout import LayoutItem, create_column
from beautydesk.ui.widgets.text import sanitise_text

_MAX_SCREEN_FRACTION = 0.92


def _create_message_box(parent: QWidget | None, icon: str, text: str, detail: str) -> QMessageBox:
    box = QMessageBox(parent)
    box.setWindowTitle("BeautyDesk")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(sanitise_text(f"{text}\n\n{detail}".strip()))
    box.setIconPixmap(theme.get_icon(icon, "accent").pixmap(40))
    return box


def show_warning(parent: QWidget | None, text: str, detail: str = "") -> None:
    _create_message_box(parent, "alert-circle-outline", text, detail).exec()


def show_information(parent: QWidget | None, text: str, detail: str = "") -> None:
    _create_message_box(parent, "information-outline", text, detail).exec()


def ask_confirmation(parent: QWidget | None, question: str, detail: str, accept_text: str) -> bool:
    """Show `question` modally, and return whether the user clicked the `accept_text` button."""
    box = _create_message_box(parent, "help-circle-outline", question, detail)
    accept_button = box.addButton(accept_text, QMessageBox.ButtonRole.AcceptRole)
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.exec()
    return box.clickedButton() is accept_button


def show_destination(parent: QWidget, summary: str, directory: Path) -> None:
    """Show `summary` of an export, with a button that opens `directory`."""
    box = _create_message_box(parent, "check-circle-outline", summary, f"Folder: {directory}")
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    open_button = box.addButton("Open the folder", QMessageBox.ButtonRole.AcceptRole)
    open_button.clicked.connect(lambda: open_directory(directory))
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Close))
    box.open()


def open_directory(directory: Path) -> None:
    """Open `directory` in the system's file manager."""
    QDesktopServices.openUrl(QUrl(directory.absolute().as_uri()))


def show_panel(
    parent: QWidget, title: str, *items: LayoutItem, size: tuple[int, int] = (640, 440)
) -> None:
    """Open a non-blocking dialog that contains `items` and a Close button."""
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    button_box = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
    button_box.rejected.connect(dialog.reject)
    dialog.setLayout(
        create_column(create_label(title, "title"), *items, button_box, margin=16, spacing=12)
    )
    dialog.resize(QSize(*size).boundedTo(dialog.screen().availableSize() * _MAX_SCREEN_FRACTION))
    dialog.open()


def show_lines(parent: QWidget, title: str, lines: Iterable[str]) -> None:
    view = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
    view.setAccessibleName(title)
    view.setPlainText(sanitise_text("\n".join(lines)))
    show_panel(parent, title, view, size=(680, 440))


def show_skipped_files(parent: QWidget, title: str, skipped: Iterable[SkippedFile]) -> None:
    """List `skipped` grouped by reason, smallest group first.

    One damaged file matters more than a hundred photos without a face.
    """
    paths_by_reason = defaultdict(list)
    for path, reason in sorted(skipped):
        paths_by_reason[reason].append(f"      {path}")
    lines: list[str] = []
    for reason, paths in sorted(paths_by_reason.items(), key=lambda group: len(group[1])):
        lines += [f"{reason[:1].upper()}{reason[1:]} ({len(paths):,})", *paths, ""]
    show_lines(parent, title, lines)
