"""The card that runs the 2013 paper's lesion test."""

import functools

from PySide6.QtWidgets import QWidget

from beautydesk.actions.insights import run_lesion_test
from beautydesk.taste.validation import ValidationResult
from beautydesk.ui.pages.insights.charts import LesionBars
from beautydesk.ui.pages.insights.common import create_section_card
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.ui.widgets.controls import create_button
from beautydesk.ui.widgets.layout import STRETCH, create_column, create_row


class LesionTestCard(QWidget):
    def __init__(self, state: AppState, runner: JobRunner) -> None:
        super().__init__()
        self._state, self._runner, self._bars = state, runner, LesionBars()
        self._baseline: dict[str, ValidationResult] = {}
        self.results: dict[str, ValidationResult] = {}
        tooltip = "Table 1 of Altwaijry and Belongie (2013)"
        self.run_button = create_button(
            "Run the test", self._start_test, "flask-outline", tooltip=tooltip
        )
        explanation = (
            "Simpler models each see only one side of a picture."
            " A bar clearly past the dashed line has caught some of your taste."
        )
        items = create_row(self.run_button, STRETCH), self._bars
        self.setLayout(create_column(create_section_card("The lesion test", explanation, *items)))
        self._bars.theme_changed.connect(self._draw_chart)

    def reset_results(self, baseline: ValidationResult | None) -> None:
        """Cancel the test and clear its results.

        `baseline` is the validation of the profile's taste, displayed beside the simpler models.
        """
        self._runner.cancel_job()
        self._baseline, self.results = {"default": baseline} if baseline else {}, {}
        self._draw_chart()

    def _start_test(self) -> None:
        self.results = dict(self._baseline)
        self._draw_chart()
        self._runner.start_job(
            functools.partial(run_lesion_test, self._state.workspace, self._state.snapshot),
            self._add_result,
        )

    def _add_result(self, result: tuple[str, ValidationResult]) -> None:
        self.results[result[0]] = result[1]
        self._draw_chart()

    def _draw_chart(self) -> None:
        self._bars.setVisible(bool(self.results))
        if self.results:
            self._bars.draw_results(self.results)
