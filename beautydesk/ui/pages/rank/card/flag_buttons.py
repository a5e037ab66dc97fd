"""The Pick and Reject buttons."""

import functools

from PySide6.QtWidgets import QPushButton, QWidget

from beautydesk.sorting.decisions import Flag
from beautydesk.ui.pages.rank.culler import Culler
from beautydesk.ui.widgets.controls import create_button
from beautydesk.ui.widgets.layout import create_row


class FlagButtons(QWidget):
    """Pick and Reject buttons. Clicking the checked one clears the flag."""

    def __init__(self, culler: Culler) -> None:
        super().__init__()
        self._culler = culler
        self._flag: Flag | None = None
        self.buttons = {
            Flag.PICK: self._create_button(Flag.PICK, "Pick", "flag-outline", "P"),
            Flag.REJECT: self._create_button(Flag.REJECT, "Reject", "close", "X"),
        }
        self.setLayout(create_row(*self.buttons.values(), spacing=6))

    def show_flag(self, flag: Flag | None) -> None:
        self._flag = flag
        for button_flag, flag_button in self.buttons.items():
            flag_button.setChecked(button_flag is flag)

    def _create_button(self, flag: Flag, text: str, icon: str, shortcut: str) -> QPushButton:
        tooltip = f"{shortcut}. A flag says nothing about a person’s looks"
        flag_button = create_button(
            text, functools.partial(self._toggle_flag, flag), icon, tooltip=tooltip
        )
        flag_button.setCheckable(True)
        return flag_button

    def _toggle_flag(self, flag: Flag) -> None:
        self._culler.set_flag(None if flag is self._flag else flag)
        self.show_flag(self._flag)
