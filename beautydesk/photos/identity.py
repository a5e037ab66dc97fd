"""Identify a photo by its image data, independently of its metadata."""

import hashlib
import os
from collections.abc import Iterable
from typing import NamedTuple

from beautydesk.photos.containers import get_orientation, parse_contents
from beautydesk.photos.containers.contents import MalformedDataError, Span

_DIGEST_LENGTH = 32


class Identity(NamedTuple):
    digest: str
    """Hash of the image data and colour profile, or of the whole file if parsing fails."""
    orientation: int
    """The EXIF orientation (1 to 8) that `Photo` applies to the stored pixels."""


def compute_identity(path: str | os.PathLike[str]) -> Identity:
    """Return the digest and orientation of the file at `path`. Raises only `OSError`.

    Libraries store the digest, so the bytes that are hashed must not change.
    """
    with open(path, "rb") as stream:
        file = Span.from_file(stream)
        contents = parse_contents(file)
        try:
            digest = _compute_digest(contents.image_data)
        except MalformedDataError:
            digest = _compute_digest(file.iter_blocks())
        return Identity(digest, get_orientation(contents))


def _compute_digest(blocks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for block in blocks:
        digest.update(block)
    return digest.hexdigest()[:_DIGEST_LENGTH]
