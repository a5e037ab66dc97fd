"""Blend several studio portraits into a photorealistic one of no real person.

The face is an equal mean of several people, in shape and in colour. Hair has no landmarks and would
ghost, so it comes from one more person, who has zero weight in the face: at a weight of even a
third, they would be recognised.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from beautydesk.faces import align, landmarks
from beautydesk.faces.blend import FaceWarper, remap_image
from beautydesk.util.arrays import Array, Pixels
from tools.face_mesh import Portrait

SIDE = 640
GRID = np.dstack(np.meshgrid(np.arange(SIDE), np.arange(SIDE))).astype(np.float32)
_KNOTS = np.setdiff1d(
    range(landmarks.LANDMARK_COUNT), landmarks.HALO + landmarks.NECK + landmarks.HAIRLINE
)
_BORDER_KNOTS = SIDE * np.array([(x, y) for x in (0, 0.3, 0.7, 1) for y in (0, 1.05)])
_CHEEKS = landmarks.LEFT_CHEEKBONE + landmarks.RIGHT_CHEEKBONE
_BAND_SIGMAS = (0.8, 1.6, 3.2)  # Pixels. Texture is restored in the bands between these blurs.
_SIMILARITY_SCALE = 14  # In 8-bit levels.


class Blend(NamedTuple):
    colour: Array
    """The foreground colour, unmixed from the wall where `alpha` is fractional, as in hair."""
    alpha: Array
    """The person's opacity at each pixel."""


