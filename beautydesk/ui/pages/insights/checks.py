"""The section that compares the user's decisions with the model's held-out predictions."""

from collections.abc import Callable

import numpy as np
from PySide6.QtWidgets import QWidget

from beautydesk.actions.insights import MAX_DISAGREEMENTS, Overview
from beautydesk.ui.pages.insights.common import ScorePairRow, show_rank_agreement
from beautydesk.ui.state.thumbnails import ThumbnailCache
from beautydesk.ui.widgets.controls import create_bin_buttons, create_label
from beautydesk.ui.widgets.layout import create_card, create_column, create_panel, create_row
from beautydesk.ui.widgets.text import format_pair_accuracy

_SURPRISES_HINT = (
    "Its guess is beside your bin. If one was a slip, select it and give it another bin."
)
_NO_SURPRISES_HINT = "None. Every face is about where it would have put it."
_EXTREME_TITLES = (
    "Your top eight",
    "The model's top eight",
    "Your bottom eight",
    "The model's bottom eight",
)


class ChecksSection(QWidget):
    def __init__(self, thumbnails: ThumbnailCache, assign_bin: Callable[[int], object]) -> None:
        """`assign_bin` is called with a bin number to move the selected faces to that bin."""
        super().__init__()
        self._summary, self._moment_summary = create_label(wrap=True), create_label(wrap=True)
        self._extreme_rows = [ScorePairRow(thumbnails, name) for name in _EXTREME_TITLES]
        self.outliers = ScorePairRow(thumbnails, "Surprising decisions", ("Bin {:.0f}", "{:.1f}"))
        top, model_top, bottom, model_bottom = (
            create_column(create_label(name, "muted"), grid, spacing=2)
            for name, grid in zip(_EXTREME_TITLES, self._extreme_rows, strict=True)
        )
        self.outliers_hint = create_label(role="muted", wrap=True)
        self._outliers_panel = create_panel(
            create_column(self.outliers, create_bin_buttons(assign_bin))
        )
        outliers_card = create_card(
            create_label("Decisions that surprise the model", "heading"),
            self.outliers_hint,
            self._outliers_panel,
        )
        extremes_card = create_card(
            create_label("Top and bottom", "heading"),
            create_row(top, model_top, spacing=16),
            create_row(bottom, model_bottom, spacing=16),
        )
        self.setLayout(
            create_column(
                self._summary, self._moment_summary, outliers_card, extremes_card, spacing=12
            )
        )

    def show_overview(self, overview: Overview) -> None:
        held_out = overview.held_out
        summary = (
            f"Between the {overview.person_count:,} people that you sorted,"
            " the model agrees with you on"
            f" {format_pair_accuracy(overview.final_validation.accuracy)} that it has not seen."
        )
        self._summary.setText(summary)
        self._summary.setToolTip("")
        if (gamma := overview.starter_gamma) is not None:
            show_rank_agreement(self._summary, summary + " The starter taste {}.", gamma)
        self._moment_summary.setVisible(bool(overview.moment_validation))
        if overview.moment_validation:
            self._moment_summary.setText(
                "Between two photos of one person, where only the moment differs, it agrees"
                f" on {format_pair_accuracy(overview.moment_validation.accuracy)}."
            )
        sort_keys = (-held_out.own, -held_out.other, held_out.own, held_out.other)
        for grid, sort_key in zip(self._extreme_rows, sort_keys, strict=True):
            grid.show_faces(
                held_out, np.argsort(sort_key, kind="stable")[:MAX_DISAGREEMENTS].tolist()
            )
        self.outliers.show_faces(held_out, overview.outlier_indices)
        self._outliers_panel.setVisible(bool(overview.outlier_indices))
        self.outliers_hint.setText(
            _SURPRISES_HINT if overview.outlier_indices else _NO_SURPRISES_HINT
        )
