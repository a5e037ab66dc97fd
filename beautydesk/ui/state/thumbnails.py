"""Face thumbnails, loaded in the background, newest request first."""

import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from PySide6.QtCore import QDeadlineTimer, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QImage, QPixmap, QPixmapCache

from beautydesk.faces.face import Face
from beautydesk.util.arrays import Pixels
from beautydesk.util.errors import UserError
from beautydesk.workspace import Workspace

_THUMBNAIL_SIZES = (128, 256, 512, 1024, 1600)
_CACHE_KILOBYTES = 160_000
_MAX_PENDING_REQUESTS = 300  # Older requests are for items that have scrolled out of view.
_MIN_RETRY_DELAY_MS = 1000
_MAX_RETRY_DELAY_MS = 60_000


class ThumbnailKind(Enum):
    CROP = auto()
    """The stored crop, which is small and fast to load."""
    PORTRAIT = auto()
    WHOLE = auto()


@dataclass(eq=False)
class _Request:
    cache_key: str
    face: Face
    kind: ThumbnailKind
    size: int
    retry_delay_ms: int = 0
    """The backoff delay after the most recent failure, or 0 if there was none."""
    retry_deadline: QDeadlineTimer | None = None
    """When the request may be retried. Set only during the backoff after a failure."""


class _Loader:
    """A worker thread with a bounded last-in, first-out queue of requests."""

    def __init__(self) -> None:
        self.executor = ThreadPoolExecutor(1)
        self._pending: deque[_Request] = deque()
        self._lock = threading.Lock()

    def push_request(self, request: _Request) -> _Request | None:
        """Queue `request`, and return the oldest request if that is evicted to make space."""
        with self._lock:
            self._pending.append(request)
            return self._pending.popleft() if len(self._pending) > _MAX_PENDING_REQUESTS else None

    def pop_request(self) -> _Request | None:
        """Remove and return the newest request, or None if the queue is empty."""
        with self._lock:
            return self._pending.pop() if self._pending else None


class ThumbnailCache(QObject):
    """Loads and caches face thumbnails. Use it on the GUI thread only."""

    updated = Signal()
    """Call `get_pixmap` again: an image has loaded, or a failed request is due for a retry."""
    cleared = Signal()
    """Emitted after faces are erased. Any other image cache must be cleared too."""
    closed = Signal()
    _loaded = Signal(object, QImage)

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        QPixmapCache.setCacheLimit(_CACHE_KILOBYTES)
        self._workspace = workspace
        self._requests: dict[str, _Request] = {}
        """The pending and failed requests, by cache key."""
        # Crops have their own thread, so that they never queue behind a large photo.
        self._crop_loader = _Loader()
        self._photo_loader = _Loader()
        self._retry_timer = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._retry_timer.timeout.connect(self.updated)
        self._loaded.connect(self._on_loaded)

    def get_pixmap(self, face: Face, kind: ThumbnailKind, size: float = 0) -> QPixmap | None:
        """Return the best cached pixmap of `face`, and request the exact one if it is missing.

        `size` is in device pixels and is rounded up to one of `_THUMBNAIL_SIZES`. `updated` is
        emitted when a request completes. The stored crop is the fallback for a portrait that is
        still loading and for a photo that cannot be read.
        """
        if not face.is_detected:
            kind, size = ThumbnailKind.WHOLE, size or _THUMBNAIL_SIZES[1]
        size = (
            0
            if kind == ThumbnailKind.CROP
            else next(
                (candidate for candidate in _THUMBNAIL_SIZES if candidate >= size),
                _THUMBNAIL_SIZES[-1],
            )
        )
        source_key = face.digest if kind == ThumbnailKind.WHOLE else face.key
        cache_key = f"{source_key}/{face.orientation}/{kind.name}/{size}"
        if QPixmapCache.find(cache_key, pixmap := QPixmap()):
            return pixmap
        request = self._requests.get(cache_key)
        if request is None:
            self._submit_request(request := _Request(cache_key, face, kind, size))
        elif request.retry_deadline is not None and request.retry_deadline.hasExpired():
            request.face = face  # Its photo may have been found at another path.
            self._submit_request(request)
        elif request.retry_deadline is not None:
            self._schedule_retry(request.retry_deadline.remainingTime())
        is_whole_retry = kind == ThumbnailKind.WHOLE and request.retry_delay_ms
        if kind == ThumbnailKind.PORTRAIT or (is_whole_retry and face.is_detected):
            return self.get_pixmap(face, ThumbnailKind.CROP)
        return None

    def clear_cache(self) -> None:
        QPixmapCache.clear()
        self._requests.clear()
        self.cleared.emit()

    def shut_down_loaders(self) -> None:
        for loader in (self._crop_loader, self._photo_loader):
            loader.executor.shutdown(cancel_futures=True)
        self.closed.emit()

    def _submit_request(self, request: _Request) -> None:
        request.retry_deadline = None
        self._requests[request.cache_key] = request
        loader = self._crop_loader if request.kind == ThumbnailKind.CROP else self._photo_loader
        if evicted := loader.push_request(request):
            self._requests.pop(evicted.cache_key, None)
        loader.executor.submit(self._load_next_request, loader)

    def _load_next_request(self, loader: _Loader) -> None:
        from beautydesk.actions import view

        if not (request := loader.pop_request()):
            return
        try:
            if request.kind == ThumbnailKind.CROP:
                pixels = view.load_stored_crop(self._workspace, request.face)
            elif request.kind == ThumbnailKind.PORTRAIT:
                pixels = view.load_portrait(request.face, request.size)
            else:
                pixels = view.load_whole_photo(request.face, request.size)
        except UserError:
            self._loaded.emit(request, QImage())
        else:
            self._loaded.emit(request, to_qimage(pixels))

    def _schedule_retry(self, delay_ms: int) -> None:
        """Emit `updated` within `delay_ms`.

        One timer serves all failed requests, because each consumer requests its image again.
        """
        if not 0 <= self._retry_timer.remainingTime() <= delay_ms:
            self._retry_timer.start(delay_ms)

    def _on_loaded(self, request: _Request, image: QImage) -> None:
        # The cache was cleared during the load.
        if self._requests.get(request.cache_key) is not request:
            return
        if image.isNull():
            request.retry_delay_ms = min(
                max(_MIN_RETRY_DELAY_MS, 2 * request.retry_delay_ms), _MAX_RETRY_DELAY_MS
            )
            request.retry_deadline = QDeadlineTimer(request.retry_delay_ms)
        else:
            del self._requests[request.cache_key]
            QPixmapCache.insert(request.cache_key, QPixmap.fromImage(image))
        self.updated.emit()


def to_qimage(pixels: Pixels) -> QImage:
    """Return a copy of the (height, width, 3) RGB array `pixels` as a `QImage`."""
    height, width = pixels.shape[:2]
    data = np.ascontiguousarray(pixels).data
    image = QImage(data, width, height, 3 * width, QImage.Format.Format_RGB888)
    return image.convertToFormat(QImage.Format.Format_RGB32)
