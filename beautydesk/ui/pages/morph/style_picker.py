"""A column of thumbnails that show the current face beautified in each natural style."""

import functools
from collections.abc import Iterator

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import QEnterEvent, QImage, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QPushButton, QSizePolicy, QWidget

from beautydesk.actions.morph_styles import MorphStyle, StyleKind, list_natural_styles
from beautydesk.ui.pages.morph.controller import MorphController, MorphEntry
from beautydesk.ui.state.app_state import AppState
from beautydesk.ui.state.jobs import JobRunner, ignore_result
from beautydesk.ui.state.thumbnails import to_qimage
from beautydesk.ui.widgets import theme
from beautydesk.ui.widgets.controls import Slot, create_label, style_button
from beautydesk.ui.widgets.drawing import draw_rounded_image, stroke_rounded_rect
from beautydesk.ui.widgets.layout import STRETCH, create_column, create_row
from beautydesk.ui.widgets.menus import Command, create_menu_button
from beautydesk.ui.widgets.text import format_tooltip, sanitise_text
from beautydesk.util.progress import Progress

_WIDTH = 104
_FACE_REGION = np.s_[46:202, 34:190]  # Of the crop.
_RADIUS, _RING_MARGIN, _MIN_THUMBNAIL_SIDE = 8, 4, 32
_MENU_BUTTON_WIDTH = 20
_PENDING_OPACITY = 0.3
_TEXTS = {
    StyleKind.OWN_TASTE: ("My taste", "Follows what you have sorted and stated"),
    StyleKind.STARTER: ("Starter taste", "Follows the taste that every profile starts with"),
    StyleKind.RETOUCH: ("Skin and light", "Retouches the photo without reshaping the face"),
    StyleKind.OTHER_PROFILE: ("Another profile", "Follows the taste of the profile “{}”"),
}


class StylePicker(QWidget):
    style_selected = Signal(object)
    """Carries the clicked `MorphStyle`."""

    def __init__(self, state: AppState, controller: MorphController) -> None:
        super().__init__()
        self._state, self._controller = state, controller
        self._list_runner, self._thumbnail_runner = JobRunner(self), JobRunner(self)
        self._prefetch_runner = JobRunner(self)
        self._styles: list[MorphStyle] = []
        self._displayed_styles: dict[StyleKind, MorphStyle] = {}
        """One of `_styles` per tile. Only `OTHER_PROFILE` can have alternatives."""
        self._thumbnail_key: object = None
        """The face and the taste of `_thumbnails`."""
        self._thumbnails: dict[MorphStyle, QImage] = {}
        self._original = QImage()
        self.tiles = {
            kind: _Tile(title, functools.partial(self._select_kind, kind))
            for kind, (title, _) in _TEXTS.items()
        }
        self.profile_button = self._create_profile_button()
        self.setLayout(
            create_column(
                create_label("Style", "heading", centred=True),
                *((tile, 100) for tile in self.tiles.values()),
                STRETCH,
                spacing=2,
            )
        )
        self.setFixedWidth(_WIDTH)
        self.clear_view()
        controller.changed.connect(self._update_tiles)

    def clear_view(self) -> None:
        self._list_runner.cancel_job()
        self._set_styles([])

    def refresh_view(self) -> None:
        """List the styles again, since this profile or another may have changed."""
        workspace, snapshot = self._state.workspace, self._state.snapshot
        self._list_runner.start_job(
            lambda _: list_natural_styles(workspace, snapshot), self._set_styles
        )

    def enterEvent(self, event: QEnterEvent) -> None:
        """Finish the morphs that have thumbnails, so that a click displays one at once."""
        controller = self._controller
        if controller.current and not (controller.runner.is_busy or self._prefetch_runner.is_busy):
            source = controller.current.source
            loaders = [controller.create_morph_loader(source, style) for style in self._thumbnails]
            self._prefetch_runner.start_job(
                lambda progress: [load_morph(progress) for load_morph in loaders],
                on_error=ignore_result,
            )

    def _create_profile_button(self) -> QPushButton:
        """Return the drop-down button at the end of the other profile's title."""
        button = create_menu_button("", self._get_profile_commands, "chevron-down", "bare")
        button.setAccessibleName("Choose another profile’s taste")
        button.setToolTip(button.accessibleName())
        button.setStyleSheet("QPushButton { padding: 0; }")
        button.setFixedSize(_MENU_BUTTON_WIDTH, self.fontMetrics().height())
        self.tiles[StyleKind.OTHER_PROFILE].setLayout(
            create_column(STRETCH, create_row(STRETCH, button))
        )
        return button

    def _set_styles(self, styles: list[MorphStyle]) -> None:
        self._styles = styles
        retained = [style for style in self._displayed_styles.values() if style in styles]
        self._displayed_styles = {style.kind: style for style in (*styles[::-1], *retained)}
        self.setVisible(bool(styles))
        has_alternatives = len(styles) > len(self._displayed_styles)
        self.profile_button.setVisible(has_alternatives)
        self.tiles[StyleKind.OTHER_PROFILE].title_margin = has_alternatives * _MENU_BUTTON_WIDTH
        self._thumbnail_runner.cancel_job()
        self._update_tiles()

    def _get_profile_commands(self) -> Iterator[Command]:
        for style in self._styles:
            if style.profile:
                slot = functools.partial(self.style_selected.emit, style)
                is_current = style == self._controller.style
                yield Command(style.profile.name, slot, checked=is_current, exclusive=True)

    def _select_kind(self, kind: StyleKind) -> None:
        self.style_selected.emit(self._displayed_styles[kind])
        self._update_tiles()

    def _update_tiles(self) -> None:
        controller, entry = self._controller, self._controller.current
        if controller.style in self._styles:
            self._displayed_styles[controller.style.kind] = controller.style
        key = (entry.source, controller.training_digest) if entry else None
        if key != self._thumbnail_key:
            self._thumbnail_key, self._thumbnails = key, {}
            self._original = to_qimage(entry.source.crop[_FACE_REGION]) if entry else QImage()
            self._thumbnail_runner.cancel_job()
        for kind, tile in self.tiles.items():
            tile.setVisible(kind in self._displayed_styles)
            if style := self._displayed_styles.get(kind):
                tile.set_texts(*self._get_texts(style))
                tile.set_image(self._thumbnails.get(style), self._original)
                tile.setChecked(style == controller.style)
        # The displayed morph has priority for the CPU.
        if controller.runner.is_busy or not controller.finished_morph:
            self._thumbnail_runner.cancel_job()
            self._prefetch_runner.cancel_job()
        elif entry and not self._thumbnail_runner.is_busy:
            self._start_thumbnails(entry)

    def _get_texts(self, style: MorphStyle) -> tuple[str, str]:
        """Return the title and the tooltip of the tile of `style`."""
        if style.profile:
            return style.profile.name, _TEXTS[style.kind][1].format(style.profile.name)
        # The starter is not listed separately while it is the profile's own taste.
        if style.kind is StyleKind.OWN_TASTE and StyleKind.STARTER not in self._displayed_styles:
            return _TEXTS[StyleKind.STARTER]
        return _TEXTS[style.kind]

    def _start_thumbnails(self, entry: MorphEntry) -> None:
        renderers = {
            style: self._controller.create_preview_renderer(entry.source, style)
            for kind in self.tiles
            if (style := self._displayed_styles.get(kind)) and style not in self._thumbnails
        }

        def render_thumbnails(progress: Progress) -> Iterator[tuple[MorphStyle, QImage]]:
            for style, render_preview in renderers.items():
                yield style, to_qimage(render_preview(progress)[_FACE_REGION])

        def on_rendered(result: tuple[MorphStyle, QImage]) -> None:
            self._thumbnails.update([result])
            self._update_tiles()

        if renderers:
            # An error is reported in the caption if its style is selected.
            self._thumbnail_runner.start_job(render_thumbnails, on_rendered, ignore_result)


