"""The base class and shared widgets of the pages."""

from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

from PySide6.QtCore import SignalInstance
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLayout, QPushButton, QStackedLayout, QWidget

from beautydesk.faces.face import Face
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.ui.state.page_id import PageId
from beautydesk.ui.widgets.controls import create_button, create_label
from beautydesk.ui.widgets.layout import (
    STRETCH,
    LayoutItem,
    create_column,
    create_panel,
    create_row,
)
from beautydesk.ui.widgets.text import sanitise_text

MARGIN = 16


class EmptyState(QWidget):
    """A placeholder for missing content, with a title, a message and buttons for the next step."""

    def __init__(self, *buttons: QWidget) -> None:
        super().__init__()
        self._title = create_label(role="title", centred=True)
        self._message = create_label(role="muted", wrap=True, centred=True)
        self._message.setFixedWidth(440)
        items = (
            self._title,
            create_row(STRETCH, self._message, STRETCH),
            create_row(STRETCH, *buttons, STRETCH),
        )
        self.setLayout(create_column(STRETCH, *items, STRETCH, spacing=14))

    def set_message(self, title: str, message: str) -> None:
        self._title.setText(sanitise_text(title))
        self._message.setText(sanitise_text(message))


class ViewStack(QWidget):
    """Displays one of its views at a time."""

    def __init__(self, *views: QWidget | QLayout) -> None:
        super().__init__()
        self._stack = QStackedLayout(self)
        self._widgets = {
            view: view if isinstance(view, QWidget) else create_panel(view) for view in views
        }
        for widget in self._widgets.values():
            self._stack.addWidget(widget)

    def show_view(self, view: QWidget | QLayout) -> None:
        self._stack.setCurrentWidget(self._widgets[view])


def create_page_button(state: AppState, text: str, page: PageId, role: str = "") -> QPushButton:
    """Return a button that navigates to `page`."""
    return create_button(text, lambda: state.page_requested.emit(page), role=role)


class Page(QWidget):
    """Base class of the pages. A hidden page does no work: `refresh_view` runs when it is shown."""

    OTHER_SHORTCUTS: ClassVar[Mapping[str, str]] = {}
    """Shortcuts that are not among the page's actions, by description, for the shortcut sheet."""

    def __init__(self, state: AppState, refresh_signals: Iterable[SignalInstance]) -> None:
        super().__init__()
        self.state = state
        self.focus_target: QWidget | None = None
        for signal in refresh_signals:
            signal.connect(self.refresh_if_visible)

    def set_contents(self, *items: LayoutItem) -> None:
        self.setLayout(create_column(*items, margin=MARGIN, spacing=12))

    def create_status_runner(self) -> JobRunner:
        """Return a new runner whose progress is displayed in the status bar."""
        self.state.runner_added.emit(runner := JobRunner(self))
        return runner

    def get_face_order(self) -> Sequence[Face]:
        """Return the faces through which Morph browses when one is opened from this page."""
        return ()

    def undo_change(self) -> None:
        """Handle Edit > Undo. A page with its own history overrides this and `redo_change`."""
        self.state.undo_change()

    def redo_change(self) -> None:
        self.state.redo_change()

    def refresh_view(self) -> None:
        """Update the page from `state`."""
        raise NotImplementedError

    def refresh_if_visible(self) -> None:
        if self.isVisible():
            self.refresh_view()

    def reset_focus(self) -> None:
        """Focus `focus_target` if it is visible, and otherwise the page.

        A focus proxy would make Tab skip every widget before the target.
        """
        if self.focus_target and self.focus_target.isVisibleTo(self):
            self.focus_target.setFocus()
        else:
            self.setFocus()

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh_view()
