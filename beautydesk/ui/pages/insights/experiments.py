"""The section that repeats the two papers' experiments on the user's decisions."""

from PySide6.QtWidgets import QWidget

from beautydesk.actions.insights import Overview
from beautydesk.ui.pages.insights.charts import LearningCurve, PredictionScatter
from beautydesk.ui.pages.insights.common import create_section_card
from beautydesk.ui.pages.insights.lesions import LesionTestCard
from beautydesk.ui.pages.insights.retest import RetestCard
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.ui.widgets.controls import create_label
from beautydesk.ui.widgets.layout import create_column, create_row

_INTRODUCTION = (
    "Experiments from Gray and others (2010) and from Altwaijry and Belongie (2013),"
    " repeated on your decisions."
)


class ExperimentsSection(QWidget):
    def __init__(self, state: AppState, runner: JobRunner) -> None:
        super().__init__()
        self._overview: Overview | None = None
        self._curve = LearningCurve()
        self._scatter = PredictionScatter(state.thumbnails)
        self.lesions = LesionTestCard(state, runner)
        self.consistency = RetestCard(state)
        curve_caption = "On unseen faces. The band is the margin of error."
        scatter_caption = "On the line, the model agrees with you."
        charts = create_row(
            (create_section_card("Agreement as you sorted more", curve_caption, self._curve), 1),
            (
                create_section_card(
                    "Your bins against its guesses", scatter_caption, self._scatter
                ),
                1,
            ),
            spacing=12,
        )
        introduction = create_label(_INTRODUCTION, wrap=True)
        self.setLayout(
            create_column(introduction, charts, self.lesions, self.consistency, spacing=12)
        )
        self._curve.theme_changed.connect(self._draw_charts)

    def show_overview(self, overview: Overview) -> None:
        self._overview = overview
        self._draw_charts()
        self.lesions.reset_results(overview.final_validation)

    def clear_view(self) -> None:
        self._overview = None
        self._scatter.clear()
        self.lesions.reset_results(None)

    def _draw_charts(self) -> None:
        if self._overview:
            self._curve.draw_curve(self._overview.learning_curve)
            self._scatter.draw_scores(self._overview.held_out)
