"""A histogram of scores, with a range selector that filters the grid."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QDoubleSpinBox, QWidget

from beautydesk.taste.taste import MAX_SCORE, MIN_SCORE
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.controls import create_label
from beautydesk.ui.widgets.layout import STRETCH, create_column, create_row
from beautydesk.ui.widgets.plots import Plot, create_pen
from beautydesk.util.arrays import Array

_BIN_EDGES = np.linspace(MIN_SCORE, MAX_SCORE, 37)


class Histogram(QWidget):
    range_changed = Signal()

    def __init__(self, scores: Array, initial_range: tuple[float, float]) -> None:
        super().__init__()
        plot = Plot("How the scores are spread", 84)
        plot.setFixedSize(320, 120)
        plot.hideAxis("left")
        plot.setXRange(MIN_SCORE, MAX_SCORE, padding=0.03)
        plot.getAxis("bottom").setTickSpacing(1, 1)
        self._bars = pg.BarGraphItem(
            x0=_BIN_EDGES[:-1],
            width=0.2,
            height=np.histogram(scores, _BIN_EDGES)[0],
            pen=pg.mkPen(None),
        )
        self.region = pg.LinearRegionItem(initial_range, bounds=(MIN_SCORE, MAX_SCORE))
        plot.addItem(self._bars)
        plot.addItem(self.region)
        self._limit_boxes = [
            QDoubleSpinBox(minimum=MIN_SCORE, maximum=MAX_SCORE, singleStep=0.5) for _ in range(2)
        ]
        limit_names, score_range = ("Lowest", "Highest"), self.score_range
        for spin_box, name, value in zip(self._limit_boxes, limit_names, score_range, strict=True):
            spin_box.setAccessibleName(f"{name} score shown")
            spin_box.setDecimals(1)
            spin_box.setKeyboardTracking(False)
            spin_box.setValue(value)
            spin_box.valueChanged.connect(
                lambda: self.region.setRegion(
                    [limit_box.value() for limit_box in self._limit_boxes]
                )
            )
        self.region.sigRegionChanged.connect(self._on_region_changed)
        plot.theme_changed.connect(self._apply_theme)
        self._apply_theme()
        min_box, max_box = self._limit_boxes
        self.setLayout(
            create_column(
                create_row(
                    create_label("Show", "heading"), STRETCH, min_box, create_label("to"), max_box
                ),
                plot,
            )
        )

    @property
    def score_range(self) -> tuple[float, float]:
        return tuple(self.region.getRegion())

    def _on_region_changed(self) -> None:
        for spin_box, value in zip(self._limit_boxes, self.score_range, strict=True):
            with QSignalBlocker(spin_box):
                spin_box.setValue(value)
        self.range_changed.emit()

    def _apply_theme(self) -> None:
        self._bars.setOpts(brush=theme.get_colour("disabled"))
        self.region.setBrush(theme.get_colour("accent", 22))
        self.region.setHoverBrush(theme.get_colour("accent", 40))
        for line in self.region.lines:
            line.setPen(create_pen("accent"))
            line.setHoverPen(create_pen("accent", 4))
