"""Geometric augmentations of a studio portrait and its landmarks: pose, shape, eyelids."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from scipy.interpolate import RBFInterpolator

from beautydesk.faces import align, landmarks
from beautydesk.util.arrays import Array
from tools.face_mesh import Portrait, to_five_points

SIDE = 384
_ZOOM = 0.68
_DEPTH_GRID_SIDE = 96
_Y, _X = np.mgrid[:SIDE, :SIDE].astype(np.float32)
_EYES = (
    (landmarks.LEFT_UPPER_LID, landmarks.LEFT_LOWER_LID, landmarks.LEFT_CREASE),
    (landmarks.RIGHT_UPPER_LID, landmarks.RIGHT_LOWER_LID, landmarks.RIGHT_CREASE),
)


class Head(NamedTuple):
    layers: Array
    """SIDE x SIDE x 5: red, green and blue from 0 to 1, the person's alpha, and depth."""
    points: Array


def build_head(portrait: Portrait) -> Head:
    to_square = align.fit_crop_transform(to_five_points(portrait.points), SIDE, _ZOOM)
    colour = align.warp_square(portrait.pixels, to_square, SIDE).astype(np.float32) / 255
    points = align.transform_points(to_square, portrait.points)
    mesh = align.transform_points(to_square, portrait.mesh[:, :2])
    depths = portrait.mesh[:, 2] * align.get_scale(to_square)
    layers = np.dstack(
        [colour, _segment_person(colour, points), _interpolate_depth(mesh, depths, points)]
    )
    return Head(layers.astype(np.float32), points)


def _segment_person(colour: Array, points: Array) -> Array:
    """Return the person's alpha matte. Only the wall and the shirt are pale and grey."""
    wall = (np.ptp(colour, axis=2) < 0.05) & (colour.mean(2) > 0.55)
    person = cv2.fillPoly(np.float32(~wall), [points[landmarks.OUTLINE].astype(np.int32)], 1)
    return (2 * cv2.GaussianBlur(person, (0, 0), 1.2) - 1).clip(0, 1)


def _interpolate_depth(mesh: Array, depths: Array, points: Array) -> Array:
    """Return a depth map: the mesh's on the face, falling to the ears' plane around it."""
    centre = points[landmarks.OUTLINE].mean(0)
    outline = points[landmarks.OUTLINE]
    rim = centre + 1.3 * (np.vstack([outline, (outline + np.roll(outline, 1, 0)) / 2]) - centre)
    ear_depth = 1.15 * depths.max()
    surface = RBFInterpolator(
        np.vstack([mesh, rim]), np.r_[depths, np.full(len(rim), ear_depth)], smoothing=300
    )
    steps = (np.arange(_DEPTH_GRID_SIDE) + 0.5) * SIDE / _DEPTH_GRID_SIDE - 0.5
    coarse = surface(np.dstack(np.meshgrid(steps, steps)).reshape(-1, 2)).reshape(
        _DEPTH_GRID_SIDE, _DEPTH_GRID_SIDE
    )
    coarse = cv2.GaussianBlur(np.minimum(coarse, ear_depth) - ear_depth, (0, 0), 1)
    return cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def _resample_layers(layers: Array, x: Array, y: Array) -> Array:
    x, y = x.astype(np.float32), y.astype(np.float32)
    parts = (layers[..., :3], layers[..., 3], layers[..., 4])
    return np.dstack(
        [cv2.remap(part, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) for part in parts]
    )


def _sample_nearest(field: Array, points: Array) -> Array:
    x, y = points.round().clip(0, SIDE - 1).astype(int).T
    return field[y, x]


def mirror_head(head: Head) -> Head:
    return Head(head.layers[:, ::-1].copy(), landmarks.mirror_points(head.points, SIDE))


