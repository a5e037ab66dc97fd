"""Detect what a warp must not distort: glasses, hands, other faces, straight edges."""

from collections.abc import Sequence
from enum import StrEnum, auto
from typing import NamedTuple

import cv2
import numpy as np

from beautydesk.faces import landmarks as landmark_groups
from beautydesk.features.siglip import POOLED_SLICE
from beautydesk.morph import masks
from beautydesk.morph.anatomy import Anatomy
from beautydesk.morph.attributes import FaceAttributes
from beautydesk.morph.face_model import load_face_model
from beautydesk.util.arrays import Array

# Both thresholds favour false positives, which only restrict the warp.
_GLASSES_THRESHOLD, _HAND_THRESHOLD = -0.02, -0.008
_EDGE_ANGLE_TOLERANCE = 15  # Degrees by which an edge's direction may vary.
_MIN_EDGE_LENGTH = 24
_MAX_STRAND_LENGTH = 60  # Pixels. A shorter edge that stays close to the head counts as hair.
# A side of such a strip is never hair.
_MAX_STRIP_WIDTH, _MIN_PARALLEL_COSINE = 8, np.cos(np.radians(4))
_FADE_WIDTH = 14  # Pixels over which a warp fades out towards an occluder.
_MIN_EDGE_DISTANCE = 10  # Pixels. An edge nearer to the face leaves no space to fade out.
_FRAME_FADE_WIDTH = 6  # `_FADE_WIDTH` for the frame of a pair of glasses.
_MIN_FRAME_SHARPNESS, _MIN_FRAME_LENGTH = 0.013, 12
_TEMPLES = [109, 110, 134, 112, 113, 144]


class MorphWarning(StrEnum):
    """A reason why a morph is restricted."""

    COVERED_MOUTH = auto()
    GLASSES = auto()
    HAND = auto()
    NEIGHBOUR = auto()
    STRAIGHT_EDGE = auto()
    LOW_CONFIDENCE = auto()
    """The landmarks are unreliable."""


class DetectedObstacles(NamedTuple):
    """What the models detect on and around a face."""

    has_glasses: bool = False
    has_hand: bool = False
    neighbours: Sequence[Array] = ()
    """The outlines of other faces, in the crop's coordinates."""
    attributes: FaceAttributes = FaceAttributes()

    @classmethod
    def from_embedding(cls, embedding: Array, neighbours: Sequence[Array]) -> DetectedObstacles:
        """Detect glasses, a hand and the face's attributes from its SigLIP `embedding`."""
        model, summary = load_face_model(), embedding[POOLED_SLICE]
        has_glasses = bool(summary @ model.glasses > _GLASSES_THRESHOLD)
        return cls(
            has_glasses,
            bool(summary @ model.hand > _HAND_THRESHOLD),
            neighbours,
            FaceAttributes.from_embedding(embedding),
        )


class Obstacles(NamedTuple):
    """The obstacles of one crop, as masks and line segments."""

    mobility: Array
    """1 where landmarks may move, falling to 0 towards a possible occluder."""
    warp_weight: Array
    """The fraction of a warp that applies at each pixel."""
    frames: Array
    """The mask of the glasses' frames."""
    neighbours: Array
    edges: Array
    """Straight background edges: edges x 2 endpoints x 2 coordinates."""
    warnings: tuple[MorphWarning, ...]

    @property
    def occlusion(self) -> Array:
        """The mask of the pixels that belong to glasses or to another face."""
        return np.maximum(masks.blur_field(self.frames, 1), self.neighbours)


def locate_obstacles(anatomy: Anatomy, detected: DetectedObstacles) -> Obstacles:
    """Locate the `detected` obstacles and the straight background edges in the crop."""
    frames = _detect_glasses_frames(anatomy) if detected.has_glasses else masks.fill_polygons()
    hand = _compute_hand_region(anatomy) if detected.has_hand else masks.fill_polygons()
    neighbours = compute_neighbour_mask(anatomy, detected)
    edges = _detect_straight_edges(anatomy)
    edge_mask = masks.draw_polylines(*edges, width=3)
    face_distance = masks.compute_distance(anatomy.face)

    # The warp fades out over the gap between the face and the background obstacles. Where they
    # touch there is no gap, and the shape's bounds then keep the outline fixed.
    obstacle_distance = masks.compute_distance(
        np.maximum(neighbours, edge_mask * (face_distance > _MIN_EDGE_DISTANCE))
    )
    relative_distance = obstacle_distance / (obstacle_distance + face_distance + 1e-6)
    hand_distance, frame_distance = masks.compute_distance(hand), masks.compute_distance(frames)
    warp_weight = (
        anatomy.head
        * masks.apply_smoothstep(relative_distance)
        * masks.apply_smoothstep(2 * hand_distance / _FADE_WIDTH)
    )
    warp_weight *= masks.apply_smoothstep((frame_distance - 1) / _FRAME_FADE_WIDTH)
    masks_by_warning = {
        MorphWarning.COVERED_MOUTH: anatomy.cover,
        MorphWarning.GLASSES: frames,
        MorphWarning.HAND: hand,
        MorphWarning.NEIGHBOUR: neighbours,
        MorphWarning.STRAIGHT_EDGE: edge_mask
        * anatomy.stroke_landmarks(landmark_groups.JAW, width=_FADE_WIDTH, sigma=0),
    }
    warnings = tuple(
        warning for warning, mask in masks_by_warning.items() if (mask * anatomy.head).any()
    )
    mobility = masks.apply_smoothstep(hand_distance / _FADE_WIDTH) * masks.apply_smoothstep(
        frame_distance / _FRAME_FADE_WIDTH
    )
    return Obstacles(
        mobility * (1 - anatomy.cover), warp_weight, frames, neighbours, edges, warnings
    )


