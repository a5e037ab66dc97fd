"""Run morph computations and cache the recent ones."""

from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from PySide6.QtCore import QObject, Signal

from beautydesk.actions.morph import Morph, create_canvases
from beautydesk.actions.morph_photo import MorphedFace
from beautydesk.actions.morph_styles import MorphStyle, ObjectiveCache
from beautydesk.actions.objectives import Objective
from beautydesk.analysis.face_source import FaceSource
from beautydesk.morph.fields import MorphMode
from beautydesk.morph.render import Canvas
from beautydesk.ui.pages.morph.history import FaceEdit
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.util.arrays import Pixels
from beautydesk.util.errors import UserError
from beautydesk.util.progress import Progress

OtherFacesProvider = Callable[[Progress], list[MorphedFace]]
"""Returns a photo's other edited faces. It may compute morphs, so call it on a worker thread."""

_VIEW_SIZE, _DRAFT_SIZE, _FILMSTRIP_SIZE = 1000, 500, 176
_MAX_CACHED_ENTRIES = 3  # In addition to those of the displayed photo.


@dataclass(eq=False)
class MorphEntry:
    """The canvases of one face in one mode, and its morph in each style of that mode."""

    source: FaceSource
    mode: MorphMode
    view_canvas: Canvas | None = None
    draft_canvas: Canvas | None = None
    filmstrip_canvas: Canvas | None = None
    morphs: dict[MorphStyle, Morph] = field(default_factory=dict)
    _base_morph: Morph | None = None

    def create_morph(self, objective: Objective) -> Morph:
        """Return a new morph. All natural styles share one analysis of the face."""
        if self._base_morph and self.mode == MorphMode.NATURAL:
            return self._base_morph.create_variant(objective)
        self._base_morph = Morph(self.source, objective, self.mode)
        return self._base_morph

    def get_finished_morph(self, style: MorphStyle) -> Morph | None:
        morph = self.morphs.get(style)
        return morph if morph and morph.is_finished else None


class MorphController(QObject):
    changed = Signal()

    def __init__(self, state: AppState, runner: JobRunner) -> None:
        super().__init__(state)
        self._state, self.runner, self._canvas_runner = state, runner, JobRunner(self)
        self.current: MorphEntry | None = None
        self.style = MorphStyle()
        self.error_text = ""
        """Why the current face cannot be morphed, or an empty string."""
        self._entries: OrderedDict[tuple[FaceSource, MorphMode], MorphEntry] = OrderedDict()
        self._objectives: ObjectiveCache | None = None
        self.training_digest = ""
        """Identifies the taste that the cached morphs were computed for."""
        runner.finished.connect(self.changed)

    @property
    def morph(self) -> Morph | None:
        """The morph of the current face in `style`, which may still be growing."""
        return self.current.morphs.get(self.style) if self.current else None

    @property
    def finished_morph(self) -> Morph | None:
        return self.current.get_finished_morph(self.style) if self.current else None

    def _get_objectives(self) -> ObjectiveCache:
        """Return the objectives of the current taste, evicting the morphs of any earlier one."""
        snapshot = self._state.snapshot
        if not self._objectives or snapshot.training_digest != self.training_digest:
            self._objectives = ObjectiveCache(self._state.workspace, snapshot)
            self.training_digest = snapshot.training_digest
            self._entries.clear()
        return self._objectives

    def clear_morphs(self) -> None:
        self.runner.cancel_job()
        self._canvas_runner.cancel_job()
        self._entries.clear()
        self.current, self.error_text, self._objectives = None, "", None
        self.changed.emit()

    def open_morph(self, source: FaceSource, style: MorphStyle) -> None:
        """Make `source` the current face and compute its morph in `style`.

        The job for any other face or style is cancelled. A finished morph is reused from the cache.
        """
        objectives, entry = self._get_objectives(), self._get_entry(source, style.mode)
        if entry is self.current and style == self.style and self.runner.is_busy:
            return
        evictable_keys = [key for key in self._entries if key[0].face.digest != source.face.digest]
        for key in evictable_keys[:-_MAX_CACHED_ENTRIES]:
            del self._entries[key]
        self.current, self.style, self.error_text = entry, style, ""

        def load_canvases(progress: Progress) -> None:
            entry.filmstrip_canvas, entry.draft_canvas, entry.view_canvas = create_canvases(
                source, style.mode, _FILMSTRIP_SIZE, _DRAFT_SIZE, _VIEW_SIZE
            )

        def compute_morph(progress: Progress) -> Iterator[None]:
            morph = entry.create_morph(objectives.load_objective(style, progress))
            entry.morphs[style] = morph
            yield
            yield from morph.run_descent(progress=progress)

        if entry.view_canvas is None:
            self._canvas_runner.start_job(load_canvases, lambda _: self.changed.emit())
        if self.finished_morph:
            self.runner.cancel_job()
        else:
            self.runner.start_job(compute_morph, lambda _: self.changed.emit(), self._on_error)
        self.changed.emit()

    def create_morph_loader(
        self, source: FaceSource, style: MorphStyle
    ) -> Callable[[Progress], Morph]:
        """Return a function for a worker thread that returns the finished morph of `source`."""
        objectives, entry = self._get_objectives(), self._get_entry(source, style.mode)

        def load_morph(progress: Progress) -> Morph:
            if not (morph := entry.get_finished_morph(style)):
                morph = entry.create_morph(objectives.load_objective(style, progress))
                list(morph.run_descent(progress=progress))
                entry.morphs[style] = morph
            return morph

        return load_morph

    def create_preview_renderer(
        self, source: FaceSource, style: MorphStyle
    ) -> Callable[[Progress], Pixels]:
        """Return a function for a worker thread that returns the beautified crop of `source`."""
        objectives, entry = self._get_objectives(), self._get_entry(source, style.mode)

        def render_preview(progress: Progress) -> Pixels:
            objective = objectives.load_objective(style, progress)
            morph = entry.get_finished_morph(style) or entry.create_morph(objective)
            return morph.render_preview()

        return render_preview

    def create_others_provider(
        self, edits: Sequence[tuple[FaceSource, FaceEdit]]
    ) -> OtherFacesProvider:
        """Return a function that morphs each face in `edits`, reusing finished morphs."""
        loaders = [
            (self.create_morph_loader(source, style), settings)
            for source, (style, settings) in edits
        ]
        return lambda progress: [
            MorphedFace(load_morph(progress), settings) for load_morph, settings in loaders
        ]

    def _get_entry(self, source: FaceSource, mode: MorphMode) -> MorphEntry:
        entry = self._entries.setdefault((source, mode), MorphEntry(source, mode))
        self._entries.move_to_end((source, mode))
        return entry

    def _on_error(self, error: UserError) -> None:
        self.error_text = str(error)