def lower_eyelids(head: Head, fraction: float) -> Head:
    """Stretch the skin above the lashes down over `fraction` of each eye."""
    source, points = _Y.copy(), head.points.copy()
    rows = np.arange(SIDE)
    for upper, lower, crease in _EYES:
        top_line = points[upper]
        bottom_line = points[[upper[0], *lower, upper[-1]]]
        for x in range(int(top_line[0, 0]), int(top_line[-1, 0]) + 1):
            top, bottom = np.interp(x, *top_line.T), np.interp(x, *bottom_line.T)
            edge = top + fraction * max(bottom - top, 0)
            skin = np.interp(x, *points[crease].T) - 4
            lid = np.interp(
                rows,
                [0, min(skin, top - 4), edge - 1.5, edge],
                [0, min(skin, top - 4), top - 1.5, top],
            )
            source[:, x] = np.where(rows <= edge + 0.5, lid, rows)
        gap = np.interp(top_line[:, 0], *bottom_line.T) - top_line[:, 1]
        points[upper, 1] += fraction * gap
    return Head(_resample_layers(head.layers, _X, source), points)


def open_mouth(head: Head, stretch: float) -> Head:
    """Widen the gap between parted lips by the fraction `stretch`, and lower the jaw."""
    points = head.points
    top_line = points[landmarks.INNER_LIPS[:7]]
    bottom_line = points[
        [landmarks.INNER_LIPS[0], *landmarks.LOWER_LIP_TOP, landmarks.INNER_LIPS[6]]
    ]
    top, bottom = (np.interp(np.arange(SIDE), *line.T) for line in (top_line, bottom_line))
    gap = (bottom - top).clip(0)
    jaw_weight = ((_Y - bottom) / 25).clip(0, 1)
    drop = stretch * (gap * (1 - jaw_weight) + gap.max() * jaw_weight)
    source = _Y - drop * ((_Y - top) / ((1 + stretch) * gap + 1e-3)).clip(0, 1)
    moved = points.copy()
    for i, (x, y) in enumerate(points.clip(0, SIDE - 1)):
        moved[i, 1] = np.interp(y, np.maximum.accumulate(source[:, round(x)]), np.arange(SIDE))
    return Head(_resample_layers(head.layers, _X, source), moved)


def deform_head(head: Head, rng: Generator) -> Head:
    """Apply smooth random warps, so that the model cannot memorise landmark positions."""
    shift = np.zeros((SIDE, SIDE, 2), np.float32)
    for cells, amplitude in ((6, 4.0), (12, 1.8), (24, 0.8)):
        coarse = rng.normal(0, amplitude, (cells, cells, 2)).astype(np.float32)
        coarse = coarse + coarse[:, ::-1] * np.float32([-0.7, 0.7])  # Faces are nearly symmetric.
        shift += cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC) * 0.55
    points = head.points
    for _ in range(4):
        points = head.points - _sample_nearest(shift, points)
    return Head(_resample_layers(head.layers, _X + shift[..., 0], _Y + shift[..., 1]), points)


def apply_pitch(head: Head, angle: float) -> Head:
    """Rotate `head` about the horizontal axis by `angle` radians."""
    shift_y = -np.sin(angle) * cv2.GaussianBlur(head.layers[..., 4], (0, 0), 2)
    target = np.maximum.accumulate(_Y + shift_y, axis=0)
    source = np.column_stack(
        [np.interp(np.arange(SIDE), column, np.arange(SIDE)) for column in target.T]
    )
    points = head.points + _sample_nearest(target - _Y, head.points)[:, None] * (0, 1)
    return Head(_resample_layers(head.layers, _X, source), points)


def apply_yaw(head: Head, angle: float) -> Head:
    """Rotate `head` towards the image's right by `angle` radians, with self-occlusion."""
    depth = head.layers[..., 4]
    target = SIDE / 2 + (_X - SIDE / 2) * np.cos(angle) - depth * np.sin(angle)
    target -= target[SIDE // 2, SIDE // 2] - SIDE / 2
    visible_x = np.maximum.accumulate(target, axis=1)
    source = np.array([np.interp(np.arange(SIDE), row, np.arange(SIDE)) for row in visible_x])
    shift = _sample_nearest(target - _X, head.points)
    # The outline landmarks follow the visible silhouette.
    shift[landmarks.OUTLINE] = _sample_nearest(visible_x - _X, head.points[landmarks.OUTLINE])
    return Head(_resample_layers(head.layers, source, _Y), head.points + shift[:, None] * (1, 0))
