"""Load face features from the cache on demand.

The classic features of 20,000 faces occupy 2.6 GB, but training needs only a few at a time.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from beautydesk.analysis.extraction import FeatureExtractor, load_features
from beautydesk.faces.face import Face
from beautydesk.taste.taste import Taste
from beautydesk.util.arrays import Array
from beautydesk.util.batching import split_batches
from beautydesk.util.progress import Progress, no_progress, track_progress
from beautydesk.workspace import Workspace


@dataclass(frozen=True)
class LazyFeatures:
    """A feature matrix with one row per face, loaded on demand."""

    workspace: Workspace
    faces: Sequence[Face]
    extractor: FeatureExtractor
    progress: Progress = no_progress

    def __len__(self) -> int:
        return len(self.faces)

    def __getitem__(self, rows: Array) -> Array:
        return self.select_rows(rows).load_all()

    def select_rows(self, rows: Array) -> LazyFeatures:
        return replace(self, faces=[self.faces[row] for row in rows])

    def load_all(self) -> Array:
        return load_features(self.workspace, self.faces, self.extractor, self.progress)

    def iterate_batches(self, stage: str = "") -> Iterator[Array]:
        """Yield the rows in batches, so that memory use is independent of the face count."""
        for faces in track_progress(split_batches(self.faces), stage, self.progress):
            yield replace(self, faces=faces).load_all()

    def compute_scores(self, taste: Taste, stage: str = "") -> Array:
        """Return the score of each face under `taste`."""
        return np.concatenate(
            [np.empty(0), *map(taste.compute_scores, self.iterate_batches(stage))]
        )
