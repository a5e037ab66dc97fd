"""Find the RAW files that a scan must decode because they have no paired JPEG."""

import hashlib
from collections.abc import Mapping, Set
from contextlib import suppress

from beautydesk.library.cache import Cache
from beautydesk.photos.find import PhotoFile
from beautydesk.photos.pairing import is_raw_jpeg_pair
from beautydesk.util.batching import split_batches
from beautydesk.util.errors import PhotoUnavailableError
from beautydesk.util.progress import Progress, track_progress

_SAVE_BATCH_SIZE = 100


def find_unpaired_raws(
    cache: Cache,
    same_stem_files: Mapping[PhotoFile, list[PhotoFile]],
    unreadable_paths: Set[str],
    progress: Progress,
) -> list[PhotoFile]:
    """Return the RAW files that are not paired with any of their `same_stem_files`.

    A file in `unreadable_paths` cannot be part of a pair.
    """
    pairs = {
        hashlib.sha256(repr((raw, other)).encode()).hexdigest(): (raw, other)
        for raw, others in same_stem_files.items()
        for other in others
        if other.path not in unreadable_paths
    }
    is_pair_by_key = cache.load_pair_matches(list(pairs))
    unchecked_keys = [key for key in pairs if key not in is_pair_by_key]
    for keys in track_progress(
        split_batches(unchecked_keys, _SAVE_BATCH_SIZE), "Pairing RAW files", progress
    ):
        new_results = {}
        for key in keys:
            with suppress(OSError, PhotoUnavailableError):
                new_results[key] = is_raw_jpeg_pair(*(file.path for file in pairs[key]))
        cache.store_pair_matches(new_results)
        is_pair_by_key |= new_results
    paired = {raw for key, (raw, _) in pairs.items() if is_pair_by_key.get(key)}
    return [raw for raw in same_stem_files if raw not in paired]
