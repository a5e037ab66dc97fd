"""Group the frames of exposure brackets, and keep each bracket in one stack."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from beautydesk.ranking.face_table import FaceTable
from beautydesk.util.arrays import Array

_MAX_GAP_SECONDS = 3  # Between two frames, in addition to their exposure times.


def stack_brackets(table: FaceTable) -> FaceTable:
    """Return `table` with `brackets` set, and each bracket in the stack of its middle exposure.

    The outer frames' stacks are ignored, because dark or clipped frames of any shots look alike.
    """
    brackets, stacks = np.zeros(len(table), int), table.stacks.copy()
    # An exact copy of a frame belongs to the same bracket, which is the largest that contains it.
    anchor_by_digest: dict[int, int] = {}
    for rows in sorted(_find_brackets(table), key=len):
        levels = table.bracket_exposures[rows, :2].sum(1)
        anchor = rows[np.lexsort((abs(levels - np.median(levels)), ~table.is_scored[rows]))[0]]
        anchor_by_digest |= dict.fromkeys(table.digest_hashes[rows].tolist(), anchor)
    rows = np.flatnonzero(np.isin(table.digest_hashes, list(anchor_by_digest)))
    anchors = np.array([anchor_by_digest[key] for key in table.digest_hashes[rows].tolist()], int)
    brackets[rows], stacks[rows] = 1 + anchors, table.stacks[anchors]
    return replace(table, brackets=brackets, stacks=stacks)


def _find_brackets(table: FaceTable) -> Iterator[Array]:
    """Yield the first rows of the photos of each bracket that has several frames."""
    rows = table.find_first_rows(~np.isnan(table.bracket_exposures[:, 0]))
    directories = np.unique(table.subdirectories[rows], return_inverse=True)[1]
    order = np.lexsort((table.name_ranks[rows], table.dates[rows], directories))
    rows, seconds = rows[order], table.bracket_exposures[rows[order], 2]
    is_gap = np.diff(table.dates[rows]) > _MAX_GAP_SECONDS + seconds[1:] + seconds[:-1]
    is_boundary = is_gap | (np.diff(directories[order]) != 0)
    for burst in np.split(rows, 1 + np.flatnonzero(is_boundary)):
        biases, stops = table.bracket_exposures[burst, :2].T.tolist()
        # In manual mode the bias is constant. Otherwise, metering varies `stops` between brackets.
        starts = find_bracket_starts(biases if len(set(biases)) > 1 else stops)
        for frames in np.split(burst, starts):
            if len(set(table.digest_hashes[frames].tolist())) > 1:
                yield frames


def find_bracket_starts(levels: Sequence[float]) -> list[int]:
    """Return the indices at which a burst with these exposure `levels` begins another bracket.

    A bracket ends when a level recurs. Consecutive equal levels are versions of one frame.
    """
    starts, bracket_levels, previous = [], set[float](), math.nan
    for index, level in enumerate(levels):
        if level in bracket_levels and level != previous:
            starts.append(index)
            bracket_levels.clear()
        bracket_levels.add(previous := level)
    return starts
