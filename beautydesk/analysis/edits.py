"""Preserve decisions when another program overwrites a photo and its digest changes.

A flag follows any edit of the shot. Decisions on faces follow only if the faces are unchanged.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from beautydesk.analysis.cached_metrics import load_cached_pixel_metrics
from beautydesk.analysis.recognise import StoredFaces
from beautydesk.culling.heads import normalise_rows
from beautydesk.faces.face import Face, compute_relative_orientation, create_placeholder_face
from beautydesk.library.cache_rows import CachedFile, ScannedPhoto
from beautydesk.photos.identity import Identity
from beautydesk.util.errors import InvalidPhotoError
from beautydesk.workspace import Workspace

if TYPE_CHECKING:
    from beautydesk.photos.decode import Photo

_MIN_FACE_SIMILARITY, _MIN_SCENE_SIMILARITY = 0.85, 0.8  # Cosine similarity of pixel descriptors.
_BLOCK_SIDE = 8  # Crop pixels.
_MAX_BLOCK_DIFFERENCE = 4  # Of a block's mean, in 8-bit levels. Allows for another JPEG decoder.


def transfer_face_decisions(
    workspace: Workspace, stored_faces: StoredFaces, path: str, identity: Identity
) -> None:
    """Reassign the stored faces at `path` to its new `identity`, if it still yields their crops.

    The faces keep their keys, and so their decisions. Tagging changes the digest of a file that is
    hashed whole, such as a JPEG with stray header bytes.
    """
    from beautydesk.photos.decode import Photo

    for faces in stored_faces.find_overwritten(path, identity.digest):
        crops = workspace.get_crops([face.key for face in faces])
        old_digest = faces[0].digest
        retagged = [face._replace(digest=identity.digest, path=path) for face in faces]
        # A lossless rotation changes the orientation tag but not the upright image.
        rotated = [face._replace(orientation=identity.orientation) for face in retagged]
        with suppress(InvalidPhotoError), Photo(path) as photo:
            for candidates in (retagged, rotated):
                if crops and all(
                    _has_same_crop(photo, identity.orientation, face, crops[face.key])
                    for face in candidates
                    if face.key in crops
                ):
                    workspace.library.copy_flags(old_digest, identity.digest)
                    stored_faces.reassign_faces(old_digest, candidates)
                    break


def _has_same_crop(photo: Photo, orientation: int, face: Face, jpeg: bytes) -> bool:
    """Return whether `photo`, whose EXIF orientation is `orientation`, shows `jpeg` at `face`."""
    from beautydesk.faces import align, cutout
    from beautydesk.photos.decode import apply_orientation
    from beautydesk.photos.readers.reader import downscale_image

    pixels = apply_orientation(
        cutout.decode_source(photo, face.points).convert_all(),
        compute_relative_orientation(orientation, face.orientation),
    )
    new_jpeg = align.pack_crop(cutout.crop_from_pixels(pixels, face.points, align.CROP_SIZE))
    old, new = (downscale_image(align.unpack_crop(data), _BLOCK_SIDE) for data in (jpeg, new_jpeg))
    return bool(np.abs(old.astype(int) - new).max() <= _MAX_BLOCK_DIFFERENCE)


def transfer_flags(
    workspace: Workspace, before: Sequence[CachedFile], after: Sequence[ScannedPhoto]
) -> None:
    """Copy flags from each file in `before` to its edited version in `after`.

    Both hold cache rows of the same paths.
    """
    photos_by_path = {photo.file.path: photo for photo in after}
    pairs = [(cached.identity, photos_by_path[cached.file.path]) for cached in before]
    edited = [(old, photo) for old, photo in pairs if old.digest != photo.identity.digest]
    flagged_digests = workspace.library.get_flagged_digests() if edited else set()
    for old, photo in edited:
        old_photo = old.digest in flagged_digests and workspace.cache.load_photo(old, photo.file)
        if old_photo and _is_same_shot(workspace, old_photo, photo):
            workspace.library.copy_flags(old.digest, photo.identity.digest)


def _is_same_shot(workspace: Workspace, *photos: ScannedPhoto) -> bool:
    """Return whether the two `photos` are versions of one shot.

    Compares faces, which are invariant to cropping, or scenes if either photo has no face.
    """
    faces = [photo.faces or [create_placeholder_face(photo.identity, "")] for photo in photos]
    have_faces = all(photo_faces[0].is_detected for photo_faces in faces)
    field_name, threshold = (
        ("descriptor", _MIN_FACE_SIMILARITY) if have_faces else ("scene", _MIN_SCENE_SIMILARITY)
    )
    old, new = (
        normalise_rows(load_cached_pixel_metrics(workspace, photo_faces)[field_name].astype(float))
        for photo_faces in faces
    )
    return bool(np.any(old @ new.T >= threshold))
