"""Factory functions for rows, columns and cards, spaced consistently on every page."""

from collections.abc import Iterable, Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLayout,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

STRETCH = None
LayoutItem = QWidget | QLayout | tuple[QWidget | QLayout, int] | None
"""A widget or layout, optionally paired with a stretch factor, or `STRETCH` for a spacer."""


def create_row(*items: LayoutItem, spacing: int = 8, margin: int = 0) -> QHBoxLayout:
    return _populate_layout(QHBoxLayout(), items, spacing, margin)


def create_column(*items: LayoutItem, spacing: int = 8, margin: int = 0) -> QVBoxLayout:
    return _populate_layout(QVBoxLayout(), items, spacing, margin)


def create_panel(layout: QLayout, role: str = "") -> QFrame:
    """Return a frame that contains `layout`. `role` selects its rule in the style sheet."""
    frame = QFrame()
    frame.setProperty("role", role)
    frame.setLayout(layout)
    return frame


def create_card(*items: LayoutItem) -> QFrame:
    """Return a bordered panel that contains `items` in a column."""
    return create_panel(create_column(*items, margin=12), "card")


def create_scroll_area(layout: QLayout, name: str = "") -> QScrollArea:
    """Return a vertically scrolling area that contains `layout`.

    With an accessible `name` it takes the focus, so that the keyboard can scroll plain text.
    """
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setAccessibleName(name)
    area.setFocusPolicy(Qt.FocusPolicy.StrongFocus if name else Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(create_panel(layout))
    return area


def set_visibility(visibility: Mapping[QWidget, bool]) -> None:
    """Hide, then show, the widgets of `visibility`. The reverse order could enlarge the window."""
    for widget in sorted(visibility, key=visibility.__getitem__):
        widget.setVisible(visibility[widget])


def _populate_layout[Box: QBoxLayout](
    box: Box, items: Iterable[LayoutItem], spacing: int, margin: int
) -> Box:
    box.setSpacing(spacing)
    box.setContentsMargins(margin, margin, margin, margin)
    for entry in items:
        item, stretch = entry if isinstance(entry, tuple) else (entry, 0)
        if item is None:
            box.addStretch(1)
        elif isinstance(item, QWidget):
            box.addWidget(item, stretch)
        else:
            box.addLayout(item, stretch)
    return box
