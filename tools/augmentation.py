"""Augment a studio portrait into everyday-looking crops with known landmarks."""

import cv2
import numpy as np
from numpy.random import Generator

from beautydesk.faces import align, landmarks
from beautydesk.util.arrays import Array, Pixels
from tools import vary_shape
from tools.face_mesh import to_five_points
from tools.vary_shape import SIDE, Head

_MIN_LIP_GAP = 2.5  # Pixels between the lips.


def augment_head(head: Head, other: Head, rng: Generator) -> tuple[Pixels, Array]:
    """Return a random crop of `head` and its landmarks.

    `other` supplies skin and hair textures for occluders and the background.
    """

    def draw_bernoulli(probability: float) -> bool:
        return rng.random() < probability

    if draw_bernoulli(0.2):
        head = vary_shape.lower_eyelids(head, min(1, rng.uniform(0.3, 1.5)))
    gap = head.points[landmarks.LOWER_LIP_TOP] - head.points[landmarks.UPPER_LIP_BOTTOM]
    if gap[:, 1].mean() > _MIN_LIP_GAP and draw_bernoulli(0.5):
        head = vary_shape.open_mouth(head, rng.uniform(0.2, 1))
    if draw_bernoulli(0.3):
        head = _add_make_up(head, rng)
    if draw_bernoulli(0.8):
        head = vary_shape.deform_head(head, rng)
    if draw_bernoulli(0.22):
        head = _add_glasses(head, rng)
    if draw_bernoulli(0.5):
        head = vary_shape.mirror_head(head)
    if draw_bernoulli(0.6):
        head = vary_shape.apply_pitch(head, rng.normal(0, 0.17))
    if draw_bernoulli(0.7):
        head = vary_shape.apply_yaw(head, rng.uniform(0, 0.75))
    if draw_bernoulli(0.5):
        head = vary_shape.mirror_head(head)
    colour = _apply_lighting(head, rng) if draw_bernoulli(0.8) else head.layers[..., :3]
    if draw_bernoulli(0.8):
        colour = _composite_layers(_make_background(other, rng), colour, head.layers[..., 3])
    while draw_bernoulli(0.3):
        colour = _composite_layers(
            colour, _make_occluder_texture(other, rng), _make_occluder_mask(rng)
        )
    keypoints = to_five_points(head.points) + rng.normal(0, 2.5, (5, 2))
    to_crop = align.fit_crop_transform(keypoints, zoom=rng.normal(0.98, 0.04))
    crop = cv2.warpAffine(
        colour, to_crop, (align.CROP_SIZE, align.CROP_SIZE), borderMode=cv2.BORDER_REFLECT
    )
    return simulate_camera(crop, rng), align.transform_points(to_crop, head.points)


def _composite_layers(background: Array, foreground: Array, alpha: Array) -> Array:
    return (background + (foreground - background) * alpha[..., None]).astype(np.float32)


def _make_smooth_noise(rng: Generator, cells: int, channels: int = 1) -> Array:
    coarse = rng.normal(size=(cells, cells, channels)).astype(np.float32)
    return cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def _draw_polygon(outline: Array, width: int = 0) -> Array:
    """Return the mask of the closed `outline`, filled if `width` is 0."""
    mask, fixed_points = np.zeros((SIDE, SIDE), np.uint8), [(outline * 16).astype(np.int32)]
    if width:
        cv2.polylines(mask, fixed_points, True, 255, width, cv2.LINE_AA, shift=4)
    else:
        cv2.fillPoly(mask, fixed_points, 255, cv2.LINE_AA, shift=4)
    return mask.astype(np.float32) / 255


def _replace_colour(head: Head, colour: Array) -> Head:
    return head._replace(layers=np.dstack([colour, head.layers[..., 3:]]))


def _add_make_up(head: Head, rng: Generator) -> Head:
    points, colour = head.points, head.layers[..., :3]
    lips = _draw_polygon(points[landmarks.OUTER_LIPS]) * (
        1 - _draw_polygon(points[landmarks.INNER_LIPS])
    )
    colour = _composite_layers(colour, colour * rng.uniform((0.7, 0.3, 0.4), (1.2, 0.9, 1)), lips)
    for lids, blur in (
        (landmarks.LEFT_UPPER_LID + landmarks.LEFT_CREASE[::-1], 1.5),
        (landmarks.RIGHT_UPPER_LID + landmarks.RIGHT_CREASE[::-1], 1.5),
        (landmarks.LEFT_BROW, 1),
        (landmarks.RIGHT_BROW, 1),
    ):
        colour = _composite_layers(
            colour, colour * 0.6, cv2.GaussianBlur(_draw_polygon(points[lids]), (0, 0), blur)
        )
    return _replace_colour(head, colour)


