from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication

from beautydesk.ui.pages.rank.card.explanation import ExplanationPanel
from beautydesk.ui.shell.directory_list import show_directories
from beautydesk.ui.shell.pages import PAGES
from beautydesk.ui.state.page_id import PageId
from beautydesk.ui.widgets import dialogs
from beautydesk.ui.widgets.controls import create_button
from beautydesk.ui.widgets.focus_ring import FocusRing
from beautydesk.ui.widgets.menus import Command, create_menu_button
from beautydesk.ui.widgets.preferences import show_preferences
from beautydesk.util import resources
from tests.ui.accessibility import find_unnamed_elements, measure_focus_visibility


def assert_accessible(user, label):
    """Assert accessible names and visible focus in the open dialog, or else in the window."""
    user.wait_until_idle()
    panels = user.window.findChildren(ExplanationPanel)
    user.wait_until(lambda: not any(panel.is_pending for panel in panels))
    window = QApplication.activeModalWidget() or user.window
    user.run_xdotool("windowfocus", int(window.winId()))
    assert find_unnamed_elements(window) == [], label
    visibility = measure_focus_visibility(window)
    failures = [widget for widget, is_visible in visibility.items() if not is_visible]
    assert [(type(widget), widget.accessibleName()) for widget in failures] == [], label


def assert_pages_accessible(user):
    for appearance in ("dark", "light"):
        user.window.settings.setValue("appearance", appearance)
        user.window.reapply_theme()
        for page in PAGES:
            user.window.show_page(page)
            assert_accessible(user, (page, appearance))


def test_empty_pages_are_accessible(launch):
    user = launch()
    assert_pages_accessible(user)
    user.state.add_directory(resources.SAMPLES_DIRECTORY)
    assert_accessible(user, "preference step")
    assert user.window.get_page(PageId.SORT).preference_step.isVisible()


def test_full_pages_and_their_dialogs_are_accessible(user, faces):
    user.state.rank_requested.emit(resources.SAMPLES_DIRECTORY)
    user.state.morph_requested.emit(faces[0])
    assert_pages_accessible(user)

    insights = user.window.get_page(PageId.INSIGHTS)
    for tab in insights.tabs[1:]:
        tab.click()
        assert_accessible(user, tab.text())
    for label, open_dialog in {
        "retest": insights.experiments.consistency.start_button.click,
        "preferences": lambda: show_preferences(user.state),
        "directories": lambda: show_directories(user.state),
        "shortcuts": lambda: user.press_keys("F1"),
    }.items():
        open_dialog()
        user.wait_until(QApplication.activeModalWidget)
        assert_accessible(user, label)
        QApplication.activeModalWidget().reject()


def test_check_reports_unnamed_control(launch):
    window = launch().window
    button = create_button("", None, "play")
    button.setParent(window)
    button.show()
    assert find_unnamed_elements(window) == ["QPushButton in MainWindow"]


def test_button_is_not_highlighted_after_its_dialog_closes(launch):
    user = launch()
    command = Command("Open", lambda: dialogs.show_panel(user.window, "Title"))
    button = create_menu_button("Menu", lambda: [command])
    button.setParent(user.window)
    button.setGeometry(300, 100, 100, 30)
    button.show()
    user.run_xdotool("windowfocus", int(user.window.winId()), "mousemove", 900, 700)
    expected = button.grab().toImage()

    x, y = button.mapToGlobal(QPoint(20, button.height() // 2)).toTuple()
    # One command, because the menu runs its own event loop until the second click.
    user.run_xdotool(
        *("mousemove", x, y, "click", 1, "sleep", 1, "mousemove", x, y + 35, "sleep", 0.2),
        *("click", 1, "sleep", 0.3, "mousemove", 900, 700),
    )
    user.wait_until(QApplication.activeModalWidget)
    QApplication.activeModalWidget().reject()
    user.run_xdotool("windowfocus", int(user.window.winId()))
    button.setFocus()  # As Qt does when the focused widget is hidden.

    assert button.grab().toImage() == expected
    user.press_keys("shift")
    assert button.findChild(FocusRing).isVisible()
