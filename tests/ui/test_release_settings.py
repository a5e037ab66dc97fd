"""The window resumes from the bookmarks and the `settings.ini` that release 1.3.0 wrote."""

import shutil
from pathlib import Path

from beautydesk.actions.profiles import find_profile
from beautydesk.ranking.arrangement import SortOrder
from beautydesk.ranking.view_settings import ViewSettings
from beautydesk.ui.pages.rank.commands.copy_dialog import CopyDialog
from beautydesk.ui.shell.window import MainWindow
from beautydesk.ui.state.page_id import PageId
from beautydesk.ui.widgets.theme import Appearance, load_appearance
from beautydesk.util.directories import get_data_directory
from tests.library.test_release_1_3 import RELEASE_DIRECTORY, install_library


def test_window_restores_every_bookmark_and_settings_key(launch, photo_directory, monkeypatch):
    install_library(photo_directory)
    shutil.copy(RELEASE_DIRECTORY / "settings.ini", get_data_directory())
    monkeypatch.setattr(MainWindow, "setGeometry", lambda *rectangle: None)  # Called by `launch`.
    user = launch()
    window, state = user.window, user.state
    assert window.size().toTuple() == (1100, 650)
    assert load_appearance(state.settings) is Appearance.DARK

    assert window.current_page is PageId.PAIRS
    pairs = window.get_page(PageId.PAIRS)
    assert {Path(view.face.path).stem for view in pairs.face_views} == {"restored", "rival"}
    queue = list(state.session.queue)
    user.wait_until_idle()
    assert [Path(face.path).stem for face in state.session.get_faces(queue)] == ["unsorted"]

    state.directory_opened.emit(photo_directory)
    assert not window.stars_banner._count_timer.isActive()
    state.directory_opened.emit(photo_directory / "recent")
    assert window.stars_banner._count_timer.isActive()

    rank = user.open_page(PageId.RANK)
    user.wait_until(lambda: rank.results.latest_update.is_complete)
    user.wait_until_idle()
    assert rank.results.directory == photo_directory / "recent"
    assert Path(rank.grid.get_current_face().path).stem == "disliked"
    assert rank.listing.view == ViewSettings(
        SortOrder.DATE, 210, stacked=False, whole_photos=True, show_names=True, all_faces=True
    )
    rank.exports.copy_selected()
    dialog = window.findChild(CopyDialog)
    assert dialog.stars_toggle.isChecked()
    dialog.reject()

    window.start_session(find_profile(state.workspace, "Complete"))
    window.show_page(PageId.PAIRS)
    user.wait_until(window.get_page(PageId.PAIRS).mode_buttons[1].isChecked)
