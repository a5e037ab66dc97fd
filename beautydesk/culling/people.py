"""Cluster faces by identity embedding, in nearly linear time.

This is average linkage: two groups merge when they are mutual nearest neighbours and their mean
similarity is high enough. That mean is the dot product of the groups' mean rows.
"""

import math
from collections.abc import Iterator

import numpy as np

from beautydesk.culling.heads import to_unit_rows
from beautydesk.util.arrays import Array
from beautydesk.util.parallel import map_parallel
from beautydesk.util.progress import Progress, mute_progress, no_progress

# The similarity threshold rises with the group count, since chance matches become more likely.
BASE_THRESHOLD, _THRESHOLD_PER_DECADE, _MAX_THRESHOLD = 0.72, 0.07, 0.87
_BLOCK_SIZE = 1500
_RANDOM_PARTITION_COUNT = 3
_DUPLICATE_SIMILARITY = 0.97
_REPEAT_SIMILARITY = 0.76  # About 1 in 10,000 pairs of strangers reach it.


def cluster_identities(
    embeddings: Array,
    photo_ids: Array,
    initial_groups: Array | None = None,
    progress: Progress = no_progress,
) -> Array:
    """Return a person id per row of `embeddings`.

    Faces with equal `photo_ids` are never merged. Faces with equal `initial_groups` always are.
    """
    if not len(embeddings):
        return np.empty(0, int)
    rows = to_unit_rows(embeddings)
    groups = _renumber_labels(np.arange(len(rows)) if initial_groups is None else initial_groups)
    cannot_link = find_same_photo_pairs(photo_ids)
    rng = np.random.default_rng(0)
    for pass_index in range(_RANDOM_PARTITION_COUNT + 1):
        count = groups.max() + 1
        groups = _merge_groups(rows, groups, cannot_link, rng if pass_index else None, progress)
        if count <= _BLOCK_SIZE:
            break
    return groups


def _merge_groups(
    rows: Array,
    groups: Array,
    cannot_link: Array,
    rng: np.random.Generator | None,
    progress: Progress,
) -> Array:
    """Return `groups` after merging within each block of one partition."""
    sizes, means = np.bincount(groups), compute_group_means(rows, groups)
    count, group_pairs = len(sizes), groups[cannot_link]

    def link_block(block: Array) -> Array:
        block_positions = np.full(count, -1)
        block_positions[block] = np.arange(len(block))
        pairs = block_positions[group_pairs]
        return block[_link_groups(means[block], sizes[block], pairs[(pairs >= 0).all(1)], count)]

    blocks = list(_partition_blocks(means, np.arange(count), rng))
    merged_ids = np.empty(count, int)
    merged_ids[np.concatenate(blocks)] = np.concatenate(
        map_parallel(link_block, blocks, progress=mute_progress(progress))
    )
    return _renumber_labels(merged_ids)[groups]


def compute_group_means(rows: Array, groups: Array) -> Array:
    """Return the mean of `rows` for each of `groups`, which are numbered from 0 without gaps."""
    sizes = np.bincount(groups)
    sums = np.add.reduceat(rows[groups.argsort(kind="stable")], sizes.cumsum() - sizes)
    sums /= sizes[:, None].astype(rows.dtype)
    return sums


def find_collage_faces(embeddings: Array, photo_ids: Array) -> Array:
    """Return a mask of the faces in photos that show someone twice, as a collage or a mirror does.

    Such a photo is no evidence that its faces are of different people. `embeddings` has unit rows.
    """
    first, second = find_same_photo_pairs(photo_ids).T
    is_repeat = np.vecdot(embeddings[first], embeddings[second]) >= _REPEAT_SIMILARITY
    return np.isin(photo_ids, photo_ids[first[is_repeat]])


def bisect_cluster(embeddings: Array) -> Array:
    """Split `embeddings` along their principal axis, and return a mask of the smaller part."""
    centred = to_unit_rows(embeddings)
    centred -= centred.mean(0)
    projections = centred @ np.linalg.svd(centred, full_matrices=False)[2][0]
    order, sizes = projections.argsort(kind="stable"), np.arange(1, len(projections))
    between_variance = projections[order].cumsum()[:-1] ** 2 / (sizes * sizes[::-1])
    is_first = order.argsort() <= between_variance.argmax()
    return is_first if 2 * is_first.sum() <= len(projections) else ~is_first


