"""Finding and downloading a model, against a mock hub that simulates real server faults."""

import gzip
import hashlib
import os
import random
import re
import socket
import ssl
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import truststore
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from beautydesk.models import download, files
from beautydesk.util.errors import Cancelled, ModelUnavailableError
from beautydesk.util.progress import no_progress
from tests.models.hub import LOOPBACK, serve_proxy, serve_responses

HUB_CONTENT = random.Random(0).randbytes(1_000_000)
START, END = 300_000, 900_000
MODEL_CONTENT = HUB_CONTENT[START:END]
MODEL = replace(
    files.SIGLIP,
    name="part",
    start=START,
    size=len(MODEL_CONTENT),
    sha256=hashlib.sha256(MODEL_CONTENT).hexdigest(),
)


def send_range(request, cut_after=None, content=HUB_CONTENT):
    first, last = request.byte_range
    headers = {"Content-Range": f"bytes {first}-{last}/{len(content)}"}
    request.send_reply(206, content[first : last + 1], headers, cut_after)


def make_truncating_handler(byte_count):
    return lambda request: send_range(request, byte_count)


def make_status_handler(status, headers=None):
    return lambda request: request.send_reply(status, headers=headers)


def make_full_file_handler(cut_after=None):
    return lambda request: request.send_reply(200, HUB_CONTENT, cut_after=cut_after)


class MockHub:
    """Responds with each of `queued_handlers` in order, and then with `default_handler`."""

    def __init__(self):
        self.queued_handlers, self.default_handler, self.requests = [], send_range, []

    def __call__(self, request):
        self.requests.append(request)
        (self.queued_handlers.pop(0) if self.queued_handlers else self.default_handler)(request)


@pytest.fixture(autouse=True)
def isolated_network_settings(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith(("_proxy", "_ca_bundle")):
            monkeypatch.delenv(name)
    monkeypatch.setattr(download, "INITIAL_RETRY_DELAY", 0.001)


@pytest.fixture
def hub(monkeypatch):
    with serve_responses(hub := MockHub()) as address:
        monkeypatch.setenv("HF_ENDPOINT", address)
        yield hub


@pytest.fixture
def private_ca_file(monkeypatch, tmp_path):
    """Run a hub with a certificate from a private CA, and yield the CA's PEM path."""
    import trustme

    truststore.extract_from_ssl()  # Its SSL contexts support only clients.
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(LOOPBACK).configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "company.pem")
    with serve_responses(send_range, tls) as address:
        monkeypatch.setenv("HF_ENDPOINT", address)
        yield str(tmp_path / "company.pem")


@pytest.fixture
def closed_address():
    with socket.socket() as bound_socket:
        bound_socket.bind((LOOPBACK, 0))
        yield f"{LOOPBACK}:{bound_socket.getsockname()[1]}"


def fetch_bytes(progress=no_progress):
    return files.fetch_model(MODEL, progress).read_bytes()


def list_model_files():
    return [path.name for path in files.get_model_directory().iterdir()]


def cancel_download_halfway():
    def raise_cancelled(stage, done, total):
        if done > total / 2:
            raise Cancelled

    with pytest.raises(Cancelled):
        fetch_bytes(raise_cancelled)


def test_model_downloads_once_uncompressed_and_reports_size(hub):
    reports = []
    assert fetch_bytes(lambda *report: reports.append(report)) == MODEL_CONTENT
    assert "MB" in reports[0][0]
    assert reports[-1][1:] == (len(MODEL_CONTENT), len(MODEL_CONTENT))
    assert fetch_bytes() == MODEL_CONTENT
    assert [request.headers["Accept-Encoding"] for request in hub.requests] == ["identity"]
    assert list_model_files() == [MODEL.name]


def test_corrupt_model_is_downloaded_again(hub):
    files.fetch_model(MODEL, no_progress).write_bytes(MODEL_CONTENT[::-1])
    assert fetch_bytes() == MODEL_CONTENT


def test_cancelled_download_resumes(hub):
    cancel_download_halfway()
    assert files.find_model(MODEL) is None
    assert fetch_bytes() == MODEL_CONTENT
    assert hub.requests[1].byte_range[0] > START + len(MODEL_CONTENT) / 2


@pytest.mark.parametrize("length", [1000, len(MODEL_CONTENT), len(HUB_CONTENT)])
def test_corrupt_partial_download_restarts(hub, length):
    cancel_download_halfway()
    (partial_path,) = files.get_model_directory().iterdir()
    partial_path.write_bytes(bytes(length))
    assert fetch_bytes() == MODEL_CONTENT


def test_retries_are_unlimited_while_bytes_arrive(hub):
    hub.default_handler = make_truncating_handler(70_000)
    assert fetch_bytes() == MODEL_CONTENT
    start_offsets = [request.byte_range[0] for request in hub.requests]
    assert start_offsets == sorted(set(start_offsets))
    assert len(start_offsets) > 8


fault_strategy = st.one_of(
    st.builds(make_truncating_handler, st.integers(0, len(MODEL_CONTENT))),
    st.builds(make_full_file_handler, st.integers(0, len(HUB_CONTENT))),
    st.builds(make_status_handler, st.sampled_from([408, 429, 500, 502, 503, 504])),
)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(fault_strategy, max_size=6))
def test_download_survives_any_sequence_of_transient_faults(hub, handlers):
    hub.queued_handlers = list(handlers)
    assert fetch_bytes() == MODEL_CONTENT
    files.find_model(MODEL).unlink()


