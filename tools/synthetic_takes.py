"""Turn the London Set's studio portraits into varied shots of clean and degraded takes.

The heads are fitted to these. The benchmark degrades its photos with separate code.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from beautydesk.faces import align, landmarks
from beautydesk.util.arrays import Array, Pixels

GAMMA = 2.2
MIN_BLUR_UNIT = 1.4  # Pixels. The softness of ordinary photos, visible only in a small face.
EYELIDS = [
    (landmarks.LEFT_UPPER_LID, landmarks.LEFT_LOWER_LID),
    (landmarks.RIGHT_UPPER_LID, landmarks.RIGHT_LOWER_LID),
]


class Portrait(NamedTuple):
    pixels: Pixels
    points: Array
    """The five alignment keypoints, in pixels."""
    annotations: Array | None
    """The London Set's 189 landmarks. Only the neutral photos have them."""


class Degradation(NamedTuple):
    blur: float = 0
    """The point spread's standard deviation, in crop pixels or `MIN_BLUR_UNIT` if larger."""
    is_motion_blur: bool = False
    stops: float = 0
    """The exposure change: negative is darker."""
    lid_closure: float = 0
    """From 0 (unchanged) to 1 (closed)."""
    squints: tuple[float, float] = (0, 0)
    """The closure of each eye when both of its lids move, as in a wink or in narrow eyes."""
    backlit: bool = False
    side_light: float = 0
    """Stops between the two cheeks."""


class SyntheticTake(NamedTuple):
    pixels: Pixels
    points: Array
    degradation: Degradation


def generate_shot(
    neutral: Portrait, smiling: Portrait, rng: Generator, in_studio: bool
) -> Iterator[SyntheticTake]:
    """Yield takes of one person that share a backdrop, lighting and camera."""
    shot_seed = rng.integers(2**32)

    def choose_portrait() -> Portrait:
        return smiling if rng.random() < 0.4 else neutral

    def sample_slight_blur() -> float:
        return rng.uniform(0.3, 2) if rng.random() < 0.15 else 0

    def sample_slight_stops() -> float:
        return rng.uniform(-2.5, 1.2) if rng.random() < 0.15 else 0

    squint, narrowed = rng.uniform(0, 0.5), rng.uniform(0.25, 0.55)
    plan = [
        (neutral, Degradation(lid_closure=rng.uniform(0, 0.35) * (not in_studio))),
        (smiling, Degradation()),
        (
            choose_portrait(),
            Degradation(blur=_sample_log_uniform(rng, 0.4, 6), stops=sample_slight_stops()),
        ),
        (
            choose_portrait(),
            Degradation(
                blur=_sample_log_uniform(rng, 0.7, 7),
                is_motion_blur=True,
                stops=sample_slight_stops(),
            ),
        ),
        (choose_portrait(), Degradation(stops=-rng.uniform(1, 4.5), blur=sample_slight_blur())),
        (choose_portrait(), Degradation(stops=rng.uniform(0.8, 3.2), blur=sample_slight_blur())),
        (neutral, Degradation(lid_closure=1)),
        (neutral, Degradation(squints=(1, squint) if rng.random() < 0.5 else (squint, 1))),
        (neutral, Degradation(squints=(narrowed, narrowed))),
        (choose_portrait(), Degradation(stops=-rng.uniform(0.8, 3.5), backlit=True)),
        (choose_portrait(), Degradation(side_light=rng.choice([-1, 1]) * rng.uniform(1, 5))),
    ]
    for portrait, degradation in plan:
        image = _lower_eyelids(portrait, degradation.lid_closure, rng)
        for eye, fraction in zip(EYELIDS, degradation.squints, strict=True):
            image = _squint_eye(image, portrait.annotations, eye, fraction, rng)
        shot_rng = np.random.default_rng(shot_seed)
        image, points = _reframe_image(image, portrait.points, shot_rng, rng, in_studio)
        linear_rgb = (image / np.float32(255)) ** GAMMA
        backdrop_mask = _compute_backdrop_mask(image, points)
        if not in_studio:
            linear_rgb = _vary_lighting(
                _replace_backdrop(linear_rgb, backdrop_mask, shot_rng), shot_rng
            ).clip(0, 1)
        if degradation.backlit:
            linear_rgb = _add_backlight(linear_rgb, backdrop_mask, degradation.stops, rng)
        if degradation.side_light:
            linear_rgb = _add_side_light(linear_rgb, backdrop_mask, points, degradation.side_light)
        yield SyntheticTake(
            _simulate_camera(linear_rgb, points, degradation, shot_rng, rng), points, degradation
        )


