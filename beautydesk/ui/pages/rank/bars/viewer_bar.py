"""The bar above the large view."""

from PySide6.QtWidgets import QWidget

from beautydesk.ranking.listing import Listing
from beautydesk.ui.pages.rank.card.flag_buttons import FlagButtons
from beautydesk.ui.pages.rank.card.scores import ScoreLine, format_looks, format_moment
from beautydesk.ui.pages.rank.culler import Culler
from beautydesk.ui.pages.rank.large.viewer import Viewer
from beautydesk.ui.pages.rank.navigator import Navigator, ViewMode
from beautydesk.ui.widgets.controls import create_button
from beautydesk.ui.widgets.layout import create_row


class ViewerBar(QWidget):
    def __init__(
        self, viewer: Viewer, navigator: Navigator, culler: Culler, more_button: QWidget
    ) -> None:
        super().__init__()
        self._viewer, self._navigator = viewer, navigator
        self.score_line = ScoreLine()
        self._flag_buttons = FlagButtons(culler)
        back_button = create_button("Grid", navigator.show_grid, "view-grid-outline", tooltip="Esc")
        self._compare_button = create_button(
            "Compare", navigator.toggle_compare_view, "compare", tooltip="C"
        )
        self._zoom_button = create_button("100%", navigator.toggle_zoom, "magnify", tooltip="Z")
        for toggle_button in (self._compare_button, self._zoom_button):
            toggle_button.setCheckable(True)
        actions = create_row(
            self._zoom_button, self._compare_button, self._flag_buttons, more_button, spacing=6
        )
        self.setLayout(create_row(back_button, (self.score_line, 1), actions, spacing=14))
        viewer.zoom_changed.connect(self._update_zoom_button)

    def show_row(self, listing: Listing, cursor_row: int) -> None:
        entry = listing.get_entry(cursor_row)
        position_text = f"{cursor_row + 1:,} of {len(listing.rows):,}"
        if entry.is_open:
            position_text = f"Take {entry.depth + 1} of {entry.stack_size}"
        elif entry.stack_size > 1:
            position_text += f" · {entry.stack_size} takes"
        looks_texts = [] if listing.shows_one_person else [format_looks(entry)]
        self.score_line.show_entry(entry, [*looks_texts, format_moment(entry)], position_text)
        self._flag_buttons.show_flag(entry.flag)
        self._compare_button.setChecked(self._navigator.view_mode is ViewMode.COMPARE)
        self._update_zoom_button()

    def _update_zoom_button(self) -> None:
        face_zoom = self._viewer.face_zoom
        self._zoom_button.setChecked(face_zoom is not None and face_zoom.face_fraction is None)
