"""Find the faces in a photo, at any size and rotation.

A cheap coarse pass proposes faces, and a close-up pass confirms each. The fine pass, for faces too
small for the coarse one, costs several times more, so it runs only when needed and can be deferred.
"""

import math

import cv2
import numpy as np

from beautydesk.faces import align, close_up
from beautydesk.faces.cutout import get_required_side, get_upright_quarter_turns, resize_long_side
from beautydesk.faces.detection import DEFAULT_MIN_CONFIDENCE, Detection, merge_votes
from beautydesk.faces.yunet import Detector
from beautydesk.photos.decode import MIN_DECODE_SIDE, DecodedImage, Photo
from beautydesk.photos.readers.reader import downscale_image
from beautydesk.util.arrays import Pixels

# Pixels along the photo's long side.
_THUMBNAIL_SIDE = 224
_COARSE_SIDE = 256
_MEDIUM_SIDE = 448
_FINE_SIDE = 1600  # Finds 80 px faces in 24 MP.
_FINE_DECODE_SIDE = 1440  # Decoding the next larger size costs more than it gains.

# YuNet's confidences.
_PROPOSAL_CONFIDENCE = 0.25  # Small or tilted faces score no higher before the close-up pass.
_ACCEPT_CONFIDENCE = 0.8
_HIGH_CONFIDENCE = 0.88
_MAX_CLOSE_UP_GAIN = 0.1  # The most that a sharper close-up usually adds.
_UPRIGHT_CONFIDENCE = 0.905  # An upside-down face, detected as upright, scores nearly this.
_UPRIGHT_BONUS = 0.01  # Most photos are upright.

# Face sizes: fractions of the photo's long side, then pixels.
_PROMINENT_SIZE = 0.09  # The coarse pass cannot miss a larger face.
_FRAME_FILLING_SIZE = 0.5
_MIN_FACE_PIXELS = 20  # A smaller face has too little detail to score.
_MIN_PROPOSAL_PIXELS = 14  # Smaller low-confidence detections in the fine pass are texture.
_REDETECTION_PIXELS = 48  # Enough to detect a face again that was detected once.

_FALLBACK_VIEWS = ((0, 0.5), (1, 1.0), (2, 1.0), (3, 1.0))  # Quarter turns, zoom.


def locate_faces(
    photo: DecodedImage,
    detect: Detector,
    all_faces: bool,
    coarse_faces: list[Detection] | None = None,
) -> list[Detection]:
    """Return the faces in `photo`, the largest first.

    Small faces may be missing unless `all_faces`, which does not affect the first face.
    `coarse_faces` is the result of `detect_coarse`, if it has already been called.
    """
    if coarse_faces is None:
        coarse_faces = detect_coarse(photo, detect)
    if not _has_prominent_face(coarse_faces):
        return _sort_by_size(coarse_faces + _detect_fine(photo, detect, coarse_faces))
    largest, *others = _sort_by_size(coarse_faces)
    small_faces = _detect_fine(photo, detect, coarse_faces) if all_faces else []
    return [largest, *_sort_by_size(others + small_faces)]


def can_defer_fine_pass(photo: DecodedImage, coarse_faces: list[Detection]) -> bool:
    """Return whether `photo` has no prominent face and is not yet decoded for the fine pass."""
    return not _has_prominent_face(coarse_faces) and not photo.is_preview_cached(_FINE_DECODE_SIDE)


def detect_in_thumbnail(photo: Photo, detect: Detector) -> list[Detection] | None:
    """Return the unverified faces in the EXIF thumbnail, which predict the size to decode.

    Returns None if there is no thumbnail, or if one size serves both passes anyway.
    """
    if photo.get_decoded_side(MIN_DECODE_SIDE) == photo.get_decoded_side(_FINE_DECODE_SIDE):
        return None
    thumbnail = photo.decode_exif_thumbnail()
    return None if thumbnail is None else _detect_in_view(thumbnail, detect, _THUMBNAIL_SIDE)


