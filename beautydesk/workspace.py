"""The library, the cache and the models, opened together."""

from collections.abc import Sequence

from beautydesk.library.backups import open_library
from beautydesk.library.cache import Cache
from beautydesk.models.runtime import Models
from beautydesk.util.directories import get_cache_directory
from beautydesk.util.errors import CacheMissError, ConcurrentErasureError


class Workspace:
    """The library, the cache and the models. Thread-safe."""

    def __init__(self, models: Models | None = None) -> None:
        self.library = open_library()
        self.cache = Cache(get_cache_directory())
        self.models = models or Models()

    def get_crops(self, keys: Sequence[str]) -> dict[str, bytes]:
        """Return the packed crops of `keys` from the library or cache, omitting missing ones."""
        crops = self.library.load_crops(keys)
        if missing := [key for key in keys if key not in crops]:
            crops |= self.cache.load_crops(missing)
        return crops

    def require_crops(self, keys: Sequence[str]) -> dict[str, bytes]:
        """Return the packed crop of every key in `keys`, raising if any is missing."""
        crops = self.get_crops(keys)
        if len(crops) == len(set(keys)):
            return crops
        if self.cache.is_outdated():
            raise ConcurrentErasureError
        self.cache.delete_tables()  # One may list the face, which the next scan must crop again.
        raise CacheMissError
