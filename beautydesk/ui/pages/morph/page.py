"""The Morph page: one face, and a slider from beastified through original to beautified."""

import functools
from collections.abc import Iterator, Sequence
from typing import ClassVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent, QKeyEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from beautydesk.actions.morph_photo import MorphedFace
from beautydesk.actions.morph_styles import MorphStyle, get_default_style
from beautydesk.analysis.face_source import FaceSource
from beautydesk.culling.exclusion_rules import Exclusion
from beautydesk.faces.face import Face
from beautydesk.morph.fields import MorphMode
from beautydesk.morph.settings import MorphSettings
from beautydesk.ui.pages.morph import saving
from beautydesk.ui.pages.morph.adjust_panel import PER_PIXEL_TITLES, AdjustPanel
from beautydesk.ui.pages.morph.averages import AverageFaces
from beautydesk.ui.pages.morph.controller import MorphController
from beautydesk.ui.pages.morph.editor import MorphEditor
from beautydesk.ui.pages.morph.face_chooser import FaceChooser
from beautydesk.ui.pages.morph.header import Header
from beautydesk.ui.pages.morph.renderer import ViewMode, ViewState
from beautydesk.ui.pages.morph.viewer import MorphViewer
from beautydesk.ui.pages.page import EmptyState, Page, ViewStack
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.ui.widgets import choosers, dialogs
from beautydesk.ui.widgets.controls import add_action, create_button
from beautydesk.ui.widgets.exclusions import ExclusionsButton
from beautydesk.ui.widgets.layout import STRETCH, create_column, create_row, create_scroll_area
from beautydesk.ui.widgets.menus import SEPARATOR, Command, MenuEntry, Submenu
from beautydesk.util.arrays import Array

_HELP_TEXT = "Press M on any face in Sort or Rank, or drop a photo on this window."
_PANEL_WIDTH = 264


