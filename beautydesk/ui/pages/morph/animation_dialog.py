"""A looping preview of a morph's animation, with its format and size."""

import functools
from collections.abc import Sequence

from PySide6.QtCore import QRectF, Qt, QVariantAnimation
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QComboBox, QDialog, QWidget

from beautydesk.actions import morph_animation
from beautydesk.actions.morph_photo import MorphedFace
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.ui.state.thumbnails import to_qimage
from beautydesk.ui.widgets import choosers, theme
from beautydesk.ui.widgets.controls import create_button
from beautydesk.ui.widgets.drawing import draw_rounded_image, fill_rounded_rect
from beautydesk.ui.widgets.layout import STRETCH, create_column, create_row
from beautydesk.ui.widgets.saving import queue_save
from beautydesk.util.arrays import Pixels

_FORMATS = {"MP4 video": ".mp4", "GIF": ".gif", "WebP": ".webp", "PNG": ".png"}
_SIDES = {"Large, 1,080 pixels": 1080, "Small, 512 pixels": 512}
_PREVIEW_SIDE, _RADIUS = 380, 12
_MAX_PREVIEW_PIXELS = 570


class AnimationDialog(QDialog):
    """Saves the animation of `face` under a name that starts with `stem`.

    `runner` renders the preview. It must outlive the dialog, which may close during the job.
    """

    def __init__(self, state: AppState, face: MorphedFace, stem: str, runner: JobRunner) -> None:
        super().__init__(state.window)
        self._state, self._face, self._stem = state, face, stem
        self.setWindowTitle("Save an animation")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.preview = _Preview()
        self.format_box, self.size_box = QComboBox(), QComboBox()
        for box, name, texts in (
            (self.format_box, "Format", _FORMATS),
            (self.size_box, "Size", _SIDES),
        ):
            box.setAccessibleName(name)
            box.addItems(list(texts))
        # The image formats compress poorly, so they default to the small size.
        self.format_box.activated.connect(
            lambda index: self.size_box.setCurrentIndex(min(index, 1))
        )
        self.save_button = create_button("Save…", self._save_animation, role="primary")
        buttons = create_row(STRETCH, create_button("Cancel", self.reject), self.save_button)
        options = create_row((self.format_box, 1), (self.size_box, 1))
        layout = create_column(self.preview, options, buttons, margin=16, spacing=12)
        layout.setSizeConstraint(layout.SizeConstraint.SetFixedSize)
        self.setLayout(layout)
        self.save_button.setDefault(True)
        self.save_button.setFocus()

        side = min(round(_PREVIEW_SIDE * self.devicePixelRatioF()), _MAX_PREVIEW_PIXELS)
        frame_count = morph_animation.VIDEO_FRAME_COUNT
        runner.start_job(
            functools.partial(morph_animation.render_cycle, face, side, frame_count),
            self.preview.set_frames,
        )
        self.finished.connect(runner.cancel_job)

    def _save_animation(self) -> None:
        title, side = self.format_box.currentText(), _SIDES[self.size_box.currentText()]
        suffix = _FORMATS[title]
        name, name_filter = f"{self._stem}-morph{suffix}", f"{title} (*{suffix})"
        if target := choosers.choose_save_path(self, "Save the animation", name, name_filter):
            write = functools.partial(morph_animation.save_animation, self._face, side)
            queue_save(self._state, target, write)
            self.accept()


class _Preview(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.frames: Sequence[Pixels] = ()
        self.setAccessibleName("Preview of the animation")
        self.setFixedSize(_PREVIEW_SIDE, _PREVIEW_SIDE)
        self._frame_index = QVariantAnimation(self)
        self._frame_index.setDuration(morph_animation.PERIOD_MS)
        self._frame_index.setLoopCount(-1)
        self._frame_index.valueChanged.connect(lambda _: self.update())

    def set_frames(self, frames: Sequence[Pixels]) -> None:
        self.frames = frames
        self._frame_index.setStartValue(0)
        self._frame_index.setEndValue(len(frames))
        self._frame_index.start()

    def paintEvent(self, event: QPaintEvent) -> None:
        bounds = QRectF(self.rect())
        with QPainter(self) as painter:
            if self.frames:
                frame = self.frames[self._frame_index.currentValue() % len(self.frames)]
                draw_rounded_image(painter, to_qimage(frame), bounds, _RADIUS)
            else:
                fill_rounded_rect(painter, bounds, theme.get_colour("recessed"), _RADIUS)
                painter.setPen(theme.get_colour("muted"))
                painter.drawText(bounds, Qt.AlignmentFlag.AlignCenter, "Drawing the preview…")
