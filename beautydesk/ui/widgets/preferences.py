"""Controls that state a preference for a trait, and the dialog that lists every trait."""

import functools
from collections.abc import Iterator

from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QLayout, QPushButton, QWidget

from beautydesk.sorting.decisions import StatedPreference
from beautydesk.taste.traits.catalogue import GROUP_NAMES, TRAITS, Trait
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.widgets import dialogs, theme
from beautydesk.ui.widgets.controls import (
    add_action,
    create_button,
    create_label,
    set_button_text,
    style_button,
)
from beautydesk.ui.widgets.layout import STRETCH, create_column, create_panel, create_row
from beautydesk.ui.widgets.menus import SEPARATOR, Command, MenuEntry, attach_menu
from beautydesk.ui.widgets.toggle import Toggle

TRAITS_BY_NAME = {trait.name: trait for trait in TRAITS}

_DIALOG_TITLE = "Say what you like"
_DIALOG_SIZE = 820, 0
_TRAIT_COLUMNS = (
    {
        "Expression and pose": "smile averted-gaze turned-head",
        "The photo": "bright-light black-and-white outdoors",
    },
    {
        "Hair": "facial-hair long-hair fair-hair red-hair curly-hair fringe bare-scalp heavy-brows",
    },
    {
        "Proportions": "wide-jaw long-face long-chin large-eyes wide-set-eyes high-brows"
        " wide-nose full-lips",
    },
    {"What is worn": "glasses make-up headwear jewellery"},
)
_ICONS = {
    StatedPreference.MORE: "arrow-up-bold",
    StatedPreference.LESS: "arrow-down-bold",
    StatedPreference.IGNORE: "cancel",
    None: "circle-medium",
}


def format_trait_name(trait: Trait) -> str:
    """Return the label of the high end of `trait`, without an article."""
    return trait.high_text.removeprefix("a ").removeprefix("an ").capitalize()


def set_preference(state: AppState, trait: Trait, preference: StatedPreference | None) -> None:
    """Store `preference` for `trait` as one undo step. None means auto."""
    state.apply_change(state.decisions.state_preferences({trait.name: preference}))
    state.status_message.emit(f"{format_trait_name(trait)}: {preference or 'auto'}")


class TraitMenuButton(QPushButton):
    """A button whose menu sets `trait` to more, less, ignore or auto."""

    def __init__(self, state: AppState, trait: Trait, role: str) -> None:
        super().__init__()
        self._state, self.trait = state, trait
        style_button(self, "", role=role)
        attach_menu(self, self._get_menu_entries)
        state.decisions_changed.connect(self.refresh_view)
        self.refresh_view()

    @property
    def preference(self) -> StatedPreference | None:
        return self._state.decisions.trait_preferences.get(self.trait.name)

    def set_trait(self, trait: Trait) -> None:
        self.trait = trait
        self.refresh_view()

    def refresh_view(self) -> None:
        """Show the current preference. Subclasses override this to show other text."""
        set_button_text(self, (self.preference or "auto").capitalize())
        self.setAccessibleName(f"{format_trait_name(self.trait)}: {self.preference or 'auto'}")
        self.setToolTip("Say how this should count")

    def _get_menu_entries(self) -> Iterator[MenuEntry]:
        trait = self.trait
        less_text = f"favour {trait.low_text}" if trait.low_text else f"mark down {trait.high_text}"
        for preference, text in (
            (StatedPreference.MORE, f"More: favour {trait.high_text}"),
            (StatedPreference.LESS, f"Less: {less_text}"),
            (StatedPreference.IGNORE, f"Ignore {trait.topic}"),
            (None, "Auto: learn it from my sorting"),
        ):
            if preference is None:
                yield SEPARATOR
            slot = functools.partial(set_preference, self._state, trait, preference)
            yield Command(text, slot, checked=preference is self.preference, exclusive=True)


class _TraitListButton(TraitMenuButton):
    """Shows the trait's name, followed by its preference if one is stated."""

    def refresh_view(self) -> None:
        super().refresh_view()
        self.setIcon(
            theme.get_icon(_ICONS[self.preference], "accent" if self.preference else "muted")
        )
        self.setText(self.accessibleName() if self.preference else format_trait_name(self.trait))


class IgnoreGroupsSwitch(QWidget):
    """Ignores all of `GROUP_NAMES`. Shows a hint while the taste depends strongly on one."""

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        tooltip = "Takes both out of every score that BeautyDesk predicts. Nobody is labelled"
        self.toggle = Toggle("Don’t go by sex or skin tone", self._store_setting, tooltip=tooltip)
        self.hint_label = create_label(
            "The scores go strongly by one of these. Turn this on if you did not mean that.",
            "muted",
            wrap=True,
        )
        self.setLayout(create_column(create_row(self.toggle, STRETCH), self.hint_label, spacing=2))
        state.decisions_changed.connect(self._refresh_view)
        state.trainer.evaluated.connect(self._refresh_view)
        self._refresh_view()

    def _refresh_view(self) -> None:
        is_ignored = all(name in self._state.decisions.trait_preferences for name in GROUP_NAMES)
        with QSignalBlocker(self.toggle):
            self.toggle.setChecked(is_ignored)
        self.hint_label.setVisible(self._state.trainer.correlates_with_groups and not is_ignored)

    def _store_setting(self) -> None:
        preference = StatedPreference.IGNORE if self.toggle.isChecked() else None
        settings = dict.fromkeys(GROUP_NAMES, preference)
        try:
            self._state.apply_change(self._state.decisions.state_preferences(settings))
        finally:  # Reverts the toggle if the write failed.
            self._refresh_view()


def create_preferences_button(
    state: AppState, text: str = f"{_DIALOG_TITLE}…", role: str = ""
) -> QPushButton:
    """Return a button that opens the dialog with every trait."""
    return create_button(text, lambda: show_preferences(state), "tune-variant", role)


def show_preferences(state: AppState) -> None:
    """Open the dialog with every trait. Each choice is stored immediately."""
    columns = ((_create_trait_column(state, groups), 1) for groups in _TRAIT_COLUMNS)
    trait_panel = create_panel(create_row(*columns, margin=12), "card")
    # The dialog is modal, so the main window's shortcuts are inactive.
    add_action(trait_panel, "Undo", state.undo_change, QKeySequence.StandardKey.Undo)
    add_action(trait_panel, "Redo", state.redo_change, "Ctrl+Shift+Z", "Ctrl+Y")
    hint = "Click a trait to ask for more or less of it, or to ignore it. Sorting teaches the rest."
    items = create_label(hint, "muted", wrap=True), trait_panel, IgnoreGroupsSwitch(state)
    dialogs.show_panel(state.window, _DIALOG_TITLE, *items, size=_DIALOG_SIZE)


def _create_trait_column(state: AppState, groups: dict[str, str]) -> QLayout:
    """Return a column of `groups`, which maps each heading to space-separated trait names."""
    sections = (
        create_column(
            create_label(heading, "heading"),
            *(_TraitListButton(state, TRAITS_BY_NAME[name], "line") for name in names.split()),
            spacing=4,
        )
        for heading, names in groups.items()
    )
    return create_column(*sections, STRETCH, spacing=14)
