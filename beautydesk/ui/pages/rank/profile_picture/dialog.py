"""The dialog that crops and saves a profile picture."""

import functools
import math
from pathlib import Path

from PySide6.QtCore import QRectF, QSignalBlocker, Qt

from beautydesk.actions.profile_picture import (
    CropSource,
    SquareCrop,
    load_crop_source,
    save_profile_picture,
)
from beautydesk.faces.face import Face
from beautydesk.ui.pages.rank.dialog import RankDialog
from beautydesk.ui.pages.rank.profile_picture.crop_view import CirclePreview, CropView
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.ui.state.thumbnails import to_qimage
from beautydesk.ui.widgets import choosers, dialogs
from beautydesk.ui.widgets.controls import add_action, create_button, create_label, create_slider
from beautydesk.ui.widgets.layout import STRETCH, create_column, create_row
from beautydesk.ui.widgets.text import sanitise_text
from beautydesk.util.errors import UserError

_TITLE = "Profile picture"
_HINT = "Drag the square, or use the arrow keys. The wheel zooms."
_PRIVACY_NOTE = "The copy has no location, date or other hidden data. Your photo stays as it is."
_PREVIEW_DIAMETERS = 180, 56
_SLIDER_STEPS = 400
_MAX_WIDTH = 1000


class ProfilePictureDialog(RankDialog):
    def __init__(self, state: AppState, face: Face) -> None:
        super().__init__(state, _TITLE, max_width=_MAX_WIDTH)
        self._face = face
        self.crop_view = CropView()
        self.zoom_slider = create_slider("Zoom", 0, _SLIDER_STEPS, 0, self._apply_slider_zoom)
        self.hint_label = create_label(_HINT, "muted", wrap=True)
        self.save_button = create_button("Save to…", self._save_picture, role="primary")
        self._build_layout()
        for text, step_count, keys in (("Zoom in", 1, "+="), ("Zoom out", -1, "-")):
            step_zoom = functools.partial(self.crop_view.step_zoom, step_count)
            add_action(self, text, step_zoom, *keys).setAutoRepeat(True)
        self.crop_view.crop_changed.connect(self._update_slider)
        self.crop_view.setFocus()
        self.save_button.setEnabled(False)
        self.finished.connect((runner := JobRunner(state)).cancel_job)
        runner.start_job(
            lambda progress: load_crop_source(face), self._show_source, self._show_error
        )

    def _build_layout(self) -> None:
        previews = create_column(
            *(CirclePreview(self.crop_view, diameter) for diameter in _PREVIEW_DIAMETERS),
            spacing=12,
        )
        for index in range(previews.count()):
            if item := previews.itemAt(index):
                item.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        zoom_row = create_row(create_label("Zoom"), (self.zoom_slider, 1))
        side_column = create_column(STRETCH, previews, zoom_row, STRETCH, spacing=20)
        cancel_button = create_button("Cancel", self.reject)
        note_label = create_label(_PRIVACY_NOTE, "muted", wrap=True)
        self.set_contents(
            create_column(create_label(_TITLE, "title"), self.hint_label, spacing=2),
            (create_row((self.crop_view, 1), side_column, spacing=20), 1),
            create_row((note_label, 1), cancel_button, self.save_button),
        )
        self.save_button.setDefault(True)

    def _show_source(self, source: CropSource) -> None:
        left, top, side = (value * max(source.pixels.shape) for value in source.crop)
        self.crop_view.set_image(to_qimage(source.pixels), QRectF(left, top, side, side))
        self.save_button.setEnabled(True)

    def _show_error(self, error: UserError) -> None:
        self.hint_label.setText(sanitise_text(f"Cannot read {self._face.path}: {error}."))
        self.zoom_slider.setEnabled(False)

    def _apply_slider_zoom(self) -> None:
        self.crop_view.set_zoom(
            self.crop_view.max_zoom ** (self.zoom_slider.value() / _SLIDER_STEPS)
        )

    def _update_slider(self) -> None:
        view = self.crop_view
        if not view.image.isNull():
            with QSignalBlocker(self.zoom_slider):
                position = math.log(view.zoom, view.max_zoom)
                self.zoom_slider.setValue(round(_SLIDER_STEPS * position))

    def _save_picture(self) -> None:
        if not (directory := choosers.choose_directory(self, "Save the profile picture to")):
            return
        rect, long_side = self.crop_view.crop_rect, max(self.crop_view.image.size().toTuple())
        crop = SquareCrop(rect.left() / long_side, rect.top() / long_side, rect.width() / long_side)
        state, face = self._state, self._face

        def report_saved(path: Path) -> None:
            dialogs.show_destination(state.window, f"Saved {path.name}", directory)

        state.write_queue.add_job(
            lambda progress: save_profile_picture(face, crop, directory), report_saved
        )
        self.accept()