def blur_image(image: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(image, (0, 0), sigma).reshape(image.shape)


def extrapolate_colours(image: Array, valid_mask: Array, sigma: float) -> Array:
    """Extrapolate the colours of `image` under `valid_mask` to the surrounding pixels."""
    weighted = np.dstack([image * valid_mask, valid_mask]).astype(np.float32)
    small = cv2.resize(weighted, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    multiscale = (
        blur_image(small, sigma / 4) + 1e-3 * blur_image(small, sigma) + 1e-6 * small.mean((0, 1))
    )
    return cv2.resize(multiscale[..., :3] / multiscale[..., 3:], image.shape[1::-1])


def make_hull_mask(points: Array, feather: float) -> Array:
    mask = np.zeros((SIDE, SIDE, 1), np.float32)
    cv2.fillConvexPoly(mask, cv2.convexHull(points.astype(np.int32)), 1)
    return blur_image(mask, feather)


def blend_portraits(
    hair: Portrait, faces: list[Portrait], target_points: Array, segment: Callable[[Pixels], Array]
) -> Blend:
    """Warp `hair` and `faces` to `target_points` and blend them.

    `segment` returns a coarse person mask for a 256 x 256 image.
    """
    group = [hair, *faces]
    warper = FaceWarper(np.vstack([target_points[_KNOTS], _BORDER_KNOTS]), SIDE)
    sources = [
        warper.compute_source_map(_add_border_knots(member.points, target_points))
        for member in group
    ]
    layers = np.array(
        [
            remap_image(np.float32(member.pixels), coordinates)
            for member, coordinates in zip(group, sources, strict=True)
        ]
    )
    photo = hair.pixels
    coarse_mask = segment(cv2.resize(photo, (256, 256), interpolation=cv2.INTER_AREA))
    coarse_mask = remap_image(cv2.resize(coarse_mask, photo.shape[1::-1]), sources[0])[..., None]
    above_brows = target_points[landmarks.BROWS] - (0, 22)
    nose_base = target_points[landmarks.NOSE_BASE]
    cheeks = nose_base + (target_points[landmarks.JAW[4:-4]] - nose_base) * (0.86, 0.96)
    face = make_hull_mask(np.vstack([above_brows, cheeks]), 8)
    layers = _register_layers(_match_complexions(layers, target_points), face)
    alpha, layers[0] = _extract_foreground(layers[0], target_points, coarse_mask)
    difference = np.array(
        [blur_image(abs(blur_image(layer - layers[0], 2)).mean(2), 5) for layer in layers]
    )
    agreement = (
        np.exp(-((difference[..., None] / _SIMILARITY_SCALE) ** 2)) * blur_image(alpha, 3) ** 8
    )
    weights = face + (1 - face) * agreement * 0.5
    weights[0] = 1 - face + 1e-6
    # Teeth never align either, so they come from the first face alone.
    weights[2:] *= 1 - make_hull_mask(target_points[landmarks.INNER_LIPS], 1.5)
    colour = _average_with_texture(layers, weights / weights.sum(0))
    return Blend(_remove_glare(colour, alpha, target_points), alpha)


def _add_border_knots(points: Array, target_points: Array) -> Array:
    """Append knots at the border, which keep the spline from bending the neck and the hair."""
    to_photo, _ = cv2.estimateAffinePartial2D(
        target_points[_KNOTS], points[_KNOTS], ransacReprojThreshold=99
    )
    return np.vstack([points[_KNOTS], align.transform_points(to_photo, _BORDER_KNOTS)])


def _match_complexions(layers: Array, target_points: Array) -> Array:
    """Match the skin colour of all `layers`, so that the face and the neck agree."""
    cheeks = make_hull_mask(
        target_points[_CHEEKS + landmarks.LEFT_UNDER_EYE + landmarks.RIGHT_UNDER_EYE], 3
    )
    tones = (layers * cheeks).sum((1, 2), keepdims=True) / cheeks.sum() / 255
    powers = np.log(tones[1:].mean()) / np.log(tones.mean(3, keepdims=True))
    tints = tones[1:].mean(0) / tones**powers
    layers = (layers / 255).clip(0, 1) ** powers
    return np.float32(
        255 * layers * (1 + (tints - 1) * (1 - layers.min(3, keepdims=True) ** 3))
    ).clip(0, 255)


def _register_layers(layers: Array, face: Array) -> Array:
    """Remove the residual misalignment of irises, lashes and lips with optical flow."""
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow.setFinestScale(0)
    greys = [np.uint8(layer.mean(2)) for layer in layers]
    shifts = np.array(
        [blur_image(flow.calc(greys[1], grey, None).clip(-6, 6), 3) for grey in greys]
    )
    shifts = (shifts - shifts[1:].mean(0)) * face
    return np.array([remap_image(*pair) for pair in zip(layers, GRID + shifts, strict=True)])


def _extract_foreground(
    image: Array, target_points: Array, coarse_mask: Array
) -> tuple[Array, Array]:
    """Return the person's alpha matte and foreground colour, separated from the wall."""
    pale = (np.ptp(image, axis=2, keepdims=True) < 14) & (image.min(2, keepdims=True) > 135)
    wall_mask = np.float32(blur_image(np.float32((coarse_mask > 0.3) | ~pale), 4) < 0.02)
    wall = extrapolate_colours(image, wall_mask, 24)
    difference = np.linalg.norm(image - wall, axis=2, keepdims=True)
    opaque_mask = np.float32(blur_image(np.float32(difference > 60), 1.5) > 0.9)
    foreground = extrapolate_colours(image, opaque_mask, 4)
    alpha = (
        (difference - 10) / (0.85 * np.linalg.norm(foreground - wall, axis=2, keepdims=True))
    ).clip(0, 1)
    inside = ((blur_image(coarse_mask, 5) - 0.84) * 12).clip(0, 1) * ~(pale & (GRID[..., 1:] > 260))
    shirt = _segment_shirt(image, wall, coarse_mask, target_points[landmarks.CHIN_TIP, 1])
    alpha = np.maximum.reduce(
        [alpha, inside, shirt, make_hull_mask(target_points[landmarks.BROWS + landmarks.LIPS], 2)]
    )
    unmixed = (image - (1 - alpha) * wall + 0.08 * foreground) / (alpha + 0.08)
    return np.float32(alpha), np.where(alpha > 0.99, image, unmixed).clip(0, 255)


def _segment_shirt(image: Array, wall: Array, coarse_mask: Array, chin_y: float) -> Array:
    """Return the shirt's mask. Its colour is close to the wall's, so this uses a watershed."""
    above_wall = blur_image(image - wall, 1)
    level, coarse_mask = above_wall.mean(2), coarse_mask[..., 0]
    rows, matches_wall = GRID[..., 1], abs(above_wall).max(2) < 5
    shirt_label, other_label = 1, 2
    seeds = np.zeros((SIDE, SIDE), np.int32)
    seeds[(rows > chin_y - 30) & (level > 12) & (coarse_mask > 0.1)] = shirt_label
    seeds[
        (rows > chin_y + 20) & (blur_image(coarse_mask, 6) > 0.97) & (level > -40) & ~matches_wall
    ] = shirt_label
    seeds[(rows < chin_y - 60) | (level < -70) | (matches_wall & (coarse_mask < 0.5))] = other_label
    stretched = np.uint8((128 + 3 * above_wall).clip(0, 255))
    margin = ((1, 1), (1, 1))  # `cv2.watershed` skips the outermost pixels.
    labels = cv2.watershed(np.pad(stretched, (*margin, (0, 0)), "edge"), np.pad(seeds, margin))
    mask = blur_image(
        np.float32(labels[1:-1, 1:-1, None] != other_label) * (rows[..., None] > chin_y - 60), 2.5
    )
    return ((mask - 0.3) * 3).clip(0, 1)


def _remove_glare(colour: Array, alpha: Array, target_points: Array) -> Array:
    """Remove the studio lamp's highlight on dark hair, which would look like a hole."""
    level = colour.mean(2, keepdims=True)
    surround_level = blur_image(level * alpha, 28) / (blur_image(alpha, 28) + 1e-3)
    crown = ((target_points[landmarks.BROWS, 1].min() - 45 - GRID[..., 1:]) / 25).clip(0, 1)
    greyness = (1.6 - 6 * blur_image(np.ptp(colour, axis=2, keepdims=True) / (level + 20), 3)).clip(
        0, 1
    )
    local_level = blur_image(level * alpha, 4) / (blur_image(alpha, 4) + 1e-3)
    excess = ((local_level + 10) / (surround_level + 10)).clip(1)
    return colour / excess ** (0.8 * crown * greyness)


def _average_with_texture(layers: Array, weights: Array) -> Array:
    """Return the weighted mean of `layers`, with each frequency band's energy restored.

    Pores and stubble cancel in a plain mean, which looks waxy.
    """
    result = np.zeros_like(layers[0])
    for sigma in _BAND_SIGMAS:
        coarser = np.array([blur_image(layer, sigma) for layer in layers])
        bands = layers - coarser
        mean = (weights * bands).sum(0)
        target_energy = blur_image((weights * bands**2).sum(0).mean(2, keepdims=True), 4 * sigma)
        mean_energy = blur_image((mean**2).mean(2, keepdims=True), 4 * sigma)
        result += mean * np.sqrt(target_energy / (mean_energy + 1e-3)).clip(1, 1.7)
        layers = coarser
    return result + (weights * layers).sum(0)