def _sample_log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _fit_eyelids(
    annotations: Array, upper: list[int], lower: list[int]
) -> tuple[Array, Array, Array]:
    """Return an eye's columns, and the y of its upper and of its lower lid in each."""
    top = annotations[upper]
    bottom = np.vstack([top[0], annotations[lower], top[-1]])
    columns = np.arange(int(top[0, 0]), int(top[-1, 0]) + 1)
    upper_y, lower_y = (np.polyval(np.polyfit(*edge.T, 3), columns) for edge in (top, bottom))
    return columns, upper_y, lower_y


def _squint_eye(
    pixels: Pixels,
    annotations: Array | None,
    eye: tuple[list[int], ...],
    fraction: float,
    rng: Generator,
) -> Pixels:
    """Move both lids of `eye` together by `fraction`, without distorting the eyeball."""
    if not fraction or annotations is None:
        return pixels
    columns, upper_y, lower_y = _fit_eyelids(annotations, *eye)
    lower_y = np.maximum(lower_y, upper_y + 0.1)
    closed_y = upper_y + rng.uniform(0.3, 0.7) * (lower_y - upper_y)
    tops = upper_y + fraction * (closed_y - upper_y)
    bottoms = lower_y + fraction * (closed_y - lower_y)
    rows = np.arange(int(upper_y.min()) - 30, int(lower_y.max()) + 30)
    sources = []
    for old_top, top, bottom, old_bottom in zip(upper_y, tops, bottoms, lower_y, strict=True):
        target_rows = [rows[0], top - 6, top, top + 0.01, bottom + 0.02, bottom + 0.03, rows[-1]]
        source_rows = [rows[0], old_top - 6, old_top, top, bottom, old_bottom + 1, rows[-1]]
        sources.append(np.interp(rows, target_rows, source_rows))
    y = np.array(sources, np.float32).T.copy()
    x = np.broadcast_to(columns.astype(np.float32), y.shape).copy()
    patch = cv2.remap(pixels, x, y, cv2.INTER_LINEAR)
    if fraction == 1:
        line = np.exp(-(((rows[:, None] - closed_y) / rng.uniform(2, 6)) ** 2))
        patch = (
            patch * (1 - line * np.hanning(len(columns)) ** 0.2 * rng.uniform(0.4, 0.9))[..., None]
        )
    pixels = pixels.copy()
    pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1] = patch
    return pixels


def _lower_eyelids(portrait: Portrait, fraction: float, rng: Generator) -> Pixels:
    """Move each lash line down by `fraction`, stretching the skin above it."""
    if not fraction or portrait.annotations is None:
        return portrait.pixels
    pixels = portrait.pixels.copy()
    sag, lashes = rng.uniform(0.9, 1.15), rng.uniform(2, 4.5)
    for upper, lower in EYELIDS:
        columns, upper_y, lower_y = _fit_eyelids(portrait.annotations, upper, lower)
        rows = np.arange(int(upper_y.min()) - 30, int(lower_y.max()) + 20)
        sources = []
        for old_top, old_bottom in zip(upper_y, np.maximum(lower_y, upper_y), strict=True):
            new_top = old_top + fraction * sag * (old_bottom - old_top)
            below = old_top if fraction < 1 else old_bottom + 1
            source_rows = [rows[0], old_top - 16, old_top - 11, old_top - lashes, old_top]
            target_rows = [rows[0], old_top - 16, new_top - lashes - 2, new_top - lashes, new_top]
            after = new_top + 1 if fraction < 1 else below
            sources.append(
                np.interp(
                    rows, [*target_rows, new_top + 1, rows[-1]], [*source_rows, after, rows[-1]]
                )
            )
        y = np.array(sources, np.float32).T
        x = np.broadcast_to(columns.astype(np.float32), y.shape).copy()
        patch = cv2.remap(portrait.pixels, x, y.copy(), cv2.INTER_LINEAR)
        # Stretching turns pores and lashes into streaks.
        stretched = cv2.GaussianBlur((np.gradient(y, axis=0) < 0.6).astype(np.float32), (0, 0), 1)
        smooth = cv2.GaussianBlur(patch, (0, 0), sigmaX=3, sigmaY=1)
        patch = cv2.blendLinear(smooth, patch, stretched, 1 - stretched)
        if fraction == 1:
            line = np.exp(-(((rows[:, None] - upper_y - sag * (lower_y - upper_y)) / lashes) ** 2))
            fringe = line * np.hanning(len(columns)) ** 0.3 * rng.uniform(0.2, 0.8)
            patch = patch * (1 - fringe[..., None])
        pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1] = patch
    return pixels


