"""The average of the user's lowest-rated faces, beside that of the highest-rated."""

import functools

from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from beautydesk.actions.insights import render_extreme_averages
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.ui.state.thumbnails import to_qimage
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.controls import create_label
from beautydesk.ui.widgets.drawing import draw_rounded_image, fill_rounded_rect
from beautydesk.ui.widgets.layout import create_column, create_row
from beautydesk.util.arrays import Pixels

_IMAGE_SIZE = 168
_RADIUS = 10


class AverageFace(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.image: QImage | None = None
        self.setAccessibleName(name)
        self.setFixedSize(_IMAGE_SIZE, _IMAGE_SIZE)

    def set_image(self, image: QImage | None) -> None:
        self.image = image
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self.image:
                draw_rounded_image(painter, self.image, QRectF(self.rect()), _RADIUS)
            else:
                fill_rounded_rect(
                    painter, QRectF(self.rect()), theme.get_colour("recessed"), _RADIUS
                )


class AverageFaces(QWidget):
    def __init__(self, state: AppState, runner: JobRunner) -> None:
        super().__init__()
        self._state, self._runner = state, runner
        self.views = [
            AverageFace("Your lowest, blended"),
            AverageFace("Your highest, blended"),
        ]
        captioned = (
            create_column(
                view, create_label(view.accessibleName(), "muted", centred=True), spacing=4
            )
            for view in self.views
        )
        self.setLayout(create_row(*captioned, spacing=12))

    def refresh_view(self) -> None:
        workspace, snapshot = self._state.workspace, self._state.snapshot
        size = round(_IMAGE_SIZE * self.devicePixelRatioF())
        self._runner.start_job(
            functools.partial(render_extreme_averages, workspace, snapshot, size), self._show_images
        )

    def clear_view(self) -> None:
        self._runner.cancel_job()
        for view in self.views:
            view.set_image(None)

    def _show_images(self, images: list[Pixels]) -> None:
        for view, pixels in zip(self.views, images, strict=False):
            view.set_image(to_qimage(pixels))
