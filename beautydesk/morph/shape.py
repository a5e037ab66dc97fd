"""The shape subspace of one face: real faces' axes mapped to its landmarks, with bounds."""

from collections.abc import Mapping

import numpy as np

from beautydesk.faces import landmarks as landmark_groups
from beautydesk.faces.align import CROP_SIZE
from beautydesk.faces.landmarks import LEFT_CHEEK, RIGHT_CHEEK
from beautydesk.morph import masks, spline
from beautydesk.morph.anatomy import Anatomy
from beautydesk.morph.bounds import Bounds
from beautydesk.morph.face_model import align_landmarks, load_face_model, symmetrise_landmarks
from beautydesk.morph.obstacles import Obstacles
from beautydesk.morph.parts import Part
from beautydesk.morph.proportions import EYE_OPENNESS_INDEX, PROPORTIONS, measure_proportions
from beautydesk.util.arrays import Array

# The landmarks that control the warp. The others lie on no contour and would make it uneven.
_IRIS_SIDES = [4, 8, 12, 16]
_EYES = [*landmark_groups.LEFT_EYE, *landmark_groups.RIGHT_EYE, *_IRIS_SIDES, 36, 41]
_NOSE = [
    *landmark_groups.LEFT_WING,
    *landmark_groups.RIGHT_WING,
    landmark_groups.NOSE_BASE,
    51,
    54,
    57,
    60,
]
_JAW = [110, 111, *range(125, 134), 114, 113]
# Each ear moves with the adjacent cheek, and each temple half as far.
_EARS = {116: LEFT_CHEEK, 118: LEFT_CHEEK, 121: RIGHT_CHEEK, 123: RIGHT_CHEEK}
_TEMPLES = {landmark_groups.HAIRLINE[0]: LEFT_CHEEK, landmark_groups.HAIRLINE[-1]: RIGHT_CHEEK}
_KNOTS = [*_EYES, *landmark_groups.BROWS, *_NOSE, *landmark_groups.LIPS, *_JAW, *_EARS, *_TEMPLES]
_KNOTS_BY_PART = {
    Part.EYES: _EYES,
    Part.BROWS: landmark_groups.BROWS,
    Part.NOSE: _NOSE,
    Part.LIPS: landmark_groups.LIPS,
    Part.JAW: [*_JAW, *_EARS, *_TEMPLES],
}
_ROWS_BY_PART = {part: np.isin(_KNOTS, knots) for part, knots in _KNOTS_BY_PART.items()}
_JAW_SEGMENT_COUNT = 6  # Each can be restricted separately next to a straight edge.
_MAX_ASYMMETRY = 0.35
_BEAUTIFY_MAX_NARROWING = 0.1  # Of the eyes, in standard deviations. More looks sleepy.
_TARGET_PROPORTION_CHANGE = 2.5  # Standard deviations. It exceeds every proportion's bounds.

_MAX_STRAIN = 0.34
_MAX_SHEAR = 0.32
_MAX_EDGE_SHIFT = 0.3  # Pixels.
_FORESHORTENING_SIGMA = 30  # Pixels over which foreshortening is about uniform.


