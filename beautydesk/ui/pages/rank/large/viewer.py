"""The large view: one photo, or up to four side by side, which zoom and pan together."""

import functools
from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QGridLayout, QWidget

from beautydesk.faces.face import Face
from beautydesk.ranking.listing import ListingEntry
from beautydesk.ui.pages.rank.large.pane import FaceZoom, Pane
from beautydesk.ui.pages.rank.large.photo_loader import PhotoLoader, PhotoRequest
from beautydesk.ui.state.thumbnails import ThumbnailCache

MAX_COMPARED = 4
FACE_ZOOM = FaceZoom(face_fraction=0.72, offset_y=0.12, fits_group=True)
ACTUAL_SIZE_ZOOM = FaceZoom()
_TYPICAL_ASPECT_RATIO = 3 / 2
_WINDOW_FRACTION = 0.8
# From this width / height on, four photos are larger in one row than in two.
_SINGLE_ROW_ASPECT_RATIO = 2.2


class Viewer(QWidget):
    pane_clicked = Signal(int)
    zoom_changed = Signal()

    def __init__(self, loader: PhotoLoader, thumbnails: ThumbnailCache) -> None:
        super().__init__()
        self._loader = loader
        self.face_zoom: FaceZoom | None = None
        self._entries: Sequence[ListingEntry] = []
        self._prefetch_faces: Sequence[Face] = []
        self._grid_positions: list[tuple[int, int]] = []
        self.panes = [Pane(loader, thumbnails) for _ in range(MAX_COMPARED)]
        self.active_pane = self.panes[0]
        self._layout = QGridLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(6)
        for index, pane in enumerate(self.panes):
            pane.setParent(self)
            pane.clicked.connect(functools.partial(self.pane_clicked.emit, index))
            pane.face_zoom_changed.connect(self.set_face_zoom)
        loader.photo_loaded.connect(
            self._request_photos
        )  # Connected after the panes, which first compute their required resolution.

    def show_entries(
        self, entries: Sequence[ListingEntry], active_index: int, prefetch_faces: Sequence[Face]
    ) -> None:
        """Show one of `entries` per pane.

        `prefetch_faces` are the faces that may be shown next, the most likely first.
        """
        self._entries, self._prefetch_faces = entries, prefetch_faces
        self.active_pane = self.panes[active_index]
        self._update_layout()
        self._update_panes()

    def has_displayed(self, face: Face) -> bool:
        return any(pane.face == face and pane.visibility.was_visible for pane in self.panes)

    def set_face_zoom(self, face_zoom: FaceZoom | None) -> None:
        self.face_zoom = face_zoom
        self._update_panes()
        self.zoom_changed.emit()

    def step_zoom(self, direction: int) -> None:
        """Zoom out if `direction` < 0, otherwise in. The first step in centres on the eyes."""
        if direction < 0:
            self.active_pane.zoom_out()
        else:
            self.active_pane.zoom_in_on_eyes()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_layout()
        self._update_panes()

    def _update_panes(self) -> None:
        for index, pane in enumerate(self.panes):
            pane.is_compared = len(self._entries) > 1
            pane.is_active = pane is self.active_pane
            entry = self._entries[index] if index < len(self._entries) else None
            pane.show_entry(entry, self.face_zoom)
        self._request_photos()

    def _request_photos(self) -> None:
        """Request the view's resolution first: full resolution takes several times as long."""
        window = self.window()  # Not this widget's size: it is hidden in the grid view.
        long_side = min(window.width(), _TYPICAL_ASPECT_RATIO * _WINDOW_FRACTION * window.height())
        long_side = round(long_side * self.devicePixelRatioF())
        faces = [entry.face for entry in self._entries]
        full_size_faces = [
            pane.face for pane in self.panes if pane.face and pane.needs_higher_resolution
        ]
        if self.face_zoom and len(faces) == 1:
            full_size_faces += [*faces, *self._prefetch_faces[:1]]
        self._loader.request_photos(
            [
                *(PhotoRequest(face, long_side) for face in faces),
                *(PhotoRequest(face, None) for face in full_size_faces),
                *(PhotoRequest(face, long_side) for face in self._prefetch_faces),
            ]
        )

    def _update_layout(self) -> None:
        count = len(self._entries)
        in_two_rows = (
            count == MAX_COMPARED and self.width() < _SINGLE_ROW_ASPECT_RATIO * self.height()
        )
        positions = [divmod(index, 2 if in_two_rows else count) for index in range(count)]
        if positions == self._grid_positions:
            return
        self._grid_positions = positions
        for pane in self.panes:
            self._layout.removeWidget(pane)
            pane.hide()
        for pane, (row, column) in zip(self.panes, positions, strict=False):
            self._layout.addWidget(pane, row, column)
            pane.show()
