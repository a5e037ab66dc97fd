"""Run the BeautyDesk on the module path, whichever release it is, with one measurement added.

python benchmarks/probe.py network|window [ARGUMENT...]
"""

import atexit
import os
import runpy
import sys
import time


def report_network_time() -> None:
    """Print SigLIP's total CPU seconds to stderr at exit."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import beautydesk  # noqa: F401  # Sets the thread counts, which NumPy reads on import.

    # isort: split
    from onnxruntime import InferenceSession

    run, durations = InferenceSession.run, []

    def run_timed(session: InferenceSession, outputs: object, inputs: dict[str, object]) -> object:
        start = time.thread_time()
        result = run(session, outputs, inputs)
        if "crop" in inputs:
            durations.append(time.thread_time() - start)
        return result

    InferenceSession.run = run_timed
    atexit.register(lambda: print("network", sum(durations), file=sys.stderr))


def exit_when_painted() -> None:
    """Exit as soon as a widget has been painted in the event loop."""
    import beautydesk.cli.window  # noqa: F401  # Before PySide6, whose hook slows later imports.

    # isort: split
    from PySide6.QtCore import QEvent, QObject, QTimer
    from PySide6.QtWidgets import QApplication

    class PaintFilter(QObject):
        def eventFilter(self, watched: QObject, event: QEvent) -> bool:
            if event.type() == QEvent.Type.Paint:
                QTimer.singleShot(0, lambda: os._exit(0))
            return False

    run_event_loop = QApplication.exec

    def run_until_painted(app: QApplication) -> int:
        app.installEventFilter(PaintFilter(app))
        return run_event_loop()

    QApplication.exec = run_until_painted


if __name__ == "__main__":
    {"network": report_network_time, "window": exit_when_painted}[sys.argv.pop(1)]()
    runpy.run_module("beautydesk", run_name="__main__")
