"""Segment a crop into the parts of the face, from its landmarks and its colours."""

from functools import cached_property

import numpy as np

from beautydesk.faces import landmarks as landmark_groups
from beautydesk.faces.align import CROP_SIZE
from beautydesk.morph import masks
from beautydesk.morph.face_model import compute_correspondence, load_face_model
from beautydesk.morph.fields import extract_texture, to_log_tones
from beautydesk.util.arrays import Array, Pixels

_HEAD_SCALE = 1.55  # Multiple of the face outline's size.
_BORDER_WIDTH = 3  # Pixels at the crop's edge that never change, to avoid a seam.
_MIN_SKIN_SPREAD = (0.65, 0.14, 0.2)  # The variation of evenly lit skin in each tone.
_MIN_COLOUR_SPREAD, _FULL_COLOUR_SPREAD = 0.006, 0.02
_COVER_MARGIN, _COVER_FADE_WIDTH = 2, 9  # Pixels below the lower lids.
_FOREHEAD_SAMPLE_HEIGHT = 14  # Pixels above the brows.
_INNER_BROWS = [75, 76, 77, 78]


class Anatomy:
    """Soft masks (224 x 224, from 0 to 1) of the parts of the face in `crop`."""

    def __init__(self, crop: Pixels, points: Array, is_mouth_covered: bool = False) -> None:
        self.crop, self.points, self.is_mouth_covered = crop, points, is_mouth_covered
        self.tones = to_log_tones(crop)
        self.face = masks.fill_polygons(points[landmark_groups.OUTLINE])
        # With the lashes.
        self.eyes = self.fill_landmarks(
            landmark_groups.LEFT_EYE, landmark_groups.RIGHT_EYE, dilation=2, sigma=1
        )
        self.brows = self.fill_landmarks(
            landmark_groups.LEFT_BROW, landmark_groups.RIGHT_BROW, dilation=2, sigma=1.5
        )
        self.mouth = self.fill_landmarks(landmark_groups.OUTER_LIPS, dilation=1, sigma=1)
        self.nose = masks.fill_polygons(
            masks.compute_hull(points[landmark_groups.NOSE]), dilation=1, sigma=2
        )
        self.lids = self.stroke_landmarks(
            landmark_groups.LEFT_CREASE, landmark_groups.RIGHT_CREASE, width=5, sigma=2
        )
        self.under_eyes = self.stroke_landmarks(
            landmark_groups.LEFT_UNDER_EYE, landmark_groups.RIGHT_UNDER_EYE, width=11, sigma=3
        )
        self.smile_lines = self.stroke_landmarks(
            landmark_groups.LEFT_SMILE_LINE, landmark_groups.RIGHT_SMILE_LINE, width=12, sigma=3
        )

    def fill_landmarks(self, *outlines: list[int], dilation: int = 0, sigma: float = 0) -> Array:
        """Return the mask of the polygons whose landmark indices are `outlines`."""
        return masks.fill_polygons(
            *(self.points[line] for line in outlines), dilation=dilation, sigma=sigma
        )

    def stroke_landmarks(self, *lines: list[int], width: int, sigma: float) -> Array:
        """Return the mask of the polylines whose landmark indices are `lines`."""
        return masks.draw_polylines(
            *(self.points[line] for line in lines), width=width, sigma=sigma
        )

    @cached_property
    def head_boundary(self) -> Array:
        """A polygon around the head, outside which nothing changes."""
        outline = self.points[landmark_groups.OUTLINE]
        centre = outline.mean(0)
        return np.clip(
            centre + _HEAD_SCALE * (outline - centre), _BORDER_WIDTH, CROP_SIZE - 1 - _BORDER_WIDTH
        )

    @cached_property
    def head(self) -> Array:
        """The region that an edit may change."""
        inside = masks.fill_polygons(self.head_boundary)
        return masks.apply_smoothstep(masks.compute_distance(1 - inside) / 5) * (1 - self.cover)

    @cached_property
    def cover(self) -> Array:
        """Everything below the eyes if `is_mouth_covered`, since a mask can reach that far."""
        if not self.is_mouth_covered:
            return masks.fill_polygons()
        lids = landmark_groups.LEFT_LOWER_LID + landmark_groups.RIGHT_LOWER_LID
        top = self.points[lids, 1].max() + _COVER_MARGIN
        return masks.apply_smoothstep((masks.GRID[..., 1] - top) / _COVER_FADE_WIDTH)

    @cached_property
    def mouth_openness(self) -> float:
        """0 for a closed mouth, and 1 for one open enough to show teeth."""
        gaps = (
            self.points[landmark_groups.LOWER_LIP_TOP]
            - self.points[landmark_groups.UPPER_LIP_BOTTOM]
        )
        return float(masks.apply_smoothstep((gaps[:, 1].max() - 2) / 3))

    @cached_property
    def teeth(self) -> Array:
        return self.mouth_openness * self.fill_landmarks(
            landmark_groups.INNER_LIPS, dilation=1, sigma=0.8
        )

    @cached_property
    def lips(self) -> Array:
        return self.fill_landmarks(landmark_groups.OUTER_LIPS, sigma=1) * (1 - self.teeth)

    @cached_property
    def blemishes(self) -> Array:
        """The magnitude of the blemish layer at each pixel."""
        return np.abs(extract_texture(self.crop, zoom=1)[..., 0])

    @cached_property
    def average_face_coordinates(self) -> Array:
        """For each pixel, the corresponding (x, y) on the average face."""
        return compute_correspondence(self.points, load_face_model().shape)

    @cached_property
    def lip_redness(self) -> float:
        """The lips' mean redness relative to the surrounding skin."""
        return masks.compute_mean(self._excess_redness, self.lips) + 1e-3

    @cached_property
    def lip_colour(self) -> Array:
        """The lip mask weighted by redness.

        Teeth and fingers are no redder than skin, so it excludes them where the landmarks are
        wrong.
        """
        coloured = masks.blur_field(
            masks.apply_smoothstep(self._excess_redness / self.lip_redness), 0.7
        )
        return self.lips * coloured * self.head

    @cached_property
    def _excess_redness(self) -> Array:
        red = masks.blur_field(self.tones[..., 1], 0.7)
        return np.clip(red - masks.compute_local_mean(red, self.skin, 10), 0, None)

    @cached_property
    def eye_openings(self) -> Array:
        return self.fill_landmarks(
            landmark_groups.LEFT_EYE, landmark_groups.RIGHT_EYE, dilation=-1, sigma=0.8
        )

    @cached_property
    def eye_whites(self) -> Array:
        luminance = masks.blur_field(self.tones[..., 0], 0.7)
        excess_luminance = luminance - masks.compute_local_mean(luminance, self.eye_openings, 5)
        return self.eye_openings * masks.apply_smoothstep(0.5 + excess_luminance / 0.3)

    @cached_property
    def lashes(self) -> Array:
        """The lashes' darkness relative to the skin. `brow_hair` is the same for the brows."""
        return self._excess_darkness * (self.eyes - self.eye_openings).clip(0)

    @cached_property
    def brow_hair(self) -> Array:
        return self._excess_darkness * self.brows

    @cached_property
    def _excess_darkness(self) -> Array:
        luminance = masks.blur_field(self.tones[..., 0], 0.7)
        return np.clip(masks.compute_local_mean(luminance, self.skin, 8) - luminance, 0, 0.8)

    @cached_property
    def skin_region(self) -> Array:
        """The area that would be skin if no hair or other occluder covered it."""
        features = np.maximum.reduce([self.eyes, self.brows, self.mouth])
        return (
            self.fill_landmarks(landmark_groups.OUTLINE, dilation=-3, sigma=2.5)
            * (1 - features)
            * self.head
        )

    @cached_property
    def cheeks(self) -> Array:
        sides = landmark_groups.LEFT_CHEEKBONE, landmark_groups.RIGHT_CHEEKBONE
        return self.stroke_landmarks(*sides, width=12, sigma=6) * self.skin_region

    @cached_property
    def midface(self) -> Array:
        """The area from the cheekbones to below the nose, which sets the perceived skin tone.

        If the mouth is covered, the skin between and above the brows replaces it.
        """
        if self.is_mouth_covered:
            brows = self.points[_INNER_BROWS]
            bridge = self.points[[landmark_groups.LEFT_BRIDGE[1], landmark_groups.RIGHT_BRIDGE[1]]]
            outline = np.vstack([brows - (0, _FOREHEAD_SAMPLE_HEIGHT), bridge])
            return masks.fill_polygons(masks.compute_hull(outline), dilation=3, sigma=3)
        sides = (
            landmark_groups.LEFT_CHEEKBONE,
            landmark_groups.LEFT_SMILE_LINE,
            landmark_groups.RIGHT_CHEEKBONE,
            landmark_groups.RIGHT_SMILE_LINE,
        )
        corners = (
            landmark_groups.LEFT_UNDER_EYE
            + landmark_groups.RIGHT_UNDER_EYE
            + [line[1] for line in sides]
        )
        return masks.fill_polygons(masks.compute_hull(self.points[corners]), dilation=3, sigma=3)

    @cached_property
    def skin(self) -> Array:
        return self.skin_region * self._skin_similarity

    @cached_property
    def neck(self) -> Array:
        """The skin of the neck and of the jaw's edge, which `skin` excludes."""
        outline = masks.compute_hull(self.points[landmark_groups.NECK + landmark_groups.JAW[5:-5]])
        inside = self.fill_landmarks(landmark_groups.OUTLINE, dilation=-8, sigma=2)
        return (
            masks.fill_polygons(outline, sigma=2) * (1 - inside) * self.head * self._skin_similarity
        )

    @cached_property
    def _skin_similarity(self) -> Array:
        """Each pixel's similarity to the colour of the cheeks and nose, for any skin tone."""
        tones = masks.blur_field(self.tones, 1.5)
        centre = self.midface if self.is_mouth_covered else self.nose
        core = np.maximum(self.cheeks, centre * self.skin_region)
        samples = tones[core >= core.max() / 3]
        # Hard light widens the skin's tone distribution, and must not leave holes in the mask.
        spread = np.maximum(_MIN_SKIN_SPREAD, 2.5 * samples.std(0))
        distance = np.sqrt(((tones - samples.mean(0)) / spread) ** 2 @ np.ones(3))
        return masks.blur_field(masks.apply_smoothstep(2 - distance), 2)

    @cached_property
    def colourfulness(self) -> float:
        """1 for a colour photo; 0 for a grey or toned one, whose hue depends only on luminance."""
        luminance, *hues = self.tones[self.face > 0.5][::7].T
        design_matrix = np.vander(luminance - luminance.mean(), 4)
        residuals = (
            np.transpose(hues)
            - design_matrix @ np.linalg.lstsq(design_matrix, np.transpose(hues))[0]
        )
        spread = np.linalg.norm(residuals.std(0))
        return float(
            masks.apply_smoothstep(
                (spread - _MIN_COLOUR_SPREAD) / (_FULL_COLOUR_SPREAD - _MIN_COLOUR_SPREAD)
            )
        )
