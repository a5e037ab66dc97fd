import numpy as np
import pytest
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QImage

from beautydesk.ui.pages.morph.split_view import SplitView
from beautydesk.ui.state.thumbnails import to_qimage
from beautydesk.ui.widgets.zoom_view import Framing, ZoomView


@pytest.fixture
def view(qtbot):
    zoom_view = ZoomView("Picture")
    qtbot.addWidget(zoom_view)
    zoom_view.resize(300, 200)
    stripes = np.zeros((900, 1200, 3), np.uint8)
    stripes[:, ::2] = 255
    zoom_view.set_image(to_qimage(stripes))
    return zoom_view


def sample_red_levels(view):
    screenshot = view.grab().toImage()
    return {screenshot.pixelColor(x, 100).red() for x in range(100, 200)}


def test_actual_size_shows_each_pixel_and_the_fitted_view_does_not_alias(view):
    assert all(abs(level - 127) < 30 for level in sample_red_levels(view))
    view.set_zoom(view.actual_zoom, QPointF(131.3, 77.7))
    assert sample_red_levels(view) == {0, 255}


def test_zoom_keeps_point_under_pointer(view):
    def to_relative_position(point):
        rect = view.get_image_rect()
        return (point.x() - rect.left()) / rect.width(), (point.y() - rect.top()) / rect.height()

    point = QPointF(200, 60)
    before = to_relative_position(point)
    view.set_zoom(3, point)
    assert to_relative_position(point) == pytest.approx(before)


def test_pan_is_clamped_at_edge_and_reverses_immediately(view):
    view.set_zoom(3)
    view.pan_image(QPointF(5000, 5000))
    assert view.get_image_rect().contains(QRectF(view.rect()))
    view.pan_image(QPointF(-10, 0))
    assert view.get_image_rect().left() == pytest.approx(-10)


def test_downscaled_image_keeps_framing_and_actual_zoom(view):
    view.set_framing(Framing(3, 0.3, 0.6))
    before = view.get_image_rect(), view.actual_zoom
    view.set_image(QImage(120, 90, QImage.Format.Format_RGB32), QSizeF(1200, 900))
    assert (view.get_image_rect(), view.actual_zoom) == before


def test_macos_arrow_keys_move_divider(qtbot):
    qtbot.addWidget(view := SplitView())
    view.set_split(0.5)
    qtbot.keyClick(view, Qt.Key.Key_Left, Qt.KeyboardModifier.KeypadModifier)
    assert view.split < 0.5