def needs_fine_decode(photo: DecodedImage, faces: list[Detection]) -> bool:
    """Return whether the coarse pass's pixels are too few to crop the largest of `faces`."""
    required_side = min((get_required_side(face.points) for face in faces), default=math.inf)
    return required_side > photo.get_decoded_side(MIN_DECODE_SIDE)


def prepare_fine_pass(photo: DecodedImage) -> None:
    """Decode `photo` at the fine pass's size, so that the coarse pass reuses those pixels."""
    photo.decode_preview(_FINE_DECODE_SIDE)


def detect_coarse(photo: DecodedImage, detect: Detector) -> list[Detection]:
    """Return the large faces in `photo`, from a low-resolution pass."""
    source = photo.decode_preview(_COARSE_SIDE)
    pixels = _resize_fast(source, _COARSE_SIDE)
    faces = _confirm_proposals(
        photo,
        detect,
        source,
        _detect_in_view(pixels, detect, _COARSE_SIDE, min_confidence=_PROPOSAL_CONFIDENCE),
        [],
    )
    if not any(map(_is_confidently_upright, faces)):
        faces = _confirm_proposals(
            photo, detect, source, _detect_in_fallback_views(pixels, detect, faces), faces
        )
    if quarter_turns := _get_quarter_turns(faces):
        # Detect again in the upright view, so that the points equal those of the upright photo.
        proposals = _detect_in_view(
            pixels, detect, _COARSE_SIDE, quarter_turns, min_confidence=_PROPOSAL_CONFIDENCE
        )
        upright_faces = _confirm_proposals(photo, detect, source, proposals, [])
        faces = upright_faces + _exclude_known(upright_faces, faces)
    return faces


def _get_quarter_turns(faces: list[Detection]) -> int:
    return get_upright_quarter_turns(_sort_by_size(faces)[0].points) if faces else 0


def _exclude_known(known_faces: list[Detection], faces: list[Detection]) -> list[Detection]:
    return [face for face in faces if not any(map(face.is_same_face, known_faces))]


def _is_confidently_upright(face: Detection) -> bool:
    """Return whether `face`'s points match its true orientation, at any photo rotation."""
    return face.confidence >= _UPRIGHT_CONFIDENCE


def _has_prominent_face(faces: list[Detection]) -> bool:
    return any(face.size >= _PROMINENT_SIZE for face in faces)


def _sort_by_size(faces: list[Detection]) -> list[Detection]:
    return sorted(faces, key=lambda face: -face.size)


def _detect_in_view(
    pixels: Pixels,
    detect: Detector,
    long_side: int,
    quarter_turns: int = 0,
    zoom: float = 1,
    min_confidence: float = DEFAULT_MIN_CONFIDENCE,
) -> list[Detection]:
    """Run the detector once on `pixels`: resized, rotated and, if `zoom` < 1, padded."""
    scaled = _resize_fast(pixels, round(long_side * zoom))
    extent = np.array(scaled.shape[1::-1])
    rotated_extent = extent[::-1] if quarter_turns % 2 else extent
    frame = (rotated_extent / zoom).astype(int)
    to_view = cv2.getRotationMatrix2D(tuple((extent - 1) / 2), 90 * quarter_turns, 1)
    to_view[:, 2] += (frame - rotated_extent) // 2 + (rotated_extent - extent) / 2
    view = scaled
    if quarter_turns or zoom < 1:
        warped = cv2.warpAffine(
            scaled, to_view, tuple(frame), flags=cv2.INTER_NEAREST, borderValue=align.BORDER_COLOUR
        )
        view = np.asarray(warped, np.uint8)
    to_view[:, 2] += 0.5 - to_view[:, :2] @ (0.5, 0.5)  # From pixel centres to pixel corners.
    to_view[:, :2] *= extent.max()
    return merge_votes(detect(view), to_view, min_confidence)


def _resize_fast(pixels: Pixels, long_side: int) -> Pixels:
    """Resize `pixels` to `long_side` at a quality sufficient for detection.

    Area averaging by a non-integer factor is several times slower.
    """
    while max(pixels.shape[:2]) >= 2 * long_side and min(pixels.shape[:2]) > 1:
        pixels = downscale_image(pixels, 2)
    return resize_long_side(pixels, long_side, cv2.INTER_LINEAR)


