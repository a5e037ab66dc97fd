"""The score of the displayed morph, over which a target score can be typed."""

from PySide6.QtCore import QRegularExpression, Qt, QTimer, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent, QRegularExpressionValidator
from PySide6.QtWidgets import QLineEdit

_SCORE_PATTERN = r"[0-9]{1,2}([.,][0-9]{0,2})?"
_WIDTH = 72


class ScoreField(QLineEdit):
    score_requested = Signal(float)
    editing_ended = Signal()
    """Emitted on Enter and Esc, after which the focus should move on."""

    def __init__(self) -> None:
        super().__init__()
        self._score_text = ""
        self.setProperty("role", "figure")
        self.setAccessibleName("Score. Type one to reach it")
        self.setToolTip("The score that your taste predicts, from 1 to 10. Type one to reach it")
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setPlaceholderText("…")
        self.setFixedWidth(_WIDTH)
        self.setValidator(QRegularExpressionValidator(QRegularExpression(_SCORE_PATTERN), self))
        self.returnPressed.connect(self._request_score)

    def show_score(self, score: float | None) -> None:
        """Display `score`, unless the user is typing another."""
        self._score_text = "" if score is None else f"{score:.1f}"
        if not self.isModified() and self.text() != self._score_text:
            self.setText(self._score_text)

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        QTimer.singleShot(0, self, self.selectAll)  # After the click has placed the cursor.

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.setText(self._score_text)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.editing_ended.emit()
        else:
            super().keyPressEvent(event)

    def _request_score(self) -> None:
        if self.isModified():
            self.score_requested.emit(float(self.text().replace(",", ".")))
        self.editing_ended.emit()
