"""Find the other faces that overlap a face's crop."""

from contextlib import suppress

import numpy as np

from beautydesk.analysis.face_source import FaceSource
from beautydesk.faces import align, cutout
from beautydesk.faces.detection import merge_votes
from beautydesk.faces.yunet import Detector
from beautydesk.photos.decode import Photo
from beautydesk.util.arrays import Array
from beautydesk.util.errors import UnreadablePhotoError

_VIEW_SIDE, _VIEW_ZOOM = 192, 0.45  # Wide enough to contain an adjacent face entirely.
_MIN_CONFIDENCE = 0.6
_MIN_DISTANCE_PIXELS = 60  # In the crop. A nearer detection is the same face.
_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_FACE_ELLIPSE = np.column_stack([0.5 * np.cos(_ANGLES), 0.62 * np.sin(_ANGLES)])  # In face sizes.


def find_neighbour_outlines(face_source: FaceSource, detect: Detector) -> list[Array]:
    """Return the outline of each face adjacent to `face_source`, in crop coordinates."""
    to_view = align.fit_crop_transform(align.TEMPLATE, _VIEW_SIDE, _VIEW_ZOOM)
    view = align.warp_square(face_source.crop, to_view, _VIEW_SIDE)
    if face_source.has_photo():
        with suppress(UnreadablePhotoError), Photo(face_source.face.path) as photo:
            view = cutout.crop_face(photo, face_source.face.points, _VIEW_SIDE, _VIEW_ZOOM)
    nose_position = align.TEMPLATE[2]
    return [
        face.centre + face.size * _FACE_ELLIPSE
        for face in merge_votes(detect(view), to_view, _MIN_CONFIDENCE)
        if np.hypot(*(face.centre - nose_position)) > _MIN_DISTANCE_PIXELS
    ]
