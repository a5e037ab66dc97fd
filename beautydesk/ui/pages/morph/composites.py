"""Backgrounds for the main image: the head or the whole photo, with other faces morphed."""

from typing import NamedTuple

from beautydesk.actions.morph import create_canvases
from beautydesk.actions.morph_photo import CompositeCanvas, create_photo_canvas
from beautydesk.faces import cutout
from beautydesk.photos.decode import Photo
from beautydesk.ui.pages.morph.controller import MorphEntry, OtherFacesProvider
from beautydesk.util.progress import Progress

_CLOSE_UP_SIZE = 2000
_WHOLE_PHOTO_SIZES = (800, 1800)


class Composites(NamedTuple):
    draft: CompositeCanvas
    """Low resolution, so that rendering keeps up with a moving slider."""
    view: CompositeCanvas


def create_composites(
    entry: MorphEntry, get_others: OtherFacesProvider, whole_photo: bool, progress: Progress
) -> Composites:
    """Return the draft and display canvases of `entry`'s head, or its photo if `whole_photo`."""
    face = entry.source.face
    assert entry.draft_canvas is not None
    assert entry.view_canvas is not None
    base_canvases = [entry.draft_canvas, entry.view_canvas]
    if whole_photo:
        with Photo(face.path) as photo:
            pixels = photo.decode_pixels(max(_WHOLE_PHOTO_SIZES))
        sizes = (min(size, max(pixels.shape)) for size in _WHOLE_PHOTO_SIZES)
        base_canvases = [
            create_photo_canvas(face, entry.mode, cutout.resize_long_side(pixels, size))
            for size in sizes
        ]
    other_faces = get_others(progress)
    return Composites(*(CompositeCanvas(canvas, face, other_faces) for canvas in base_canvases))


def create_close_up_composite(
    entry: MorphEntry, get_others: OtherFacesProvider, progress: Progress
) -> CompositeCanvas:
    """Return a high-resolution `CompositeCanvas` of the head, for the zoomed view."""
    (canvas,) = create_canvases(entry.source, entry.mode, _CLOSE_UP_SIZE)
    return CompositeCanvas(canvas, entry.source.face, get_others(progress))
