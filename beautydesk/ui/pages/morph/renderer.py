"""Render the current morph into the main view: a draft at once, and full quality after a pause."""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QObject, QPointF, QRectF, QTimer, Signal
from PySide6.QtGui import QImage

from beautydesk.actions.morph import Morph
from beautydesk.actions.morph_photo import CompositeCanvas
from beautydesk.actions.save_morph import FILMSTRIP_AMOUNTS
from beautydesk.faces import align
from beautydesk.morph.render import Canvas
from beautydesk.morph.settings import Edit, MorphSettings
from beautydesk.ui.pages.morph.composites import (
    Composites,
    create_close_up_composite,
    create_composites,
)
from beautydesk.ui.pages.morph.controller import MorphController, OtherFacesProvider
from beautydesk.ui.pages.morph.split_view import SplitView
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.ui.state.thumbnails import to_qimage
from beautydesk.util.arrays import Pixels
from beautydesk.util.progress import Progress, check_cancelled

_SPOT_OUTLINE_SCALE = 1.6  # Multiple of a spot's radius.
_MIN_CALLOUT_FRACTION = 0.05
_DEBOUNCE_MS = 120


class ViewMode(Enum):
    MORPH = auto()
    SPLIT = auto()
    REGIONS = auto()


class ViewState(NamedTuple):
    """The user's inputs that determine what is displayed of a morph."""

    settings: MorphSettings = MorphSettings()
    mode: ViewMode = ViewMode.MORPH
    is_healing: bool = False
    is_original_held: bool = False

    @property
    def shows_original(self) -> bool:
        return self.is_original_held or self.settings.is_original


class _FinalRender(NamedTuple):
    """The results that are too slow to render while a slider moves."""

    composite: CompositeCanvas
    after: QImage
    callouts: dict[str, QPointF]
    frames: list[QImage]


