"""The dialog in which the user confirms or corrects how ratings were parsed."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QPlainTextEdit, QWidget

from beautydesk.actions.ratings import PendingImport
from beautydesk.exchange.ratings_file import OutOfScaleError
from beautydesk.exchange.scales import COMMON_SCALES, Scale
from beautydesk.ui.widgets.controls import create_button, create_label
from beautydesk.ui.widgets.layout import STRETCH, create_column, create_panel, create_row
from beautydesk.ui.widgets.text import sanitise_text
from beautydesk.util.formatting import format_count


class ImportDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        result: PendingImport | OutOfScaleError,
        store_import: Callable[[PendingImport], object],
        reparse: Callable[[Scale], object] | None,
    ) -> None:
        """Display `result`. If `reparse` is None, the scale cannot be changed."""
        super().__init__(parent)
        self.setWindowTitle("Import ratings")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(560)
        self._store_import, self._reparse = store_import, reparse
        self._parsed = result if isinstance(result, PendingImport) else None
        if isinstance(result, PendingImport):
            title = f"Import {format_count(len(result.change.placements), 'rating')}?"
            scale_text, notes, scales = result.scale_note, result.notes, [result.scale]
        else:
            title = "Which scale are these ratings on?"
            scale_text, notes, scales = result.args[0], list(result.args[1:]), []

        self.scale_label = create_label(sanitise_text(scale_text), wrap=True)
        self.scale_box = QComboBox(editable=True)
        self.scale_box.setAccessibleName("Scale")
        self.scale_box.setMinimumWidth(120)
        self.scale_box.addItems([str(scale) for scale in dict.fromkeys([*scales, *COMMON_SCALES])])
        scale_panel = create_panel(
            create_row(create_label("From lowest to highest:"), self.scale_box, STRETCH)
        )
        details = QPlainTextEdit(
            sanitise_text("\n".join(notes)), readOnly=True, tabChangesFocus=True
        )
        details.setAccessibleName("Notes on the ratings")
        self.submit_button = create_button("Import", self._on_submit, role="primary")
        self.submit_button.setDefault(True)
        actions = create_row(STRETCH, create_button("Cancel", self.reject), self.submit_button)
        items = create_label(title, "title"), self.scale_label, scale_panel, details, actions
        self.setLayout(create_column(*items, margin=16, spacing=12))
        scale_panel.setVisible(reparse is not None)
        details.setVisible(bool(notes))
        self.scale_box.currentTextChanged.connect(self._update_button_text)
        self._update_button_text()

    def _is_scale_unchanged(self) -> bool:
        return self._parsed is not None and self.scale_box.currentText() == str(self._parsed.scale)

    def _update_button_text(self) -> None:
        self.submit_button.setText("Import" if self._is_scale_unchanged() else "Read on this scale")

    def _on_submit(self) -> None:
        if self._parsed and self._is_scale_unchanged():
            self._store_import(self._parsed)
        elif self._reparse:
            self._reparse(Scale.from_string(self.scale_box.currentText()))
        self.accept()
