"""Factory functions for standard widgets, styled consistently on every page."""

import functools
from collections.abc import Callable, Iterable

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QKeySequence, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QButtonGroup,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QSizePolicy,
    QSlider,
    QStyle,
    QStyleOptionSlider,
    QToolButton,
    QWidget,
)

from beautydesk.sorting.decisions import BINS
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.layout import create_row
from beautydesk.ui.widgets.text import sanitise_text

Slot = Callable[[], object]


def create_label(
    text: str = "", role: str = "", *, wrap: bool = False, centred: bool = False
) -> QLabel:
    """Return a plain-text label. `role` selects its rule in the theme's style sheet."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setProperty("role", role)
    label.setWordWrap(wrap)
    if centred:
        label.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return label


class ElidedLabel(QLabel):
    """A single-line label that elides the middle of its text to fit the available width."""

    def __init__(self, role: str) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def setText(self, text: str) -> None:
        super().setText(sanitise_text(" ".join(text.splitlines())))

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideMiddle, self.width()
        )
        with QPainter(self) as painter:
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, text)


def create_button(
    text: str, slot: Slot | None, icon: str = "", role: str = "", tooltip: str = ""
) -> QPushButton:
    """Return a push button that calls `slot` when clicked.

    `icon` is a Material Design icon name, and `role` selects a rule in the theme's style sheet.
    """
    button = QPushButton()
    style_button(button, text, icon, role)
    button.setToolTip(tooltip)
    if slot:
        button.clicked.connect(lambda: slot())
    return button


def style_button(button: QPushButton, text: str, icon: str = "", role: str = "") -> None:
    """Apply the standard text, icon, style role and focus policy to `button`."""
    button.setProperty("role", role)
    button.setAutoDefault(True)  # So that Enter activates it.
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # A click leaves the focus on the faces.
    if role == "page":
        button.setIconSize(QSize(20, 20))
    if icon:
        button.setIcon(theme.get_icon(icon, "on_accent" if role == "primary" else "muted"))
    set_button_text(button, text)


def set_button_text(button: QPushButton, text: str) -> None:
    """Set the text and accessible name of `button`, with a space after any icon."""
    needs_padding = text and not button.icon().isNull()
    button.setText(f" {text}" if needs_padding else text)
    button.setAccessibleName(text)


def create_image_button(name: str, icon_size: int, slot: Slot) -> QToolButton:
    """Return a flat tool button with the accessible name `name`."""
    button = QToolButton(autoRaise=True)
    button.setIconSize(QSize(icon_size, icon_size))
    button.setAccessibleName(name)
    button.clicked.connect(lambda: slot())
    return button


def create_exclusive_buttons(
    texts: Iterable[str], slot: Callable[[int], object], parent: QWidget
) -> list[QPushButton]:
    """Return mutually exclusive toggle buttons, with the first one checked.

    `slot` receives the index of the button that becomes checked.
    """
    group, buttons = QButtonGroup(parent), [create_button(text, None) for text in texts]
    for index, button in enumerate(buttons):
        button.setCheckable(True)
        button.setChecked(index == 0)
        group.addButton(button, index)
    group.idToggled.connect(lambda index, is_checked: is_checked and slot(index))
    return buttons


class _Slider(QSlider):
    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Move the handle to a position pressed on the groove, so that the press starts a drag."""
        self.initStyleOption(option := QStyleOptionSlider())
        handle = self.style().subControlRect(
            QStyle.ComplexControl.CC_Slider, option, QStyle.SubControl.SC_SliderHandle, self
        )
        x = event.position().toPoint().x()
        if not handle.left() <= x <= handle.right():
            offset, span = x - handle.width() // 2, self.width() - handle.width()
            self.setValue(
                QStyle.sliderValueFromPosition(self.minimum(), self.maximum(), offset, span)
            )
        super().mousePressEvent(event)


def create_slider(
    name: str, minimum: int, maximum: int, value: int, slot: Slot, role: str = ""
) -> QSlider:
    """Return a horizontal slider, with the accessible name `name`, that calls `slot` on change."""
    slider = _Slider(Qt.Orientation.Horizontal)
    slider.setAccessibleName(name)
    slider.setProperty("role", role)
    slider.setRange(minimum, maximum)
    slider.setValue(value)
    slider.setSingleStep((maximum - minimum) // 40)
    slider.setPageStep((maximum - minimum) // 8)
    slider.valueChanged.connect(lambda: slot())
    return slider


def add_action(
    parent: QWidget, text: str, slot: Slot, *keys: str | QKeySequence.StandardKey
) -> QAction:
    """Add an action that calls `slot` to `parent`, and return it.

    The shortcuts in `keys` are active while `parent` is visible, and are listed in the shortcut
    sheet.
    """
    action = QAction(text, parent)
    if "Del" in keys:
        keys = (*keys, "Backspace")  # Labelled "delete" on a Mac keyboard.
    bindings = (
        [QKeySequence(shortcut)]
        if isinstance(shortcut, str)
        else QKeySequence.keyBindings(shortcut)
        for shortcut in keys
    )
    action.setShortcuts([key for group in bindings for key in group])
    action.setAutoRepeat(False)
    action.triggered.connect(lambda: slot())
    parent.addAction(action)
    return action


def add_bin_shortcuts(parent: QWidget, slot: Callable[[int], object]) -> None:
    """Bind the digit keys to call `slot` with a bin number. Key 0 is bin 10."""
    for bin in BINS:
        add_action(
            parent, "Put in that bin (0 is bin 10)", functools.partial(slot, bin), str(bin % 10)
        )


def create_bin_buttons(slot: Callable[[int], object]) -> QHBoxLayout:
    """Return a row with one button per bin, each calling `slot` with its bin number."""
    buttons = [create_button(str(bin), functools.partial(slot, bin), role="key") for bin in BINS]
    for bin, button in zip(BINS, buttons, strict=True):
        button.setAccessibleName(f"Bin {bin}")
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # The digit keys are the keyboard equivalent.
    return create_row(*buttons, spacing=3)
