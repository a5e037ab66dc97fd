"""Oscillate the morph's amount until the next input."""

import math

from PySide6.QtCore import QElapsedTimer, QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QAbstractButton

from beautydesk.actions.morph_animation import PERIOD_MS
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.keyboard import ENTER_KEYS

_FRAME_INTERVAL_MS = 16
_KEY_EVENTS = (QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress)
_POINTER_EVENTS = (QEvent.Type.MouseButtonPress, QEvent.Type.Wheel, QEvent.Type.Drop)


class Player(QObject):
    """Plays and pauses, and displays its state on `button`."""

    amount_changed = Signal(float)
    stopped = Signal()

    def __init__(self, button: QAbstractButton) -> None:
        super().__init__(button)
        self._button, self._clock, self._start_phase = button, QElapsedTimer(), 0.0
        self._timer = QTimer(self, interval=_FRAME_INTERVAL_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._emit_amount)
        self._update_button()

    @property
    def is_playing(self) -> bool:
        return self._timer.isActive()

    def start_playback(self, amount: float) -> None:
        """Start to oscillate from `amount`, upwards."""
        self._start_phase = math.asin(amount)
        self._clock.start()
        self._timer.start()
        self._button.window().windowHandle().installEventFilter(self)
        self._update_button()

    def stop_playback(self) -> None:
        if self.is_playing:
            self._timer.stop()
            self._button.window().windowHandle().removeEventFilter(self)
            self._update_button()
            self.stopped.emit()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Stop at any input, and consume an input that would start the playback again."""
        is_toggle = False
        if event.type() in _KEY_EVENTS and isinstance(event, QKeyEvent):
            is_toggle = event.key() == Qt.Key.Key_Space or (
                event.key() in ENTER_KEYS and self._button.hasFocus()
            )
            if is_toggle and (event.isAutoRepeat() or event.type() != QEvent.Type.KeyPress):
                return True
        elif event.type() not in _POINTER_EVENTS:
            return False
        elif isinstance(event, QMouseEvent):
            position = self._button.mapFromGlobal(event.globalPosition().toPoint())
            is_toggle = self._button.rect().contains(position)
        self.stop_playback()
        return is_toggle

    def _emit_amount(self) -> None:
        phase = self._start_phase + math.tau * self._clock.elapsed() / PERIOD_MS
        self.amount_changed.emit(math.sin(phase))

    def _update_button(self) -> None:
        name = "Pause" if self.is_playing else "Play"
        self._button.setIcon(theme.get_icon(f"{name.lower()}-circle", "accent"))
        self._button.setAccessibleName(name)
        self._button.setToolTip(f"{name} (Space)")
