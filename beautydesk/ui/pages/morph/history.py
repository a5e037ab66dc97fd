"""The style and settings of each face, with undo and redo."""

from collections.abc import Mapping
from typing import NamedTuple

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QGuiApplication

from beautydesk.actions.morph_styles import MorphStyle
from beautydesk.morph.settings import MorphSettings

_GESTURE_TIMEOUT_MS = 600


class FaceEdit(NamedTuple):
    style: MorphStyle = MorphStyle()
    settings: MorphSettings = MorphSettings()


Edits = Mapping[str, FaceEdit]
"""By face key."""


class EditHistory(QObject):
    """The edits, and an undo stack of those made to the current photo.

    One gesture is one step: a drag, or consecutive key presses on a control.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._edits: Edits = {}
        """Replaced, never mutated, because `_steps` references it."""
        self._default_edit = FaceEdit()
        self._steps: list[Edits] = [self._edits]
        self._index = 0
        self._control: object = None
        self._gesture_timer = QTimer(self, singleShot=True, interval=_GESTURE_TIMEOUT_MS)
        self._gesture_timer.timeout.connect(self._end_gesture)

    def get_edit(self, key: str) -> FaceEdit:
        return self._edits.get(key, self._default_edit)

    def clear_edits(self, default_style: MorphStyle) -> None:
        self._edits = {}
        self.begin_photo(default_style, {})

    def begin_photo(self, default_style: MorphStyle, initial_edits: Edits) -> None:
        """Empty the undo stack.

        A face without an edit gets its entry in `initial_edits`, or else `default_style`.
        """
        self._edits, self._default_edit = {**initial_edits, **self._edits}, FaceEdit(default_style)
        self._steps, self._index, self._control = [self._edits], 0, None

    def update_edits(self, edits: Edits) -> None:
        """Apply `edits` without an undo step. The next `record_step` includes them."""
        self._edits = {**self._edits, **edits}

    def record_step(self, control: object = None) -> None:
        """Push the edits, or merge them into the current step if `control` made that one too.

        `control` is the widget that made the change. With None, the step is always separate.
        """
        if not self._get_changed_keys(self._steps[self._index]):
            return
        if control is None or control is not self._control:
            self._index += 1
        self._steps[self._index :] = [self._edits]
        self._control = control
        self._gesture_timer.start()

    def move_cursor(self, offset: int) -> list[str] | None:
        """Move by `offset` steps. Return the changed faces' keys, or None if out of range."""
        if not 0 <= self._index + offset < len(self._steps):
            return None
        self._index += offset
        previous, self._edits, self._control = self._edits, self._steps[self._index], None
        return self._get_changed_keys(previous)

    def _get_changed_keys(self, other: Edits) -> list[str]:
        keys = {*other, *self._edits}
        return [key for key in keys if other.get(key, self._default_edit) != self.get_edit(key)]

    def _end_gesture(self) -> None:
        if QGuiApplication.mouseButtons() == Qt.MouseButton.NoButton:
            self._control = None
        else:
            self._gesture_timer.start()
