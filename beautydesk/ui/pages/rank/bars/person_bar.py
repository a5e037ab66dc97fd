"""The bar above one person's photos, which replaces the card."""

from PySide6.QtWidgets import QWidget

from beautydesk.ranking.listing import Listing, ListingEntry
from beautydesk.ui.pages.rank.card.flag_buttons import FlagButtons
from beautydesk.ui.pages.rank.culler import Culler
from beautydesk.ui.widgets.controls import ElidedLabel, Slot, create_button, create_label
from beautydesk.ui.widgets.layout import create_column, create_row
from beautydesk.util.formatting import format_count

_MOMENT_EXPLANATION = "By moment: expression, light, focus"


class PersonBar(QWidget):
    def __init__(self, culler: Culler, on_find_best: Slot, on_profile_picture: Slot) -> None:
        super().__init__()
        self.title_label = ElidedLabel("heading")
        self.flag_buttons = FlagButtons(culler)
        self.find_best_button = create_button(
            "Find their best",
            on_find_best,
            "scale-balance",
            tooltip="Choose between pairs of their photos (B)",
        )
        self.profile_picture_button = create_button(
            "Profile picture…",
            on_profile_picture,
            "account-circle-outline",
            "primary",
            "Cut a square from the selected photo",
        )
        explanation_label = create_label(_MOMENT_EXPLANATION, "muted", wrap=True)
        texts = create_column(self.title_label, explanation_label, spacing=0)
        buttons = self.find_best_button, self.flag_buttons, self.profile_picture_button
        self.setLayout(create_row((texts, 1), *buttons, spacing=6))

    def show_entry(self, listing: Listing, entry: ListingEntry) -> None:
        """Show the title of `listing`, and the flag of `entry`, which is the cursor's."""
        photo_count, featured_count = int(listing.visible_mask.sum()), listing.featured_count
        if listing.rows.is_open[:featured_count].any():  # Its takes are not the best photos.
            featured_count = 0
        text = format_count(photo_count, "photo")
        if 0 < featured_count < photo_count:
            text = f"The best {featured_count} of {text}"
        elif featured_count > 1:
            text += ", best first"
        person_ids = listing.ranking_state.person_ids[listing.person_mask].tolist()
        name = next(filter(None, map(listing.person_names.get, person_ids)), None)
        self.title_label.setText(f"{name} · {text}" if name else text)
        self.flag_buttons.show_flag(entry.flag)
        self.find_best_button.setVisible(int(listing.person_mask.sum()) > 1)
