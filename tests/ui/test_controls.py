import pytest
from PySide6.QtCore import QPoint, Qt

from beautydesk.ui.widgets.controls import create_slider


@pytest.mark.parametrize("role", ["", "main"])
def test_press_anywhere_on_slider_starts_drag(user, role):
    slider = create_slider("Amount", -100, 100, 0, lambda: None, role)
    slider.setParent(user.window)
    slider.resize(160, 32)
    slider.show()
    for x in range(slider.width()):
        slider.setValue(15)
        user.qtbot.mousePress(slider, Qt.MouseButton.LeftButton, pos=QPoint(x, 16))
        assert slider.isSliderDown(), x
        user.qtbot.mouseRelease(slider, Qt.MouseButton.LeftButton, pos=QPoint(x, 16))
        assert slider.value() == pytest.approx(x / 159 * 200 - 100, abs=25)