@pytest.mark.parametrize(
    "handler",
    [
        make_full_file_handler(),
        lambda request: request.send_reply(200, MODEL_CONTENT),
        lambda request: request.send_reply(
            200, gzip.compress(HUB_CONTENT), {"Content-Encoding": "gzip"}
        ),
        lambda request: request.send_reply(
            206, HUB_CONTENT[7:], {"Content-Range": "bytes 7-999999/1000000"}
        ),
    ],
    ids=["whole", "range-as-200", "compressed", "earlier-range"],
)
def test_nonconforming_range_response_needs_one_request(hub, handler):
    hub.default_handler = handler
    assert fetch_bytes() == MODEL_CONTENT
    assert len(hub.requests) == 1


def test_retry_delay_doubles_unless_retry_after_is_longer(hub, monkeypatch):
    delays = []
    monkeypatch.setattr(
        download.Download, "_sleep_with_progress", lambda _, seconds: delays.append(seconds)
    )
    hub.queued_handlers = [
        make_status_handler(503),
        make_status_handler(429, {"Retry-After": "soon"}),
        make_status_handler(429),
        make_status_handler(429, {"Retry-After": "40"}),
    ]
    assert fetch_bytes() == MODEL_CONTENT
    assert delays == pytest.approx([0.001, 0.002, 0.004, 40])


def test_retry_delay_is_cancellable(hub):
    def raise_cancelled(stage, done, total):
        if stage.startswith("Waiting"):
            raise Cancelled

    hub.default_handler = make_status_handler(429, {"Retry-After": "200"})
    with pytest.raises(Cancelled):
        fetch_bytes(raise_cancelled)


@pytest.mark.parametrize(
    ("handler", "cause", "request_count"),
    [
        (make_status_handler(404), "answered 404", 1),
        (make_status_handler(429), "answered 429", 8),
        (make_status_handler(200, {"Content-Type": "text/html; charset=utf-8"}), "sign in", 1),
        (
            lambda request: send_range(request, content=HUB_CONTENT[::-1]),
            "not the expected file",
            1,
        ),
        (lambda request: None, "connection failed", 3),
    ],
    ids=["absent", "busy", "sign-in-page", "wrong", "silent"],
)
def test_error_reports_cause_and_manual_install_path(hub, handler, cause, request_count):
    hub.default_handler = handler
    with pytest.raises(ModelUnavailableError, match=rf"{cause}.* model\.safetensors ") as failure:
        fetch_bytes()
    assert str(files.get_model_directory()) in str(failure.value)
    assert len(hub.requests) == request_count
    assert list_model_files() == []
    hub.default_handler = send_range
    assert fetch_bytes() == MODEL_CONTENT


def test_concurrent_fetches_download_once(hub):
    second_waits = threading.Event()

    def on_progress(stage, done, total):
        if stage.startswith("Waiting for another"):
            second_waits.set()

    hub.default_handler = lambda request: second_waits.wait(30) and send_range(request)
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(fetch_bytes, [on_progress, on_progress])) == [
            MODEL_CONTENT,
            MODEL_CONTENT,
        ]
    assert len(hub.requests) == 1


def test_configured_directory_takes_precedence_over_hub(hub, photo_directory, monkeypatch):
    cancel_download_halfway()
    monkeypatch.setenv("BEAUTYDESK_MODELS", str(photo_directory))
    (photo_directory / "model.safetensors").write_bytes(HUB_CONTENT)
    assert fetch_bytes() == MODEL_CONTENT
    assert len(hub.requests) == 1
    assert list_model_files() == [MODEL.name]


def test_untrusted_certificate_is_rejected(private_ca_file):
    with pytest.raises(ModelUnavailableError, match="does not trust"):
        fetch_bytes()


@pytest.mark.skipif(sys.platform != "linux", reason="would have to change the system's own store")
def test_system_proxy_and_certificate_are_used(private_ca_file, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", private_ca_file)
    with serve_proxy("tunnel", MODEL.urls[0], relay_log := []) as address:
        monkeypatch.setenv("HTTPS_PROXY", f"http://{address}")
        assert fetch_bytes() == MODEL_CONTENT
    assert relay_log == ["tunnel"]


@pytest.mark.parametrize(
    ("variable", "scheme", "kind"),
    [
        ("HTTP_PROXY", "http", "plain"),
        ("ALL_PROXY", "socks5", "socks"),
        ("ALL_PROXY", "socks", "socks"),
        ("SOCKS_PROXY", "http", "socks"),
    ],
)
def test_download_uses_proxy(hub, monkeypatch, variable, scheme, kind):
    with serve_proxy(kind, MODEL.urls[0], relay_log := []) as address:
        monkeypatch.setenv(variable, f"{scheme}://{address}")
        assert fetch_bytes() == MODEL_CONTENT
    assert relay_log == [kind]


@pytest.mark.parametrize("scheme", ["http", "socks5", "socks9"])
def test_proxy_error_omits_password(hub, monkeypatch, closed_address, scheme):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://me:secret@{closed_address}")
    with pytest.raises(ModelUnavailableError, match="the proxy") as failure:
        fetch_bytes()
    assert "secret" not in str(failure.value)


def test_fallback_url_is_used_on_digest_mismatch(monkeypatch):
    changed = serve_responses(lambda request: send_range(request, content=bytes(len(HUB_CONTENT))))
    with changed as first, serve_responses(send_range) as second:
        monkeypatch.setattr(files.ModelFile, "urls", [first, second])
        assert files.fetch_model(MODEL, no_progress).read_bytes() == MODEL_CONTENT


def test_urls_are_pinned_and_mirror_disables_fallback(monkeypatch):
    monkeypatch.delenv("HF_ENDPOINT", raising=False)
    assert len(files.YUNET.urls) == 2
    assert all(re.search("/[0-9a-f]{40}/", url) for url in files.YUNET.urls + files.SIGLIP.urls)
    monkeypatch.setenv("HF_ENDPOINT", f"http://{LOOPBACK}")
    assert len(files.YUNET.urls) == 1
