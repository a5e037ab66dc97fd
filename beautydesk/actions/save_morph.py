"""Save a morph as a still image, never overwriting the original."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from beautydesk.actions.morph import Morph
from beautydesk.actions.morph_photo import MorphedFace, apply_edits, render_photo
from beautydesk.morph.settings import MorphSettings
from beautydesk.photos import encode
from beautydesk.photos.decode import Photo
from beautydesk.photos.sharing import Shape, encode_for_sharing
from beautydesk.photos.side_by_side import render_side_by_side
from beautydesk.util.arrays import Array, Pixels
from beautydesk.util.errors import UserError
from beautydesk.util.progress import Progress, check_cancelled, no_progress, track_progress
from beautydesk.util.storage import check_not_original, write_atomically

FILMSTRIP_AMOUNTS = np.linspace(-1, 1, 7)
_FRAME_SIDE, _FACE_SIDE, _COMPARISON_SIDE = 512, 448, 800
_LOSSLESS_SUFFIXES = (".png", ".tif", ".tiff")


def choose_photo_suffix(morph: Morph) -> str:
    """Return ".png" if the original is lossless or may be transparent, else ".jpg"."""
    is_lossless = Path(morph.source.face.path).suffix.lower() in _LOSSLESS_SUFFIXES
    return ".png" if morph.may_be_transparent or is_lossless else ".jpg"


def render_image(faces: Sequence[MorphedFace], progress: Progress = no_progress) -> Array:
    """Return the morphed photo at full size, or the last face if the photo is unavailable."""
    last = faces[-1]
    if not last.morph.source.has_photo():
        return last.morph.create_canvas(_FACE_SIDE).render_edit(last.edit)
    with Photo(last.face.path) as photo:
        return render_photo(photo, faces, progress)


def save_photo(
    faces: Sequence[MorphedFace], target: Path, progress: Progress = no_progress
) -> None:
    """Save the morphed photo to `target`. All `faces` must belong to one photo."""
    check_not_original(faces[-1].face.path, target)
    image = render_image(faces, progress)
    check_cancelled(progress)
    encode.save_image(image, target, read_credits(faces[-1].morph), progress)


def save_for_sharing(
    faces: Sequence[MorphedFace], shape: Shape, target: Path, progress: Progress = no_progress
) -> None:
    """Save a JPEG of the given `shape`. A square is cropped around the last of `faces`."""
    face, box = faces[-1].face, None
    check_not_original(face.path, target)
    if encode.get_output_format(target) != "JPEG":
        raise UserError(
            f"Cannot save {target.name}: a {shape} copy is a JPEG. Use the extension .jpg."
        )
    if faces[-1].morph.source.has_photo():
        with Photo(face.path) as photo:
            image = apply_edits(photo.decode_pixels(), faces, progress)
        box = face.get_bounding_box(image)
    else:
        image = render_image(faces)
    with write_atomically(target, progress) as temporary_path:
        temporary_path.write_bytes(encode_for_sharing(image, shape, box))


def save_comparison(face: MorphedFace, target: Path, progress: Progress = no_progress) -> None:
    """Save the original and the morph side by side, captioned with the changes."""
    morph, settings = face
    check_not_original(morph.source.face.path, target)
    before, after = _render_frames(morph, _COMPARISON_SIDE, [MorphSettings(), settings], progress)
    image = render_side_by_side(
        {"Before": before, "After": after}, morph.describe_changes(settings)
    )
    encode.save_image(image, target, read_credits(morph), progress)


def save_filmstrip(face: MorphedFace, target: Path, progress: Progress = no_progress) -> None:
    """Save one row of frames, one for each of `FILMSTRIP_AMOUNTS`."""
    morph, settings = face
    check_not_original(morph.source.face.path, target)
    frame_settings = [settings.replace_amount(amount) for amount in FILMSTRIP_AMOUNTS]
    frames = _render_frames(morph, _FRAME_SIDE, frame_settings, progress)
    encode.save_image(np.hstack(list(frames)), target, read_credits(morph), progress)


def read_credits(morph: Morph) -> encode.Credits:
    """Return the credits of the photo of `morph`, marked as those of a morph."""
    if not morph.source.has_photo():
        return encode.Credits(is_morph=True)
    with Photo(morph.source.face.path) as photo:
        return encode.Credits.from_photo(photo)._replace(is_morph=True)


def _render_frames(
    morph: Morph, side: int, frame_settings: Sequence[MorphSettings], progress: Progress
) -> Iterator[Pixels]:
    canvas = morph.create_canvas(side)
    for settings in track_progress(frame_settings, "Drawing the frames", progress):
        yield canvas.render_edit(morph.path.build_edit(settings))
