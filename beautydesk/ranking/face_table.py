"""The columnar table of faces that every ranking stage reads and extends."""

import dataclasses
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

import numpy as np

from beautydesk.culling.flaws import compute_severities, list_flaws_per_row
from beautydesk.culling.metric_records import EMBEDDING_METRICS, PIXEL_METRICS
from beautydesk.faces.face import Face
from beautydesk.util.arrays import Array

_NUMBER_PATTERN = re.compile(r"\d+")
_NUMBER_WIDTH = 12


@dataclass(frozen=True, eq=False)
class FaceTable:
    """One row per face, or per placeholder of a photo without one. A photo's rows are adjacent.

    It is immutable, so any thread may read it. Until a stage has run, its columns hold neutral
    values: each row is a subject in its own stack and cluster, with scores of 0.
    """

    # From `load_face_table`.
    faces: Array
    ids: Array
    """Unique per face and path, and stable across scans within one process."""
    key_hashes: Array
    digest_hashes: Array
    path_hashes: Array
    names: Array
    """Paths relative to the ranked directory, case-folded and with forward slashes."""
    subdirectories: Array
    name_keys: Array
    """`to_natural_sort_key` of each of `names`."""
    is_scored: Array
    """False for a placeholder."""
    dates: Array
    """The capture time, or else the file's modification time, in seconds since 1970."""
    aspect_ratios: Array
    bracket_exposures: Array
    """The three fields of `BracketExposure`, or NaN if the photo is not tagged as bracketed."""
    pixel_metrics: Array
    embedding_metrics: Array
    """All zeros for a placeholder, and without the vision model."""
    own_severities: Array
    """The severity of each `Flaw` in this face alone."""
    # From `apply_exclusions`.
    exclusion_reasons: Array
    # From `select_subjects`.
    is_listed: Array
    """Whether the face is prominent, chosen by the user, or listed because all faces are."""
    is_prominent: Array
    is_subject: Array
    """False for a photo's other listed faces, unless all faces are ranked."""
    severities: Array
    """In a group photo, the worst eyes and the worst expression count for every face."""
    # From `cluster_faces`.
    stacks: Array
    clusters: Array
    """A label shared by one person's faces, before the user's merges and splits."""
    name_ranks: Array
    # From `stack_brackets`.
    brackets: Array
    """A label shared by the frames of one exposure bracket, and otherwise 0."""
    # From `score_faces`.
    taste_scores: Array
    moment_offsets: Array
    """What the user's own moment preference adds to the raw moment score."""

    @classmethod
    def from_faces(
        cls, faces: Sequence[Face] = (), directory: str = "", **columns: Array
    ) -> FaceTable:
        """Return a table of `faces` under `directory`, with neutral values except in `columns`."""
        count, start = len(faces), len(os.path.join(directory, ""))
        paths = [face.path[start:].replace(os.sep, "/") for face in faces]
        names = [path.casefold() for path in paths]
        pixel_metrics = columns.setdefault("pixel_metrics", np.zeros(count, PIXEL_METRICS))
        metrics = columns.setdefault("embedding_metrics", np.zeros(count, EMBEDDING_METRICS))
        is_scored = np.array([face.is_detected for face in faces], bool)
        severities = compute_severities(pixel_metrics, metrics) * is_scored[:, None]
        defaults = {
            "faces": to_object_array(faces),
            "ids": compute_hashes((face.key, face.path) for face in faces),
            "key_hashes": compute_hashes(face.key for face in faces),
            "digest_hashes": compute_hashes(face.digest for face in faces),
            "path_hashes": compute_hashes(face.path for face in faces),
            "names": to_object_array(names),
            "subdirectories": to_object_array([path.rpartition("/")[0] for path in paths]),
            "name_keys": to_object_array([to_natural_sort_key(name) for name in names]),
            "is_scored": is_scored,
            "aspect_ratios": np.ones(count),
            "bracket_exposures": np.full((count, 3), np.nan),
            "brackets": np.zeros(count, int),
            "exclusion_reasons": np.zeros(count, np.uint8),
            **dict.fromkeys(("own_severities", "severities"), severities),
            **dict.fromkeys(("is_listed", "is_prominent", "is_subject"), np.ones(count, bool)),
            **dict.fromkeys(("stacks", "clusters", "name_ranks"), np.arange(count)),
            **dict.fromkeys(("dates", "taste_scores", "moment_offsets"), np.zeros(count)),
        }
        return cls(**defaults | columns)

    def __len__(self) -> int:
        return len(self.faces)

    def __getitem__(self, rows: Array) -> FaceTable:
        """Return the table of `rows`, which are indices or a mask."""
        indices = np.arange(len(self))[rows]
        return FaceTable(*(getattr(self, name).take(indices, axis=0) for name in _COLUMN_NAMES))

    @cached_property
    def photo_ids(self) -> Array:
        """Each row's photo, numbered from 0 in row order."""
        return np.cumsum(np.diff(self.path_hashes, prepend=self.path_hashes[:1]) != 0)

    @cached_property
    def taste_order(self) -> Array:
        """The rows in descending order of taste score, and then by name."""
        order = self.name_ranks.argsort(kind="stable")  # `np.lexsort` would hold the GIL.
        return order[(-self.taste_scores[order]).argsort(kind="stable")]

    @cached_property
    def flaws(self) -> Array:
        """For each row, the tuple of flaws that are severe enough to report."""
        return list_flaws_per_row(self.severities)

    @property
    def identity_embeddings(self) -> Array:
        return self.embedding_metrics["identity"]

    def find_photo_rows(self, row: int) -> range:
        """Return the rows of the photo that `row` belongs to."""
        return range(*np.searchsorted(self.photo_ids, self.photo_ids[row] + np.arange(2)))

    def find_first_rows(self, mask: Array | None = None) -> Array:
        """Return the first row of each photo, or the first in `mask` of each that has any."""
        rows = np.arange(len(self)) if mask is None else np.flatnonzero(mask)
        return rows[np.diff(self.photo_ids[rows], prepend=-1) > 0]

    def list_subdirectories(self) -> list[str]:
        """Return the distinct `subdirectories` and their parents, in natural order."""
        paths = map(PurePath, set(self.subdirectories))
        names = {parent.as_posix() for path in paths for parent in (path, *path.parents)}
        return sorted(
            names - {"."}, key=lambda name: to_natural_sort_key(name.casefold()).split("/")
        )