def _reframe_image(
    pixels: Pixels, points: Array, shot_rng: Generator, rng: Generator, in_studio: bool
) -> tuple[Pixels, Array]:
    """Resample with a per-shot zoom and resolution, and a per-take offset and rotation."""
    side = len(pixels)
    zoom = 1 if in_studio else shot_rng.uniform(1, 1.9)
    size = round(side / zoom * _sample_log_uniform(shot_rng, 0.5 if in_studio else 0.13, 0.85))
    centre = points.mean(0) + rng.normal(0, 0.012 * side, 2)
    transform = cv2.getRotationMatrix2D(tuple(centre), rng.normal(0, 3), zoom * size / side)
    transform[:, 2] += size / 2 - centre
    margin = side // 8
    padded = cv2.copyMakeBorder(pixels, *[margin] * 4, cv2.BORDER_REFLECT)
    from_padded = np.column_stack([np.eye(2), [-margin, -margin]])
    return align.warp_square(
        padded, align.compose_transforms(transform, from_padded), size
    ), align.transform_points(transform, points)


def _make_smooth_noise(size: int, cells: int, channels: int, shot_rng: Generator) -> Array:
    coarse = shot_rng.normal(size=(cells, cells, channels)).astype(np.float32)
    smooth = cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC)
    return smooth.reshape(size, size, channels)


def _compute_backdrop_mask(pixels: Pixels, points: Array) -> Array:
    """Return a mask that is 0 on the head and 1 on the studio's wall and the white shirt."""
    size = len(pixels)
    red, green, blue = cv2.split(pixels)
    pale = (cv2.subtract(red, blue) < 14) & (green > 140)
    eye_distance = np.hypot(*(points[1] - points[0]))
    face = np.zeros((size, size), np.uint8)
    axes = (round(0.9 * eye_distance), round(1.3 * eye_distance))
    cv2.ellipse(face, points.mean(0).astype(int), axes, 0, 0, 360, 1, -1)
    backdrop_mask = cv2.dilate((pale & (face == 0)).astype(np.float32), np.ones((2, 2)))
    return cv2.GaussianBlur(backdrop_mask, (0, 0), 0.7)


def _replace_backdrop(linear_rgb: Array, backdrop_mask: Array, shot_rng: Generator) -> Array:
    """Replace the backdrop and shirt, and randomly darken or smooth the skin."""
    size = len(linear_rgb)
    # An exponent darkens the skin but keeps highlights and the whites of the eyes bright.
    person = linear_rgb ** np.float32(shot_rng.choice([0.75, 1, 1, 1.3, 1.7]))
    if shot_rng.random() < 0.3:
        person = cv2.bilateralFilter(person, 5, 0.08, 3)
    backdrop = np.float32(_sample_log_uniform(shot_rng, 0.004, 3)) * np.exp(
        shot_rng.uniform(0, 1.2) * _make_smooth_noise(size, shot_rng.integers(2, 14), 1, shot_rng)
        + shot_rng.uniform(0, 0.5) * _make_smooth_noise(size, 3, 3, shot_rng)
    )
    return cv2.blendLinear(backdrop.astype(np.float32), person, backdrop_mask, 1 - backdrop_mask)


