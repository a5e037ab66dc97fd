"""Make shortcuts independent of the keyboard layout, and fire them once per key press."""

import sys
import time

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QKeyEvent, QWindow
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QLineEdit

_KEY, _MODIFIER = Qt.Key, Qt.KeyboardModifier
ARROW_STEPS: dict[int, int] = {
    _KEY.Key_Left: -1,
    _KEY.Key_Up: -1,
    _KEY.Key_Right: 1,
    _KEY.Key_Down: 1,
}
"""The step through a list for each arrow key: -1 is backward and 1 is forward."""
ENTER_KEYS = (_KEY.Key_Return, _KEY.Key_Enter)

_KEY_EVENTS = (QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress, QEvent.Type.KeyRelease)

# The character of each key in the US layout, by scan code (virtual key code on macOS).
_PC_ROWS = {2: "1234567890-", 16: "QWERTYUIOP", 30: "ASDFGHJKL", 44: "ZXCVBNM"}
_PC_KEYS = {start + i: key for start, keys in _PC_ROWS.items() for i, key in enumerate(keys)}
_MAC_KEYS = dict(enumerate("ASDFHGZXCV BQWERYT123465 97-80 OU IP LJ K    NM"))
_X11_SCAN_CODE_OFFSET = 8

_MAX_REPEAT_GAP_MS = 2  # X11 repeats a held key as a release and a press at the same time.
_TYPE_AHEAD_SECONDS = 0.15  # How long a key press may precede the first paint and still count.
_CLOCK_JUMP_SECONDS = 30  # No event is this late: a larger offset means the system slept.


class KeyEventFilter(QObject):
    """Filters key events before Qt's shortcut matching. One instance serves the application."""

    pressed_at: float | None = None
    """The `time.monotonic` time at which the key being handled was pressed."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._last_release = (0, 0)
        self._clock_offset = float("inf")
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        # A filter on the whole application would cost a Python call for every event of every kind.
        app.focusWindowChanged.connect(self._install_filter)

    def _install_filter(self, window: QWindow | None) -> None:
        if window:
            window.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() not in _KEY_EVENTS or not isinstance(event, QKeyEvent):
            return False
        if not (event.nativeScanCode() or event.nativeVirtualKey()):
            return False  # A synthetic event from `_send_replacement_event`.
        is_repeat = self._track_key_event(event)
        target = QApplication.focusWidget() or QApplication.activeWindow()
        if not target or isinstance(target, QLineEdit | QAbstractSpinBox):
            return False  # Text input uses the active layout.
        key = _normalise_key(event)
        if key == event.key() and is_repeat == event.isAutoRepeat():
            return False
        if event.type() != QEvent.Type.ShortcutOverride:
            _send_replacement_event(target, event, key, is_repeat)
        event.accept()
        return True

    def _track_key_event(self, event: QKeyEvent) -> bool:
        """Record the time of `event`, and return whether it is an auto-repeat.

        Under load, Qt reports the repeats of a held key as new presses.
        """
        scan_code, timestamp_ms = event.nativeScanCode(), event.timestamp()
        if event.type() == QEvent.Type.KeyRelease:
            self._last_release = scan_code, timestamp_ms
            return event.isAutoRepeat()
        offset = time.monotonic() - timestamp_ms / 1000
        if not 0 <= offset - self._clock_offset < _CLOCK_JUMP_SECONDS:
            self._clock_offset = offset
        KeyEventFilter.pressed_at = timestamp_ms / 1000 + self._clock_offset
        QTimer.singleShot(0, _clear_press_time)
        released_code, released_at = self._last_release
        return event.isAutoRepeat() or (
            scan_code == released_code and timestamp_ms - released_at <= _MAX_REPEAT_GAP_MS
        )


class VisibilityTracker:
    """Tracks whether an image had been painted by the time of the user's input."""

    def __init__(self) -> None:
        self._first_painted_at: float | None = None

    def mark_changed(self) -> None:
        self._first_painted_at = None

    def mark_painted(self) -> None:
        self._first_painted_at = self._first_painted_at or time.monotonic()

    @property
    def was_visible(self) -> bool:
        input_time = KeyEventFilter.pressed_at or time.monotonic()
        return (
            self._first_painted_at is not None
            and input_time >= self._first_painted_at - _TYPE_AHEAD_SECONDS
        )


def _clear_press_time() -> None:
    KeyEventFilter.pressed_at = None


def _normalise_key(event: QKeyEvent) -> int:
    """Return the key code of `event`, with the number row as digits and all letters as Latin."""
    key, modifiers = event.key(), event.modifiers()
    if modifiers & (_MODIFIER.AltModifier | _MODIFIER.GroupSwitchModifier):
        return key
    us_key = _get_us_layout_key(event)
    if us_key.isdigit() and not modifiers & _MODIFIER.ShiftModifier:
        return ord(us_key)
    if us_key == "-" and key == _KEY.Key_ParenRight:  # On AZERTY, minus is on the 6 key.
        return _KEY.Key_Minus
    is_non_latin = _KEY.Key_ydiaeresis < key <= sys.maxunicode
    return ord(us_key) if us_key.isalpha() and is_non_latin else key


def _get_us_layout_key(event: QKeyEvent) -> str:
    """Return the US layout's character for the physical key of `event`, or an empty string."""
    if sys.platform == "darwin":
        return _MAC_KEYS.get(event.nativeVirtualKey(), "")
    return _PC_KEYS.get(
        event.nativeScanCode() - (0 if sys.platform == "win32" else _X11_SCAN_CODE_OFFSET), ""
    )


def _send_replacement_event(target: QObject, event: QKeyEvent, key: int, is_repeat: bool) -> None:
    """Send `target` a copy of `event` with `key` and `is_repeat`.

    Qt matches an event sent this way against the shortcuts first.
    """
    QApplication.sendEvent(
        target, QKeyEvent(event.type(), key, event.modifiers(), event.text(), is_repeat)
    )


def is_text_input(event: QKeyEvent) -> bool:
    """Return whether `event` is printable text, which a list view would use for keyboard search."""
    has_control = event.modifiers() & _MODIFIER.ControlModifier
    return bool(event.text()) and event.text().isprintable() and not has_control