def compute_neighbour_mask(anatomy: Anatomy, detected: DetectedObstacles) -> Array:
    """Return the mask of the other faces, excluding this face's area."""
    return masks.fill_polygons(*detected.neighbours) * (1 - anatomy.face)


def _detect_glasses_frames(anatomy: Anatomy) -> Array:
    """Return the mask of long, sharp lines in the glasses region, excluding the eyes.

    Smooth areas need no protection, because distortion is invisible there.
    """
    luminance = anatomy.tones[..., 0]
    sharpness = masks.blur_field(
        np.abs(masks.blur_field(luminance, 0.6) - masks.blur_field(luminance, 2)), 0.8
    )
    eyes = anatomy.fill_landmarks(landmark_groups.LEFT_EYE, landmark_groups.RIGHT_EYE, dilation=5)
    region = _compute_glasses_region(anatomy) * (1 - eyes) > 0.5
    # Wrinkled skin is sharp everywhere, so the threshold rises with the skin's sharpness.
    threshold = max(
        _MIN_FRAME_SHARPNESS,
        1.35 * masks.compute_mean(sharpness, anatomy.skin_region * ~region * anatomy.skin),
    )
    line_mask = (region & (sharpness > min(threshold, 4 * _MIN_FRAME_SHARPNESS))).astype(np.uint8)
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(line_mask)
    is_long = boxes[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(1) >= _MIN_FRAME_LENGTH
    return (is_long[labels] * line_mask).astype(np.float32)


def _compute_glasses_region(anatomy: Anatomy) -> Array:
    """Return the mask from ear to ear and from the brows to the cheekbones."""
    boundary = (
        landmark_groups.BROWS
        + _TEMPLES
        + landmark_groups.LEFT_EAR[:2]
        + landmark_groups.RIGHT_EAR[:2]
    )
    cheekbones = landmark_groups.LEFT_CHEEKBONE + landmark_groups.RIGHT_CHEEKBONE
    rims = masks.fill_polygons(
        masks.compute_hull(anatomy.points[boundary + cheekbones]), dilation=5
    )
    nose_tip = masks.compute_hull(
        anatomy.points[[*landmark_groups.LEFT_WING, *landmark_groups.RIGHT_WING, 53, 59]]
    )
    return rims * (1 - masks.fill_polygons(nose_tip, dilation=3))


def _compute_hand_region(anatomy: Anatomy) -> Array:
    """Return the mask of everything but the surroundings of the facial features.

    A hand has the face's colour, so it cannot be located more precisely.
    """
    return 1 - masks.fill_polygons(
        masks.compute_hull(anatomy.points[landmark_groups.FEATURES]), dilation=11
    )


def _detect_straight_edges(anatomy: Anatomy) -> Array:
    """Return the straight background segments, as edges x 2 endpoints x 2 coordinates."""
    grey = cv2.cvtColor(anatomy.crop, cv2.COLOR_RGB2GRAY)
    detections = cv2.createLineSegmentDetector(ang_th=_EDGE_ANGLE_TOLERANCE).detect(grey)[0]
    segments = np.empty((0, 2, 2)) if detections is None else detections.reshape(-1, 2, 2)
    neck_and_jaw = anatomy.points[landmark_groups.NECK + landmark_groups.JAW]
    subject_mask = masks.fill_polygons(
        anatomy.points[landmark_groups.OUTLINE], masks.compute_hull(neck_and_jaw), dilation=5
    )
    segments = segments[np.hypot(*np.ptp(segments, axis=1).T) >= _MIN_EDGE_LENGTH]
    edges = []
    for (start, end), is_strip_side in zip(segments, _is_strip_side(segments), strict=True):
        sample_points = np.linspace(start, end, 20)
        length = np.hypot(*(end - start)) * (
            1 - masks.sample_field(subject_mask, sample_points).mean()
        )
        leaves_head = not masks.sample_field(anatomy.head, sample_points).all()
        if length >= (_MIN_EDGE_LENGTH if leaves_head or is_strip_side else _MAX_STRAND_LENGTH):
            edges.append((start, end))
    return np.reshape(edges, (-1, 2, 2))


def _is_strip_side(segments: Array) -> Array:
    """Return whether each segment has an adjacent, antiparallel one.

    The detector reports the two sides of a strip in opposite directions.
    """
    midpoints, spans = segments.mean(1) @ [1, 1j], (segments[:, 1] - segments[:, 0]) @ [1, 1j]
    directions = spans / np.abs(spans)
    offsets = (midpoints - midpoints[:, None]) / directions[:, None]
    is_adjacent = (np.abs(offsets.imag) < _MAX_STRIP_WIDTH) & (
        2 * np.abs(offsets.real) < np.abs(spans)
    )
    is_opposite = (directions / directions[:, None]).real < -_MIN_PARALLEL_COSINE
    return np.asarray((is_adjacent & is_opposite).any(1))
