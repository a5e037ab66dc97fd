"""Cards that show a trait as a row of the user's faces, with the preferred end on the right."""

from PySide6.QtWidgets import QWidget

from beautydesk.actions.explain import TasteExplanation
from beautydesk.actions.insights import MAX_DISAGREEMENTS
from beautydesk.taste.traits.catalogue import TRAITS, Trait
from beautydesk.taste.traits.sentences import TraitPreference
from beautydesk.ui.pages.insights.common import CompactComboBox, FaceRow
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.thumbnails import ThumbnailCache
from beautydesk.ui.widgets.controls import create_label
from beautydesk.ui.widgets.layout import STRETCH, create_card, create_column, create_row
from beautydesk.ui.widgets.preferences import TraitMenuButton


class TraitRow(QWidget):
    def __init__(self, thumbnails: ThumbnailCache) -> None:
        super().__init__()
        self._left_label, self._right_label = create_label(role="muted"), create_label(role="muted")
        self._bins: list[int] = []
        self.grid = FaceRow(thumbnails, "", lambda index: ("", f"Bin {self._bins[index]}"))
        end_labels = create_row(self._left_label, STRETCH, self._right_label)
        end_labels.setContentsMargins(4, 0, 16, 0)  # Aligned with the images.
        self.setLayout(create_column(end_labels, self.grid, spacing=2))

    def show_trait(self, explanation: TasteExplanation, trait: Trait, direction: int = 1) -> None:
        """Display faces by `trait`: ascending if `direction` is 1, and descending if it is -1."""
        left_text, right_text = trait.format_label(-direction), trait.format_label(direction)
        self._left_label.setText(f"← {left_text}")
        self._right_label.setText(f"{right_text} →")
        self.grid.setAccessibleName(f"Your faces, from {left_text.lower()} to {right_text.lower()}")
        rows = explanation.sample_by_trait(trait, MAX_DISAGREEMENTS)[::direction]
        self.grid.set_faces([])
        self._bins = [explanation.bins[row] for row in rows]
        self.grid.set_faces([explanation.faces[row] for row in rows])
        self.setVisible(bool(rows))


class FindingCard(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self.heading = create_label(role="heading")
        self._strength = create_label(role="muted")
        self._caveat = create_label(role="muted", wrap=True)
        self.trait_row = TraitRow(state.thumbnails)
        self.preference_button = TraitMenuButton(state, TRAITS[0], "menu")
        title = create_row(self.heading, self._strength, STRETCH, self.preference_button)
        self.setLayout(create_column(create_card(title, self._caveat, self.trait_row)))

    def show_finding(self, explanation: TasteExplanation, finding: TraitPreference) -> None:
        self.heading.setText(finding.heading)
        self._strength.setText("as you said" if finding.is_stated else finding.strength)
        self.preference_button.set_trait(finding.trait)
        self._strength.setToolTip(f"Standardised regression coefficient: {finding.effect:+.2f}")
        self._caveat.setText(finding.caveat)
        self._caveat.setVisible(bool(finding.caveat))
        self.trait_row.show_trait(explanation, finding.trait, 1 if finding.effect > 0 else -1)
        self.show()


class OtherTraits(QWidget):
    """Displays the traits that have no significant effect, one at a time."""

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._explanation: TasteExplanation | None = None
        self._traits: list[Trait] = []
        self.trait_box = CompactComboBox("The trait to show", self._show_selected_trait)
        self.trait_row = TraitRow(state.thumbnails)
        self.preference_button = TraitMenuButton(state, TRAITS[0], "menu")
        heading = create_label("Other traits", "heading")
        hint = create_label("None of these counts by itself.", "muted")
        title = create_row(heading, hint, STRETCH, self.trait_box, self.preference_button)
        self.setLayout(create_column(create_card(title, self.trait_row)))

    def set_explanation(self, explanation: TasteExplanation | None) -> None:
        self._explanation = explanation
        self._traits = explanation.unreported_traits if explanation else []
        self.trait_box.replace_items([trait.topic.capitalize() for trait in self._traits])
        self.setVisible(bool(self._traits))
        self._show_selected_trait()

    def _show_selected_trait(self) -> None:
        if self._explanation and self._traits:
            trait = self._traits[self.trait_box.currentIndex()]
            self.trait_row.show_trait(self._explanation, trait)
            self.preference_button.set_trait(trait)
