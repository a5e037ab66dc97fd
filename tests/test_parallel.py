import os
import threading
from types import SimpleNamespace

import psutil
import pytest

from beautydesk.util import parallel
from beautydesk.util.errors import Cancelled
from beautydesk.util.parallel import get_worker_count, map_parallel


@pytest.mark.parametrize(
    ("cores", "gigabytes", "expected_count"), [(2, 64, 2), (24, 64, 24), (24, 8, 10), (4, 0.5, 1)]
)
def test_worker_count_is_limited_by_cores_and_memory(monkeypatch, cores, gigabytes, expected_count):
    monkeypatch.setattr(os, "process_cpu_count", lambda: cores)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=gigabytes * 1e9))
    assert get_worker_count() == expected_count


def test_map_parallel_preserves_input_order(monkeypatch):
    monkeypatch.setattr(parallel, "get_worker_count", lambda: 2)
    last_is_done, reports = threading.Event(), []

    def compute_square(number):
        if number == 0:
            assert last_is_done.wait(30)
        if number == 4:
            last_is_done.set()
        return number**2

    squares = map_parallel(
        compute_square, range(5), "Squaring", lambda *report: reports.append(report)
    )
    assert squares == [0, 1, 4, 9, 16]
    assert reports == [("Squaring", done, 5) for done in range(1, 6)]


def test_cancellation_skips_pending_items(monkeypatch):
    def raise_cancelled(stage, done, total):
        raise Cancelled

    monkeypatch.setattr(parallel, "get_worker_count", lambda: 2)
    started = []
    with pytest.raises(Cancelled):
        map_parallel(started.append, range(1000), progress=raise_cancelled)
    assert 0 < len(started) <= 16