def _add_glasses(head: Head, rng: Generator) -> Head:
    pupils, colour = head.points[landmarks.PUPILS], head.layers[..., :3]
    eye_distance = pupils[1, 0] - pupils[0, 0]
    angles = np.linspace(0, 2 * np.pi, 40)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    lens = np.sign(circle) * abs(circle) ** rng.uniform(0.4, 1)
    half_size = eye_distance * rng.uniform((0.38, 0.22), (0.48, 0.42))
    centres = pupils + np.array([[-1], [1]]) * (0.04 * eye_distance, 0) + (0, rng.uniform(0, 7))
    width = int(rng.integers(1, 5))
    lenses = [centre + lens * half_size for centre in centres]
    hinges = centres + np.array([[-1], [1]]) * (half_size[0], 0) - (0, half_size[1] / 2)
    ears = head.points[[landmarks.LEFT_EAR[0], landmarks.RIGHT_EAR[0]]]
    bridge = centres + np.array([[1], [-1]]) * (half_size[0], 0) - (0, half_size[1] / 3)
    bars = [bridge, *np.stack([hinges, ears], axis=1)]
    tint = rng.uniform(0.6, 0.97) if rng.random() < 0.25 else rng.uniform(0, 0.2)
    glare = (0.15 + 0.15 * _make_smooth_noise(rng, 24))[..., None].clip(0, 1)
    colour = _composite_layers(colour, glare, tint * sum(map(_draw_polygon, lenses)).clip(0, 1))
    frame = sum(_draw_polygon(line, width) for line in lenses + bars).clip(0, 1)
    frame_colour = rng.uniform(0.6, 1, 3) * rng.random() ** 3
    return _replace_colour(head, _composite_layers(colour, frame_colour, frame))


def _apply_lighting(head: Head, rng: Generator) -> Array:
    """Return the colour layers with directional shading from depth and random shadows."""
    depth = cv2.GaussianBlur(head.layers[..., 4], (0, 0), 2)
    gradient_y, gradient_x = np.gradient(depth)
    slope = gradient_x * rng.normal(0, 0.35) + gradient_y * rng.normal(-0.1, 0.25)
    light = np.tanh(slope) + _make_smooth_noise(rng, 5) * rng.uniform(0, 0.3)
    if rng.random() < 0.15:
        light -= 0.35 * np.tanh(8 * _make_smooth_noise(rng, 8))
    return head.layers[..., :3] * np.exp(light)[..., None]


def _make_occluder_texture(other: Head, rng: Generator) -> Array:
    """Return an enlarged, rotated patch of the hair, forehead or neck of `other`."""
    centre = other.points[rng.choice(landmarks.HALO + landmarks.NECK + landmarks.HAIRLINE)]
    transform = cv2.getRotationMatrix2D(tuple(centre), rng.uniform(0, 360), rng.uniform(2, 5))
    transform[:, 2] += SIDE / 2 - centre
    return cv2.warpAffine(
        other.layers[..., :3], transform, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT
    )


def _make_background(other: Head, rng: Generator) -> Array:
    if rng.random() < 0.3:
        return _make_occluder_texture(other, rng) * rng.uniform(0.3, 1.1)
    scene = rng.uniform(0, 0.9) + rng.normal(0, 0.1, 3) + 0.08 * _make_smooth_noise(rng, 5, 3)
    for cells in rng.choice([4, 8, 16, 40], 2):
        edges = np.tanh(rng.uniform(0.5, 10) * _make_smooth_noise(rng, cells))
        scene = scene + edges[..., None] * rng.uniform(0, 0.15)
    return scene.clip(0, 1).astype(np.float32)


def _make_occluder_mask(rng: Generator) -> Array:
    """Return an elliptical mask at the face's edge, like a hand, a hat or a lock of hair."""
    angle = rng.uniform(0, 2 * np.pi)
    centre = SIDE / 2 + rng.uniform(55, 105) * np.array([np.cos(angle), 1.2 * np.sin(angle)])
    box = (
        tuple(centre),
        tuple(rng.uniform((15, 80), (75, 190))),
        np.degrees(angle) + rng.normal(0, 30),
    )
    mask = cv2.ellipse(np.zeros((SIDE, SIDE), np.float32), box, 1, cv2.FILLED)
    return cv2.GaussianBlur(mask, (0, 0), rng.uniform(0.7, 3))


def simulate_camera(crop: Array, rng: Generator) -> Pixels:
    """Apply random exposure, colour, defocus, noise, frame cut-off and JPEG compression."""
    crop = crop.clip(1e-4) ** np.exp(rng.normal(0, 0.22))
    crop = crop * np.exp(rng.normal(-0.05, 0.22) + rng.normal(0, 0.06, 3))
    grey = crop.mean(2, keepdims=True)
    crop = grey + (crop - grey) * (0 if rng.random() < 0.1 else rng.uniform(0.6, 1.4))
    if rng.random() < 0.5:
        crop = cv2.GaussianBlur(crop, (0, 0), 0.4 + rng.exponential(0.6))
    crop = crop + rng.normal(0, rng.exponential(0.008), grey.shape)
    pixels = (255 * crop.clip(0, 1)).astype(np.uint8)
    if rng.random() < 0.2:
        np.rot90(pixels, rng.integers(4))[: rng.integers(5, 45)] = align.BORDER_COLOUR
    return align.unpack_crop(align.pack_crop(pixels))
