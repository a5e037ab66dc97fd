"""Keep decisions attached to faces when a photo is moved, tagged, rotated or reanalysed."""

import os
from collections import defaultdict
from collections.abc import Sequence

from beautydesk.analysis.upgrade import compute_file_digest
from beautydesk.faces.face import LEGACY_ORIENTATION, Face, is_same_position
from beautydesk.library.cache_rows import ScannedPhoto
from beautydesk.library.store import Library
from beautydesk.photos.availability import is_on_disk, is_unavailable
from beautydesk.photos.identity import compute_identity


class StoredFaces:
    """An index of the library's faces, which one scan matches detections to. Thread-safe."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._by_digest: dict[str, list[Face]] = defaultdict(list)
        self._by_file_name: dict[str, list[Face]] = defaultdict(list)
        self.reassigned: dict[str, Face] = {}
        """The faces passed to `reassign_faces`, by key."""
        for face in library.load_faces().values():
            if face.orientation != LEGACY_ORIENTATION:
                self._by_digest[face.digest].append(face)
                if os.path.isabs(face.path):
                    self._by_file_name[os.path.basename(face.path)].append(face)

    def find_overwritten(self, path: str, digest: str) -> list[list[Face]]:
        """Return the faces of each image other than `digest` that was last found at `path`."""
        old_digests = {
            face.digest
            for face in self._by_file_name.get(os.path.basename(path), [])
            if face.digest != digest and os.path.realpath(face.path) == os.path.realpath(path)
        }
        return [faces for old in sorted(old_digests) if (faces := self._by_digest.get(old))]

    def reassign_faces(self, old_digest: str, faces: list[Face]) -> None:
        """Replace the faces of `old_digest` by `faces`: the same keys, in one other image."""
        self._library.reassign_faces(faces)
        self._by_digest.pop(old_digest, None)
        self._by_digest[faces[0].digest] = self._by_digest.get(faces[0].digest, []) + faces
        self.reassigned.update({face.key: face for face in faces})

    def find_at_position(self, face: Face, aspect_ratio: float) -> list[Face]:
        """Return the library's faces at the position of `face` in its image.

        There are several only if copies of an image were sorted separately.
        """
        stored_faces = self._by_digest.get(face.digest, [])
        return [stored for stored in stored_faces if is_same_position(face, stored, aspect_ratio)]

    def has_consistent_keys(self, photo: ScannedPhoto) -> bool:
        """Return False if `photo` and the library have different keys for one face."""
        if not (stored_faces := self._by_digest.get(photo.identity.digest)):
            return True
        keys = {face.key for face in stored_faces}
        unmatched_faces = (face for face in photo.faces if face.key not in keys)
        return not any(self.find_at_position(face, photo.aspect_ratio) for face in unmatched_faces)

    def update_locations(self, photos: Sequence[ScannedPhoto]) -> None:
        """Update the library with the paths at which its faces occur in `photos`."""
        changed: dict[str, Face] = {}
        unavailable_faces = []
        merges = []
        for photo in (photo for photo in photos if photo.identity.digest in self._by_digest):
            stored_faces = {face.key: face for face in self._by_digest[photo.identity.digest]}
            detected_keys = {face.key for face in photo.faces}
            for face in (face for face in photo.faces if face.key in stored_faces):
                old = stored_faces[face.key]
                if face != old and (old.path == face.path or not is_on_disk(old.path)):
                    changed[face.key] = face
                    if is_unavailable(old.path):
                        unavailable_faces.append(old)
                if len(stored_faces) > 1:
                    others = self.find_at_position(face, photo.aspect_ratio)
                    merges += [
                        (other.key, face.key) for other in others if other.key not in detected_keys
                    ]
        if changed:
            self._library.update_faces(changed.values(), unavailable_faces)
        for duplicate_key, key in merges:
            self._library.merge_faces(duplicate_key, key)


def is_source_photo_unchanged(face: Face) -> bool:
    """Return whether `face.path` still has the image and orientation `face` was detected in."""
    try:
        if face.orientation == LEGACY_ORIENTATION:
            return is_on_disk(face.path) and compute_file_digest(face.path) == face.digest
        return is_on_disk(face.path) and compute_identity(face.path) == (
            face.digest,
            face.orientation,
        )
    except OSError:
        return False
