"""pyqtgraph plots styled with the application's theme."""

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import QPen

from beautydesk.ui.widgets import theme

pg.setConfigOptions(antialias=True)


class Plot(pg.PlotWidget):
    """A plot without mouse interaction. Its owner must redraw it on `theme_changed`."""

    theme_changed = Signal()

    def __init__(self, name: str, min_height: int, x_title: str = "", y_title: str = "") -> None:
        super().__init__(background=None, enableMenu=False)
        self._titles = {"bottom": x_title, "left": y_title}
        self.setAccessibleName(name)
        self.setMinimumHeight(min_height)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setStyleSheet("background: transparent")
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self._style_axes()

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange and "_styled" in vars(self):
            self._style_axes()
            self.theme_changed.emit()

    def wheelEvent(self, event: QEvent) -> None:
        event.ignore()  # The page scrolls instead.

    def _style_axes(self) -> None:
        self._styled = True
        for side, title in self._titles.items():
            axis = self.getAxis(side)
            axis.setStyle(maxTickLevel=0, tickLength=3)
            axis.setPen(create_pen("line", 1))
            axis.setTextPen(create_pen("muted", 1))
            if title:
                axis.setLabel(title, color=theme.get_colour("muted").name())


def create_pen(colour_name: str, width: float = 2, dashed: bool = False) -> QPen:
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    return pg.mkPen(theme.get_colour(colour_name), width=width, style=style)
