"""Load face features and landmarks from the cache, or extract them from crops and cache them."""

import itertools
from collections.abc import Buffer, Callable, Iterable, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from beautydesk.culling import heads
from beautydesk.faces import landmarker
from beautydesk.faces.face import Face
from beautydesk.faces.landmarks import LANDMARK_COUNT, Landmarks
from beautydesk.features import siglip
from beautydesk.library.cache_rows import CacheEntry
from beautydesk.models.runtime import Models
from beautydesk.util import cache_keys
from beautydesk.util.arrays import Array, Pixels
from beautydesk.util.parallel import map_unordered
from beautydesk.util.progress import Progress, no_progress
from beautydesk.workspace import Workspace

EntryFactory = Callable[[bytes, Face], list[CacheEntry]]
"""Maps a packed crop and its face to cache entries, the features first. Thread-safe."""

_STORAGE_DTYPE = np.dtype("<f2")
# From float16 to float32, whose mantissa is 13 bits longer and whose exponent bias is 112 higher.
_MANTISSA_SHIFT, _SIGN_AND_MAGNITUDE_MASK, _EXPONENT_BIAS_FACTOR = 13, ~0x70000000, 2.0**112
_SAVE_BATCH_SIZE = 32
_CROP_CENTRE = 112  # Landmarks are stored relative to it, for a precision of 0.05 px.
_MAX_SQUARED_NORM = 1e4  # Far above that of any valid feature vector.


class FaceFeatures(NamedTuple):
    """The outputs of one feature extraction from a crop."""

    features: Array
    landmarks: Landmarks | None = None
    eye_closures: Array | None = None
    """The degree of closure of each eye."""


_ExtractFunction = Callable[[Pixels, Face], FaceFeatures]


class FeatureExtractor(NamedTuple):
    """A named, versioned method of computing a feature vector from a crop."""

    name: str
    version: int
    """Cache entries of another version are treated as missing."""
    load: Callable[[Models, Progress], _ExtractFunction]

    def create_entry(self, face: Face, packed: bytes) -> CacheEntry:
        return CacheEntry(face.key, face.digest, self.name, self.version, packed)


def _load_siglip(models: Models, progress: Progress) -> _ExtractFunction:
    encode = models.load_encoder(progress)

    def extract_features(crop: Pixels, face: Face) -> FaceFeatures:
        encoding = siglip.encode_crop(crop, encode)
        landmarks = landmarker.predict_landmarks(encoding.tokens)
        eye_tokens = landmarker.pool_eye_tokens(encoding.tokens, landmarks.points)
        return FaceFeatures(
            encoding.embedding,
            landmarks,
            heads.apply_affine(eye_tokens, heads.load_heads().eye_closure)[:, 0],
        )

    return extract_features


def _load_classic(models: Models, progress: Progress) -> _ExtractFunction:
    from beautydesk.features.catalogue import extract_best_features

    return lambda crop, face: FaceFeatures(extract_best_features(crop, face))


SIGLIP = FeatureExtractor("siglip", cache_keys.EMBEDDING, _load_siglip)
CLASSIC = FeatureExtractor("classic", cache_keys.PAPER_FEATURES, _load_classic)
LANDMARKS = SIGLIP._replace(name="landmarks", version=cache_keys.LANDMARKS)
EYE_CLOSURES = SIGLIP._replace(name="lids", version=cache_keys.EYE_CLOSURES)


def create_paper_extractor(name: str) -> FeatureExtractor:
    """Return an extractor for the single feature `name` of the 2013 paper."""
    from beautydesk.features.catalogue import FEATURES

    def extract_features(crop: Pixels, face: Face) -> FaceFeatures:
        return FaceFeatures(FEATURES[name].extract_features(crop, face))

    return FeatureExtractor(
        name, cache_keys.PAPER_FEATURES, lambda models, progress: extract_features
    )


def create_entry_factory(
    workspace: Workspace, extractor: FeatureExtractor, progress: Progress = no_progress
) -> EntryFactory:
    """Load `extractor` and return a function that computes a crop's cache entries."""
    from beautydesk.faces.align import unpack_crop

    extract_features = extractor.load(workspace.models, progress)

    def make_entries(jpeg: bytes, face: Face) -> list[CacheEntry]:
        # Extracting from the packed crop makes every entry reproducible without the photo.
        features, landmarks, eye_closures = extract_features(unpack_crop(jpeg), face)
        entries = [extractor.create_entry(face, pack_features(features))]
        if landmarks:
            centred = (landmarks.points - _CROP_CENTRE) / _CROP_CENTRE
            values = np.append(centred, np.float64(landmarks.confidence))
            entries.append(LANDMARKS.create_entry(face, pack_features(values)))
        if eye_closures is not None:
            entries.append(EYE_CLOSURES.create_entry(face, pack_features(eye_closures)))
        return entries

    return make_entries


