"""Menus built from lists of commands, and drop-down buttons."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from PySide6.QtCore import QPoint, QSize, Qt
from PySide6.QtGui import QActionGroup, QKeySequence
from PySide6.QtWidgets import QLayout, QMenu, QPushButton, QStyle, QStyleOptionButton

from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.controls import Slot, add_action, create_button, style_button
from beautydesk.ui.widgets.layout import create_panel
from beautydesk.ui.widgets.text import escape_menu_text


class Command(NamedTuple):
    text: str
    slot: Slot
    shortcut: str = ""
    icon: str = ""
    enabled: bool = True
    checked: bool | None = None
    exclusive: bool = False
    """Whether the command belongs to its menu's mutually exclusive group."""


class Submenu(NamedTuple):
    text: str
    entries: Iterable[MenuEntry]
    icon: str = ""


SEPARATOR = None
MenuEntry = Command | Submenu | None


def fill_menu(menu: QMenu, entries: Iterable[MenuEntry]) -> None:
    """Replace the contents of `menu` with `entries`.

    Shortcuts are only displayed here. The page binds them.
    """
    menu.clear()
    for child in (*menu.findChildren(QMenu), *menu.findChildren(QActionGroup)):
        child.deleteLater()
    exclusive_group = QActionGroup(menu)
    for entry in entries:
        if entry is SEPARATOR:
            menu.addSeparator()
            continue
        if isinstance(entry, Submenu):
            fill_menu(submenu := menu.addMenu(escape_menu_text(entry.text)), entry.entries)
            menu_action = submenu.menuAction()
        else:
            shortcut = QKeySequence(entry.shortcut).toString(QKeySequence.SequenceFormat.NativeText)
            menu_action = add_action(
                menu, f"{escape_menu_text(entry.text)}\t{shortcut}".rstrip(), entry.slot
            )
            menu_action.setEnabled(entry.enabled)
            menu_action.setCheckable(entry.checked is not None)
            menu_action.setChecked(bool(entry.checked))
            if entry.exclusive:
                exclusive_group.addAction(menu_action)
        if entry.icon:
            menu_action.setIcon(theme.get_icon(entry.icon))


def create_menu_button(
    text: str, get_entries: Callable[[], Iterable[MenuEntry]], icon: str = "", role: str = "menu"
) -> QPushButton:
    """Return a drop-down button that calls `get_entries` each time its menu opens."""
    push_button = create_button(text, None, icon, role)
    attach_menu(push_button, get_entries)
    return push_button


def attach_menu(push_button: QPushButton, get_entries: Callable[[], Iterable[MenuEntry]]) -> None:
    """Give `push_button` a menu that is filled from `get_entries` each time it opens."""
    push_button.setProperty("drops", True)
    menu = QMenu(push_button)
    menu.setStyleSheet("QMenu { menu-scrollable: 1; }")  # A library has hundreds of subdirectories.
    menu.aboutToShow.connect(lambda: fill_menu(menu, get_entries()))
    # Qt sends the button no leave event if the chosen command opens a modal dialog.
    menu.aboutToHide.connect(
        lambda: push_button.setAttribute(Qt.WidgetAttribute.WA_UnderMouse, False)
    )
    push_button.setMenu(menu)


class PanelButton(QPushButton):
    """A button with a popup panel that is rebuilt on each click and supports Tab navigation."""

    def __init__(
        self, text: str, create_contents: Callable[[], QLayout], icon: str = "", role: str = "menu"
    ) -> None:
        super().__init__()
        self._create_contents = create_contents
        style_button(self, text, icon, role)
        self.setProperty("drops", True)
        self.clicked.connect(self._show_popup)

    def initStyleOption(self, option: QStyleOptionButton) -> None:
        super().initStyleOption(option)
        option.features |= QStyleOptionButton.ButtonFeature.HasMenu

    def sizeHint(self) -> QSize:
        indicator_width = self.style().pixelMetric(
            QStyle.PixelMetric.PM_MenuButtonIndicator, None, self
        )
        return super().sizeHint() + QSize(indicator_width, 0)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def _show_popup(self) -> None:
        popup = create_panel(self._create_contents(), "popup")
        popup.setParent(self, Qt.WindowType.Popup)
        popup.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        popup.setAttribute(Qt.WidgetAttribute.WA_NoMouseReplay)  # Or this button would reopen it.
        popup.adjustSize()
        popup.move(self.mapToGlobal(QPoint(self.width() - popup.width(), self.height() + 2)))
        popup.show()
        popup.focusNextChild()