def _compute_threshold(group_count: int) -> float:
    return min(
        _MAX_THRESHOLD,
        BASE_THRESHOLD + _THRESHOLD_PER_DECADE * math.log10(max(1, group_count / 10)),
    )


def _renumber_labels(labels: Array) -> Array:
    return np.unique(labels, return_inverse=True)[1]


def find_same_photo_pairs(photo_ids: Array) -> Array:
    """Return the index pairs of faces in the same photo, with shape `(n, 2)`."""
    order = photo_ids.argsort(kind="stable")
    pairs = [np.empty((0, 2), int)]
    for gap in range(1, np.bincount(photo_ids).max(initial=0)):
        is_same_photo = photo_ids[order[gap:]] == photo_ids[order[:-gap]]
        pairs.append(np.column_stack([order[gap:][is_same_photo], order[:-gap][is_same_photo]]))
    return np.concatenate(pairs)


def _partition_blocks(
    means: Array, members: Array, rng: np.random.Generator | None
) -> Iterator[Array]:
    """Yield blocks of at most `_BLOCK_SIZE` of `members`.

    Bisects along a random direction if `rng` is given, and otherwise in order, which keeps an event
    together.
    """
    if len(members) <= _BLOCK_SIZE:
        yield members
        return
    if rng:
        first_mean, second_mean = means[rng.choice(members, 2, replace=False)]
        members = members[(means[members] @ (first_mean - second_mean)).argsort(kind="stable")]
    for half in np.array_split(members, 2):
        yield from _partition_blocks(means, half, rng)


def _link_groups(means: Array, sizes: Array, cannot_link: Array, total_groups: int) -> Array:
    """Return the representative of each group after merging. `total_groups` spans all blocks."""
    similarities = means @ means.T
    first, second = cannot_link.T
    similarities[first, second] = similarities[second, first] = -np.inf
    np.fill_diagonal(similarities, -np.inf)
    sizes, representatives = sizes.astype(np.float32), np.arange(len(means))
    active_groups = representatives.copy()
    min_threshold = _compute_threshold(total_groups - len(means) + 1)
    while len(active_groups) > 1:
        nearest, max_similarities = similarities.argmax(1), similarities.max(1)
        left, right = _find_merge_pairs(
            similarities, nearest, max_similarities, _compute_threshold(total_groups)
        )
        if not len(left):
            break
        weight = (sizes[left] / (sizes[left] + sizes[right]))[:, None]
        similarities[left] = weight * similarities[left] + (1 - weight) * similarities[right]
        similarities[:, left] = (
            weight.T * similarities[:, left] + (1 - weight.T) * similarities[:, right]
        )
        sizes[left] += sizes[right]
        representatives[active_groups[right]] = active_groups[left]
        total_groups -= len(left)
        is_active = max_similarities >= min_threshold  # A mean never exceeds its maximum.
        is_active[right] = False
        similarities = similarities[is_active][:, is_active]
        sizes = sizes[is_active]
        active_groups = active_groups[is_active]
    while (representatives[representatives] != representatives).any():
        representatives = representatives[representatives]
    return representatives


def _find_merge_pairs(
    similarities: Array, nearest: Array, max_similarities: Array, threshold: float
) -> tuple[Array, Array]:
    """Return the pairs to merge: mutual nearest neighbours, and near duplicates.

    Without the latter, a burst would merge only one pair per iteration.
    """
    indices = np.arange(len(nearest))
    is_mutual = (nearest[nearest] == indices) & (max_similarities >= threshold)
    left = np.flatnonzero(is_mutual & (indices < nearest))
    duplicates = np.flatnonzero(~is_mutual & (max_similarities >= _DUPLICATE_SIMILARITY))
    duplicates = duplicates[nearest[duplicates].argsort(kind="stable")]
    firsts, seconds = duplicates[: len(duplicates) // 2 * 2].reshape(-1, 2).T
    are_duplicates = similarities[firsts, seconds] >= _DUPLICATE_SIMILARITY
    return np.append(left, firsts[are_duplicates]), np.append(
        nearest[left], seconds[are_duplicates]
    )
