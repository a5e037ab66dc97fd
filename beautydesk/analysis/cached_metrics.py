"""Compute and cache the pixel metrics and embedding metrics of faces."""

import functools
from collections.abc import Buffer, Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from beautydesk.analysis.extraction import SIGLIP, load_eye_closures, load_features
from beautydesk.analysis.feature_kinds import VISION, get_feature_kind
from beautydesk.culling import exclusion_rules, metric_records
from beautydesk.faces.face import Face
from beautydesk.library.cache_rows import CacheEntry
from beautydesk.library.records import Profile
from beautydesk.util import cache_keys
from beautydesk.util.arrays import Array
from beautydesk.util.batching import split_batches
from beautydesk.util.checksums import append_checksum, strip_checksum
from beautydesk.util.errors import UnreadablePhotoError
from beautydesk.util.parallel import map_parallel
from beautydesk.util.progress import Progress, no_progress
from beautydesk.workspace import Workspace

if TYPE_CHECKING:
    from beautydesk.photos.decode import Photo

# The kinds of cache entry.
PIXEL_KIND = "measures"
_EMBEDDING_KIND = "impression"


def create_face_metrics_entry(photo: Photo, face: Face, jpeg: bytes) -> CacheEntry:
    """Return a cache entry with the pixel metrics of `face`, whose packed crop is `jpeg`."""
    from beautydesk.culling.measure import measure_face
    from beautydesk.faces import align, cutout

    pixels = cutout.decode_source(photo, face.points)
    points = cutout.to_pixel_coordinates(face.points, pixels)
    packed = measure_face(pixels, points, align.unpack_crop(jpeg), photo.capture_time)
    return CacheEntry(
        face.key, face.digest, PIXEL_KIND, cache_keys.PIXEL_METRICS, append_checksum(packed)
    )


def create_scene_metrics_entry(photo: Photo, placeholder: Face) -> CacheEntry:
    """Return a cache entry with the scene metrics of a photo without faces."""
    from beautydesk.culling.measure import measure_scene
    from beautydesk.photos.decode import MIN_DECODE_SIDE

    packed = measure_scene(photo.decode_preview(MIN_DECODE_SIDE), photo.capture_time)
    return CacheEntry(
        placeholder.key,
        placeholder.digest,
        PIXEL_KIND,
        cache_keys.PIXEL_METRICS,
        append_checksum(packed),
    )


def load_cached_pixel_metrics(workspace: Workspace, faces: Sequence[Face]) -> Array:
    """Return only the cached pixel metrics of `faces`, for a photo that is now unreadable."""
    packed = _load_records(workspace, faces, PIXEL_KIND, cache_keys.PIXEL_METRICS, lambda _: {})
    return np.frombuffer(packed, metric_records.PIXEL_METRICS)


def unpack_blur(entry: CacheEntry) -> float:
    """Return the blur in a pixel metrics `entry`, in crop pixels."""
    return float(np.frombuffer(entry.packed, metric_records.PIXEL_METRICS, count=1)["blur"][0])


def load_pixel_metrics(
    workspace: Workspace, faces: Sequence[Face], progress: Progress = no_progress
) -> Array:
    """Return one `PIXEL_METRICS` record per face.

    A scan caches them. Missing ones are recomputed.
    """

    def compute_records(missing: list[Face]) -> dict[str, bytes]:
        recompute = functools.partial(_recompute_pixel_metrics, workspace)
        return dict(map_parallel(recompute, missing, "Looking for flaws", progress))

    packed = _load_records(workspace, faces, PIXEL_KIND, cache_keys.PIXEL_METRICS, compute_records)
    return np.frombuffer(packed, metric_records.PIXEL_METRICS)


def _recompute_pixel_metrics(workspace: Workspace, face: Face) -> tuple[str, bytes]:
    from beautydesk.culling.measure import measure_face
    from beautydesk.faces import align
    from beautydesk.photos.decode import Photo

    jpeg = workspace.require_crops([face.key])[face.key] if face.is_detected else None
    with suppress(UnreadablePhotoError), Photo(face.path) as photo:
        entry = (
            create_face_metrics_entry(photo, face, jpeg)
            if jpeg
            else create_scene_metrics_entry(photo, face)
        )
        workspace.cache.store_entries([entry])
        return face.key, entry.packed[: metric_records.PIXEL_METRICS.itemsize]
    if not jpeg:
        return face.key, bytes(metric_records.PIXEL_METRICS.itemsize)
    crop = align.unpack_crop(jpeg)  # Substitutes for a photo that has become unavailable.
    return face.key, measure_face(crop, align.TEMPLATE, crop, capture_time=None)


def get_embedding_metrics_version() -> int:
    margins = exclusion_rules.CHILD_MARGIN, exclusion_rules.NOT_A_PERSON_MARGIN
    return cache_keys.derive_version(cache_keys.EMBEDDING_METRICS, margins)


def has_embedding_metrics(profile: Profile) -> bool:
    """Return False for a profile on the classic features, unless the vision model is on disk."""
    return get_feature_kind(profile).uses_vision_model or not VISION.needs_download


def load_embedding_metrics(
    workspace: Workspace, profile: Profile, faces: Sequence[Face], progress: Progress = no_progress
) -> Array:
    """Return one `EMBEDDING_METRICS` record per face, all zeros without the vision model."""
    if not has_embedding_metrics(profile):
        return np.zeros(len(faces), metric_records.EMBEDDING_METRICS)
    version = get_embedding_metrics_version()

    def compute_records(missing: list[Face]) -> dict[str, bytes]:
        records = {}
        for batch in split_batches(missing):
            metrics = metric_records.compute_embedding_metrics(
                load_features(workspace, batch, SIGLIP, progress),
                load_eye_closures(workspace, batch, progress),
            )
            entries = []
            for face, record in zip(batch, metrics, strict=True):
                records[face.key] = record.tobytes()
                packed = append_checksum(records[face.key])
                entries.append(CacheEntry(face.key, face.digest, _EMBEDDING_KIND, version, packed))
            workspace.cache.store_entries(entries)
        return records

    packed = _load_records(workspace, faces, _EMBEDDING_KIND, version, compute_records)
    return np.frombuffer(packed, metric_records.EMBEDDING_METRICS)


def _load_records(
    workspace: Workspace,
    faces: Sequence[Face],
    kind: str,
    version: int,
    compute_records: Callable[[list[Face]], dict[str, bytes]],
) -> bytes:
    """Return the concatenated records of `faces`, using `compute_records` for any not cached."""
    entries = workspace.cache.load_entries([face.key for face in faces], kind, version)
    records: list[Buffer | None] = list(map(strip_checksum, entries))
    if not all(records):
        pairs = list(zip(faces, records, strict=True))
        missing = {face.key: face for face, record in pairs if not record}
        computed = compute_records(list(missing.values()))
        records = [record or computed.get(face.key) for face, record in pairs]
    return b"".join(filter(None, records))
