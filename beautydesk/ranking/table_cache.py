"""Cache the rows of `load_face_table` for a large directory in blocks, which load 5 times faster.

Each photo's rows are validated separately, so a change to one file invalidates only that photo.
"""

import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np

from beautydesk.analysis.cached_metrics import get_embedding_metrics_version, has_embedding_metrics
from beautydesk.analysis.exclusions import decide_exclusions
from beautydesk.culling.metric_records import EMBEDDING_METRICS, PIXEL_METRICS
from beautydesk.faces.face import Face
from beautydesk.library.cache_rows import TableKey
from beautydesk.library.records import Snapshot
from beautydesk.photos.find import FileListing
from beautydesk.ranking.face_table import FaceTable, concatenate_tables, match_hashes
from beautydesk.util import cache_keys
from beautydesk.util.arrays import Array
from beautydesk.util.checksums import append_checksum, strip_checksum
from beautydesk.util.errors import UserError
from beautydesk.workspace import Workspace

_MIN_NEW_ROWS = 500  # Fewer load separately in less time than it takes to rewrite the blocks.
_PHOTOS_PER_BLOCK = 2000
_COUNT_SIZE = 4  # Bytes.
_TABLE_FIELDS = {
    "dates": "<f8",
    "aspect_ratios": "<f8",
    "bracket_exposures": ("<f8", 3),
    "pixel_metrics": PIXEL_METRICS,
    "embedding_metrics": EMBEDDING_METRICS,
    "exclusion_reasons": "u1",
}
_RECORD = np.dtype(
    [
        ("file_state", "<i8", 3),  # The fields of `PhotoFile` after its path.
        ("number", "<i4"),
        ("geometry", "V52"),  # 13 float32.
        ("orientation", "u1"),
        *_TABLE_FIELDS.items(),
    ]
)


class TableCache:
    """The cached face table of the `directory` that `listing` describes, during one ranking.

    It omits the photos that have a face in the library, whose rows depend on the user's decisions.
    """

    def __init__(
        self,
        workspace: Workspace,
        snapshot: Snapshot,
        directory: str,
        listing: FileListing,
        all_faces: bool,
    ) -> None:
        self._workspace, self._snapshot, self._directory = workspace, snapshot, directory
        self._prefix = os.path.join(directory, "")
        self._key = TableKey(snapshot.profile.id, directory, all_faces)
        self._version = cache_keys.derive_version(
            cache_keys.FACE_TABLE,
            has_embedding_metrics(snapshot.profile) and get_embedding_metrics_version(),
            _RECORD.descr,
        )
        # Whether a RAW file is listed depends on the other files of its stem.
        self._files = (
            set(listing.photos).difference(listing.pair_candidates) if directory else set()
        )
        self._loaded_count = 0
        self.loaded_paths: set[str] = set()
        """The paths of the photos that `load_tables` has yielded."""

    def load_tables(self) -> Iterator[FaceTable]:
        """Yield the cached rows that are still valid, a block at a time."""
        blocks, reanalysed_digests = self._workspace.cache.load_table(self._key, self._version)
        stale_digests = reanalysed_digests | self._load_decided_digests() if blocks else set()
        for block in filter(None, map(strip_checksum, blocks)):
            faces, records = _unpack_block(block, self._prefix)
            reasons = decide_exclusions(
                self._workspace, faces, records["embedding_metrics"]["exclusion_reason"]
            )
            # An exclusion determines which of a photo's other faces are loaded.
            changed_rows = np.flatnonzero(reasons != records["exclusion_reasons"])
            stale_digests |= {faces[row].digest for row in changed_rows}
            is_valid = [
                (face.path, *file_state) in self._files
                and face.digest not in stale_digests
                and face.path not in self.loaded_paths  # A moved directory's blocks may overlap.
                for face, file_state in zip(faces, records["file_state"].tolist(), strict=True)
            ]
            faces, rows = list(itertools.compress(faces, is_valid)), np.flatnonzero(is_valid)
            self.loaded_paths.update([face.path for face in faces])
            self._loaded_count += len(faces)
            columns = {name: records[name].take(rows, axis=0) for name in _TABLE_FIELDS}
            yield FaceTable.from_faces(faces, self._directory, **columns)

    def store_tables(self, tables: Sequence[FaceTable]) -> None:
        """Replace the cached rows by those of `tables`, if enough of them are new."""
        if sum(map(len, tables)) - self._loaded_count < _MIN_NEW_ROWS:
            return
        decided_digests = self._load_decided_digests()
        file_states = {file.path: file[1:] for file in self._files}
        masks = [
            ~match_hashes(table.digest_hashes, decided_digests)
            & np.array([face.path in file_states for face in table.faces], bool)
            for table in tables
        ]
        if sum(map(np.count_nonzero, masks)) - self._loaded_count < _MIN_NEW_ROWS:
            return
        table = concatenate_tables(tables)
        rows = np.flatnonzero(np.concatenate(masks))
        starts = np.flatnonzero(np.diff(table.photo_ids[rows], prepend=-1))[::_PHOTOS_PER_BLOCK]
        blocks = [
            append_checksum(_pack_block(table[block_rows], file_states, self._prefix))
            for block_rows in np.split(rows, starts[1:])
        ]
        with suppress(UserError):  # Browsing must still work on a read-only disk.
            self._workspace.cache.store_table(self._key, self._version, blocks)

    def _load_decided_digests(self) -> set[str]:
        faces = {**self._snapshot.faces_by_key, **self._workspace.library.load_faces()}
        return {face.digest for face in faces.values()}


def _pack_block(table: FaceTable, file_states: Mapping[str, tuple[int, ...]], prefix: str) -> bytes:
    """Serialise `table` as its row count, its records, and its strings with paths relative."""
    keys, digests, numbers, geometries, paths, orientations = zip(*table.faces, strict=True)
    records = np.zeros(len(table), _RECORD)
    records["file_state"] = [file_states[path] for path in paths]
    records["number"], records["orientation"] = numbers, orientations
    records["geometry"] = np.frombuffer(b"".join(geometries), _RECORD["geometry"])
    for name in _TABLE_FIELDS:
        records[name] = getattr(table, name)
    strings = "\0".join([*keys, *digests, *(path.removeprefix(prefix) for path in paths)])
    return len(table).to_bytes(_COUNT_SIZE) + records.tobytes() + os.fsencode(strings)


def _unpack_block(block: memoryview, prefix: str) -> tuple[list[Face], Array]:
    """Return the faces in `block`, with `prefix` before their paths, and its `_RECORD` array."""
    records = np.frombuffer(block, _RECORD, int.from_bytes(block[:_COUNT_SIZE]), _COUNT_SIZE)
    strings = os.fsdecode(bytes(block[_COUNT_SIZE + records.nbytes :])).split("\0")
    keys, digests, names = itertools.batched(strings, len(records), strict=True)
    numbers, geometries, orientations = (
        records[name].tolist() for name in ("number", "geometry", "orientation")
    )
    paths = [prefix + name for name in names]
    fields = zip(keys, digests, numbers, geometries, paths, orientations, strict=True)
    return list(map(Face._make, fields)), records
