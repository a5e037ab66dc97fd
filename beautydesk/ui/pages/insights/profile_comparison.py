"""The card that compares the open profile with another."""

from PySide6.QtWidgets import QWidget

from beautydesk.actions.insights import ProfileComparison, compare_profiles
from beautydesk.actions.profiles import list_profiles, load_snapshot
from beautydesk.ui.pages.insights.common import CompactComboBox, ScorePairRow, show_rank_agreement
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner
from beautydesk.ui.widgets.controls import create_label
from beautydesk.ui.widgets.layout import STRETCH, create_card, create_column, create_row
from beautydesk.util.errors import UserError
from beautydesk.util.progress import Progress


class ProfileComparisonCard(QWidget):
    def __init__(self, state: AppState, runner: JobRunner) -> None:
        super().__init__()
        self._state, self._runner = state, runner
        self._profile_box = CompactComboBox("The profile to compare with", self._start_comparison)
        self.summary_label = create_label(wrap=True)
        self.agreement_label = create_label(role="muted", wrap=True)
        self._differences = ScorePairRow(state.thumbnails, "Where you differ most", ("#{}", "#{}"))
        title = create_row(
            create_label("You and another profile", "heading"), STRETCH, self._profile_box
        )
        self.setLayout(
            create_column(
                create_card(title, self.summary_label, self.agreement_label, self._differences)
            )
        )
        state.profile_opened.connect(runner.cancel_job)

    def refresh_view(self) -> None:
        current = self._state.snapshot.profile
        self._profile_box.replace_items(
            [
                profile.name
                for profile in list_profiles(self._state.workspace)
                if profile.id != current.id
            ]
        )
        self._profile_box.setVisible(self._profile_box.count() > 0)
        self._start_comparison()

    def _start_comparison(self) -> None:
        snapshot, name = self._state.snapshot, self._profile_box.currentText()
        workspace = self._state.workspace
        self._differences.hide()
        self.summary_label.hide()
        self.agreement_label.setText(
            "" if name else "Add a second profile in the Profile menu to compare."
        )
        self.agreement_label.setToolTip("")

        def compute_comparison(progress: Progress) -> ProfileComparison:
            return compare_profiles(workspace, snapshot, load_snapshot(workspace, name), progress)

        if name:
            self._runner.start_job(compute_comparison, self._show_comparison, self._on_error)

    def _show_comparison(self, comparison: ProfileComparison) -> None:
        scores = comparison.scores
        self.summary_label.setText(comparison.sentence)
        self.summary_label.setVisible(bool(comparison.sentence))
        basis = (
            "that you both sorted" if comparison.uses_decisions else "as the two models score them"
        )
        template = (
            f"Their order {{}}, among {len(scores.faces):,} faces {basis}."
            " You differ most on these: your place for each is in bold, and theirs beside it."
        )
        show_rank_agreement(self.agreement_label, template, scores.compute_gamma())
        ranks = scores.to_ranks()
        self._differences.show_faces(ranks, ranks.find_disagreements())
        self._differences.show()

    def _on_error(self, error: UserError) -> None:
        self.agreement_label.setText(str(error))
