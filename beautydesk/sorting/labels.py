"""Person labels from the user, which override clustering by identity embedding."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from beautydesk.sorting.decisions import Label
from beautydesk.util.arrays import Array


def apply_labels(cluster_ids: Array, labels: Mapping[int, Label]) -> Array:
    """Return a person ID for each row of `cluster_ids`, given `labels` by row index.

    An unlabelled face takes the most common label of its cluster.
    """
    person_ids, first_free_id = cluster_ids.copy(), int(cluster_ids.max(initial=0)) + 1
    ids_by_token: dict[str, int] = {}
    votes: dict[int, Counter[int]] = defaultdict(Counter)
    for row, label in labels.items():
        label_id = ids_by_token.setdefault(label.person, first_free_id + len(ids_by_token))
        votes[cluster_ids[row]][label_id] += 1
    if votes:
        winners = np.arange(first_free_id)
        winners[list(votes)] = [counter.most_common(1)[0][0] for counter in votes.values()]
        person_ids = winners[cluster_ids]
        person_ids[list(labels)] = [ids_by_token[label.person] for label in labels.values()]
    return person_ids


def create_person_labels(faces: Iterable[str], name: str = "") -> dict[str, Label]:
    """Return one new label, named `name`, for all of the keys in `faces`."""
    return dict.fromkeys(faces, Label(secrets.token_hex(8), name))
