from beautydesk.actions.profiles import load_snapshot
from beautydesk.culling import exclusion_rules
from beautydesk.sorting.decisions import DISMISSED
from beautydesk.taste import personal
from beautydesk.ui.shell.directory_list import DirectoryList, show_directories
from beautydesk.ui.widgets.exclusions import ExclusionReview
from beautydesk.util import resources
from tests.helpers import SAMPLES, create_sorted_profile


def test_reopening_resumes_at_the_same_face_and_pair(user, launch):
    user.press_keys("s", "Delete", "4")
    assert len(user.state.decisions.get_keys_in_bin(DISMISSED)) == 1
    face, pairs = user.window.get_page("sort").face_view.face, user.open_page("pairs")
    user.press_keys("Left", "Up", "Down")
    expected_pair = [side.face for side in pairs.face_views]
    user.press_keys("Right", "ctrl+z")
    assert [side.face for side in pairs.face_views] == expected_pair
    user.window.close()
    reopened = launch()
    reopened.wait_until_idle()
    assert [side.face for side in reopened.window.get_page("pairs").face_views] == expected_pair
    assert reopened.open_page("sort").face_view.face == face


def test_bin_click_assigns_face_and_undo_button_reverts(launch):
    user = launch(resources.SAMPLES_DIRECTORY)
    sort = user.window.get_page("sort")
    user.wait_until_idle()
    user.click_on(sort.preference_step.continue_button)
    assert not user.window.meter.isVisible()
    assert not sort.undo_button.isEnabled()
    for target, number in ((sort.board.bins[3].heading, 3), (sort.board.bins[8].grid, 8)):
        user.wait_until(lambda: sort.face_view.visibility.was_visible)
        face = sort.face_view.face
        user.click_on(target)
        assert user.state.decisions.get_bin(face.key) == number
    assert sort.step_bar.bins_step.detail == "2 of 20 faces"
    user.window.close()
    reopened = launch()
    reopened.wait_until_idle()
    reopened.click_on(reopened.window.get_page("sort").undo_button)
    assert reopened.window.get_page("sort").face_view.face == face


def test_removing_sort_directory_keeps_decisions(user):
    show_directories(user.state)
    directory_list = user.window.findChild(DirectoryList)
    assert directory_list.list_widget.item(0).text() == "Sample faces"
    directory_list.remove_button.click()
    directory_list.window().close()
    assert user.window.get_page("sort").face_view.face is None
    assert user.window.get_page("sort").board.is_enlarged
    assert len(user.state.decisions.binned_keys) == 40


def test_excluded_faces_stay_stored_and_are_restored_individually(
    launch, workspace, faces, monkeypatch
):
    create_sorted_profile(workspace, faces[:3], [2, 5, 9])
    monkeypatch.setattr(exclusion_rules, "CHILD_MARGIN", -1)  # Excludes every adult.
    user = launch(resources.SAMPLES_DIRECTORY)
    user.wait_until_idle()
    sort = user.window.get_page("sort")
    assert sort.face_view.face is None
    assert not any(bin.grid.faces for bin in sort.board.bins.values())
    assert user.state.trainer.taste is personal.load_starter()
    assert len(load_snapshot(workspace).decisions.binned_keys) == 3
    assert sort.exclusions_button.text().strip() == "60 faces left out"

    user.click_on(sort.exclusions_button)
    review = user.window.findChild(ExclusionReview)
    for face in (faces[2], faces[10]):
        user.wait_until(lambda: review.grid.faces)
        while review.previous_button.isEnabled():
            review.previous_button.click()
        while face.key not in (keys := [listed_face.key for listed_face in review.grid.faces]):
            assert review.next_button.isEnabled()
            review.next_button.click()
        review.grid.select_rows([keys.index(face.key)])
        review.mark_adult_button.click()
    review.window().close()
    assert (sort.board.bins[9].grid.faces, sort.face_view.face) == ([faces[2]], faces[10])
    assert sort.exclusions_button.text().strip() == "58 faces left out"


def test_bins_and_buttons_are_reachable_by_keyboard(user):
    sort = user.window.get_page("sort")
    next_face, (binned_face, *_) = sort.face_view.face, sort.board.bins[1].grid.faces
    sort.enlarge_button.setFocus()
    user.press_keys("Tab")
    assert sort.face_view.face == binned_face
    user.press_keys("6")
    assert user.state.decisions.get_bin(binned_face.key) == 6
    assert sort.face_view.face == next_face
    user.press_keys(*["Tab"] * 6, "Return")  # Past both steps, Add, Undo and Skip.
    assert user.state.decisions.get_bin(next_face.key) == DISMISSED


def test_face_view_resizes_with_window(user):
    face = user.window.get_page("sort").face_view
    for height in (720, 600, 720):
        user.window.resize(1280, height)
        user.wait_until(lambda height=height: face.width() == face.height() > 0.4 * height)
    assert face.height() > 330


def test_cancelled_search_resumes(launch):
    user = launch(resources.SAMPLES_DIRECTORY)
    user.press_keys("Escape")  # Skips the first step.
    user.state.sort_queue.start_scan()
    user.state.sort_queue.runner.cancel_job()
    user.click_on(resume := user.window.get_page("sort").status_card.resume_button)
    user.wait_until_idle()
    assert len(user.state.session.pool) == len(SAMPLES)
    assert not resume.isVisible()
