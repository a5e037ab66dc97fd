"""The dialog that lists and restores dismissed faces."""

from beautydesk.sorting.decisions import DISMISSED
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.widgets import dialogs
from beautydesk.ui.widgets.controls import create_button, create_label
from beautydesk.ui.widgets.face_grid import FaceGrid
from beautydesk.ui.widgets.layout import STRETCH, create_row


def show_dismissed_faces(state: AppState) -> None:
    grid = FaceGrid(state.thumbnails, "Faces set aside", 110)

    def populate_grid() -> None:
        grid.set_faces(state.session.get_faces(state.decisions.get_keys_in_bin(DISMISSED)[::-1]))
        grid.select_rows([0] if grid.faces else [])

    def restore_selected() -> None:
        state.apply_change(
            state.decisions.clear_placements(face.key for face in grid.get_selected_faces())
        )
        populate_grid()

    populate_grid()
    hint = create_label("These stay out of sorting and rankings until you restore them.", "muted")
    controls = create_row(
        hint, STRETCH, create_button("Restore selected", restore_selected, "restore")
    )
    dialogs.show_panel(state.window, "Set aside", controls, grid)