class MorphPage(Page):
    OTHER_SHORTCUTS: ClassVar = {
        "Move the slider": "Left, Right",
        "Play": "Space",
        "Hold for the original": "O",
        "Pan, once Tab has reached the picture": "Shift+arrows",
    }

    def __init__(self, state: AppState) -> None:
        super().__init__(state, [state.trainer.taste_changed])
        self._view_state = ViewState()
        self._preview_runner = JobRunner(self)
        self.controller = MorphController(state, self.create_status_runner())
        self.face_chooser = FaceChooser(state, self.create_status_runner())
        self.editor = MorphEditor(state, self.controller, self.face_chooser)
        self.header = Header(self._get_save_commands, self._get_more_entries)
        self.viewer = MorphViewer(state, self.controller, self.create_status_runner())
        self.adjust_panel = AdjustPanel(self._on_heal_toggled)
        self.averages = AverageFaces(state)
        self._exclusions_button = ExclusionsButton(state)
        self._open_button = create_button(
            "Open a photo…", self.choose_photo, "image-outline", "primary"
        )
        self.empty_state = EmptyState(self._open_button, self._exclusions_button)
        self._editor_layout = create_column(
            self.header, (create_row((self.viewer, 1), self._create_side_panel(), spacing=12), 1)
        )
        self._body = ViewStack(self.empty_state, self._editor_layout)
        self.set_contents(self._body)
        self._connect_signals()
        self._add_shortcuts()
        self._clear_view()

    @property
    def settings(self) -> MorphSettings:
        """The settings of the displayed face."""
        return self.editor.settings

    def choose_photo(self) -> None:
        if photo := choosers.choose_photo(self):
            self.face_chooser.open_photo(photo)

    def set_amount(self, amount: float) -> None:
        self.editor.set_amount(round(amount, 2))

    def save_copies(self, faces: Sequence[Face]) -> None:
        """Apply the current style and settings to `faces` and save copies of their photos."""
        if self.settings.clear_spots().is_original:
            hint = "Press M on one face and set its sliders. Then come back for the others."
            dialogs.show_warning(
                self.state.window, "There are no morph settings to apply yet.", hint
            )
        else:
            saving.save_copies(self.state, faces, self.editor.edit)

    def refresh_view(self) -> None:
        self.averages.refresh_view()
        self.viewer.style_picker.refresh_view()
        if self.controller.current:
            self._open_source(self.controller.current.source)
        elif (keys := self.state.decisions.binned_keys) and not self.face_chooser.has_request:
            self.face_chooser.open_face(self.state.snapshot.faces_by_key[keys[-1]])

    def undo_change(self) -> None:
        self._step_history(-1, "There is nothing to undo in this morph.")

    def redo_change(self) -> None:
        self._step_history(1, "There is nothing to redo in this morph.")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Handle O, and Space: as a shortcut, that would not reach a focused button."""
        is_press = event.type() == QKeyEvent.Type.KeyPress
        if event.key() == Qt.Key.Key_O and not event.isAutoRepeat():
            self._show_state(self._view_state._replace(is_original_held=is_press))
        elif event.key() == Qt.Key.Key_Space and is_press and not event.isAutoRepeat():
            self.viewer.start_playback()
        else:
            event.ignore()

    keyReleaseEvent = keyPressEvent

    def hideEvent(self, event: QHideEvent) -> None:
        if self._view_state.is_original_held:  # The key release event will go to another page.
            self._show_state(self._view_state._replace(is_original_held=False))

    def _create_side_panel(self) -> QWidget:
        cards = create_column(self.face_chooser, self.adjust_panel, self.averages, STRETCH)
        cards.setContentsMargins(0, 0, 4, 0)  # Space for the scroll bar.
        scroll_area = create_scroll_area(cards)
        scroll_area.setFixedWidth(_PANEL_WIDTH)
        scroll_area.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Ignored)
        return scroll_area

    def _connect_signals(self) -> None:
        editor, header, viewer = self.editor, self.header, self.viewer
        self.state.profile_opened.connect(self._clear_view)
        self.controller.changed.connect(self._on_controller_changed)
        editor.changed.connect(self._on_edit_changed)
        editor.others_changed.connect(viewer.renderer.set_others_provider)
        self.face_chooser.face_selected.connect(self._open_source)
        self.face_chooser.all_excluded.connect(self._on_all_excluded)
        self.face_chooser.apply_to_all_button.clicked.connect(self._apply_to_all_adults)
        self.averages.average_selected.connect(self._open_average)
        self.adjust_panel.settings_changed.connect(editor.set_settings)
        header.photo_step_requested.connect(self.face_chooser.open_adjacent_photo)
        header.split_button.clicked.connect(lambda: self._toggle_mode(ViewMode.SPLIT))
        header.whole_photo_button.clicked.connect(self._show_whole_photo)
        header.resume_button.clicked.connect(self.refresh_view)
        viewer.style_picker.style_selected.connect(editor.set_style)
        viewer.amount_requested.connect(self.set_amount)
        viewer.filmstrip.slider_moved.connect(
            lambda amount: editor.set_amount(amount, viewer.slider)
        )
        viewer.player.amount_changed.connect(editor.preview_amount)
        viewer.player.stopped.connect(lambda: self.set_amount(self.settings.amount))
        viewer.split_view.whole_photo_requested.connect(self._show_whole_photo)
        viewer.renderer.point_clicked.connect(self._on_image_clicked)

    def _add_shortcuts(self) -> None:
        add_action(self, "Previous photo", self.header.previous_button.click, "PgUp", "Ctrl+Left")
        add_action(self, "Next photo", self.header.next_button.click, "PgDown", "Ctrl+Right")
        add_action(self, "Back to the original", self.editor.reset_settings, "0")
        add_action(self, "Heal spots", self.adjust_panel.heal_toggle.toggle, "H")
        add_action(self, "Before and after", self.header.split_button.click, "B")
        add_action(self, "Zoom in", self.viewer.split_view.zoom_in, "+", "=")
        add_action(self, "Zoom out", self.viewer.split_view.zoom_out, "-")
        for text, key in (("Save the photo", saving.SAVE_SHORTCUT), ("Copy", saving.COPY_SHORTCUT)):
            add_action(self, text, functools.partial(self._run_save_shortcut, key), key)

    def _get_more_entries(self) -> Iterator[MenuEntry]:
        view = self.viewer.split_view
        yield Command("Open a photo…", self.choose_photo, "Ctrl+Shift+O")
        yield SEPARATOR
        yield Command("Reach a score", self.viewer.score_field.setFocus)
        yield Command("Back to the original", self.editor.reset_settings, "0")
        yield Command("Zoom in", view.zoom_in, "+")
        yield Command("Zoom out", view.zoom_out, "-")
        yield SEPARATOR
        yield Command(
            "What the model sees",
            functools.partial(self._toggle_mode, ViewMode.REGIONS),
            checked=self._view_state.mode == ViewMode.REGIONS,
        )
        yield Submenu("Method", self._get_method_commands())

    def _get_method_commands(self) -> Iterator[Command]:
        current = self.editor.edit.style
        natural = current if current.mode == MorphMode.NATURAL else MorphStyle()
        titles = {natural: "Natural"} | {
            MorphStyle(kind): title for kind, title in PER_PIXEL_TITLES.items()
        }
        for style, title in titles.items():
            yield Command(
                title,
                functools.partial(self.editor.set_style, style),
                enabled=self.state.feature_kind.uses_vision_model,
                checked=style == current,
                exclusive=True,
            )

    def _get_save_commands(self) -> list[Command | None]:
        if not (morph := self.controller.finished_morph):
            return []
        current, get_others = (
            MorphedFace(morph, self.settings),
            self.editor.create_others_provider(),
        )
        return saving.create_save_commands(self.state, current, get_others, self._preview_runner)

    def _run_save_shortcut(self, shortcut: str) -> None:
        for command in self._get_save_commands():
            if command and command.shortcut == shortcut:
                command.slot()

    def _open_source(self, source: FaceSource) -> None:
        previous = self.controller.current
        if not (previous and previous.source == source):
            self.viewer.player.stop_playback()
            self.viewer.split_view.zoom_to_fit()
            self.header.show_source(source)
        if not (previous and previous.source.face.digest == source.face.digest):
            self._show_whole_photo(False)
        self.editor.open_source(source)

    def _open_average(self, average: FaceSource) -> None:
        self.face_chooser.clear_view()
        self._open_source(average)

    def _on_all_excluded(self, exclusions: list[Exclusion]) -> None:
        self.controller.clear_morphs()
        self._exclusions_button.set_exclusions(exclusions)
        self.empty_state.set_message(
            "No face to morph", f"Left out: {exclusions[0].message}. {_HELP_TEXT}"
        )

    def _clear_view(self) -> None:
        self.face_chooser.clear_view()
        self.averages.clear_view()
        self.viewer.style_picker.clear_view()
        self.editor.clear_edits(get_default_style(self.state.snapshot.profile))
        self._exclusions_button.set_exclusions([])
        self.empty_state.set_message("Choose a face", _HELP_TEXT)

    def _step_history(self, offset: int, empty_message: str) -> None:
        if not self.editor.step_history(offset):
            self.state.status_message.emit(empty_message)

    def _apply_to_all_adults(self) -> None:
        self.editor.apply_to_all_adults()
        self._show_whole_photo(True)

    def _show_whole_photo(self, is_requested: bool) -> None:
        """Display the whole photo if `is_requested` and it is available, or else the head."""
        entry, view = self.controller.current, self.viewer.split_view
        is_whole_photo = bool(is_requested and entry and entry.source.has_photo())
        self.header.whole_photo_button.setChecked(is_whole_photo)
        if is_whole_photo != view.is_whole_photo:
            view.is_whole_photo = is_whole_photo
            view.zoom_to_fit()
            self.viewer.renderer.load_composites()

    def _toggle_mode(self, mode: ViewMode) -> None:
        next_mode = ViewMode.MORPH if self._view_state.mode == mode else mode
        self._show_state(self._view_state._replace(mode=next_mode))

    def _on_heal_toggled(self) -> None:
        if self.adjust_panel.heal_toggle.isChecked():
            self._show_whole_photo(False)
            self._show_state(self._view_state._replace(is_healing=True, mode=ViewMode.MORPH))
        else:
            self._show_state(self._view_state._replace(is_healing=False))

    def _on_image_clicked(self, crop_point: Array) -> None:
        """Select the face at `crop_point` in the whole-photo view, or else toggle healing there."""
        if self.viewer.split_view.is_whole_photo:
            self.face_chooser.select_face_at(crop_point)
        elif self._view_state.is_healing and (morph := self.controller.morph):
            self.editor.set_settings(morph.toggle_spot(self.settings, crop_point))

    def _on_controller_changed(self) -> None:
        controller = self.controller
        needs_focus = self.isVisible() and controller.current and not self.viewer.isVisible()
        self._body.show_view(self._editor_layout if controller.current else self.empty_state)
        self.focus_target = self.viewer.slider if controller.current else self._open_button
        if needs_focus:
            self.reset_focus()
        is_finished = controller.finished_morph is not None
        is_cancelled = not (is_finished or controller.runner.is_busy or controller.error_text)
        self.header.show_progress(is_finished, is_cancelled)
        self._show_state(self._view_state)

    def _on_edit_changed(self) -> None:
        if self._view_state.mode == ViewMode.REGIONS:  # That mode would not show the change.
            self._view_state = self._view_state._replace(mode=ViewMode.MORPH)
        self._show_state(self._view_state)

    def _show_state(self, view_state: ViewState) -> None:
        """Display `view_state`, with the editor's current settings."""
        self._view_state = view_state._replace(settings=self.settings)
        self.header.split_button.setChecked(view_state.mode == ViewMode.SPLIT)
        self.adjust_panel.show_settings(self.controller.morph, *self.editor.edit)
        self.viewer.show_state(self._view_state)
