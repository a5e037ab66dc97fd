"""Download a byte range over HTTP with retries. This is the program's only network access."""

import os
import re
import ssl
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from typing import BinaryIO
from urllib.parse import urlsplit

import requests
import tenacity
import truststore
import urllib3

from beautydesk.util.progress import Progress

INITIAL_RETRY_DELAY = 0.5
"""Seconds before the second attempt. Each further delay doubles."""

_MAX_ATTEMPTS = 8  # Consecutive attempts without progress: about a minute of delays.
_MAX_ATTEMPTS_WITHOUT_RESPONSE = 3  # Fail fast when the computer is offline.
_MAX_RETRY_DELAY = 300
_CONNECT_TIMEOUT, _READ_TIMEOUT = 10, 30
_CHUNK_SIZE = 1 << 16
_RETRYABLE_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class DownloadFailed(Exception):
    """A failed download. The message is only the cause, worded for the user."""


class _TransientFailure(DownloadFailed):
    """A failure that a retry may resolve."""

    def __init__(self, cause: str, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


@dataclass
class Download:
    """A download of `size` bytes of `url` from offset `start`.

    `file` is positioned after any bytes that were downloaded earlier.
    """

    url: str
    start: int
    size: int
    file: BinaryIO
    stage: str
    progress: Progress
    _has_response: bool = False

    def run_to_completion(self) -> None:
        """Download the remaining bytes to `file`, or raise `DownloadFailed`."""
        truststore.inject_into_ssl()  # Corporate certificates are only in the system store.
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_TransientFailure),
            stop=lambda state: (
                state.attempt_number
                >= (_MAX_ATTEMPTS if self._has_response else _MAX_ATTEMPTS_WITHOUT_RESPONSE)
            ),
            wait=_compute_retry_delay,
            sleep=self._sleep_with_progress,
            reraise=True,
        )
        while self.file.tell() < self.size:
            for attempt in retrying:
                with attempt:
                    # A proxy that scans for viruses may send nothing for a long time.
                    self._attempt_request(_READ_TIMEOUT * attempt.retry_state.attempt_number)

    def _attempt_request(self, timeout: float) -> None:
        """Make one request, which counts as a success if it receives any bytes."""
        initial_size = self.file.tell()
        self.progress(self.stage, initial_size, self.size)
        try:
            for chunk in self._request_chunks(self.start + initial_size, timeout):
                self.file.write(chunk)
                self.progress(self.stage, self.file.tell(), self.size)
        except _TransientFailure:
            if self.file.tell() == initial_size:
                raise

    def _request_chunks(self, first_byte: int, timeout: float) -> Iterator[bytes]:
        # Byte offsets are invalid in a compressed response.
        headers = {
            "Range": f"bytes={first_byte}-{self.start + self.size - 1}",
            "Accept-Encoding": "identity",
        }
        try:
            with requests.get(
                self.url,
                headers=headers,
                proxies=_get_proxies(self.url),
                stream=True,
                timeout=(_CONNECT_TIMEOUT, timeout),
            ) as response:
                self._has_response = True
                _check_response(response)
                yield from self._read_requested_range(response, first_byte)
        except ValueError as error:
            raise DownloadFailed("the URL of the proxy or the mirror is not valid") from error
        except (OSError, urllib3.exceptions.HTTPError) as error:
            raise _to_download_failure(error) from error

    def _read_requested_range(
        self, response: requests.Response, first_byte: int
    ) -> Iterator[bytes]:
        end = self.start + self.size
        position = _get_response_offset(response, first_byte, end)
        if position > first_byte:
            raise DownloadFailed(
                f"the server started at byte {position:,} instead of byte {first_byte:,}"
            )
        for chunk in response.iter_content(_CHUNK_SIZE):
            if requested_bytes := chunk[max(0, first_byte - position) : end - position]:
                yield requested_bytes
            else:
                self.progress(
                    "Downloading from a server that cannot skip ahead", position, first_byte
                )
            position += len(chunk)
            if position >= end:
                return
        raise _TransientFailure(f"the response ended at byte {position:,} of {end:,}")

    def _sleep_with_progress(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (remaining := deadline - time.monotonic()) > 0:
            self.progress("Waiting to try the download again", self.file.tell(), self.size)
            time.sleep(min(remaining, 0.1))


def find_package_url(project: str, filename: str) -> str:
    """Return the URL of `filename` from the simple API of `PIP_INDEX_URL` or the default index."""
    import pypi_simple

    truststore.inject_into_ssl()
    index_url = os.environ.get("PIP_INDEX_URL") or pypi_simple.PYPI_SIMPLE_ENDPOINT
    page_url = f"{index_url.rstrip('/')}/{project}/"
    try:
        response = requests.get(
            page_url,
            headers={"Accept": pypi_simple.ACCEPT_JSON_PREFERRED},
            proxies=_get_proxies(page_url),
            timeout=(_CONNECT_TIMEOUT, _READ_TIMEOUT),
        )
        response.raise_for_status()
        page = pypi_simple.ProjectPage.from_response(response, project)
    except (OSError, ValueError, pypi_simple.UnsupportedRepoVersionError) as error:
        raise DownloadFailed(f"the package index returned no valid page for {project}") from error
    for package in page.packages:
        if package.filename == filename:
            return package.url
    raise DownloadFailed(f"the package index does not list {filename}")


def _compute_retry_delay(state: tenacity.RetryCallState) -> float:
    failure = state.outcome and state.outcome.exception()
    assert isinstance(failure, _TransientFailure)
    back_off = tenacity.wait_exponential(INITIAL_RETRY_DELAY)(state)
    return min(max(back_off, failure.retry_after), _MAX_RETRY_DELAY)


def _get_proxies(url: str) -> dict[str, str]:
    """Return the system's proxies, normalising GNOME's and macOS's SOCKS forms for requests."""
    proxies = requests.utils.get_environ_proxies(url)
    if "socks" in proxies:
        proxies.setdefault("all", f"socks://{urlsplit(proxies['socks']).netloc}")
    return {scheme: re.sub("^socks://", "socks5h://", proxy) for scheme, proxy in proxies.items()}


def _check_response(response: requests.Response) -> None:
    status = response.status_code
    message = f"the server answered {status}"
    if status in _RETRYABLE_STATUSES or status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        raise _TransientFailure(message, _parse_retry_after(response))
    if not response.ok:
        raise DownloadFailed(message)
    if response.headers.get("Content-Type", "").startswith("text/html"):
        raise DownloadFailed(
            "the server returned a web page, so this network may require you to sign in"
        )


def _parse_retry_after(response: requests.Response) -> float:
    with suppress(urllib3.exceptions.InvalidHeader):
        return urllib3.Retry().get_retry_after(response.raw) or 0
    return 0


def _get_response_offset(response: requests.Response, first_byte: int, end: int) -> int:
    """Return the file offset at which `response` starts. A server may ignore the range."""
    if match := re.match(r"bytes[ =](\d+)-", response.headers.get("Content-Range", "")):
        return int(match[1])
    has_requested_length = response.headers.get("Content-Length") == str(end - first_byte)
    return (
        first_byte
        if response.status_code == HTTPStatus.PARTIAL_CONTENT or has_requested_length
        else 0
    )


def _to_download_failure(error: BaseException) -> DownloadFailed:
    """Convert `error` without quoting its text, which may contain a proxy password."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return DownloadFailed("this computer does not trust the server's certificate")
        cause = cause.__cause__ or cause.__context__
    if isinstance(error, requests.exceptions.ProxyError) or "SOCKS" in str(error):
        return _TransientFailure("the proxy timed out or refused the connection")
    return _TransientFailure("the connection failed")