class _Tile(QPushButton):
    """A checkable thumbnail above its title, which shrinks to fit its height."""

    def __init__(self, title: str, slot: Slot) -> None:
        super().__init__()
        self._image, self.is_pending = QImage(), True
        self.title_margin = 0
        """The width on each side of the title that it must leave free."""
        style_button(self, "")
        self.setAccessibleName(title)
        self.setCheckable(True)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Maximum)
        self.clicked.connect(lambda: slot())

    def set_texts(self, title: str, tooltip: str) -> None:
        self.setAccessibleName(sanitise_text(title))
        self.setToolTip(format_tooltip(tooltip))

    def set_image(self, thumbnail: QImage | None, original: QImage) -> None:
        """Display `thumbnail` or, while that is None, a faint `original`."""
        self.is_pending = thumbnail is None
        self._image = original if thumbnail is None else thumbnail
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(_WIDTH, _WIDTH + self.fontMetrics().height())

    def minimumSizeHint(self) -> QSize:
        return QSize(_WIDTH, _MIN_THUMBNAIL_SIDE + self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics = self.fontMetrics()
        side = min(self.width(), self.height() - metrics.height())
        bounds = QRectF((self.width() - side) / 2, 0, side, side)
        title_rect = QRectF(0, side, self.width(), metrics.height())
        title = metrics.elidedText(
            self.accessibleName(), Qt.TextElideMode.ElideRight, _WIDTH - 2 * self.title_margin
        )
        colour = theme.get_colour("accent" if self.isChecked() else "foreground")
        with QPainter(self) as painter:
            painter.setPen(colour)
            painter.drawText(title_rect, Qt.AlignmentFlag.AlignCenter, title)
            if self.isChecked():
                ring = bounds.adjusted(1, 1, -1, -1)
                stroke_rounded_rect(painter, ring, QPen(colour, 2), _RADIUS + 3)
            if not self._image.isNull():
                painter.setOpacity(_PENDING_OPACITY if self.is_pending else 1)
                inner = bounds.adjusted(_RING_MARGIN, _RING_MARGIN, -_RING_MARGIN, -_RING_MARGIN)
                draw_rounded_image(painter, self._image, inner, _RADIUS)
