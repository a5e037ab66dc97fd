"""Run Python's garbage collector on the GUI thread only.

Automatic collection could destroy a Qt object on a worker thread.
"""

import gc

from PySide6.QtCore import QObject, QTimer

_TICK_INTERVAL_MS = 200
_TICKS_PER_FULL_PASS = 150


class GarbageCollector(QObject):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._tick_count = 0
        gc.disable()
        timer = QTimer(self, interval=_TICK_INTERVAL_MS)
        timer.timeout.connect(self.collect_garbage)
        timer.start()

    def collect_garbage(self) -> None:
        """Collect the young generations, and only rarely all, which pauses the GUI."""
        self._tick_count += 1
        gc.collect(1 if self._tick_count % _TICKS_PER_FULL_PASS else 2)