class ShapeModel:
    """A linear model that maps shape parameters to a shift field for one face."""

    def __init__(self, anatomy: Anatomy, obstacles: Obstacles) -> None:
        model, points = load_face_model(), anatomy.points
        axes = preserve_teeth(_preserve_irises(model.shape_axes), anatomy.mouth_openness)
        axes[:, list(_EARS)] = axes[:, list(_EARS.values())]
        axes[:, list(_TEMPLES)] = axes[:, list(_TEMPLES.values())] / 2
        border_distance = np.minimum(points, CROP_SIZE - 1 - points).min(1)
        border_falloff = masks.apply_smoothstep(border_distance / 16)
        mobility = (masks.sample_field(obstacles.mobility, points) * border_falloff)[:, None]
        axes *= mobility
        to_face = compute_foreshortening(points, _KNOTS)
        self._axes = np.einsum("akx,kxy->aky", axes[:, _KNOTS], to_face)
        self._slider_displacements = np.einsum(
            "kx,kxy->ky", _build_slider_displacements(anatomy.mouth_openness)[_KNOTS], to_face
        )
        self._mobility, self._edges = mobility[_KNOTS], obstacles.edges

        midpoints = (anatomy.head_boundary + np.roll(anatomy.head_boundary, 1, axis=0)) / 2
        anchors = np.vstack(
            [points[landmark_groups.HAIRLINE[2:-2]], anatomy.head_boundary, midpoints]
        )
        weights = spline.compute_weights(np.vstack([points[_KNOTS], anchors]))
        self._weights = weights[:, : len(_KNOTS)] * spline.downsample_field(obstacles.warp_weight)
        self.axis_count = len(axes)
        self._proportion_rows = (measure_proportions(axes) / model.spreads).T
        shared_bounds = self._build_strain_bounds(), self._build_edge_bounds(self._axes)
        self.bounds = {
            sign: Bounds.concatenate_all(
                _build_proportion_bounds(points, self._proportion_rows, sign), *shared_bounds
            )
            for sign in (-1, 1)
        }
        """For beastifying (-1) and for beautifying (1)."""

    def compute_shift(self, parameters: Array, part_scales: Mapping[Part, float]) -> Array:
        """Return the shift field for `parameters`, with each part scaled by `part_scales`."""
        scales = np.sum(
            [part_scales.get(part, 1) * rows for part, rows in _ROWS_BY_PART.items()], axis=0
        )
        return self._interpolate_shift(np.tensordot(parameters, self._axes, 1) * scales[:, None])

    def steer_proportions(self, parameters: Array, targets: Array) -> Array:
        """Return `parameters` moved towards `targets`, one per proportion from -1 to 1.

        At a magnitude of 1 a target replaces the change to its proportion, and at 0 it has no
        effect. The norm does not grow.
        """
        steered = parameters
        for row, target in zip(self._proportion_rows, targets, strict=True):
            direction = row / (np.linalg.norm(row) + 1e-30)
            correction = target * _TARGET_PROPORTION_CHANGE - abs(target) * (direction @ steered)
            steered = steered + correction * direction
        return steered * min(1, np.linalg.norm(parameters) / (np.linalg.norm(steered) + 1e-30))

    def project_onto_sliders(self, parameters: Array) -> dict[Part, float]:
        """Return the least-squares slider position of `parameters` for each part with a shape."""
        displacements = np.tensordot(parameters, self._axes, 1)
        return {
            part: np.vdot(displacements[rows], self._slider_displacements[rows])
            / np.square(self._slider_displacements[rows]).sum()
            for part, rows in _ROWS_BY_PART.items()
        }

    def build_endpoints(self, part: Part) -> tuple[Array, Array]:
        """Return the shift fields of the slider of `part` at -1 and at 1."""
        displacements = self._slider_displacements * self._mobility * _ROWS_BY_PART[part][:, None]
        if part is Part.JAW:
            displacements = self._constrain_jaw(displacements)
        shift = self._interpolate_shift(displacements)
        return -shift, shift

    def _interpolate_shift(self, displacements: Array) -> Array:
        """Interpolate knot `displacements` to a shift field, negated for backward mapping."""
        return spline.upsample_field(self._weights @ -displacements.astype(np.float32))

    def _constrain_jaw(self, displacements: Array) -> Array:
        """Scale down the jaw segments whose `displacements` would bend a straight edge."""
        jaw_positions = np.zeros(len(_KNOTS))
        jaw_positions[[_KNOTS.index(knot) for knot in _JAW]] = np.linspace(
            0, _JAW_SEGMENT_COUNT - 1, len(_JAW)
        )
        weights = np.maximum(0, 1 - np.abs(jaw_positions - np.arange(_JAW_SEGMENT_COUNT)[:, None]))
        segments = weights[..., None] * displacements
        zeros, ones = np.zeros(_JAW_SEGMENT_COUNT), np.ones(_JAW_SEGMENT_COUNT)
        unit_bounds = Bounds(np.eye(_JAW_SEGMENT_COUNT), zeros, ones)
        edge_bounds = self._build_edge_bounds(segments)
        scales = Bounds.concatenate_all(unit_bounds, edge_bounds).project_point(ones)
        return np.tensordot(np.minimum(scales, scales[::-1] + _MAX_ASYMMETRY), segments, 1)

    def project_gradient(self, gradient: Array) -> Array:
        """Map a `gradient` in the shift field to one in the parameters."""
        knot_gradient = self._weights.T @ spline.downsample_field(gradient) * spline.SPACING**2
        return -np.tensordot(self._axes, knot_gradient, 2)

    def _build_strain_bounds(self) -> Bounds:
        """Return bounds on local strain and shear, which prevent pinching and folding."""
        weights = self._weights.reshape(spline.SIDE, spline.SIDE, -1)[::2, ::2]
        displacements = self._axes.astype(np.float32) / (2 * spline.SPACING)
        x, y = (np.tensordot(weights, displacements[..., axis].T, 1) for axis in (0, 1))
        constraints = [
            (np.diff(x, axis=1), _MAX_STRAIN),
            (np.diff(y, axis=0), _MAX_STRAIN),
            (np.diff(x, axis=0), _MAX_SHEAR),
            (np.diff(y, axis=1), _MAX_SHEAR),
        ]
        rows = np.vstack(
            [derivative.reshape(-1, self.axis_count) / limit for derivative, limit in constraints]
        )
        return Bounds.from_symmetric_limit(rows, 1)

    def _build_edge_bounds(self, displacements: Array) -> Bounds:
        """Return bounds that let a straight edge move along its direction but not across it."""
        starts, ends = self._edges[:, 0], self._edges[:, 1]
        normals = (
            (ends - starts)[:, ::-1] * (1, -1) / np.linalg.norm(ends - starts, axis=1)[:, None]
        )
        positions = np.linspace(starts, ends, 24).clip(0, CROP_SIZE - 1) // spline.SPACING
        weights = self._weights[(positions @ (1, spline.SIDE)).astype(int)]
        rows = np.einsum("pek,akx,ex->pea", weights, displacements, normals, optimize=True)
        return Bounds.from_symmetric_limit(rows.reshape(-1, len(displacements)), _MAX_EDGE_SHIFT)


