"""Checks of accessible names and focus visibility, for any window or dialog."""

import numpy as np
from PIL import ImageQt
from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QHeaderView,
    QProgressBar,
    QWidget,
)

_MIN_CONTRAST = 3  # WCAG 2.2, success criterion 2.4.13.


def find_unnamed_elements(root):
    """Return a description of each visible control or tile in `root` with no accessible name."""
    unnamed = []
    for widget in filter(_is_control, root.findChildren(QWidget)):
        description = f"{type(widget).__name__} in {type(widget.parent()).__name__}"
        name = QAccessible.queryAccessibleInterface(widget).text(QAccessible.Text.Name)
        if not (name.strip() or widget.accessibleName().strip()):
            unnamed.append(description)
        if isinstance(widget, QAbstractItemView) and (model := widget.model()):
            for row in range(model.rowCount()):
                index = model.index(row, 0)
                text = index.data(Qt.ItemDataRole.AccessibleTextRole) or index.data()
                if not (text or "").strip():
                    unnamed.append(f"Row {row} of {description}")
    return unnamed


def measure_focus_visibility(window):
    """Press Tab through `window`, and return whether each tab stop takes the focus and shows it."""
    visibility = {}
    while True:
        QTest.keyClick(window.windowHandle(), Qt.Key.Key_Tab)
        widget = QApplication.focusWidget()
        if widget is None or widget in visibility:
            return dict.fromkeys(_list_tab_stops(window), False) | visibility
        if not (widget.isVisible() and _map_to_window(widget).intersects(window.rect())):
            visibility[widget] = False
            continue
        focused = _grab_luminance(widget)
        widget.clearFocus()
        unfocused = _grab_luminance(widget)
        widget.setFocus()
        contrast = (np.maximum(focused, unfocused) + 0.05) / (np.minimum(focused, unfocused) + 0.05)
        visibility[widget] = (contrast >= _MIN_CONTRAST).sum() >= widget.width() + widget.height()


def _list_tab_stops(window):
    """Return the widgets that Tab must reach. In a button group, the arrows reach the unchecked."""
    return [
        widget
        for widget in filter(_is_control, window.findChildren(QWidget))
        if widget.isEnabled()
        and widget.focusPolicy() & Qt.FocusPolicy.TabFocus
        and not (isinstance(widget, QAbstractButton) and widget.group() and not widget.isChecked())
    ]


def _map_to_window(widget):
    return widget.rect().translated(widget.mapTo(widget.window(), widget.rect().topLeft()))


def _is_control(widget):
    is_interactive = widget.focusPolicy() != Qt.FocusPolicy.NoFocus and not widget.focusProxy()
    is_control = is_interactive or isinstance(widget, QAbstractButton | QProgressBar)
    return is_control and widget.isVisible() and not isinstance(widget, QHeaderView)


def _grab_luminance(widget):
    screenshot = widget.window().grab(_map_to_window(widget))
    pixels = np.asarray(ImageQt.fromqpixmap(screenshot).convert("RGB")) / 255
    return pixels**2.2 @ (0.2126, 0.7152, 0.0722)
