"""The fields of each named slider at -1 and at 1, for one face."""

from functools import cached_property

from beautydesk.morph import grooming, light, masks, spots
from beautydesk.morph.anatomy import Anatomy
from beautydesk.morph.appearance import AppearanceModel
from beautydesk.morph.fields import CHROMINANCE, SHIFT, build_appearance_fields
from beautydesk.morph.obstacles import DetectedObstacles, Obstacles
from beautydesk.morph.parts import LOWER_FACE_PARTS, Part
from beautydesk.morph.patches import Patch
from beautydesk.morph.shape import ShapeModel
from beautydesk.morph.smile import build_smile_fields
from beautydesk.util.arrays import Array


class Sliders:
    """The sliders available for one face. Their fields are built on demand and cached."""

    def __init__(
        self,
        anatomy: Anatomy,
        detected: DetectedObstacles,
        obstacles: Obstacles,
        shape: ShapeModel,
        appearance: AppearanceModel,
    ) -> None:
        self._anatomy, self._obstacles = anatomy, obstacles
        self._shape, self._appearance = shape, appearance
        self._editable = (1 - obstacles.occlusion) * anatomy.head
        self._endpoints: dict[Part, tuple[Array, Array]] = {}
        self._attributes = attributes = detected.attributes
        self._teeth = grooming.build_teeth_fields(anatomy)
        self.light_correction = light.estimate_correction(
            anatomy, attributes.residual_stops, list(detected.neighbours)
        )
        absent = {Part.TEETH: self._teeth is None, Part.FACIAL_HAIR: not attributes.facial_hair}
        if anatomy.is_mouth_covered:
            absent = dict.fromkeys(LOWER_FACE_PARTS, True)
        self.available_parts = tuple(part for part in Part if not absent.get(part))
        ranges = {
            Part.SMILE: (-0.7, 0.65),
            Part.TEETH: (-0.5, 0.7),
            Part.FACIAL_HAIR: (-0.6 * attributes.facial_hair, 0.7 * attributes.facial_hair),
            # A taste may strengthen existing make-up, but adds only a trace to a face with none.
            Part.MAKE_UP: (-0.6 * attributes.make_up, 0.15 + 0.25 * attributes.make_up),
            Part.LIGHT: (
                -0.35,
                0.9 * self.light_correction.severity if self.light_correction else 0.4,
            ),
        }
        self.ranges = {part: ranges[part] for part in ranges if part in self.available_parts}
        """The (lower, upper) limits of the sliders that a taste sets directly."""
        self.preferred_ranges = {
            Part.SMILE: (-0.6 - 0.4 * attributes.smile, 0.85),
            Part.FACIAL_HAIR: (-0.9 * attributes.facial_hair, 0.9 * attributes.facial_hair),
            Part.MAKE_UP: (-0.3 - 0.6 * attributes.make_up, 0.7),
        }
        """The wider limits for a trait that the user has stated or demonstrated."""

    @cached_property
    def spots(self) -> tuple[Patch, ...]:
        return spots.detect_spots(self._anatomy, self._obstacles.occlusion)

    def get_endpoint(self, part: Part, sign: float) -> Array:
        """Return the fields of the slider of `part` at 1 if `sign > 0`, otherwise at -1."""
        if part not in self._endpoints:
            negative, positive = self._build_endpoints(part)
            for fields in (negative, positive):
                fields[..., CHROMINANCE] *= self._anatomy.colourfulness
            self._endpoints[part] = negative, positive
        return self._endpoints[part][bool(sign > 0)]

    def _build_endpoints(self, part: Part) -> tuple[Array, Array]:
        anatomy = self._anatomy
        match part:
            case Part.SMILE:
                return build_smile_fields(anatomy, self._obstacles, self._attributes.smile)
            case Part.TEETH if self._teeth:
                return self._teeth
            case Part.FACIAL_HAIR:
                return grooming.build_facial_hair_fields(anatomy, self._editable)
            case Part.MAKE_UP:
                return grooming.build_make_up_fields(anatomy, self._editable)
            case Part.LIGHT:
                softening_fields = light.build_softening_fields(anatomy) * (
                    1 - self._obstacles.neighbours[..., None]
                )
                return -0.8 * softening_fields, softening_fields
            case Part.SKIN:
                return self._appearance.build_skin_endpoints()
        positive = build_appearance_fields(self._compute_shading(part) * self._editable)
        negative = -positive
        negative[..., SHIFT], positive[..., SHIFT] = self._shape.build_endpoints(part)
        return negative, positive

    def _compute_shading(self, part: Part) -> Array:
        """Return the luminance change that accompanies enlarging `part`."""
        anatomy = self._anatomy
        if part is Part.EYES:
            return 0.12 * anatomy.eye_whites - 0.15 * anatomy.lashes
        if part is Part.BROWS:
            return -0.16 * anatomy.brow_hair
        return masks.fill_polygons()