def _build_slider_displacements(mouth_openness: float) -> Array:
    """Return the average face's landmark displacements with every shape slider at 1."""
    shape, displacements = load_face_model().shape, np.zeros((landmark_groups.LANDMARK_COUNT, 2))

    def scale_knots(knots: list[int], scale_x: float, scale_y: float, centre: Array) -> None:
        displacements[knots] = (shape[knots] - centre) * (scale_x, scale_y)

    for eye, iris, crease in (
        (landmark_groups.LEFT_EYE, _IRIS_SIDES[:2], 36),
        (landmark_groups.RIGHT_EYE, _IRIS_SIDES[2:], 41),
    ):
        scale_knots(eye + iris, 0.12, 0.25, shape[eye].mean(0))
        displacements[iris, 0] *= 1.4
        displacements[crease, 1] = -0.9
    for brow in (landmark_groups.LEFT_BROW, landmark_groups.RIGHT_BROW):
        scale_knots(brow, 0.02, 0.16, shape[brow].mean(0))
    displacements[landmark_groups.BROWS, 1] -= 2.4
    scale_knots(_NOSE, 0.16, 0.06, shape[_NOSE].mean(0) - (0, 8))
    scale_knots(landmark_groups.LIPS, 0.03, 0.3, shape[landmark_groups.INNER_LIPS].mean(0))
    scale_knots(_JAW, 0.09, 0, shape[landmark_groups.CHIN_TIP])
    displacements[_JAW, 0] *= np.interp(shape[_JAW, 1], shape[[LEFT_CHEEK, 125], 1], (0.15, 1))
    return preserve_teeth(displacements[None], mouth_openness)[0]


def _build_proportion_bounds(points: Array, rows: Array, sign: int) -> Bounds:
    """Return bounds that keep each of `PROPORTIONS` within its limits, for direction `sign`."""
    model = load_face_model()
    frontal = symmetrise_landmarks(
        align_landmarks(points / (np.cos(landmark_groups.estimate_yaw(points)), 1), model.shape)
    )
    z_scores = measure_proportions(frontal - model.shape) / model.spreads
    ranges = [
        proportion.limits.compute_range(z_score)
        for proportion, z_score in zip(PROPORTIONS, z_scores, strict=True)
    ]
    low, high = np.transpose(ranges)
    if sign > 0:
        low[EYE_OPENNESS_INDEX] = max(low[EYE_OPENNESS_INDEX], -_BEAUTIFY_MAX_NARROWING)
    return Bounds(rows, low, high)


def _preserve_irises(axes: Array) -> Array:
    """Return `axes` in which the iris widens as the lids stretch it, so that it stays round."""
    axes, shape = axes.copy(), load_face_model().shape
    for top, bottom, sides in ((20, 29, _IRIS_SIDES[:2]), (25, 32, _IRIS_SIDES[2:])):
        growth = (axes[:, bottom, 1] - axes[:, top, 1]) / (shape[bottom, 1] - shape[top, 1])
        centre = (axes[:, top] + axes[:, bottom]) / 2
        radii = shape[sides] - shape[sides].mean(0)
        axes[:, sides] = centre[:, None] + 0.6 * growth[:, None, None] * radii
    return axes


def preserve_teeth(axes: Array, mouth_openness: float) -> Array:
    """Return `axes` in which closed lips stay closed and an open mouth moves rigidly."""
    axes = axes.copy()
    seam = (axes[:, landmark_groups.UPPER_LIP_BOTTOM] + axes[:, landmark_groups.LOWER_LIP_TOP]) / 2
    seam_mean = seam.mean(1, keepdims=True)
    seam += mouth_openness * (seam_mean - seam)
    for inner, outer in (
        (landmark_groups.UPPER_LIP_BOTTOM, landmark_groups.UPPER_LIP_TOP),
        (landmark_groups.LOWER_LIP_TOP, landmark_groups.LOWER_LIP_BOTTOM),
    ):
        axes[:, outer] += seam - axes[:, inner]
        axes[:, inner] = seam
    axes[:, landmark_groups.MOUTH_CORNERS] += (
        0.5 * mouth_openness * (seam_mean - axes[:, landmark_groups.MOUTH_CORNERS])
    )
    return axes


def compute_foreshortening(points: Array, knots: list[int]) -> Array:
    """Return each knot's 2 x 2 map from displacements on the average face to this face's."""
    average, actual = load_face_model().shape[knots], points[knots]
    offsets = average - average[:, None]
    weights = np.exp(-0.5 * (offsets**2).sum(2) / _FORESHORTENING_SIGMA**2)
    offsets -= np.einsum("kj,kjx->kx", weights / weights.sum(1)[:, None], offsets)[:, None]
    weighted = (offsets * weights[..., None]).transpose(0, 2, 1)
    left, scales, right = np.linalg.svd(np.linalg.solve(weighted @ offsets, weighted @ actual))
    return left * np.minimum(scales, 1.05)[:, None] @ right