_COLUMN_NAMES = [column.name for column in dataclasses.fields(FaceTable)]


def concatenate_tables(tables: Sequence[FaceTable]) -> FaceTable:
    """Return the rows of `tables`, of which there is at least one, as one table."""
    return FaceTable(
        *(np.concatenate([getattr(table, name) for table in tables]) for name in _COLUMN_NAMES)
    )


def match_hashes(column: Array, values: Iterable[str]) -> Array:
    """Return a mask of the rows of a hash `column` that match any of `values`."""
    return np.isin(column, compute_hashes(values))


def find_indices(column: Array, values: Array) -> Array:
    """Return the first index in `column` of each of `values`, or -1 where it is absent."""
    if not len(column):
        return np.full(len(values), -1)
    order = column.argsort(kind="stable")
    indices = order[np.searchsorted(column[order], values).clip(max=len(column) - 1)]
    return np.where(column[indices] == values, indices, -1)


def to_natural_sort_key(name: str) -> str:
    """Return `name` with its numbers padded, so that 9 sorts before 10."""
    return _NUMBER_PATTERN.sub(lambda number: number[0].zfill(_NUMBER_WIDTH), name)


def compute_hashes(values: Iterable[object]) -> Array:
    return np.fromiter(map(hash, values), np.int64)


def to_object_array(items: Sequence[object]) -> Array:
    return np.fromiter(items, object, len(items))
