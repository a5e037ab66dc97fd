"""Cluster the takes of each shot into stacks, in linear time.

A photo is compared only with its neighbours in a few orders: by name, by capture time, and by
hashes of its faces, which place a copy or an edit next to its original in any directory.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from beautydesk.culling.metric_records import SCENE_SIDE, get_descriptor_part
from beautydesk.util.arrays import Array
from beautydesk.util.parallel import map_parallel
from beautydesk.util.progress import Progress, no_progress

_COPY_SIMILARITY = 0.9
"""Faces at least this similar come from one frame, however it was cropped."""
_RECOLOURED_DESCRIPTOR_SIMILARITY, _RECOLOURED_SIMILARITY = 0.89, 0.73
"""Recolouring, as to greyscale, changes a face's embedding but not its pixel descriptor."""
_DIFFERENT_SCENE_SIMILARITY, _SAME_SCENE_SIMILARITY = 0.35, 0.75
# Face similarity thresholds in matching scenes. They are lower for photos taken closer together.
_DEFAULT_SIMILARITY, _NEIGHBOUR_SIMILARITY, _BURST_SIMILARITY = 0.8, 0.76, 0.73
_DEGRADED_SIMILARITY = 0.72  # Degradation lowers similarity. Only the best match is linked.
_MAX_BACKDROP_DISTANCE, _MAX_BURST_BACKDROP_DISTANCE = 0.15, 0.3
_BACKDROP_DISTANCE_PER_SEVERITY = 0.2  # Clipping and noise change a backdrop's colours.
_MIN_IDENTITY_SIMILARITY, _SAME_PERSON_SIMILARITY = 0.7, 0.8
_STATIC_SCENE_SIMILARITY, _MIRRORED_SCENE_SIMILARITY = 0.9, 0.97
_SAME_FRAMING_SIMILARITY = 0.95  # Above it, a missing face is treated as a missed detection.
_MAX_FILE_DISTANCE, _BURST_SECONDS, _PAUSE_SECONDS, _OTHER_SHOT_SECONDS = 8, 3, 20, 600

_MIN_MARGIN = 1e-3

_MAX_EXHAUSTIVE_COUNT = 1000
_BLOCK_SIZE, _BLOCK_OVERLAP = 128, 16
_BLOCKS_PER_BATCH = 8  # Amortises the calls to NumPy, and still fits the processor's cache.
_SPARSE_PAIR_FACTOR = 100  # One pair alone costs as much as this many within a block.
_HASH_COUNT = 4


class PhotoFeatures(NamedTuple):
    """One row per photo, in name order."""

    embedding_sums: Array
    """The sum of the near-duplicate embeddings of the photo's prominent faces."""
    face_counts: Array
    scenes: Array
    """Scene descriptors of unit length."""
    capture_times: Array
    """NaN where unknown."""
    degradation: Array
    """The flaw severity if it makes identity unreliable, and otherwise 0."""
    identity_embeddings: Array
    """The subject's identity embedding: of unit length, or all zeros."""
    backdrops: Array
    """NaN for patches outside the photo."""


class _PairSimilarities(NamedTuple):
    """One row per pair of photos."""

    faces: Array
    descriptors: Array
    identities: Array
    """Exactly 0 without the vision model."""
    scenes: Array
    mirrored_scenes: Array
    backdrop_distances: Array


def stack_photos(photos: PhotoFeatures, progress: Progress = no_progress) -> Array:
    """Return, for each photo, the index of the first photo in its stack."""
    count = len(photos.capture_times)
    parents = np.arange(count)
    # A degraded photo could match two people and merge their stacks, so it gets only one link.
    partners, best_margins = np.arange(count), np.zeros(count)
    degradation_ranks = photos.degradation.argsort(kind="stable").argsort()
    for left, right, margins in _iterate_links(photos, degradation_ranks, parents, progress):
        is_degraded = photos.degradation[left] > 0
        _union_pairs(parents, left[~is_degraded], right[~is_degraded])
        links = np.flatnonzero(is_degraded & (margins > best_margins[left]))
        links = links[margins[links].argsort(kind="stable")]  # A photo's last link wins.
        partners[left[links]], best_margins[left[links]] = right[links], margins[links]
    _union_pairs(parents, np.arange(count), partners)
    return _find_roots(parents, np.arange(count))


