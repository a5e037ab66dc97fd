"""The region of a take around one face, and the grid on which two such regions are compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from beautydesk.faces import align, landmarks
from beautydesk.util.arrays import Array, Pixels

GRID_SIZE = 256
"""The side in pixels of the square on which a transfer is fitted and measured."""
GRID_POINTS = np.indices((GRID_SIZE, GRID_SIZE), np.float32)[::-1].transpose(1, 2, 0).copy()
"""The (x, y) of each pixel of that square."""
CLIPPED_LEVEL = 250

_CROP_RADIUS, _THUMBNAIL_SPAN = 2.1, 1.45  # In face sizes.
_REDUCED_FACE_SIZE = 150  # Pixels.


@dataclass(frozen=True, eq=False)
class Head:
    """A face and its surroundings at full resolution. Coordinates are the take's pixels."""

    pixels: Pixels
    origin: Array
    """The (x, y) of the top left of `pixels`."""
    points: Array
    """The 189 landmarks."""
    neighbours: Sequence[Array]
    """The landmarks of the take's other faces, which a transfer neither changes nor copies."""

    @classmethod
    def from_take(cls, pixels: Pixels, points: Array, neighbours: Sequence[Array] = ()) -> Head:
        """Copy the head at `points` out of `pixels`, so that the take need not stay in memory."""
        centre, radius = get_face_centre(points), _CROP_RADIUS * get_face_size(points)
        extent = np.array(pixels.shape[1::-1])
        low = (centre - radius).clip(0, extent - 1).astype(int)
        high = (centre + radius).clip(low + 1, extent).astype(int)
        return cls(pixels[low[1] : high[1], low[0] : high[0]].copy(), low, points, neighbours)

    @property
    def size(self) -> float:
        return get_face_size(self.points)

    def sample_pixels(self, coordinates: Array) -> Array:
        """Return float32 colours at `coordinates` (height x width x 2), at reduced resolution."""
        scale = np.divide(self._reduced_pixels.shape[1::-1], self.pixels.shape[1::-1])
        to_reduced = np.column_stack([np.diag(scale), (0.5 - self.origin) * scale - 0.5])
        return remap_pixels(self._reduced_pixels, cv2.transform(coordinates, to_reduced)).astype(
            np.float32
        )

    def render_thumbnail(self, side: int) -> Pixels:
        """Return the head in a square of `side` pixels."""
        scale = side / (_THUMBNAIL_SPAN * self.size)
        offset = side / 2 - scale * (get_face_centre(self.points) - self.origin)
        return align.warp_square(self.pixels, np.column_stack([np.eye(2) * scale, offset]), side)

    def is_part_of(self, pixels: Pixels) -> bool:
        """Return whether `pixels` are those of the take that this head was copied from."""
        (left, top), (height, width) = self.origin, self.pixels.shape[:2]
        return np.array_equal(pixels[top : top + height, left : left + width], self.pixels)

    def get_coverage(self, coordinates: Array) -> Array:
        """Return a mask of the `coordinates` that lie inside `pixels`."""
        low, high = self.origin - 1.0, self.origin + self.pixels.shape[1::-1]
        return cv2.inRange(coordinates, low, high.astype(float)) > 0

    @cached_property
    def _reduced_pixels(self) -> Array:
        scale = min(1, _REDUCED_FACE_SIZE / self.size)
        return cv2.resize(self.pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def get_face_centre(points: Array) -> Array:
    return points[landmarks.OUTLINE].mean(0)


def get_face_size(points: Array) -> float:
    """Return the mean diameter of the outline of the face with the landmarks `points`."""
    return 2 * float(np.hypot(*(points[landmarks.OUTLINE] - get_face_centre(points)).T).mean())


def fit_similarity(source: Array, target: Array) -> Array:
    """Return the least-squares similarity transform (2 x 3) from `source` to `target` points."""
    centred_source, centred_target = ((p - p.mean(0)) @ (1, 1j) for p in (source, target))
    factor = np.vdot(centred_source, centred_target) / np.vdot(centred_source, centred_source)
    linear = np.array([[factor.real, -factor.imag], [factor.imag, factor.real]])
    return np.column_stack([linear, target.mean(0) - linear @ source.mean(0)])


def create_grid_transform(centre: Array, span: float) -> Array:
    """Return the transform from the grid to the square of side `span` around `centre`."""
    return np.column_stack([np.eye(2) * span / GRID_SIZE, centre - span / 2])


def to_grid_points(from_grid: Array, points: Array) -> Array:
    """Return the grid coordinates that `from_grid` maps to `points`."""
    return align.transform_points(align.invert_transform(from_grid), points)


def remap_pixels(pixels: Array, coordinates: Array) -> Array:
    return cv2.remap(pixels, coordinates, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def fill_hulls(*point_sets: Array) -> Array:
    """Return the grid's mask of the union of the convex hulls of `point_sets`."""
    mask = np.zeros((GRID_SIZE, GRID_SIZE), np.uint8)
    for points in point_sets:
        cv2.fillConvexPoly(mask, cv2.convexHull(points.round().astype(np.int32)), 1)
    return mask > 0


def compute_distances(mask: Array) -> Array:
    """Return each pixel's distance to the nearest true pixel of `mask`."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5)


def estimate_gains(base: Array, donor: Array, mask: Array) -> Array:
    """Return each channel's median ratio of `base` to `donor` in `mask`.

    Dark pixels count less, and clipped ones hardly at all.
    """
    base, donor = (image[::4, ::4][mask[::4, ::4]].clip(1) for image in (base, donor))
    weights = np.where(np.maximum(base, donor) > CLIPPED_LEVEL, 1, np.minimum(base, donor))
    return np.quantile(base / donor, 0.5, axis=0, weights=weights, method="inverted_cdf")


def blur_image(image: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(image, (2 * round(2.5 * sigma) + 1,) * 2, sigma)


def to_grey(image: Array) -> Array:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
