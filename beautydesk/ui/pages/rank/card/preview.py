"""A preview of the whole photo. If it has several faces, a box marks the ranked one."""

from PySide6.QtCore import QRectF, QSize, QTimer, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from beautydesk.analysis.scan import scan_to_completion
from beautydesk.faces.face import Face
from beautydesk.ui.pages.rank.badges import draw_face_box
from beautydesk.ui.pages.rank.large.photo_loader import PhotoLoader
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner, ignore_result
from beautydesk.ui.state.thumbnails import ThumbnailKind
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.drawing import draw_rounded_image, fill_rounded_rect

_DEBOUNCE_MS = 700  # Detecting the other faces is slow, so wait until the cursor stops moving.
_RADIUS = 8
_INITIAL_HEIGHT = 300


class Preview(QWidget):
    double_clicked = Signal()

    def __init__(self, state: AppState, loader: PhotoLoader) -> None:
        super().__init__()
        self._state, self._loader, self._detection_runner = state, loader, JobRunner(self)
        self.face: Face | None = None
        self.other_faces: list[Face] = []
        self._can_detect_others, self._preferred_height = False, _INITIAL_HEIGHT
        self._debounce_timer = QTimer(self, singleShot=True, interval=_DEBOUNCE_MS)
        self._debounce_timer.timeout.connect(self._detect_other_faces)
        self.setAccessibleName("The selected photo")
        loader.photo_loaded.connect(self.update)
        state.thumbnails.updated.connect(self.update)

    def set_face(self, face: Face | None, can_detect_others: bool) -> None:
        """Show `face`'s photo, and detect its other faces if `can_detect_others`."""
        if (face, can_detect_others) == (self.face, self._can_detect_others):
            return
        self.face, self.other_faces, self._can_detect_others = face, [], can_detect_others
        self._detection_runner.cancel_job()
        self._debounce_timer.start()
        self.update()

    def set_preferred_height(self, height: int) -> None:
        """Set the height of `sizeHint`, which does not limit how short the parent can be."""
        self._preferred_height = height
        self.setVisible(bool(height))
        self.updateGeometry()

    def sizeHint(self) -> QSize:
        return QSize(0, self._preferred_height)

    def paintEvent(self, event: QPaintEvent) -> None:
        bounds, face = QRectF(self.rect()), self.face
        photo = self._loader.get_photo(face) if face else None
        with QPainter(self) as painter:
            fill_rounded_rect(painter, bounds, theme.get_colour("recessed"), _RADIUS)
            if not (face and photo):
                return
            if not photo.error_message:
                image = photo.get_image(self.width() * self.devicePixelRatioF())
                rect = draw_rounded_image(painter, image, bounds, _RADIUS)
                for boxed_face in (
                    (*self.other_faces, face) if self.other_faces or face.number > 1 else ()
                ):
                    draw_face_box(painter, boxed_face, rect, is_subject=boxed_face is face)
            elif crop := self._state.thumbnails.get_pixmap(face, ThumbnailKind.CROP):
                draw_rounded_image(painter, crop, bounds, _RADIUS)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.double_clicked.emit()

    def _detect_other_faces(self) -> None:
        face, workspace, profile = self.face, self._state.workspace, self._state.snapshot.profile
        if not (face and face.is_detected and self._can_detect_others and self.isVisible()):
            return

        def on_detected(faces: list[Face]) -> None:
            self.other_faces = [other for other in faces if other.key != face.key]
            self.update()

        self._detection_runner.start_job(
            lambda progress: (
                scan_to_completion(
                    workspace, profile, [face.path], True, progress, extract_features=False
                ).faces
            ),
            on_detected,
            on_error=ignore_result,  # The file may be missing, which the preview already shows.
        )
