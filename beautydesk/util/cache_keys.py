"""The version under which each stage's results are cached.

A version is derived from the stage's inputs: the versions of earlier stages, the shipped files that
it reads, and a revision of its own code. Increment a `revision` when that code would give another
result. Every later stage then follows, as it does when a shipped file is rebuilt.
"""

import zlib
from pathlib import Path

from beautydesk.util.resources import DIRECTORY, SAMPLES_DIRECTORY, STARTER_PATH, TRAIT_BASIS_PATH

CALIBRATION_PATHS = [SAMPLES_DIRECTORY / f"sample-0{number}.jpg" for number in range(1, 5)]
"""The images that calibrate the int8 network."""


def derive_version(*inputs: object, revision: int = 1) -> int:
    """Return a checksum of `revision` and `inputs`, in which a `Path` stands for its content."""
    values = [zlib.crc32(item.read_bytes()) if isinstance(item, Path) else item for item in inputs]
    return zlib.crc32(repr((revision, values)).encode())


_HEADS = derive_version(DIRECTORY / "heads.npz")

DETECTION = derive_version(DIRECTORY / "yunet-graph.onnx", revision=1)
"""Finding and cropping faces. A replaced crop drops every entry that was computed from it."""
PIXEL_METRICS = derive_version(DETECTION, _HEADS, revision=1)
PAPER_FEATURES = derive_version(revision=1)
INT8_NETWORK = derive_version(DIRECTORY / "siglip-graph.onnx", *CALIBRATION_PATHS, revision=1)
EMBEDDING = derive_version(INT8_NETWORK, revision=1)
LANDMARKS = derive_version(EMBEDDING, DIRECTORY / "landmarker.npz", revision=1)
EYE_CLOSURES = derive_version(LANDMARKS, _HEADS, revision=1)
EMBEDDING_METRICS = derive_version(EMBEDDING, EYE_CLOSURES, _HEADS, revision=1)
FACE_TABLE = derive_version(DETECTION, PIXEL_METRICS, EMBEDDING_METRICS, revision=1)
"""Which of a photo's faces `load_face_table` returns, and their columns."""
SCORES = derive_version(DETECTION, revision=1)
"""What `score_faces` computes from the features and the models, which its key also includes."""
TASTE = derive_version(EMBEDDING, PAPER_FEATURES, STARTER_PATH, TRAIT_BASIS_PATH, revision=3)
