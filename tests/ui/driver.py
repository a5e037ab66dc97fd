import subprocess

from PySide6.QtCore import QEventLoop, QPoint, QTimer
from PySide6.QtWidgets import QApplication
from shiboken6 import isValid

from beautydesk.ui.shell.pages import PAGES
from beautydesk.ui.state.jobs import Worker
from beautydesk.ui.widgets.face_view import FaceView


class Driver:
    """Moves the real pointer and presses real keys, through xdotool."""

    def __init__(self, qtbot, window):
        self.qtbot, self.window, self.state = qtbot, window, window.state

    def wait_until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=180_000)

    def wait_until_idle(self):
        self.wait_until(
            lambda: not any(worker.is_busy for worker in self.window.findChildren(Worker))
        )

    def open_page(self, name):
        """Open the page `name` by its sidebar tab or, if it has none, by its shortcut."""
        if name in self.window.tabs:
            self.click_on(self.window.tabs[name])
        else:
            self.press_keys(PAGES[name].shortcut.lower())
        return self.window.get_page(name)

    def run_xdotool(self, *arguments):
        """Run xdotool with `arguments` while the event loop keeps running, as a drag requires."""
        loop, poll_timer = QEventLoop(), QTimer(interval=10)
        with subprocess.Popen(["xdotool", *map(str, arguments), "sleep", "0.1"]) as process:
            poll_timer.timeout.connect(lambda: process.poll() is None or loop.quit())
            poll_timer.start()
            loop.exec()
        QApplication.processEvents()
        assert process.returncode == 0

    def press_keys(self, *keys):
        """Press `keys` one at a time, waiting before each until all face views are painted."""
        for key in keys:
            target = QApplication.activeModalWidget() or self.window
            self.wait_until(lambda: all(map(is_painted, QApplication.allWidgets())))
            self.run_xdotool("windowfocus", int(target.winId()), "sleep", 0.03, "key", key)

    def click_on(self, target):
        self.run_xdotool("mousemove", *to_global_point(target).toTuple(), "click", 1)

    def drag_between(self, start, end):
        self.run_xdotool(*self.get_drag_arguments(start, end), "mouseup", 1)

    def get_drag_arguments(self, start, end):
        """Return the xdotool arguments that drag from `start` to `end`, without the release."""
        start, end = to_global_point(start), to_global_point(end)
        path = [start + (end - start) * step / 10 for step in range(1, 11)]
        moves = [
            argument
            for point in path
            for argument in ("mousemove", *point.toTuple(), "sleep", 0.03)
        ]
        return "mousemove", *start.toTuple(), "mousedown", 1, *moves, "sleep", 0.2


def is_painted(widget):
    has_visible_face = isinstance(widget, FaceView) and widget.face and widget.isVisible()
    return not has_visible_face or widget.visibility.was_visible


def to_global_point(target):
    return target if isinstance(target, QPoint) else target.mapToGlobal(target.rect().center())


def get_cell_point(grid, row, x_fraction=0.5):
    rect = grid.visualRect(grid.model().index(row))
    return grid.viewport().mapToGlobal(
        rect.topLeft() + QPoint(int(x_fraction * rect.width()), rect.width() // 2)
    )


def destroy_window(qtbot, window):
    if not isValid(window):
        return
    for timer in window.findChildren(QTimer):
        timer.stop()
    qtbot.waitUntil(window.close, timeout=60_000)  # Closing is refused during a write.
    for worker in window.findChildren(Worker):
        worker.blockSignals(True)
        worker.cancel_job()
        worker.wait_for_jobs()
    window.state.thumbnails.shut_down_loaders()
    window.deleteLater()