def _detect_in_fallback_views(
    pixels: Pixels, detect: Detector, uncertain_faces: list[Detection]
) -> list[Detection]:
    """Detect faces that fill the frame, and those in a sideways or upside-down photo."""
    required_side = max(
        (_REDETECTION_PIXELS / face.size for face in uncertain_faces), default=_COARSE_SIDE
    )
    long_side = int(np.clip(required_side, _COARSE_SIDE / 2, _COARSE_SIDE))
    return [
        face
        for quarter_turns, zoom in _FALLBACK_VIEWS
        for face in _detect_in_view(pixels, detect, long_side, quarter_turns, zoom)
    ]


def _detect_fine(
    photo: DecodedImage, detect: Detector, known_faces: list[Detection]
) -> list[Detection]:
    """Return the faces too small for the coarse pass, excluding `known_faces`."""
    source = photo.decode_preview(_FINE_DECODE_SIDE)
    quarter_turns = _get_quarter_turns(known_faces)
    long_side = min(photo.long_side, _FINE_SIDE)
    proposals = [
        face
        for face in _detect_in_view(
            source, detect, long_side, quarter_turns, min_confidence=_PROPOSAL_CONFIDENCE
        )
        if face.confidence > DEFAULT_MIN_CONFIDENCE or face.size * long_side > _MIN_PROPOSAL_PIXELS
    ]
    if photo.long_side > 2 * _MEDIUM_SIDE:  # A blurred face is detected best at a small size.
        proposals += _detect_in_view(source, detect, _MEDIUM_SIDE, quarter_turns)
    return _exclude_known(
        known_faces,
        _confirm_proposals(photo, detect, source, _exclude_known(known_faces, proposals), []),
    )


def _confirm_proposals(
    photo: DecodedImage,
    detect: Detector,
    source: Pixels,
    proposals: list[Detection],
    known_faces: list[Detection],
) -> list[Detection]:
    """Return `known_faces` plus the verified `proposals`, which were detected in `source`."""
    faces = list(known_faces)
    for face in proposals:
        is_confirmed = any(
            face.is_same_face(other) for other in faces if _is_confidently_upright(other)
        )
        if is_confirmed or face.size * photo.long_side < _MIN_FACE_PIXELS:
            continue
        if refined := _verify_proposal(photo, detect, source, face):
            faces.append(close_up.stabilise_detection(photo, detect, refined))
    return _suppress_duplicates(faces)


def _verify_proposal(
    photo: DecodedImage, detect: Detector, source: Pixels, face: Detection
) -> Detection | None:
    # Small false positives are far more common than large ones.
    threshold = _ACCEPT_CONFIDENCE if face.size >= _PROMINENT_SIZE else _HIGH_CONFIDENCE
    # A close-up may need a larger decode, so first check low-confidence faces in `source`.
    if face.confidence < _ACCEPT_CONFIDENCE:
        detection = close_up.redetect_in_pixels(source, detect, face)
        if detection is None or detection.confidence < threshold - _MAX_CLOSE_UP_GAIN:
            return None
    refined = close_up.refine_detection(photo, detect, face)
    if refined and refined.confidence >= threshold:
        return refined
    if face.size > _FRAME_FILLING_SIZE and face.confidence >= _HIGH_CONFIDENCE:
        return face  # Cut off by the frame, so the close-up shows too little.
    return None


def _suppress_duplicates(faces: list[Detection]) -> list[Detection]:
    """Keep only the most confident of several detections of the same face."""
    unique_faces: list[Detection] = []
    for face in sorted(faces, key=_get_adjusted_confidence, reverse=True):
        if not any(map(face.is_same_face, unique_faces)):
            unique_faces.append(face)
    return unique_faces


def _get_adjusted_confidence(face: Detection) -> float:
    return face.confidence + (0 if get_upright_quarter_turns(face.points) else _UPRIGHT_BONUS)
