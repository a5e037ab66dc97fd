"""The profile's average faces, each of which can be morphed."""

import functools

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QWidget

from beautydesk.actions.averages import AverageFace, BinGroup, compute_averages
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.ui.state.thumbnails import to_qimage
from beautydesk.ui.widgets.controls import create_image_button, create_label
from beautydesk.ui.widgets.layout import create_card, create_column, create_row

_TITLES = {BinGroup.BOTTOM: "Bottom", BinGroup.ALL: "All", BinGroup.TOP: "Top"}
AVERAGE_NAMES = {
    BinGroup.BOTTOM: "Your lowest bins, blended",
    BinGroup.ALL: "All your faces, blended",
    BinGroup.TOP: "Your highest bins, blended",
}


class AverageFaces(QWidget):
    average_selected = Signal(object)
    """Carries the selected `AverageFace`."""

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state, self._runner = state, JobRunner(self)
        self._cache_key: tuple[int, str] | None = None
        self._averages: dict[BinGroup, AverageFace] = {}
        self.buttons = {
            group: create_image_button(
                AVERAGE_NAMES[group], 62, functools.partial(self._select_group, group)
            )
            for group in BinGroup
        }
        for group, button in self.buttons.items():
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
            button.setText(_TITLES[group])
            button.setToolTip(AVERAGE_NAMES[group])
        button_row = create_row(*self.buttons.values(), spacing=0)
        self.setLayout(
            create_column(create_card(create_label("Your average faces", "heading"), button_row))
        )
        self.hide()

    def clear_view(self) -> None:
        self._runner.cancel_job()
        self._cache_key = None
        self.hide()

    def refresh_view(self) -> None:
        workspace, snapshot = self._state.workspace, self._state.snapshot
        trainer, cache_key = self._state.trainer, (snapshot.profile.id, snapshot.training_digest)
        if trainer.taste and cache_key != self._cache_key and not trainer.runner.is_busy:
            self._cache_key = cache_key
            self._runner.start_job(
                lambda progress: compute_averages(workspace, snapshot, BinGroup, progress),
                self._show_averages,
            )

    def _show_averages(self, results: list[AverageFace]) -> None:
        """Display `results` without scores.

        Every average is smooth and regular, which by itself can raise its score.
        """
        self._averages = {average.group: average for average in results}
        self.setVisible(bool(results))
        for average in results:
            self.buttons[average.group].setIcon(QPixmap.fromImage(to_qimage(average.crop)))

    def _select_group(self, group: BinGroup) -> None:
        self.average_selected.emit(self._averages[group])