def stack_scenes(scenes: Array, capture_times: Array, progress: Progress = no_progress) -> Array:
    """Stack photos without faces. `scenes` replace the faces, with distances doubled."""
    zeros = np.zeros((len(scenes), 1), np.float32)
    photos = PhotoFeatures(
        np.sqrt(2) * scenes, 1 + zeros[:, 0], scenes, capture_times, zeros[:, 0], zeros, zeros
    )
    return stack_photos(photos, progress)


def _iterate_links(
    photos: PhotoFeatures, degradation_ranks: Array, parents: Array, progress: Progress
) -> Iterator[tuple[Array, Array, Array]]:
    """Yield the results of `_find_links`, omitting pairs that `parents` joins by then."""
    count = len(parents)
    if count <= _MAX_EXHAUSTIVE_COUNT:
        yield _find_links(photos, degradation_ranks, parents, True, np.arange(count)[None])
        return
    for order, compares_identities in _iterate_orders(photos):
        starts = np.arange(0, len(order), _BLOCK_SIZE - _BLOCK_OVERLAP)
        blocks = order.take(starts[:, None] + np.arange(_BLOCK_SIZE), mode="clip")
        batches = np.split(blocks, range(_BLOCKS_PER_BATCH, len(blocks), _BLOCKS_PER_BATCH))
        roots = _find_roots(parents, np.arange(count))
        find_links = functools.partial(
            _find_links, photos, degradation_ranks, roots, compares_identities
        )
        links = map_parallel(find_links, batches, "Stacking takes", progress)
        left, right, margins = map(np.concatenate, zip(*links, strict=True))
        yield left, right, margins


def _iterate_orders(photos: PhotoFeatures) -> Iterator[tuple[Array, bool]]:
    """Yield each order of `photos`, and whether its neighbours can be linked by identity alone."""
    yield np.arange(len(photos.capture_times)), True
    timed_indices = np.flatnonzero(~np.isnan(photos.capture_times))
    yield timed_indices[photos.capture_times[timed_indices].argsort(kind="stable")], True
    rng, bit_count = np.random.default_rng(0), len(photos.scenes).bit_length()
    axes = rng.standard_normal((photos.scenes.shape[1], bit_count), np.float32).T
    # Symmetric axes give a mirror image the hash of its original.
    yield _sort_by_hash(photos.scenes @ (axes + _mirror_scenes(axes)).T), True
    shape = _HASH_COUNT, photos.embedding_sums.shape[1], bit_count
    projections = photos.embedding_sums @ np.hstack(list(rng.standard_normal(shape, np.float32)))
    for hash_projections in np.hsplit(projections, _HASH_COUNT):
        yield _sort_by_hash(hash_projections), False


def _sort_by_hash(projections: Array) -> Array:
    """Return the order of the rows of `projections` by the signs of their centred values."""
    bits = projections > projections.mean(0)
    return (bits @ (1 << np.arange(bits.shape[1]))).argsort(kind="stable")


