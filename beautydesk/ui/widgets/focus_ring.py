"""One focus ring for every kind of widget, shown only while the keyboard is in use."""

from PySide6.QtCore import QEvent, QObject, QRectF, Qt
from PySide6.QtGui import QKeyEvent, QPainter, QPaintEvent, QPen, QWindow
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QLineEdit,
    QScrollArea,
    QWidget,
)
from shiboken6 import isValid

from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.drawing import stroke_rounded_rect

_CONTROL_TYPES = (QAbstractButton, QAbstractSpinBox, QComboBox, QLineEdit)
_KEY_EVENTS = (QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress)
_TAB_KEYS = (Qt.Key.Key_Tab, Qt.Key.Key_Backtab)
_RADIUS, _CHIP_RADIUS = 7, 12  # As in the style sheet.


class FocusIndicator(QObject):
    """Puts a `FocusRing` on the focused widget. One instance serves the application.

    A mouse press hides the ring until the next key press. Otherwise a button that Qt happens to
    focus, as when a dialog closes, would look highlighted. Grids, image views and sliders hold the
    focus most of the time, so they get the ring only when entered by Tab.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._ring: FocusRing | None = None
        self._last_key: int | None = Qt.Key.Key_unknown
        """None if the last input was a mouse press."""
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        app.focusWindowChanged.connect(self._install_filter)
        app.focusChanged.connect(self._move_ring)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in _KEY_EVENTS and isinstance(event, QKeyEvent):
            self._last_key = event.key()
            if not self._ring:
                self._move_ring()
        elif event.type() == QEvent.Type.MouseButtonPress:
            self._last_key = None
            self._remove_ring()
        return False

    def _install_filter(self, window: QWindow | None) -> None:
        if window:
            window.installEventFilter(self)

    def _move_ring(self) -> None:
        self._remove_ring()
        widget = QApplication.focusWidget()
        if widget is None or self._last_key is None:
            return
        is_tab_stop = widget.focusPolicy() & Qt.FocusPolicy.TabFocus
        if isinstance(widget, _CONTROL_TYPES) or (is_tab_stop and self._last_key in _TAB_KEYS):
            self._ring = FocusRing(widget)
            _scroll_into_view(widget)

    def _remove_ring(self) -> None:
        if self._ring and isValid(self._ring):
            self._ring.hide()
            self._ring.deleteLater()
        self._ring = None


def _scroll_into_view(widget: QWidget) -> None:
    """Scroll to `widget`. A scroll area does so itself only for Tab presses from inside it."""
    ancestor = widget
    while parent := ancestor.parentWidget():
        if isinstance(ancestor := parent, QScrollArea):
            ancestor.ensureWidgetVisible(widget)


class FocusRing(QWidget):
    """An overlay along the inner edge of `target`, in two colours to stand out on any content."""

    def __init__(self, target: QWidget) -> None:
        super().__init__(target)
        self._radius = _CHIP_RADIUS if target.property("role") == "chip" else _RADIUS
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.resize(target.size())
        self.show()
        target.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and isinstance(watched, QWidget):
            self.resize(watched.size())
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            for colour_name, inset in (("card", 2), ("foreground", 1)):
                rect = QRectF(self.rect()).adjusted(inset, inset, -inset, -inset)
                pen = QPen(theme.get_colour(colour_name), 2)
                stroke_rounded_rect(painter, rect, pen, self._radius - inset)
