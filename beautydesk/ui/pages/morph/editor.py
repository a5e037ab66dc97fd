"""Apply the user's changes to the faces of the current photo."""

from PySide6.QtCore import QObject, Signal

from beautydesk.actions.morph_styles import MorphStyle
from beautydesk.analysis.face_source import FaceSource
from beautydesk.morph.settings import MorphSettings
from beautydesk.ui.pages.morph.controller import MorphController, OtherFacesProvider
from beautydesk.ui.pages.morph.face_chooser import FaceChooser
from beautydesk.ui.pages.morph.history import EditHistory, FaceEdit
from beautydesk.ui.state.app_state import AppState


class MorphEditor(QObject):
    """Records each change in the history, and opens the displayed face in its style."""

    changed = Signal()
    """Emitted when the user changes an edit, or undoes a change."""
    others_changed = Signal(object)
    """Carries a new `OtherFacesProvider`, when the photo's other faces must be rendered again."""

    def __init__(
        self, state: AppState, controller: MorphController, face_chooser: FaceChooser
    ) -> None:
        super().__init__(controller)
        self._state, self._controller, self._face_chooser = state, controller, face_chooser
        self._history = EditHistory(self)
        self._displayed_others: object = None
        controller.changed.connect(self._update_others)
        face_chooser.faces_changed.connect(self._update_others)

    @property
    def edit(self) -> FaceEdit:
        """The edit of the displayed face."""
        entry = self._controller.current
        return self._history.get_edit(entry.source.face.key if entry else "")

    @property
    def settings(self) -> MorphSettings:
        return self.edit.settings

    def clear_edits(self, default_style: MorphStyle) -> None:
        self._history.clear_edits(default_style)
        self._controller.clear_morphs()

    def open_source(self, source: FaceSource) -> None:
        """Display the face `source`.

        A new photo inherits the current style. One reached by browsing also inherits the amount.
        """
        previous, key = self._controller.current, source.face.key
        if not (previous and previous.source.face.digest == source.face.digest):
            style, settings = self.edit
            inherited_edits = {key: FaceEdit(style, MorphSettings(settings.amount))}
            self._history.begin_photo(
                style, inherited_edits if self._face_chooser.is_browsing else {}
            )
        self._state.run_when_model_ready(
            lambda: self._controller.open_morph(source, self._history.get_edit(key).style)
        )

    def set_settings(self, settings: MorphSettings, control: object = None) -> None:
        """Set the displayed face's `settings`.

        Consecutive changes from the same `control` are merged into one undo step.
        """
        self._update_edit(self.edit._replace(settings=settings))
        self._history.record_step(control)

    def set_amount(self, amount: float, control: object = None) -> None:
        self.set_settings(self.settings.replace_amount(amount), control)

    def preview_amount(self, amount: float) -> None:
        """Set `amount` without an undo step."""
        self._update_edit(self.edit._replace(settings=self.settings.replace_amount(amount)))

    def reset_settings(self) -> None:
        self.set_settings(MorphSettings())

    def set_style(self, style: MorphStyle) -> None:
        """Select `style`. At amount 0, where all styles are equal, also beautify.

        The named sliders' offsets are dropped, because they are relative to the previous style.
        """
        offsets = self.settings.offsets if style == self.edit.style else {}
        settings = self.settings._replace(amount=self.settings.amount or 1, offsets=offsets)
        self._update_edit(FaceEdit(style, settings))
        self._history.record_step()

    def apply_to_all_adults(self) -> None:
        """Give every adult in the photo the displayed face's edit. Each keeps its own spots."""
        style, shared = self.edit
        for source in self._face_chooser.adults:
            previous = self._history.get_edit(source.face.key).settings
            settings = shared._replace(
                healed_spots=previous.healed_spots, preserved_spots=previous.preserved_spots
            )
            self._history.update_edits({source.face.key: FaceEdit(style, settings)})
        self._history.record_step()
        self._update_others()

    def step_history(self, offset: int) -> bool:
        """Undo if `offset` is -1, or redo if it is 1. Return whether there was such a step."""
        if (changed_keys := self._history.move_cursor(offset)) is None:
            return False
        if len(changed_keys) == 1:  # Otherwise the change would not be visible.
            self._face_chooser.select_face(changed_keys[0])
        self._update_others()
        self._update_edit(self.edit)
        return True

    def create_others_provider(self) -> OtherFacesProvider:
        return self._controller.create_others_provider(self._get_other_edits())

    def _update_edit(self, edit: FaceEdit) -> None:
        if entry := self._controller.current:
            self._history.update_edits({entry.source.face.key: edit})
            if edit.style != self._controller.style:
                self._controller.open_morph(entry.source, edit.style)
        self.changed.emit()

    def _get_other_edits(self) -> list[tuple[FaceSource, FaceEdit]]:
        entry, adults = self._controller.current, self._face_chooser.adults
        if not entry or entry.source not in adults:
            return []
        edits = ((source, self._history.get_edit(source.face.key)) for source in adults)
        return [
            (source, edit)
            for source, edit in edits
            if source != entry.source and not edit.settings.is_original
        ]

    def _update_others(self) -> None:
        others = self._controller.current, self._get_other_edits()
        if others != self._displayed_others:
            self._displayed_others = others
            self.others_changed.emit(self.create_others_provider())
