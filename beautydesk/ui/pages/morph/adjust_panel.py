"""The card of manual adjustments: the sliders of the current mode, and the healing switch."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from beautydesk.actions.morph import Morph
from beautydesk.actions.morph_styles import MorphStyle, StyleKind
from beautydesk.morph.fields import MorphMode
from beautydesk.morph.parts import Part
from beautydesk.morph.settings import MorphSettings
from beautydesk.ui.pages.morph.per_pixel import PerPixelStrengths
from beautydesk.ui.pages.morph.sliders import NamedSliders
from beautydesk.ui.widgets.controls import Slot, create_button, create_label
from beautydesk.ui.widgets.layout import STRETCH, create_card, create_column, create_row
from beautydesk.ui.widgets.toggle import Toggle

PER_PIXEL_TITLES = {
    StyleKind.PIXELS: "Per pixel",
    StyleKind.PAPER_NETWORK: "Per pixel, 2010 network",
}


class AdjustPanel(QWidget):
    settings_changed = Signal(object, object)
    """Carries the new `MorphSettings`, and the control that is being moved or None."""

    def __init__(self, on_heal_toggled: Slot) -> None:
        super().__init__()
        self._settings = MorphSettings()
        self.named_sliders, self.per_pixel = NamedSliders(), PerPixelStrengths()
        self.named_sliders.offset_changed.connect(self._set_offset)
        self.per_pixel.strengths_changed.connect(self._set_strengths)
        self._method_label = create_label(role="muted")
        tooltip = "Click a spot on the picture to heal it, or a healed one to bring it back (H)"
        self.heal_toggle = Toggle("Heal spots by clicking", on_heal_toggled, tooltip=tooltip)
        self.reset_button = create_button(
            "Reset", self._reset_adjustments, tooltip="Back to where the style puts them"
        )
        heading = create_row(create_label("Adjust", "heading"), STRETCH, self.reset_button)
        controls = self._method_label, self.named_sliders, self.per_pixel, self.heal_toggle
        self.setLayout(create_column(create_card(heading, *controls)))

    def show_settings(
        self, morph: Morph | None, style: MorphStyle, settings: MorphSettings
    ) -> None:
        self._settings, is_natural = settings, style.mode == MorphMode.NATURAL
        self.named_sliders.setVisible(is_natural)
        self.per_pixel.setVisible(not is_natural)
        self._method_label.setVisible(not is_natural)
        if is_natural:
            positions = morph.path.get_slider_positions(settings.amount) if morph else {}
            self.named_sliders.show_settings(positions, settings)
        else:
            self._method_label.setText(PER_PIXEL_TITLES[style.kind])
            self.per_pixel.show_settings(settings)
        self.reset_button.setEnabled(settings.has_manual_adjustments)

    def _set_offset(self, part: Part, offset: float) -> None:
        offsets = {**self._settings.offsets, part: offset}
        nonzero_offsets = {name: value for name, value in offsets.items() if value}
        self.settings_changed.emit(
            self._settings._replace(offsets=nonzero_offsets), self.named_sliders.sliders[part]
        )

    def _set_strengths(self, luminance: float, chrominance: float) -> None:
        settings = self._settings._replace(luminance=luminance, chrominance=chrominance)
        # At amount 0, the strengths would have no visible effect.
        self.settings_changed.emit(settings.replace_amount(settings.amount or 1), self.per_pixel)

    def _reset_adjustments(self) -> None:
        self.settings_changed.emit(MorphSettings(self._settings.amount), None)