def pack_features(features: Array) -> bytes:
    """Serialise `features` as little-endian float16."""
    return features.astype(_STORAGE_DTYPE).tobytes()


def unpack_features(packed: Sequence[Buffer]) -> Array:
    """Deserialise `packed` into a float32 array with one row per item."""
    # Moving the bits into place is exact for finite values, and 5 times as fast as NumPy's cast.
    bits = np.frombuffer(b"".join(packed), "<i2").astype(np.int32)
    bits <<= _MANTISSA_SHIFT
    bits &= _SIGN_AND_MAGNITUDE_MASK
    values = bits.view(np.float32)
    values *= _EXPONENT_BIAS_FACTOR
    return values.reshape(len(packed), -1 if packed else 0)


def load_features(
    workspace: Workspace,
    faces: Sequence[Face],
    extractor: FeatureExtractor,
    progress: Progress = no_progress,
) -> Array:
    """Return one feature row per face, extracting and caching any that are missing."""
    return _load_rows(workspace, faces, extractor, extractor, progress)


def load_landmarks(
    workspace: Workspace, faces: Sequence[Face], progress: Progress = no_progress
) -> list[Landmarks]:
    """Return each face's landmarks.

    They are extracted with the SigLIP embedding, so they require the vision model.
    """
    return [
        Landmarks(row[:-1].reshape(LANDMARK_COUNT, 2) * _CROP_CENTRE + _CROP_CENTRE, float(row[-1]))
        for row in _load_rows(workspace, faces, LANDMARKS, SIGLIP, progress)
    ]


def load_eye_closures(
    workspace: Workspace, faces: Sequence[Face], progress: Progress = no_progress
) -> Array:
    """Return the closure of each face's two eyes, with shape `(len(faces), 2)`.

    It is extracted with the SigLIP embedding.
    """
    return _load_rows(workspace, faces, EYE_CLOSURES, SIGLIP, progress)


def _load_rows(
    workspace: Workspace,
    faces: Sequence[Face],
    requested: FeatureExtractor,
    source: FeatureExtractor,
    progress: Progress,
) -> Array:
    """Return the `requested` row of each face, running `source` for missing or corrupt ones."""
    keys = [face.key for face in faces]
    cached = workspace.cache.load_entries(keys, requested.name, requested.version)
    fresh: dict[str, bytes] = {}

    def fill_missing(missing: Iterable[Face]) -> Array:
        entries = _extract_and_cache(workspace, list(missing), source, progress)
        fresh.update({entry.key: entry.packed for entry in entries if entry.kind == requested.name})
        pairs = zip(keys, cached, strict=True)
        return unpack_features([fresh.get(key) or packed or b"" for key, packed in pairs])

    rows = fill_missing(face for face, packed in zip(faces, cached, strict=True) if not packed)
    # SQLite does not detect corruption inside a value, but corrupt bytes decode as huge numbers.
    is_valid = np.vecdot(rows, rows) < _MAX_SQUARED_NORM
    return rows if is_valid.all() else fill_missing(itertools.compress(faces, ~is_valid))


def _extract_and_cache(
    workspace: Workspace, faces: Sequence[Face], extractor: FeatureExtractor, progress: Progress
) -> list[CacheEntry]:
    """Extract the entries of `faces`, caching them in batches so that cancelling loses few."""
    if not (unique_faces := {face.key: face for face in faces}):
        return []
    make_entries = create_entry_factory(workspace, extractor, progress)
    crops = workspace.require_crops([*unique_faces])
    entries: list[CacheEntry] = []
    saved_count = 0
    results = map_unordered(lambda face: make_entries(crops[face.key], face), unique_faces.values())
    with closing(results):
        for done_count, result in enumerate(results, start=1):
            entries += result
            if done_count % _SAVE_BATCH_SIZE == 0 or done_count == len(unique_faces):
                workspace.cache.store_entries(entries[saved_count:])
                saved_count = len(entries)
            progress("Studying faces", done_count, len(unique_faces))
    return entries