def _find_links(
    photos: PhotoFeatures,
    degradation_ranks: Array,
    roots: Array,
    compares_identities: bool,
    blocks: Array,
) -> tuple[Array, Array, Array]:
    """Return the same-shot pairs within each row of `blocks`, and their margins.

    The more degraded photo is first. Pairs with equal `roots` are already stacked, and omitted.
    Unless `compares_identities`, only pairs with similar faces are examined.
    """
    distances = _compute_squared_distances(photos.embedding_sums[blocks])
    may_link = distances < _compute_max_distances(photos.face_counts[blocks])
    if compares_identities:
        identities = photos.identity_embeddings[blocks]
        times = photos.capture_times[blocks]
        is_after_pause = abs(times[..., None] - times[:, None]) > _PAUSE_SECONDS
        may_link |= (identities @ identities.mT >= _SAME_PERSON_SIMILARITY) & ~is_after_pause
    ranks, roots = degradation_ranks[blocks].astype(np.int32), roots[blocks].astype(np.int32)
    may_link &= (ranks[..., None] > ranks[:, None]) & (roots[..., None] != roots[:, None])
    pairs, block_size = np.flatnonzero(may_link), blocks.shape[1]
    left = blocks.take(pairs // block_size)
    right = blocks.take(pairs // block_size**2 * block_size + pairs % block_size)
    face_distances = distances.take(pairs)
    if len(pairs) * _SPARSE_PAIR_FACTOR < may_link.size:
        # The pairs are few, so each becomes a block of its own.
        blocks, pairs = np.column_stack([left, right]), 4 * np.arange(len(pairs)) + 1
    scenes, identities = photos.scenes[blocks], photos.identity_embeddings[blocks]
    scene_similarity = (scenes @ scenes.mT).take(pairs)
    face_counts = photos.face_counts[left] + photos.face_counts[right]
    missed_counts = abs(photos.face_counts[left] - photos.face_counts[right])
    missed_counts *= scene_similarity > _SAME_FRAMING_SIMILARITY
    descriptors = get_descriptor_part(photos.embedding_sums[blocks])
    descriptor_distances = _compute_squared_distances(descriptors).take(pairs)
    similarities = _PairSimilarities(
        _to_face_similarity(face_distances, face_counts, missed_counts),
        _to_face_similarity(descriptor_distances, face_counts, missed_counts),
        (identities @ identities.mT).take(pairs),
        scene_similarity,
        (scenes @ _mirror_scenes(scenes).mT).take(pairs),
        _compute_backdrop_distances(photos.backdrops[blocks]).take(pairs),
    )
    margins = _compute_margins(photos, left, right, similarities)
    return left[margins > 0], right[margins > 0], margins[margins > 0]


def _compute_max_distances(face_counts: Array) -> Array:
    """Return the squared distance from which a pair's face similarity is below every threshold.

    `face_counts` has one row per block. Any difference between them may be a missed detection.
    """
    if (face_counts == 1).all():
        face_counts = face_counts[:, :1]  # One value is broadcast to all pairs.
    first, second = face_counts[..., None], face_counts[:, None]
    missed_counts = abs(first - second)
    return missed_counts + (1 - _DEGRADED_SIMILARITY) * (first + second - missed_counts)


def _compute_margins(
    photos: PhotoFeatures, left: Array, right: Array, similarities: _PairSimilarities
) -> Array:
    """Return a margin per pair, which is positive if both photos are of one shot."""
    seconds = abs(photos.capture_times[left] - photos.capture_times[right])
    is_after_pause, is_degraded = seconds > _PAUSE_SECONDS, photos.degradation[left] > 0
    are_neighbours = abs(left - right) <= _MAX_FILE_DISTANCE
    are_portraits = (photos.face_counts[left] == 1) & (photos.face_counts[right] == 1)

    # A head fills much of the scene, so one person's portraits have similar scenes anywhere.
    max_distance = np.where(
        seconds <= _PAUSE_SECONDS, _MAX_BURST_BACKDROP_DISTANCE, _MAX_BACKDROP_DISTANCE
    )
    has_other_backdrop = similarities.backdrop_distances > np.maximum(
        max_distance, _BACKDROP_DISTANCE_PER_SEVERITY * photos.degradation[left]
    )
    is_identity_reliable = are_portraits & ~is_degraded & (similarities.identities != 0)
    are_different_people = is_identity_reliable & (
        similarities.identities < _MIN_IDENTITY_SIMILARITY
    )
    same_scene = (
        (similarities.scenes - _DIFFERENT_SCENE_SIMILARITY)
        / (_SAME_SCENE_SIMILARITY - _DIFFERENT_SCENE_SIMILARITY)
    ).clip(0, 1)
    same_scene[has_other_backdrop | are_different_people] = 0

    threshold = np.select(
        [seconds > _OTHER_SHOT_SECONDS, is_degraded, seconds <= _BURST_SECONDS, are_neighbours],
        [_COPY_SIMILARITY, _DEGRADED_SIMILARITY, _BURST_SIMILARITY, _NEIGHBOUR_SIMILARITY],
        _DEFAULT_SIMILARITY,
    )
    margins = np.maximum(
        similarities.faces - _COPY_SIMILARITY + same_scene * (_COPY_SIMILARITY - threshold),
        np.minimum(
            similarities.descriptors - _RECOLOURED_DESCRIPTOR_SIMILARITY,
            similarities.faces - _RECOLOURED_SIMILARITY,
        ),
    )
    # An edit keeps its original's time, so after a pause a different scene is a different shot.
    margins[is_after_pause & (same_scene < 1)] = 0

    # A laugh or a turned head lowers the face similarity, but the scene is unchanged.
    is_pose_outlier = (
        (similarities.scenes >= _STATIC_SCENE_SIMILARITY)
        & ~has_other_backdrop
        & are_neighbours
        & are_portraits
    )
    is_mirrored = (similarities.mirrored_scenes >= _MIRRORED_SCENE_SIMILARITY) & (
        similarities.mirrored_scenes > similarities.scenes
    )
    are_same_person = (similarities.identities >= _SAME_PERSON_SIMILARITY) & ~is_after_pause
    is_forced_link = are_same_person & (is_pose_outlier | is_mirrored)
    return np.where(is_forced_link, np.maximum(margins, _MIN_MARGIN), margins)


def _compute_backdrop_distances(backdrops: Array) -> Array:
    """Return the pairwise RMS difference over the patches that are valid in both photos."""
    valid_mask, colours = (~np.isnan(backdrops)).astype(np.float32), np.nan_to_num(backdrops)
    squares = colours**2 @ valid_mask.mT
    differences = (squares + squares.mT - 2 * (colours @ colours.mT)).clip(0)
    return np.sqrt(differences / np.maximum(valid_mask @ valid_mask.mT, 1))


def _mirror_scenes(scenes: Array) -> Array:
    return scenes.reshape(-1, SCENE_SIDE)[:, ::-1].reshape(scenes.shape)


def _compute_squared_distances(rows: Array) -> Array:
    """Return the squared distance between every pair of `rows`, for each block of rows."""
    distances = rows @ rows.mT
    squares = np.linalg.diagonal(distances).copy()
    distances *= -2
    distances += squares[..., None]
    distances += squares[:, None]
    return distances


def _to_face_similarity(distances: Array, face_counts: Array, missed_counts: Array) -> Array:
    """Return the mean cosine of corresponding faces, from the squared `distances` of their sums."""
    return 1 - (distances - missed_counts) / (face_counts - missed_counts)


def _find_roots(parents: Array, indices: Array) -> Array:
    roots = parents[indices]
    while (parents[roots] != roots).any():
        parents[roots] = parents[parents[roots]]
        roots = parents[roots]
    parents[indices] = roots
    return roots


def _union_pairs(parents: Array, left: Array, right: Array) -> None:
    """Apply the union-find union to each pair of `left` and `right`, vectorised."""
    while len(left):
        left, right = _find_roots(parents, left), _find_roots(parents, right)
        is_disjoint = left != right
        left, right = np.maximum(left, right)[is_disjoint], np.minimum(left, right)[is_disjoint]
        np.minimum.at(parents, left, right)
