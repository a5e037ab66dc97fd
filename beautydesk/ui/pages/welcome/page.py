"""The welcome page: one card for each job, with buttons that lead straight to its result."""

import functools
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QFrame, QPushButton, QSizePolicy, QWidget

from beautydesk.ui.pages.page import Page
from beautydesk.ui.pages.welcome import illustrations
from beautydesk.ui.pages.welcome.illustrations import Canvas, Illustration
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.widgets import choosers
from beautydesk.ui.widgets.controls import create_button, create_label
from beautydesk.ui.widgets.dragging import accept_file_drop
from beautydesk.ui.widgets.layout import STRETCH, create_column, create_row
from beautydesk.util import resources

_MAX_CARD_WIDTH = 290
_ACTION_HEIGHT = 32
_FOOTNOTE = (
    "Nothing leaves this computer, and photos are never changed. For photos of adults.\n"
    "The samples are blends of people from the Face Research Lab London Set"
    " (DeBruine and Jones, CC BY 4.0)."
)

PathSlot = Callable[[Path], object]


class JobCard(QFrame):
    """A job's picture, title, description and actions."""

    def __init__(
        self, draw: Callable[[Canvas], None], title: str, description: str, *actions: QWidget
    ) -> None:
        super().__init__()
        self.on_directory_dropped: PathSlot | None = None
        """Receives a directory dropped on the card. If None, the window handles the drop."""
        description_label = create_label(description, "muted", wrap=True)
        description_label.setAlignment(Qt.AlignmentFlag.AlignTop)
        for action in actions:
            action.setAccessibleDescription(title)
            action.setMinimumHeight(_ACTION_HEIGHT)
        title_label = create_label(title, "heading", wrap=True)
        texts = create_column(title_label, (description_label, 1), spacing=4)
        buttons = create_column(*actions, spacing=6)
        self.setLayout(
            create_column(Illustration(draw), (texts, 1), buttons, spacing=10, margin=12)
        )
        self.setProperty("role", "card")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setMaximumWidth(_MAX_CARD_WIDTH)
        self.setAcceptDrops(True)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        paths = accept_file_drop(event)
        event.setAccepted(bool(self.on_directory_dropped and paths and paths[0].is_dir()))

    def dragMoveEvent(self, event: QDropEvent) -> None:
        accept_file_drop(event)

    def dropEvent(self, event: QDropEvent) -> None:
        if self.on_directory_dropped:
            self.on_directory_dropped(accept_file_drop(event)[0])


class WelcomePage(Page):
    def __init__(self, state: AppState) -> None:
        super().__init__(state, [])
        sort_card, best_photo_card = self._create_sort_card(), self._create_best_photo_card()
        cull_card, morph_card = self._create_cull_card(), self._create_morph_card()
        cards = sort_card, best_photo_card, cull_card, morph_card
        for card in (best_photo_card, cull_card):
            card.on_directory_dropped = state.rank_requested.emit
        card_row = create_row(STRETCH, *((card, 1000) for card in cards), STRETCH, spacing=12)
        title = create_label("What would you like to do?", "hero", centred=True)
        footnote = create_label(_FOOTNOTE, "muted", wrap=True, centred=True)
        self.set_contents(create_column(STRETCH, title, card_row, STRETCH, footnote, spacing=20))

    def refresh_view(self) -> None:
        """Do nothing: the page does not depend on the profile."""

    def _create_sort_card(self) -> JobCard:
        self.samples_button = create_button(
            "Try sample faces",
            lambda: self.state.add_directory(resources.SAMPLES_DIRECTORY),
            role="primary",
        )
        self.sort_button = self._create_directory_button(
            "Use my own…", "Faces to sort", self.state.add_directory
        )
        description = "Sort twenty faces, and everything else follows your taste."
        buttons = self.samples_button, self.sort_button
        return JobCard(illustrations.draw_sorting, "Teach my taste", description, *buttons)

    def _create_best_photo_card(self) -> JobCard:
        self.best_photo_button = self._create_directory_button(
            "From a folder…", "Photos of you", self.state.rank_requested.emit
        )
        self.video_button = self._create_chooser_button(
            "From a video…",
            lambda: choosers.choose_clip(self),
            lambda clip: self.state.stills_requested.emit([clip]),
        )
        description = "See which shots caught you best, and make a profile picture."
        buttons = self.best_photo_button, self.video_button
        return JobCard(illustrations.draw_best_photo, "Find my best photo", description, *buttons)

    def _create_cull_card(self) -> JobCard:
        self.cull_button = self._create_directory_button(
            "Open a folder…", "Photos of an event", self.state.rank_requested.emit
        )
        drop_hint = create_label("or drop it here", "muted", centred=True)
        description = "Keep everyone's best shots, without the blinks and the blur."
        actions = self.cull_button, drop_hint
        return JobCard(illustrations.draw_culling, "Cull an event", description, *actions)

    def _create_morph_card(self) -> JobCard:
        open_photo = self.state.path_requested.emit
        self.morph_button = self._create_chooser_button(
            "Open a photo…", lambda: choosers.choose_photo(self), open_photo
        )
        sample_path = resources.get_sample_path(illustrations.MORPH_SAMPLE_NUMBER)
        self.morph_sample_button = create_button(
            "Try this face", functools.partial(open_photo, sample_path)
        )
        description = "Slide a face towards your taste, or away from it."
        buttons = self.morph_button, self.morph_sample_button
        return JobCard(illustrations.draw_morphing, "Morph a face", description, *buttons)

    def _create_directory_button(self, text: str, title: str, slot: PathSlot) -> QPushButton:
        return self._create_chooser_button(
            text, lambda: choosers.choose_directory(self, title), slot
        )

    @staticmethod
    def _create_chooser_button(
        text: str, choose_path: Callable[[], Path | None], slot: PathSlot
    ) -> QPushButton:
        """Return a button that passes the result of `choose_path` to `slot`, unless it is None."""
        return create_button(text, lambda: (path := choose_path()) and slot(path))
