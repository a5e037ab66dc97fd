"""Cache the model outputs of the latest large ranking, which saves reading every embedding."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from beautydesk.analysis.extraction import FeatureExtractor
from beautydesk.culling.flaws import Flaw
from beautydesk.library.cache import Cache
from beautydesk.ranking.face_table import FaceTable, compute_hashes, find_indices
from beautydesk.taste.taste import Taste
from beautydesk.util import cache_keys
from beautydesk.util.arrays import Array
from beautydesk.util.checksums import append_checksum, strip_checksum
from beautydesk.util.errors import UserError

MIN_CACHED_ROWS = 5000  # Fewer are scored in less than a tenth of a second.


class KnownScores(NamedTuple):
    """The columns of a scored `FaceTable` that let another table reuse its scores."""

    key_hashes: Array
    severities: Array
    outputs: Array
    """Each row's taste score and moment offset."""

    @classmethod
    def from_table(cls, table: FaceTable) -> KnownScores:
        outputs = np.column_stack([table.taste_scores, table.moment_offsets])
        return cls(table.key_hashes, table.severities, outputs)

    def copy_outputs(self, table: FaceTable, outputs: Array) -> Array:
        """Fill the rows of `outputs` for the known rows of `table`, and return a mask of them."""
        indices = find_indices(self.key_hashes, table.key_hashes)
        is_known = indices >= 0
        is_known[is_known] = (self.severities[indices[is_known]] == table.severities[is_known]).all(
            1
        )
        outputs[is_known] = self.outputs[indices[is_known]]
        return is_known


def derive_score_key(extractor: FeatureExtractor, models: Sequence[Taste | None]) -> str:
    """Return the cache key of the scores that `models` compute from the features of `extractor`."""
    digest = hashlib.sha256(repr((cache_keys.SCORES, extractor.name, extractor.version)).encode())
    for model in filter(None, models):
        digest.update(model.to_bytes())
    return digest.hexdigest()


def load_scores(cache: Cache, cache_key: str) -> KnownScores:
    """Return the scores stored with `cache_key`, or none if they are missing or corrupt."""
    key_text, _, numbers = bytes(strip_checksum(cache.load_scores(cache_key)) or b"").partition(
        b"\0"
    )
    values = np.frombuffer(numbers, "<f8").reshape(-1, len(Flaw) + 2)
    return KnownScores(compute_hashes(key_text.decode().split()), values[:, :-2], values[:, -2:])


def store_scores(cache: Cache, cache_key: str, table: FaceTable) -> None:
    """Replace the cached scores by those of `table`."""
    key_text = " ".join([face.key for face in table.faces])
    values = np.hstack(KnownScores.from_table(table)[1:], dtype="<f8")
    with suppress(UserError):  # Browsing must still work on a read-only disk.
        cache.store_scores(cache_key, append_checksum(key_text.encode() + b"\0" + values.tobytes()))
