"""The meter of the models' agreement with the user, hidden until there is enough data."""

from PySide6.QtWidgets import QWidget

from beautydesk.taste.agreement import Agreement, Trend
from beautydesk.taste.validation import MIN_FACES
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.widgets.controls import create_label
from beautydesk.ui.widgets.job_progress import create_progress_bar, set_progress
from beautydesk.ui.widgets.layout import create_column, create_panel
from beautydesk.ui.widgets.text import format_pair_accuracy

_TREND_HINTS = {
    Trend.RANDOM: "It finds no pattern in your answers yet.",
    Trend.LEARNING: "More sorting should help.",
    Trend.PLATEAU: "More sorting has stopped helping.",
}


class AgreementMeter(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state, self._bar = state, create_progress_bar("Agreement")
        self.headline = create_label(role="heading", wrap=True)
        self._hint = create_label(role="muted", wrap=True)
        self.moment_headline = create_label(role="heading", wrap=True)
        self._moment_bar = create_progress_bar("Agreement on the better photo")
        self._taste_panel = create_panel(
            create_column(self.headline, self._bar, self._hint, spacing=6)
        )
        self._moment_panel = create_panel(
            create_column(self.moment_headline, self._moment_bar, spacing=6)
        )
        self.setLayout(create_column(self._taste_panel, self._moment_panel, spacing=14))
        state.trainer.evaluated.connect(self._refresh_view)
        state.decisions_changed.connect(self._refresh_view)

    def _refresh_view(self) -> None:
        agreement = self._state.trainer.agreement
        binned_count = len(self._state.decisions.binned_keys)
        has_enough_data = (
            agreement and agreement.trend != Trend.TOO_FEW and binned_count >= MIN_FACES
        )
        moment_validation = self._state.trainer.moment_agreement
        self._taste_panel.setVisible(bool(has_enough_data))
        self._moment_panel.setVisible(bool(moment_validation))
        self.setVisible(bool(has_enough_data or moment_validation))
        if moment_validation:
            self.moment_headline.setText(
                f"Knows the better photo in {format_pair_accuracy(moment_validation.accuracy)}"
            )
            self._moment_panel.setToolTip(
                "Between two photos of one person that it has not learnt from"
            )
            set_progress(self._moment_bar, moment_validation.accuracy, 1)
        if agreement and has_enough_data:
            self._show_taste_agreement(agreement)

    def _show_taste_agreement(self, agreement: Agreement) -> None:
        trend, accuracy, error = agreement
        text = f"Agrees with you on {format_pair_accuracy(accuracy)}"
        self.headline.setText("No better than chance" if trend == Trend.RANDOM else text)
        self._hint.setText(_TREND_HINTS[trend])
        set_progress(self._bar, accuracy, 1)
        self._taste_panel.setToolTip(
            f"Between people, cross-validated: {accuracy:.1%} ± {2 * error:.1%} (chance: 50%)"
        )
