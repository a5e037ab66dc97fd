import cv2
from PIL import Image
from PySide6.QtTest import QAbstractItemModelTester

from beautydesk.photos.sharing import Shape
from beautydesk.transfer.fit import Rejection
from beautydesk.ui.best_take.dialog import BestTakeDialog
from beautydesk.ui.state.page_id import PageId
from beautydesk.ui.widgets import choosers
from tests.helpers import read_pixels
from tests.transfer.takes import TakeFactory, measure_eye_error, write_take
from tests.ui.accessibility import find_unnamed_elements
from tests.ui.test_rank_page import open_rank_page

LEFT, RIGHT = 2, 41


def test_faces_are_chosen_compared_and_saved(
    launch, workspace, photo_directory, tmp_path, monkeypatch
):
    take_factory = TakeFactory(workspace)
    takes = take_factory.write_takes(photo_directory, [LEFT, RIGHT], [[LEFT], [RIGHT]])
    expected, all_points = take_factory.render_take([LEFT, RIGHT])
    write_take(photo_directory / "take-3.png", cv2.GaussianBlur(expected, (0, 0), 2.5))
    user = launch()
    rank = open_rank_page(user, photo_directory)
    user.click_on(rank.details.best_take_button)
    user.wait_until_idle()
    dialog = user.window.findChild(BestTakeDialog)
    table, model = dialog.table, dialog.model
    QAbstractItemModelTester(model, QAbstractItemModelTester.FailureReportingMode.Fatal)

    def click_cell(row, column):
        centre = table.visualRect(model.index(row, column)).center()
        user.click_on(table.viewport().mapToGlobal(centre))
        user.wait_until_idle()

    def get_chosen_columns():
        return [[model.is_chosen((p, t)) for t in model.takes].index(True) for p in model.persons]

    assert find_unnamed_elements(dialog) == []
    assert get_chosen_columns() == [1, 0]
    click_cell(0, 2)
    assert get_chosen_columns() == [1, 0]
    assert dialog.status_label.text() == f"Cannot use take-3.png: {Rejection.BLURRED}."

    user.press_keys("Left", "Left", "b")
    user.wait_until_idle()
    assert model.selection.base == model.takes[0]
    click_cell(0, 0)
    assert dialog.view.image == dialog.preview.before
    user.press_keys("Right", "space")
    user.wait_until_idle()
    assert dialog.view.image != dialog.preview.before
    user.press_keys("backslash", "z")
    assert dialog.view.image == dialog.preview.before
    assert dialog.view.framing.x < 0.5

    target = tmp_path / "square.jpg"
    monkeypatch.setattr(choosers, "choose_save_path", lambda *_: target)
    dialog.save_for_sharing(Shape.SQUARE)
    user.wait_until_idle()
    with Image.open(target) as image:
        assert image.width == image.height
    target = tmp_path / "best.png"
    user.press_keys("m")
    user.wait_until(lambda: user.window.current_page is PageId.MORPH)
    user.wait_until_idle()
    assert measure_eye_error(read_pixels(target), expected, all_points[0]) < 4
    assert (read_pixels(target) == read_pixels(takes[0]))[:, 380:].all()
