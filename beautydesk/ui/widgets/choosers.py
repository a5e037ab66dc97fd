"""File and directory dialogs.

They start in the Pictures directory, and afterwards in the parent of the last chosen path. Each
function returns None if the user cancels.
"""

from pathlib import Path

from PySide6.QtCore import QStandardPaths
from PySide6.QtWidgets import QFileDialog, QToolButton, QWidget

from beautydesk.photos.suffixes import CAMERA_SUFFIXES, CLIP_SUFFIXES, PHOTO_SUFFIXES
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.text import sanitise_text

# For desktops with no native dialog. Qt's own has black arrows, invisible in the dark theme.
_ARROW_ICONS = {
    "backButton": "arrow-left",
    "forwardButton": "arrow-right",
    "toParentButton": "arrow-up",
}

_last_directory: Path | None = None


def choose_directory(
    parent: QWidget, title: str, start_directory: Path | None = None
) -> Path | None:
    dialog = _create_dialog(parent, title)
    if start_directory:
        dialog.setDirectory(str(start_directory))
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    return _run_dialog(dialog)


def choose_file(parent: QWidget, title: str, name_filter: str) -> Path | None:
    dialog = _create_dialog(parent, title, name_filter)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    return _run_dialog(dialog)


def choose_photo(parent: QWidget) -> Path | None:
    patterns = " ".join(f"*{suffix}" for suffix in sorted(PHOTO_SUFFIXES))
    return choose_file(parent, "Open a photo", f"Photos ({patterns});;All files (*)")


def choose_clip(parent: QWidget) -> Path | None:
    patterns = " ".join(f"*{suffix}" for suffix in sorted(CLIP_SUFFIXES | CAMERA_SUFFIXES))
    return choose_file(
        parent, "Open a video", f"Videos and Live Photos ({patterns});;All files (*)"
    )


def choose_save_path(
    parent: QWidget, title: str, default_name: str, name_filter: str
) -> Path | None:
    dialog = _create_dialog(parent, title, name_filter)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(Path(default_name).suffix[1:])
    dialog.selectFile(sanitise_text(default_name))
    return _run_dialog(dialog)


def _create_dialog(parent: QWidget, title: str, name_filter: str = "") -> QFileDialog:
    pictures_directory = QStandardPaths.writableLocation(
        QStandardPaths.StandardLocation.PicturesLocation
    )
    start_directory = _last_directory or (
        pictures_directory if Path(pictures_directory).is_dir() else Path.home()
    )
    dialog = QFileDialog(parent, title, str(start_directory), name_filter)
    for tool_button in dialog.findChildren(QToolButton):
        if icon_name := _ARROW_ICONS.get(tool_button.objectName()):
            tool_button.setIcon(theme.get_icon(icon_name))
    return dialog


def _run_dialog(dialog: QFileDialog) -> Path | None:
    global _last_directory
    path = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    if path:
        _last_directory = path.parent
    return path
