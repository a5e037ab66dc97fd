"""Select the photos that the best take is made from."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from beautydesk.ranking.listing import Listing

_MAX_TAKES = 12
_MAX_FILE_DISTANCE = 5


def select_takes(listing: Listing, rows: Sequence[int]) -> list[Path]:
    """Return the best photos of `rows` if there are several, or else of the row's stack.

    The photo of the first row comes first, and so determines the shot. Takes in which people moved
    may not be stacked, so a photo without a stack gets its people's adjacent photos.
    """
    state, table, record_index = (
        listing.ranking_state,
        listing.table,
        listing.rows.record_indices[rows[0]],
    )
    mask = listing.get_row_mask(rows) if len(rows) > 1 else listing.get_stack_mask(rows)
    if mask.sum() == 1:
        photo_ranks = np.unique(table.name_keys, return_inverse=True)[1]
        is_adjacent = abs(photo_ranks - photo_ranks[record_index]) <= _MAX_FILE_DISTANCE
        person_ids = state.person_ids[table.find_photo_rows(record_index)]
        mask = is_adjacent & np.isin(state.person_ids, person_ids)
    best_first = state.sort_best_first(by_moment=True)
    indices = [record_index, *best_first[(mask & state.scored_mask)[best_first]]]
    paths_by_digest = {face.digest: Path(face.path) for face in table.faces[indices]}
    return list(paths_by_digest.values())[:_MAX_TAKES]
