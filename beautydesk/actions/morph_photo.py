"""Morph several faces of one photo."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from beautydesk.actions.morph import Morph
from beautydesk.actions.objectives import Objective
from beautydesk.analysis.exclusions import find_exclusions
from beautydesk.analysis.face_source import FaceSource
from beautydesk.faces import align, cutout
from beautydesk.faces.face import Face
from beautydesk.library.records import Snapshot
from beautydesk.morph.fields import MorphMode
from beautydesk.morph.render import Canvas
from beautydesk.morph.settings import Edit, MorphSettings
from beautydesk.photos.decode import Photo
from beautydesk.util.arrays import Array, Pixels
from beautydesk.util.errors import UserError
from beautydesk.util.progress import Progress, check_cancelled, no_progress
from beautydesk.workspace import Workspace


class MorphedFace(NamedTuple):
    morph: Morph
    settings: MorphSettings

    @property
    def face(self) -> Face:
        return self.morph.source.face

    @property
    def edit(self) -> Edit:
        return self.morph.path.build_edit(self.settings)


class CompositeCanvas:
    """A canvas of one face, on which the other faces of its photo are already morphed."""

    def __init__(self, canvas: Canvas, face: Face, others: Sequence[MorphedFace] = ()) -> None:
        self.original, self._is_balanced = canvas.pixels, False
        to_photo = align.compose_transforms(
            align.invert_transform(align.fit_crop_transform(face.points)), canvas.to_crop
        )
        pixels = canvas.pixels
        for other in others:
            to_crop = align.compose_transforms(
                align.fit_crop_transform(other.face.points), to_photo
            )
            edit = other.edit
            pixels = Canvas(pixels, to_crop, other.morph.mode).render_edit(
                self._drop_repeated_balance(edit)
            )
            self._is_balanced |= bool(edit.light and edit.light.balance.any())
        self.canvas = Canvas(pixels, canvas.to_crop, canvas.mode) if others else canvas

    def render_edit(self, edit: Edit, quick: bool = False) -> Pixels:
        return self.canvas.render_edit(self._drop_repeated_balance(edit), quick)

    def _drop_repeated_balance(self, edit: Edit) -> Edit:
        """Return `edit` without its colour balance if another face has already applied one.

        A colour cast affects the whole photo, so it is corrected once.
        """
        if edit.light and self._is_balanced:
            return edit._replace(light=edit.light._replace(balance=np.zeros(3)))
        return edit


def select_adults(
    workspace: Workspace,
    snapshot: Snapshot,
    faces: Sequence[Face],
    progress: Progress = no_progress,
) -> list[Face]:
    """Return the `faces`, all of one photo, that are not excluded.

    Raises `UserError` if all are excluded.
    """
    exclusions = find_exclusions(
        workspace, snapshot.profile, faces, progress, snapshot.decisions.adults
    )
    excluded_keys = {exclusion.face.key for exclusion in exclusions}
    if adults := [face for face in faces if face.key not in excluded_keys]:
        return adults
    raise UserError(f"Cannot morph {Path(faces[0].path).name}: {exclusions[0].message}.")


def morph_face(
    source: FaceSource,
    objective: Objective,
    settings: MorphSettings,
    mode: MorphMode = MorphMode.NATURAL,
    progress: Progress = no_progress,
) -> MorphedFace:
    """Morph `source`, descending only in the direction of `settings.amount`."""
    morph = Morph(source, objective, mode)
    if settings.amount:
        list(morph.run_descent([1 if settings.amount > 0 else -1], progress))
    return MorphedFace(morph, settings)


def create_photo_canvas(face: Face, mode: MorphMode, pixels: Pixels) -> Canvas:
    """Return a canvas over `pixels`, the whole photo of `face` at any size."""
    return Canvas(
        pixels, align.fit_crop_transform(cutout.to_pixel_coordinates(face.points, pixels)), mode
    )


def render_photo(
    photo: Photo, faces: Sequence[MorphedFace], progress: Progress = no_progress
) -> Array:
    """Return `photo` at full size with `faces` morphed, including any alpha channel."""
    if rgba_image := photo.decode_rgba():
        return _edit_premultiplied(rgba_image, lambda pixels: apply_edits(pixels, faces, progress))
    return apply_edits(photo.decode_pixels(), faces, progress)


def apply_edits(
    pixels: Pixels, faces: Sequence[MorphedFace], progress: Progress = no_progress
) -> Pixels:
    """Return `pixels`, a whole photo, with the edits of all `faces` applied."""
    *others, last = faces
    check_cancelled(progress)
    composite = CompositeCanvas(
        create_photo_canvas(last.face, last.morph.mode, pixels), last.face, others
    )
    check_cancelled(progress)
    return composite.render_edit(last.edit)


def _edit_premultiplied(image: Image.Image, edit: Callable[[Array], Array]) -> Array:
    """Apply `edit` to `image` with premultiplied alpha, and return RGBA pixels.

    Premultiplying stops the colours of transparent pixels from bleeding into an edge.
    """
    before = np.asarray(image.convert("RGBa"))
    after = edit(before)
    straight_alpha = Image.frombytes("RGBa", image.size, after.tobytes()).convert("RGBA")
    changed = (after != before).any(2, keepdims=True)
    return np.where(changed, np.asarray(straight_alpha), np.asarray(image))
