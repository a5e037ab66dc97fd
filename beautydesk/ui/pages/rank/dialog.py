"""The base class of the Rank page's dialogs."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.widgets.layout import LayoutItem, create_column

_WINDOW_FRACTION = 0.9


class RankDialog(QDialog):
    """Nearly fills the main window, and closes when another profile is opened."""

    def __init__(
        self,
        state: AppState,
        title: str,
        parent: QWidget | None = None,
        max_width: int | None = None,
    ) -> None:
        """`parent` defaults to the main window. `max_width` limits the initial width only."""
        super().__init__(parent or state.window)
        self._state = state
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        width, height = (state.window.size() * _WINDOW_FRACTION).toTuple()
        self.resize(min(width, max_width or width), height)
        state.profile_opened.connect(self.reject)

    def set_contents(self, *items: LayoutItem) -> None:
        self.setLayout(create_column(*items, margin=16, spacing=12))