class MorphRenderer(QObject):
    frames_rendered = Signal(list)
    """Carries the filmstrip's images, or none while the face has no morph."""
    point_clicked = Signal(object)
    """Carries the (x, y) point in the current face's crop coordinates."""

    def __init__(
        self, view: SplitView, controller: MorphController, composite_runner: JobRunner
    ) -> None:
        super().__init__(view)
        self._view, self._controller = view, controller
        self._composite_runner, self._render_runner = composite_runner, JobRunner(self)
        self._state = ViewState()
        self._get_others: OtherFacesProvider = lambda _: []
        self._original: Canvas | None = None
        self._composites: Composites | None = None
        self._close_up_composite: CompositeCanvas | None = None
        self._displayed_composite: CompositeCanvas | None = None
        self._debounce_timer = QTimer(self, singleShot=True, interval=_DEBOUNCE_MS)
        self._debounce_timer.timeout.connect(self._start_final_render)
        view.framing_changed.connect(lambda _: self._debounce_timer.start())
        view.clicked.connect(self._on_clicked)

    def show_state(self, state: ViewState) -> None:
        """Render `state`. Call it again whenever the controller changes."""
        previous, self._state = self._state, state
        entry = self._controller.current
        if (original := entry.view_canvas if entry else None) is not self._original:
            self._show_original(original)
        elif state != previous and not (self._composites or self._composite_runner.is_busy):
            self.load_composites()  # The user had cancelled the load.
        if state.mode != previous.mode:
            self._view.set_split(0.5 if state.mode == ViewMode.SPLIT else None)
        self._render_draft()

    def set_others_provider(self, get_others: OtherFacesProvider) -> None:
        self._get_others = get_others
        self.load_composites()

    def load_composites(self) -> None:
        """Rebuild the backgrounds, after a change to the other faces or to `is_whole_photo`."""
        entry, get_others = self._controller.current, self._get_others
        whole_photo = self._view.is_whole_photo
        self._composite_runner.cancel_job()
        self._render_runner.cancel_job()
        self._composites = self._close_up_composite = None
        if entry and entry.view_canvas:
            self._composite_runner.start_job(
                lambda progress: create_composites(entry, get_others, whole_photo, progress),
                self._on_composites_loaded,
            )

    def _show_original(self, original: Canvas | None) -> None:
        self._original = original
        self.frames_rendered.emit([])
        if not self._view.is_whole_photo:
            self._view.before = to_qimage(original.pixels) if original else QImage()
            self._view.show_image(self._view.before)
        self.load_composites()

    def _on_composites_loaded(self, composites: Composites) -> None:
        self._composites = composites
        self._set_before_image(composites.view)
        self._render_draft()

    def _set_before_image(self, composite: CompositeCanvas) -> None:
        if composite is not self._displayed_composite:
            self._displayed_composite = composite
            self._view.before = to_qimage(composite.original)

    def _on_clicked(self, relative_point: QPointF) -> None:
        if self._composites:
            canvas = self._composites.view.canvas
            point = np.array(relative_point.toTuple()) * canvas.pixels.shape[1] - 0.5
            self.point_clicked.emit(align.transform_points(canvas.to_crop, point))

    def _render_draft(self) -> None:
        morph, state = self._controller.morph, self._state
        self._render_runner.cancel_job()
        self._view.spot_rects = []
        if self._composites and morph and not state.is_original_held:
            edit = morph.path.build_edit(state.settings)
            # With an identity edit, the full-resolution render has no cost.
            composite = self._composites.view if edit.is_identity else self._composites.draft
            if state.is_healing:
                self._view.spot_rects = _compute_spot_rects(composite.canvas, edit)
            self._view.show_image(to_qimage(composite.render_edit(edit, quick=True)))
        elif self._composites or not self._controller.current:
            self._view.show_image(self._view.before)
        self._debounce_timer.start()

    def _start_final_render(self) -> None:
        """Render the full-quality image and the filmstrip in the background."""
        entry, morph = self._controller.current, self._controller.morph
        state, get_others = self._state, self._get_others
        if state.is_original_held or not (
            entry and (filmstrip_canvas := entry.filmstrip_canvas) and morph and self._composites
        ):
            return
        shows_regions = morph.is_finished and state.mode == ViewMode.REGIONS
        needs_close_up = morph.is_finished and self._view.is_zoomed and not shows_regions
        cached_composite = self._close_up_composite if needs_close_up else self._composites.view

        def render_final(progress: Progress) -> _FinalRender:
            composite = cached_composite or create_close_up_composite(entry, get_others, progress)
            check_cancelled(progress)
            if shows_regions:
                pixels, callouts = _render_regions(morph, composite.canvas)
            else:
                pixels, callouts = composite.render_edit(morph.path.build_edit(state.settings)), {}
            check_cancelled(progress)
            edits = (
                morph.path.build_edit(state.settings.replace_amount(amount))
                for amount in FILMSTRIP_AMOUNTS
            )
            frames = [to_qimage(filmstrip_canvas.render_edit(edit, quick=True)) for edit in edits]
            return _FinalRender(composite, to_qimage(pixels), callouts, frames)

        def on_rendered(result: _FinalRender) -> None:
            if needs_close_up:
                self._close_up_composite = result.composite
            self._set_before_image(result.composite)
            self._view.show_image(result.after, result.callouts)
            self.frames_rendered.emit(result.frames)

        self._render_runner.start_job(render_final, on_rendered)


def _render_regions(morph: Morph, canvas: Canvas) -> tuple[Pixels, dict[str, QPointF]]:
    """Return the heatmap of `morph`, and each label's position in fractions of its width."""
    regions, width = morph.compute_regions(), canvas.pixels.shape[1]
    callouts = {
        f"{region.name} {region.share:.0%}": QPointF(*canvas.map_from_crop(region.centre) / width)
        for region in regions
        if region.share >= _MIN_CALLOUT_FRACTION
    }
    return canvas.render_heatmap(regions), callouts


def _compute_spot_rects(canvas: Canvas, edit: Edit) -> list[QRectF]:
    """Return the bounds of each healed spot in `edit`, in fractions of the width of `canvas`."""
    width, rects = canvas.pixels.shape[1], []
    for spot in edit.spots:
        x, y = (canvas.map_from_crop(edit.warp_point(spot.centre)) + 0.5) / width
        radius = _SPOT_OUTLINE_SCALE * spot.radius / align.get_scale(canvas.to_crop) / width
        rects.append(QRectF(x - radius, y - radius, 2 * radius, 2 * radius))
    return rects
