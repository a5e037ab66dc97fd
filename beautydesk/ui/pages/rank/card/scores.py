"""Widgets that show a photo's scores, and say what they mean."""

from collections.abc import Sequence

from PySide6.QtWidgets import QGridLayout, QWidget

from beautydesk.ranking.listing import ListingEntry
from beautydesk.ui.pages.rank.badges import UNSCORED_TEXT, format_file_name
from beautydesk.ui.widgets.controls import ElidedLabel, create_label
from beautydesk.ui.widgets.layout import create_column, create_row


def format_looks(entry: ListingEntry) -> str:
    """Return the user's bin for `entry`, or else its predicted taste score, with its name."""
    return f"Your bin {entry.bin}" if entry.bin else f"Looks {entry.taste:.1f}"


def format_moment(entry: ListingEntry) -> str:
    return f"Moment {entry.moment:.1f}"


class ScoreLine(QWidget):
    """The score that a photo is sorted by, beside its file name and a line of details."""

    def __init__(self) -> None:
        super().__init__()
        self.score_label = create_label(role="figure")
        self.name_label, self.details_label = ElidedLabel(""), ElidedLabel("muted")
        texts = create_column(self.name_label, self.details_label, spacing=0)
        self.setLayout(create_row(self.score_label, (texts, 1), spacing=10))

    def show_entry(
        self, entry: ListingEntry, score_texts: Sequence[str], position_text: str = ""
    ) -> None:
        """Show `entry` with `position_text`, followed by `score_texts` if it has a score."""
        details = [position_text, *(score_texts if entry.face.is_detected else [UNSCORED_TEXT])]
        self.score_label.setVisible(entry.face.is_detected)
        self.score_label.setText(f"{entry.sort_score:.1f}")
        self.name_label.setText(format_file_name(entry.face.path))
        self.details_label.setText(" · ".join(filter(None, details)))


class ScoreLegend(QWidget):
    """The two components of a score, each beside its meaning."""

    def __init__(self) -> None:
        super().__init__()
        self.looks_label, self.moment_label = (create_label(role="heading") for _ in range(2))
        layout = QGridLayout(self)
        layout.setHorizontalSpacing(8)
        layout.setVerticalSpacing(2)
        layout.setContentsMargins(3, 0, 0, 0)
        layout.setColumnStretch(1, 1)
        for row, (label, meaning) in enumerate(
            (
                (self.looks_label, "your taste in faces"),
                (self.moment_label, "how good a shot it is"),
            )
        ):
            layout.addWidget(label, row, 0)
            layout.addWidget(create_label(meaning, "muted", wrap=True), row, 1)

    def show_entry(self, entry: ListingEntry) -> None:
        self.looks_label.setText(format_looks(entry))
        self.moment_label.setText(format_moment(entry))
