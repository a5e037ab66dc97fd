"""The three charts of the Insights page."""

from collections.abc import Mapping

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, QTimer
from PySide6.QtGui import QPainter, QTransform

from beautydesk.actions.insights import PairedScores
from beautydesk.faces.face import Face
from beautydesk.sorting.decisions import BINS
from beautydesk.taste.validation import ValidationResult
from beautydesk.ui.state.thumbnails import ThumbnailCache, ThumbnailKind
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.drawing import draw_thumbnail
from beautydesk.ui.widgets.plots import Plot, create_pen

_MAX_THUMBNAILS = 150
_DISPLAY_NAMES = {
    "default": "Your taste model",
    "geometry": "Proportions",
    "hog": "Edges (HOG)",
    "gist": "Texture (GIST)",
    "lab": "Colours (L*a*b*)",
    "eigenfaces": "Eigenfaces",
    "sift-bow": "Key points (SIFT)",
    "dense-sift": "Fine detail (Dense-SIFT)",
    "hog+gist": "Edges and texture",
    "geometry+hog+gist+lab": "Edges, texture, proportions, colours",
    "geometry+hog+gist+eigenfaces+sift-bow": "All but colours and fine detail",
    "geometry+hog+gist+lab+eigenfaces+sift-bow": "All but fine detail",
    "dense-sift+geometry+hog+gist+lab": "The paper's best combination",
    "shuffled": "The same, on a shuffled list",
}


def _create_chance_line(angle: int) -> pg.InfiniteLine:
    label_options = {"color": theme.get_colour("muted"), "position": 0.9, "anchors": [(0.5, 1)] * 2}
    return pg.InfiniteLine(
        50,
        angle,
        create_pen("muted", 1, True),
        label="" if angle else "chance",
        labelOpts=label_options,
    )


class LearningCurve(Plot):
    def __init__(self) -> None:
        super().__init__(
            "Agreement as more faces were sorted", 280, "Faces sorted", "Pairs right, %"
        )

    def draw_curve(self, curve: Mapping[int, ValidationResult]) -> None:
        sizes = list(curve)
        accuracy, error = (
            100
            * np.array(
                [(validation.accuracy, validation.standard_error) for validation in curve.values()]
            ).T
        )
        band_edges = [pg.PlotDataItem(sizes, (accuracy + k * error).clip(0, 100)) for k in (-2, 2)]
        self.clear()
        self.addItem(pg.FillBetweenItem(*band_edges, brush=theme.get_colour("accent", 40)))
        self.addItem(_create_chance_line(0))
        symbol_options = {
            "symbolSize": 7,
            "symbolPen": None,
            "symbolBrush": theme.get_colour("accent"),
        }
        self.addItem(pg.PlotDataItem(sizes, accuracy, pen=create_pen("accent"), **symbol_options))
        self.setRange(xRange=(0, sizes[-1]), yRange=(max(0, min(40, *accuracy - 2 * error)), 100))


class PredictionScatter(Plot):
    """Predicted score against the user's bin, as in the 2010 paper's figure 4."""

    def __init__(self, thumbnails: ThumbnailCache) -> None:
        super().__init__("Predicted against actual", 280, "Your bin", "Predicted")
        self._thumbnails = thumbnails
        self.getAxis("bottom").setTicks([[(bin, str(bin)) for bin in BINS]])
        repaint_timer = QTimer(self, singleShot=True, interval=150)
        repaint_timer.timeout.connect(self.viewport().update)
        thumbnails.updated.connect(lambda: repaint_timer.isActive() or repaint_timer.start())

    def draw_scores(self, scores: PairedScores) -> None:
        self.clear()
        self.addItem(pg.PlotDataItem([1, 10], [1, 10], pen=create_pen("muted", 1, True)))
        rng = np.random.default_rng(0)
        rows = rng.permutation(len(scores.faces))[:_MAX_THUMBNAILS]
        user_scores = scores.own[rows]
        jitter = rng.uniform(-0.25, 0.25, len(rows)) * (user_scores % 1 == 0)  # Avoids overlap.
        positions = map(QPointF, user_scores + jitter, scores.other[rows], strict=True)
        positions_by_face = dict(zip((scores.faces[i] for i in rows), positions, strict=True))
        self.addItem(_ThumbnailItem(positions_by_face, self._thumbnails), ignoreBounds=True)
        x_range, y_range = (
            (values.min() - 0.5, values.max() + 0.5) for values in (scores.own, scores.other)
        )
        self.setRange(xRange=x_range, yRange=y_range)


class _ThumbnailItem(pg.GraphicsObject):
    """Face thumbnails at data coordinates, drawn at a fixed pixel size."""

    def __init__(self, positions: Mapping[Face, QPointF], thumbnails: ThumbnailCache) -> None:
        super().__init__()
        self._positions, self._thumbnails = positions, thumbnails

    def boundingRect(self) -> QRectF:
        return QRectF(0, 0, 11, 11)

    def paint(self, painter: QPainter, *options: object) -> None:
        to_screen = painter.worldTransform()
        painter.setWorldTransform(QTransform())
        for face, position in self._positions.items():
            if pixmap := self._thumbnails.get_pixmap(face, ThumbnailKind.CROP):
                bounds = QRectF(-14, -14, 28, 28).translated(to_screen.map(position))
                draw_thumbnail(painter, pixmap, bounds, 6)


class LesionBars(Plot):
    """The 2013 paper's figure 6, with horizontal bars so that the labels are legible."""

    def __init__(self) -> None:
        super().__init__("The lesion test", 380, "Pairs right, %")

    def draw_results(self, results: Mapping[str, ValidationResult]) -> None:
        y_positions = -np.arange(len(results))
        accuracy, error = (
            100
            * np.array(
                [
                    (validation.accuracy, validation.standard_error)
                    for validation in results.values()
                ]
            ).T
        )
        brushes = [
            theme.get_colour("accent" if name == "default" else "disabled") for name in results
        ]
        self.clear()
        self.addItem(
            pg.BarGraphItem(
                x0=0, width=accuracy, y=y_positions, height=0.6, brushes=brushes, pen=pg.mkPen(None)
            )
        )
        self.addItem(
            pg.ErrorBarItem(
                x=accuracy,
                y=y_positions,
                width=4 * error,
                beam=0.2,
                pen=create_pen("foreground", 1),
            )
        )
        self.addItem(_create_chance_line(90))
        names = [
            f"{_DISPLAY_NAMES[name]}  {percent:.0f}%"
            for name, percent in zip(results, accuracy, strict=True)
        ]
        axis = self.getAxis("left")
        axis.setTicks([list(zip(y_positions, names, strict=True))])
        axis.setWidth(
            self.fontMetrics().horizontalAdvance(max(_DISPLAY_NAMES.values(), key=len)) + 64
        )
        self.setRange(xRange=(0, 100), yRange=(0.4 - len(_DISPLAY_NAMES), 0.6), padding=0.01)
