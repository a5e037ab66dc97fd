"""The score curve of the displayed morph, recomputed after a manual adjustment."""

from PySide6.QtCore import QObject, QTimer, Signal

from beautydesk.actions.morph import Morph
from beautydesk.morph.curve import ScoreCurve
from beautydesk.morph.settings import MorphSettings
from beautydesk.ui.state.jobs import JobRunner

_DEBOUNCE_MS = 150  # Scoring uses the CPU cores that a moving slider needs.


class ScoreTracker(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.curve: ScoreCurve | None = None
        self.is_stale = False
        """Whether `curve` was computed for other manual adjustments than the current ones."""
        self._morph: Morph | None = None
        self._settings = MorphSettings()
        self._runner = JobRunner(self)
        self._debounce_timer = QTimer(self, singleShot=True, interval=_DEBOUNCE_MS)
        self._debounce_timer.timeout.connect(self._compute_curve)

    def set_morph(self, morph: Morph | None, settings: MorphSettings) -> None:
        """Update `curve` for the finished `morph` under `settings`."""
        is_same_morph, previous_settings = morph is self._morph, self._settings
        if is_same_morph and settings == previous_settings:
            return
        self._morph, self._settings = morph, settings
        self._runner.cancel_job()
        self._debounce_timer.stop()
        if not (morph and settings.has_manual_adjustments):
            self._set_curve(morph.compute_curve(settings) if morph else None)
            return
        self._debounce_timer.start()
        if not is_same_morph:
            self._set_curve(morph.compute_curve(MorphSettings()), is_stale=True)
        elif settings.replace_amount(0) != previous_settings.replace_amount(0):
            self._set_curve(self.curve, is_stale=True)

    def _compute_curve(self) -> None:
        morph, settings = self._morph, self._settings
        if morph:
            self._runner.start_job(lambda _: morph.compute_curve(settings), self._set_curve)

    def _set_curve(self, curve: ScoreCurve | None, is_stale: bool = False) -> None:
        self.curve, self.is_stale = curve, is_stale
        self.changed.emit()
