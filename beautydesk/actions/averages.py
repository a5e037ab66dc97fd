"""Compute a profile's average faces, warped to their mean landmarks for sharpness."""

import itertools
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from beautydesk.analysis.exclusions import filter_snapshot
from beautydesk.analysis.extraction import load_landmarks
from beautydesk.analysis.face_source import FaceSource
from beautydesk.analysis.feature_kinds import get_feature_kind
from beautydesk.faces import align, blend, cutout, landmarker
from beautydesk.faces.face import Face, create_face
from beautydesk.faces.landmarks import Landmarks, estimate_yaw
from beautydesk.library.records import Snapshot
from beautydesk.util.arrays import Array, Pixels
from beautydesk.util.batching import sample_indices
from beautydesk.util.parallel import map_unordered
from beautydesk.util.progress import Progress, no_progress
from beautydesk.workspace import Workspace

_MIN_FACES = 5
_MAX_FACES = 32  # More faces take longer without visibly changing the result.
_MAX_BLEND_SIDE = 672
_FACE_CENTRE, _FACE_SIZE = np.array([112, 116]), 128  # Of a typical face, in crop pixels.
_MAX_HEAD_ANGLE = np.radians(23)
_MIN_CONFIDENCE = 0.4


class BinGroup(Enum):
    BOTTOM = auto()
    ALL = auto()
    TOP = auto()


@dataclass(frozen=True)
class AverageFace(FaceSource):
    group: BinGroup
    members: Sequence[FaceSource] = field(compare=False)
    member_landmarks: Array = field(compare=False)
    """The landmarks of each of `members`, in crop pixels."""

    def render_portrait(self, side: int) -> tuple[Pixels, Array]:
        """Return the average as a square of `side` pixels, and its transform to the crop.

        Blends again from the members' photos, which have more detail than their crops.
        """
        blend_side = min(side, _MAX_BLEND_SIDE)
        to_blend = align.fit_crop_transform(align.TEMPLATE, blend_side)
        to_side = align.fit_crop_transform(align.TEMPLATE, side)
        shapes = align.transform_points(to_blend, self.member_landmarks)

        def load_member(index: int) -> tuple[Pixels, Array]:
            return self.members[index].render_large_crop(blend_side), shapes[index]

        with closing(map_unordered(load_member, range(len(shapes)))) as faces:
            pixels = blend.average_faces(faces, blend.compute_mean_shape(shapes), blend_side)
        return cutout.resize_long_side(pixels, side), align.invert_transform(to_side)


def compute_averages(
    workspace: Workspace,
    snapshot: Snapshot,
    groups: Iterable[BinGroup] = BinGroup,
    progress: Progress = no_progress,
) -> list[AverageFace]:
    """Return one average face per group, or none with under `_MIN_FACES` binned faces."""
    snapshot = filter_snapshot(workspace, snapshot, progress)
    bins = np.array([snapshot.decisions.placements[face.key].bin for face in snapshot.faces])
    if len(bins) < _MIN_FACES:
        return []
    # One or two faces are too few to average, so adjacent bins are included.
    low, high = np.sort(bins)[[_MIN_FACES - 1, -_MIN_FACES]]
    masks = {BinGroup.BOTTOM: bins <= low, BinGroup.ALL: bins > 0, BinGroup.TOP: bins >= high}
    averages = []
    for group in groups:
        faces = list(itertools.compress(snapshot.faces, masks[group]))
        if get_feature_kind(snapshot.profile).uses_vision_model:
            face_landmarks = load_landmarks(workspace, faces, progress)
        else:  # Given one shape, the crops are averaged as they are.
            face_landmarks = [Landmarks(landmarker.get_mean_shape(), confidence=1)] * len(faces)
        averages.append(_blend_faces(workspace, group, faces, face_landmarks))
    return averages


def _blend_faces(
    workspace: Workspace, group: BinGroup, faces: list[Face], face_landmarks: list[Landmarks]
) -> AverageFace:
    indices = _select_blendable(face_landmarks)
    indices = indices[sample_indices(len(indices), _MAX_FACES)]
    members = FaceSource.from_faces(workspace, [faces[index] for index in indices])
    shapes = np.array([face_landmarks[index].points for index in indices])
    crops = (member.crop for member in members)
    pixels = blend.average_faces(
        zip(crops, shapes, strict=True), blend.compute_mean_shape(shapes), align.CROP_SIZE
    )
    geometry = (
        _FACE_CENTRE / align.CROP_SIZE,
        _FACE_SIZE / align.CROP_SIZE,
        align.TEMPLATE / align.CROP_SIZE,
    )
    face = create_face("", 1, *geometry, path="")._replace(key=group.name)
    return AverageFace(face, align.pack_crop(pixels), group, members, shapes)


def _select_blendable(face_landmarks: list[Landmarks]) -> Array:
    """Return the indices of frontal, confidently located faces: at least `_MIN_FACES`."""
    head_angles = np.array([estimate_yaw(item.points) for item in face_landmarks])
    uncertainty = 1 - np.array([item.confidence for item in face_landmarks])
    penalty = np.maximum(head_angles / _MAX_HEAD_ANGLE, uncertainty / (1 - _MIN_CONFIDENCE))
    return np.flatnonzero(penalty <= max(1, np.sort(penalty)[_MIN_FACES - 1]))
