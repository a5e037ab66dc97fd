"""Decode and prefetch photos for the large view on worker threads."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from PySide6.QtCore import QObject, QSizeF, Signal
from PySide6.QtGui import QImage

from beautydesk.faces.face import Face
from beautydesk.ui.state.thumbnails import ThumbnailCache
from beautydesk.util.arrays import Pixels
from beautydesk.util.errors import UserError

_THREAD_COUNT = 2


class PhotoRequest(NamedTuple):
    face: Face
    long_side: int | None
    """The required long side in pixels, or None for full resolution."""


class LoadedPhoto:
    """A decoded photo as an image pyramid, or the error message if decoding failed."""

    def __init__(
        self, levels: Sequence[Pixels] = (), full_long_side: int = 0, error_message: str = ""
    ) -> None:
        self.error_message = error_message
        self._full_long_side = full_long_side
        self._levels = levels  # The images share this memory: copying 24 MP is noticeably slow.
        self._images = [
            QImage(
                level.data,
                level.shape[1],
                level.shape[0],
                level.strides[0],
                QImage.Format.Format_RGB888,
            )
            for level in levels
        ]

    @property
    def full_size(self) -> QSizeF:
        return QSizeF(self._images[0].size()) * (self._full_long_side / self._loaded_long_side)

    def get_image(self, min_width: float) -> QImage:
        """Return the smallest level at least `min_width` wide, or else the largest."""
        return next(
            (image for image in reversed(self._images) if image.width() >= min_width),
            self._images[0],
        )

    def has_resolution(self, long_side: int | None) -> bool:
        """Return whether reloading at `long_side` (None: full size) would add no pixels."""
        return bool(self.error_message) or self._loaded_long_side >= min(
            long_side or self._full_long_side, self._full_long_side
        )

    @property
    def _loaded_long_side(self) -> int:
        return max(self._images[0].width(), self._images[0].height())


class PhotoLoader(QObject):
    """Caches only the most recently requested photos. Use it on the GUI thread."""

    photo_loaded = Signal()
    _load_finished = Signal(object, object)

    def __init__(self, thumbnails: ThumbnailCache) -> None:
        super().__init__(thumbnails)
        self._cache: dict[str, LoadedPhoto] = {}
        self._requests: Sequence[PhotoRequest] = []
        self._pending: set[PhotoRequest] = set()
        self._executor = ThreadPoolExecutor(_THREAD_COUNT)
        self._load_finished.connect(self._store_photo)
        thumbnails.cleared.connect(self.clear_cache)
        thumbnails.closed.connect(self._executor.shutdown)

    def get_photo(self, face: Face) -> LoadedPhoto | None:
        """Return the photo of `face`, or None if it has not been loaded."""
        return self._cache.get(_get_cache_key(face))

    def request_photos(self, requests: Sequence[PhotoRequest]) -> None:
        """Load `requests`, ordered by descending priority, and evict all other photos."""
        self._requests = requests
        keys = {_get_cache_key(request.face) for request in requests}
        self._cache = {key: cached for key, cached in self._cache.items() if key in keys}
        self._submit_requests()

    def clear_cache(self) -> None:
        self.request_photos([])

    def _submit_requests(self) -> None:
        for request in self._requests:
            cached = self.get_photo(request.face)
            is_needed = request not in self._pending and not (
                cached and cached.has_resolution(request.long_side)
            )
            if is_needed and len(self._pending) < _THREAD_COUNT:
                self._pending.add(request)
                self._executor.submit(self._load_photo, request)

    def _load_photo(self, request: PhotoRequest) -> None:
        from beautydesk.actions import view

        photo = LoadedPhoto(error_message="the photo could not be read")
        try:
            photo = LoadedPhoto(*view.load_pyramid(request.face, request.long_side))
        except UserError as error:
            photo = LoadedPhoto(error_message=str(error))
        finally:
            self._load_finished.emit(request, photo)

    def _store_photo(self, request: PhotoRequest, photo: LoadedPhoto) -> None:
        self._pending.discard(request)
        key, cached = _get_cache_key(request.face), self.get_photo(request.face)
        is_requested = any(_get_cache_key(other.face) == key for other in self._requests)
        if is_requested and not (cached and cached.has_resolution(request.long_side)):
            self._cache[key] = photo
            self.photo_loaded.emit()
        self._submit_requests()


def _get_cache_key(face: Face) -> str:
    return f"{face.digest}/{face.orientation}/{face.path}"
