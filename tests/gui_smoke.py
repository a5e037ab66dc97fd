"""Start the program on a photo, show each page once it is idle, and close the window."""

import faulthandler
import sys
from pathlib import Path

from PySide6.QtCore import QTimer

from beautydesk.ui.shell import app
from beautydesk.ui.state.jobs import Worker
from beautydesk.ui.state.page_id import PageId

open_window = app.open_window


def open_and_visit_pages(*arguments):
    window = open_window(*arguments)
    pages = list(PageId)

    def show_next_page():
        if any(worker.is_busy for worker in window.findChildren(Worker)):
            return
        if pages:
            window.show_page(pages.pop())
        else:
            print("morphed" if "torch" in sys.modules else "did not morph", flush=True)
            window.close()

    timer = QTimer(window, interval=200)
    timer.timeout.connect(show_next_page)
    timer.start()
    return window


if __name__ == "__main__":
    faulthandler.enable()
    app.open_window = open_and_visit_pages
    app.run_app(Path(sys.argv[1]), None)
