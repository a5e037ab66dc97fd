"""The binned faces that are most similar to the card's face."""

from PySide6.QtWidgets import QWidget

from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.thumbnails import ThumbnailKind
from beautydesk.ui.widgets.controls import create_label
from beautydesk.ui.widgets.face_grid import CAPTION_HEIGHT, FaceGrid
from beautydesk.ui.widgets.layout import create_column

_TITLE = "Most like these that you sorted"
_FACE_COUNT = 4
_SPACING = 2


class SimilarFacesPanel(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self._title_label = create_label(_TITLE, "muted")
        self.grid = FaceGrid(state.thumbnails, _TITLE, 56, self._get_caption, ThumbnailKind.CROP)
        self.grid.disable_scrolling(_FACE_COUNT).setEnabled(False)
        self.setLayout(create_column(self._title_label, self.grid, spacing=_SPACING))
        self.hide()

    def heightForWidth(self, width: int) -> int:
        """Return an upper bound, which is valid even while the panel is hidden."""
        grid_height = width // _FACE_COUNT + CAPTION_HEIGHT
        return self._title_label.sizeHint().height() + _SPACING + grid_height

    def _get_caption(self, row: int) -> tuple[str, str]:
        faces = self.grid.faces[row : row + 1]
        return "".join(f"Bin {self._state.decisions.get_bin(face.key)}" for face in faces), ""
