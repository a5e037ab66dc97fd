"""Background jobs, run off the GUI thread.

A read job is cancelled by a newer request. A write job runs to completion.
"""

import functools
import threading
import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from PySide6.QtCore import QObject, Signal

from beautydesk.util.errors import Cancelled, ConcurrentErasureError, UserError
from beautydesk.util.progress import Progress, check_cancelled

_PROGRESS_INTERVAL_SECONDS = 0.1

Task = Callable[[Progress], Any]
OnResult = Callable[[Any], object]
OnError = Callable[[UserError], object]


def ignore_result(result: object) -> None:
    pass


def _raise_error(error: Exception) -> None:
    raise error


@dataclass(eq=False)
class _Job:
    task: Task
    on_result: OnResult
    on_error: OnError
    cancel_event: threading.Event = field(default_factory=threading.Event)


class Worker(QObject):
    """Runs jobs sequentially and delivers their progress and results on the GUI thread."""

    progress_changed = Signal(str, int, int)
    finished = Signal()
    """Emitted when no job remains, after success, failure or cancellation."""
    _callback_posted = Signal(object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._jobs: deque[_Job] = deque()
        """The jobs whose callbacks are still delivered, oldest first."""
        self._thread: threading.Thread | None = None
        self._callback_posted.connect(self._dispatch_callback)

    @property
    def is_busy(self) -> bool:
        return bool(self._jobs)

    def cancel_job(self) -> None:
        raise NotImplementedError

    def wait_for_jobs(self) -> None:
        """Block until the threads of all submitted jobs have exited."""
        if self._thread:
            self._thread.join()

    def _enqueue_job(self, job: _Job) -> None:
        self._jobs.append(job)
        self._thread = threading.Thread(target=self._run_job, args=(job, self._thread), daemon=True)
        self._thread.start()

    def _run_job(self, job: _Job, previous_thread: threading.Thread | None) -> None:
        last_stage, next_report_time = "", 0.0

        def post_callback(callback: Callable[..., object], *args: object) -> None:
            self._callback_posted.emit(job, functools.partial(callback, *args))

        def report_progress(stage: str, done: int, total: int) -> None:
            nonlocal last_stage, next_report_time
            if job.cancel_event.is_set():
                raise Cancelled
            if stage and (stage != last_stage or time.monotonic() >= next_report_time):
                last_stage, next_report_time = stage, time.monotonic() + _PROGRESS_INTERVAL_SECONDS
                post_callback(self.progress_changed.emit, stage, done, total)

        if previous_thread:
            previous_thread.join()
        try:
            check_cancelled(report_progress)
            result = job.task(report_progress)
            if not isinstance(result, Generator):
                post_callback(self._finish_job, job.on_result, result)
                return
            with closing(result):
                for item in result:
                    check_cancelled(report_progress)
                    post_callback(job.on_result, item)
            post_callback(self._finish_job, ignore_result, None)
        except Cancelled:
            post_callback(self._finish_job, ignore_result, None)
        except UserError as error:
            post_callback(self._finish_job, job.on_error, error)
        except Exception as unexpected_error:
            post_callback(self._finish_job, _raise_error, unexpected_error)

    def _dispatch_callback(self, job: _Job, callback: Callable[[], object]) -> None:
        if job in self._jobs:
            callback()

    def _finish_job(self, callback: Callable[[Any], object], value: object) -> None:
        self._jobs.popleft()
        try:
            callback(value)
        finally:
            if not self.is_busy:
                self.finished.emit()


class JobRunner(Worker):
    """Runs read jobs. A new job cancels the previous one and discards its callbacks."""

    def start_job(
        self, task: Task, on_result: OnResult = ignore_result, on_error: OnError = _raise_error
    ) -> None:
        """Run `task` in the background, replacing the current job.

        `on_result` receives the return value of `task` or, for a generator, each yielded item.
        Callbacks run on the GUI thread. Unexpected exceptions are re-raised there, and so is a
        `UserError` unless `on_error` is given.
        """

        def handle_error(error: UserError) -> None:
            # The window is about to reload its state.
            if not isinstance(error, ConcurrentErasureError):
                on_error(error)

        self._discard_jobs()
        self._enqueue_job(_Job(task, on_result, handle_error))

    def cancel_job(self) -> None:
        if self.is_busy:
            self._discard_jobs()
            self.finished.emit()

    def _discard_jobs(self) -> None:
        while self._jobs:
            self._jobs.pop().cancel_event.set()


class WriteQueue(Worker):
    """Runs write jobs. Every job runs, in order, and the application waits for them on exit."""

    def add_job(
        self, task: Task, on_result: OnResult = ignore_result, on_error: OnError = _raise_error
    ) -> None:
        self._enqueue_job(_Job(task, on_result, on_error))

    def cancel_job(self) -> None:
        """Cancel the running job only. If it completes anyway, its result is delivered as usual."""
        if self._jobs:
            self._jobs[0].cancel_event.set()
