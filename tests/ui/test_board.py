"""The board of bins: its layout, and moving faces on it by mouse and keyboard."""

import math

from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import QPoint, Qt, QTimer

from beautydesk.sorting.order import compute_preference_list
from beautydesk.ui.pages.sort.board_layout import (
    BIN_PADDING,
    compute_equal_layout,
    compute_fitted_layout,
)
from beautydesk.ui.state.page_id import PageId
from tests.helpers import create_sorted_profile
from tests.ui.driver import get_cell_point, to_global_point


def count_required_pixels(face_counts, layout):
    """Return the height that the fullest bin of `layout` needs."""
    cell_size, widths = layout
    return cell_size * max(
        math.ceil(count / max(1, (width - BIN_PADDING) // cell_size))
        for count, width in zip(face_counts, widths, strict=True)
    )


def count_faces_per_bin(bin_indices):
    return [bin_indices.count(index) for index in range(10)]


def add_to_selection(user, point):
    click = "mousemove", *point.toTuple(), "click", 1
    user.run_xdotool("keydown", "ctrl", *click, "keyup", "ctrl", "sleep", 0.5)


def get_drop_marks(board):
    """Return the insertion index of each bin that displays a highlight or an insertion mark."""
    return {
        number: bin.grid.insertion_index
        for number, bin in board.bins.items()
        if bin.is_highlighted or bin.grid.insertion_index is not None
    }


@given(st.lists(st.integers(0, 9), min_size=100, max_size=100))
def test_fitted_layout_displays_every_face_however_distributed(bin_indices):
    for face_count, width, height in ((30, 789, 390), (100, 1365, 690)):
        face_counts = count_faces_per_bin(bin_indices[:face_count])
        layout = compute_fitted_layout(face_counts, width, height)
        assert sum(layout.bin_widths) == width
        assert count_required_pixels(face_counts, layout) <= height


@given(
    st.lists(st.integers(0, 2000), min_size=10, max_size=10),
    st.integers(573, 3800),
    st.integers(70, 2000),
)
def test_layouts_fill_the_width_with_a_bounded_cell_count(face_counts, width, height):
    equal = compute_equal_layout(face_counts, width, height)
    assert max(equal.bin_widths) - min(equal.bin_widths) <= 1
    for layout in (equal, compute_fitted_layout(face_counts, width, height)):
        assert sum(layout.bin_widths) == width
        visible_cell_count = sum(
            min(count, (bin_width - BIN_PADDING) // layout.cell_size * height // layout.cell_size)
            for count, bin_width in zip(face_counts, layout.bin_widths, strict=True)
        )
        assert visible_cell_count <= 500


def test_board_takes_the_page_when_nothing_is_left_to_sort(launch, workspace, faces):
    create_sorted_profile(workspace, faces[:30], [6] * 17 + [7] * 9 + [2, 3, 9, 10])
    user = launch()
    user.window.resize(1024, 700)
    sort = user.window.get_page("sort")
    user.wait_until(lambda: sort.width() < 1024 and sort.board.height() > 400)
    user.wait_until_idle()
    assert not sort.face_view.isVisible()
    assert sort.status_card.pairs_button.isVisible()
    assert [face.key for face in sort.board.faces] == list(
        compute_preference_list(user.state.decisions)
    )
    for bin in sort.board.bins.values():
        for row in range(len(bin.grid.faces)):
            cell = bin.grid.visualRect(bin.grid.model().index(row))
            assert bin.grid.viewport().rect().contains(cell)
            assert cell.width() >= 56
    text = sort.board.bins[7].grid.model().index(1).data(Qt.ItemDataRole.AccessibleTextRole)
    assert text.endswith("Number 2 of 9 in bin 7")


def test_multiple_faces_move_between_bins_with_undo(user):
    sort = user.window.get_page("sort")
    bins, next_face = sort.board.bins, sort.face_view.face
    moved_faces = bins[2].grid.faces[0], bins[3].grid.faces[1]
    user.click_on(get_cell_point(bins[2].grid, 0))
    add_to_selection(user, get_cell_point(bins[3].grid, 1))
    user.drag_between(get_cell_point(bins[2].grid, 0), bins[9].heading)
    assert [user.state.decisions.get_bin(face.key) for face in moved_faces] == [9, 9]
    assert sort.face_view.face == next_face
    user.press_keys("ctrl+z")
    assert [user.state.decisions.get_bin(face.key) for face in moved_faces] == [2, 3]
    sort.board.select_faces(moved_faces)
    user.drag_between(sort.face_view, bins[7].heading)
    assert [user.state.decisions.get_bin(face.key) for face in moved_faces] == [7, 7]
    user.drag_between(sort.face_view, get_cell_point(bins[5].grid, 1))
    assert user.state.decisions.get_bin(next_face.key) == 5
    assert not user.state.decisions.comparisons  # None of these drops was aimed at a position.


def test_enlarged_board_reorders_by_drag_and_keys(user, launch):
    sort = user.window.get_page("sort")
    user.click_on(sort.enlarge_button)
    board, top, second = sort.board, sort.board.bins[10].grid, sort.board.bins[9].grid
    before, size = board.faces, len(top.faces)
    assert second.column_count == 1
    gap = get_cell_point(second, 0) + QPoint(0, second.gridSize().height() // 3)
    user.drag_between(get_cell_point(top, 0), gap)
    assert board.faces == [*before[1 : size + 1], before[0], *before[size + 1 :]]
    assert second.faces[1] == before[0]
    user.press_keys("ctrl+Left", "ctrl+Up", "ctrl+Left")
    assert top.faces[-2] == before[0]
    user.press_keys("ctrl+Right", "ctrl+Down")
    assert second.faces[0] == before[0]
    user.press_keys("Left", "Down")
    assert board.get_selected_faces() == board.bins[8].grid.faces[1:2]
    user.press_keys(*["ctrl+z"] * 6, "Escape", "5")  # Without a selection, a digit bins nothing.
    assert board.faces == before

    user.window.close()
    assert user.state.session.bookmark["page"] == ["list"]  # The key that release 1.3.0 stored.
    reopened = launch()
    reopened.wait_until_idle()
    assert reopened.window.get_page("sort").board.is_enlarged
    reopened.press_keys("Escape")
    assert reopened.window.current_page == PageId.SORT
    assert reopened.window.get_page("sort").face_view.isVisible()


def test_board_enlarges_in_a_small_window_and_scrolls_during_a_drag(user):
    sort, faces = (
        user.window.get_page("sort"),
        user.state.session.get_faces(user.state.session.pool),
    )
    user.state.assign_bin(faces[:30], 4)
    user.window.resize(933, 600)
    user.press_keys("ctrl+3", "ctrl+1")
    assert user.window.size().toTuple() == (933, 600)
    grid = sort.board.bins[4].grid
    grid.scrollToTop()
    best_face = grid.faces[0]
    corner = grid.mapToGlobal(grid.rect().bottomRight()) - QPoint(6, 2)
    drag = user.get_drag_arguments(get_cell_point(grid, 0), corner)
    user.run_xdotool(*drag, "sleep", 3, "mouseup", 1)
    assert grid.faces.index(best_face) >= len(grid.faces) - 2


def test_no_bin_stays_highlighted_after_a_drag(user):
    board = user.open_page(PageId.BOARD).board
    before, source, target = board.faces, board.bins[2], board.bins[6]
    borders = [bin.grab().toImage().pixel(0, bin.height() // 2) for bin in (source, target)]
    marks, timer = [], QTimer(interval=20)
    timer.timeout.connect(lambda: marks.append(get_drop_marks(board)))
    timer.start()
    endings = (
        ("key", "Escape", "sleep", 0.2),
        ("mousemove", *to_global_point(user.window.profile_box).toTuple(), "sleep", 0.2),
        (),
    )
    for ending in endings:
        assert board.faces == before
        marks.clear()
        end = get_cell_point(target.grid, 2) - QPoint(0, 10)
        drag = user.get_drag_arguments(get_cell_point(source.grid, 0), end)
        user.run_xdotool(*drag, *ending, "mouseup", 1, "sleep", 0.5)
        assert {6: 2} in marks
        assert get_drop_marks(board) == {}
        for bin, border in zip((source, target), borders, strict=True):
            assert bin.grab().toImage().pixel(0, bin.height() // 2) == border
    timer.stop()
    assert target.grid.faces[2] == before[-8]