def _vary_lighting(linear_rgb: Array, shot_rng: Generator) -> Array:
    """Apply uneven, coloured lighting with a camera's typical exposure."""
    shade = shot_rng.uniform(0, 0.6) * _make_smooth_noise(
        len(linear_rgb), shot_rng.integers(2, 8), 1, shot_rng
    )
    cast = shot_rng.normal(0, 0.15, 3).astype(np.float32)
    linear_rgb = (
        linear_rgb
        * np.exp(shade - shade.mean() + np.float32(shot_rng.normal(-0.05, 0.2)))
        * np.exp(cast)
    )
    if shot_rng.random() < 0.4:  # Hard light or a contrast edit: deep shadows and some clipping.
        pivot = np.float32(np.quantile(linear_rgb[len(linear_rgb) // 2], 0.6).clip(0.1, 0.45))
        linear_rgb = pivot * (linear_rgb / pivot) ** np.float32(shot_rng.uniform(1, 1.8))
    if shot_rng.random() < 0.15:
        linear_rgb = cv2.cvtColor(cv2.cvtColor(linear_rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    if shot_rng.random() < 0.25:  # The lifted blacks of haze, or of a matte finish.
        linear_rgb += np.float32(shot_rng.uniform(0, 0.03))
    return linear_rgb


def _add_backlight(linear_rgb: Array, backdrop_mask: Array, stops: float, rng: Generator) -> Array:
    """Add a bright sky or windows behind the subject, with a blue tint and flare."""
    shapes = _make_smooth_noise(len(linear_rgb), rng.integers(3, 12), 1, rng)[..., 0]
    lit = backdrop_mask * (shapes > np.quantile(shapes, 1 - _sample_log_uniform(rng, 0.1, 0.99)))
    tint = np.exp(rng.uniform(0, 0.25) * np.array([-0.3, -0.3, 1])).astype(np.float32)
    flare = np.float32(rng.uniform(0, 0.012) * 2**-stops)
    return (
        linear_rgb * tint + flare + lit[..., None] * np.float32(rng.uniform(0.3, 1.5) * 2**-stops)
    )


def _add_side_light(linear_rgb: Array, backdrop_mask: Array, points: Array, stops: float) -> Array:
    """Darken one side of the face by `stops`, keeping the other side's exposure."""
    eye_distance = np.hypot(*(points[1] - points[0]))
    x = (np.arange(len(linear_rgb)) - points[2, 0]) / eye_distance * np.sign(stops)
    shade = 2 ** (-abs(stops) / (1 + np.exp(-5 * x)))
    return (linear_rgb * (backdrop_mask + (1 - backdrop_mask) * shade)[..., None]).astype(
        np.float32
    )


def _simulate_camera(
    linear_rgb: Array, points: Array, degradation: Degradation, shot_rng: Generator, rng: Generator
) -> Pixels:
    if degradation.blur:
        unit = max(1 / align.get_scale(align.fit_crop_transform(points)), MIN_BLUR_UNIT)
        kernel = (_make_motion_kernel if degradation.is_motion_blur else _make_defocus_kernel)(
            degradation.blur * unit, rng
        )
        linear_rgb = cv2.filter2D(linear_rgb, -1, kernel)
    linear_rgb = linear_rgb * np.float32(2**degradation.stops)
    image = 255 * linear_rgb.clip(0, 1) ** np.float32(1 / GAMMA)
    if shot_rng.random() < 0.4:
        image += shot_rng.uniform(0, 1.2) * (image - cv2.GaussianBlur(image, (0, 0), 1))
    grain = _sample_log_uniform(shot_rng, 0.4, 7)
    image += grain * rng.standard_normal((*image.shape[:2], 1), np.float32)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(shot_rng.integers(55, 97))]
    jpeg = cv2.imencode(".jpg", image.clip(0, 255).round().astype(np.uint8), quality)[1]
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), np.uint8)


def _make_defocus_kernel(sigma: float, rng: Generator) -> Array:
    """Return a random mix of a Gaussian and a disc, with standard deviation `sigma` per axis."""
    half_width = int(3 * sigma) + 1
    radius = np.hypot(*np.mgrid[-half_width : half_width + 1, -half_width : half_width + 1])
    gaussian = np.exp(-0.5 * (radius / sigma) ** 2)
    disc = (2 * sigma + 0.5 - radius).clip(0, 1)
    gaussian_weight = rng.random()
    return gaussian_weight * gaussian / gaussian.sum() + (1 - gaussian_weight) * disc / disc.sum()


def _make_motion_kernel(sigma: float, rng: Generator) -> Array:
    """Return a random camera-shake kernel, with a standard deviation of 1.5 * `sigma`."""
    heading = rng.uniform(0, np.pi) + np.cumsum(rng.normal(0, rng.uniform(0, 0.12), 200))
    path = np.cumsum(np.column_stack([np.cos(heading), np.sin(heading)]), axis=0)
    path -= path.mean(0)
    path *= 1.5 * sigma / np.sqrt(path.var(0).sum())
    half_width = int(np.abs(path).max()) + 1.5
    edges = np.arange(-half_width, half_width + 1)
    return np.histogram2d(*path.T, bins=[edges, edges])[0] / len(path)
