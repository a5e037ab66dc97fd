"""The section that describes the taste in text and illustrates it with the user's faces."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from beautydesk.actions.evaluate import has_enough_faces
from beautydesk.actions.explain import TasteExplanation
from beautydesk.ui.pages.insights.average_faces import AverageFaces
from beautydesk.ui.pages.insights.profile_comparison import ProfileComparisonCard
from beautydesk.ui.pages.insights.trait_cards import FindingCard, OtherTraits
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.ui.widgets.controls import create_label
from beautydesk.ui.widgets.layout import STRETCH, create_column, create_panel, create_row
from beautydesk.ui.widgets.preferences import IgnoreGroupsSwitch, create_preferences_button
from beautydesk.util.formatting import format_count


class ExplanationSection(QWidget):
    def __init__(self, state: AppState, create_runner: Callable[[], JobRunner]) -> None:
        super().__init__()
        self._state = state
        self.summary_label = create_label(role="title", wrap=True)
        self.summary_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._basis_label = create_label(role="muted", wrap=True)
        self.averages = AverageFaces(state, create_runner())
        self.cards: list[FindingCard] = []
        self._card_column = create_column(spacing=12)
        self.other_traits = OtherTraits(state)
        self.profile_comparison = ProfileComparisonCard(state, create_runner())
        self.preferences_button = create_preferences_button(state)
        self.groups_switch = IgnoreGroupsSwitch(state)
        self._controls = create_panel(
            create_column(create_row(self.preferences_button, STRETCH), self.groups_switch)
        )
        text = create_column(self.summary_label, self._basis_label, STRETCH, self._controls)
        summary_card = create_panel(
            create_row((text, 1), self.averages, margin=16, spacing=24), "card"
        )
        items = summary_card, self._card_column, self.other_traits, self.profile_comparison
        self.setLayout(create_column(*items, spacing=12))

    def show_explanation(self, explanation: TasteExplanation | None) -> None:
        """Display `explanation`, which is None for a profile that does not use the vision model."""
        is_evaluable = has_enough_faces(self._state.snapshot)
        for widget in (self.averages, self.profile_comparison):
            widget.setVisible(is_evaluable)
            if is_evaluable:
                widget.refresh_view()
        self.other_traits.set_explanation(explanation)
        self._controls.setVisible(explanation is not None)
        for finding_card in self.cards[len(explanation.effects) if explanation else 0 :]:
            finding_card.hide()
        if explanation is None:
            self.summary_label.setText("Words need the vision model.")
            self._basis_label.setText("Choose “Use the vision model” in the Profile menu.")
            return
        self.summary_label.setText(explanation.sentence)
        self._basis_label.setText(_format_basis(explanation))
        while len(self.cards) < len(explanation.effects):
            self.cards.append(FindingCard(self._state))
            self._card_column.addWidget(self.cards[-1])
        for finding_card, finding in zip(self.cards, explanation.effects, strict=False):
            finding_card.show_finding(explanation, finding)

    def clear_view(self) -> None:
        self.averages.clear_view()
        self.other_traits.set_explanation(None)


def _format_basis(explanation: TasteExplanation) -> str:
    if not explanation.effects:
        return "A trait is named only when your decisions support it. Sorting more faces helps."
    if not explanation.faces:
        return "From what you said. Sort some faces, and it learns the rest."
    source = f"{format_count(len(explanation.faces), 'face')} that you sorted"
    if any(finding.is_stated for finding in explanation.effects):
        return f"From what you said, and {source}."
    return f"From {source}."
