"""Synthetic takes of the sample faces, in which a person can blink."""

import cv2
import numpy as np
from PIL import ExifTags, Image

from beautydesk.analysis.extraction import load_landmarks
from beautydesk.faces import align, landmarks
from beautydesk.faces.cutout import to_pixel_coordinates
from tests.helpers import SAMPLES, load_sample, scan_paths

TILE_SIZE, MARGIN = 320, 60
CAPTURE_DATE = "2024:06:01 11:00:00"


class TakeFactory:
    """Renders samples side by side on a textured background."""

    def __init__(self, workspace):
        self._workspace = workspace

    def load_portrait(self, sample, is_blinking=False):
        """Return the pixels and the landmarks of the sample with the index `sample`."""
        pixels = np.array(load_sample(sample).resize((TILE_SIZE, TILE_SIZE)))
        (face,) = scan_paths(self._workspace, SAMPLES[sample]).faces
        to_crop = align.fit_crop_transform(to_pixel_coordinates(face.points, pixels))
        (crop_landmarks,) = load_landmarks(self._workspace, [face])
        points = align.transform_points(align.invert_transform(to_crop), crop_landmarks.points)
        if is_blinking:
            _close_eyes(pixels, points)
        return pixels, points

    def render_take(self, samples, blinking=(), seed=0):
        """Return the pixels, and each person's landmarks. `seed` determines the background."""
        size = len(samples) * TILE_SIZE + 2 * MARGIN, TILE_SIZE + 2 * MARGIN
        noise = np.random.default_rng(seed).integers(40, 220, (16, 28, 3), np.uint8)
        pixels, all_points = cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC), []
        for index, sample in enumerate(samples):
            tile, points = self.load_portrait(sample, sample in blinking)
            left = MARGIN + index * TILE_SIZE
            pixels[MARGIN:-MARGIN, left : left + TILE_SIZE] = tile
            all_points.append(points + (left, MARGIN))
        return pixels, all_points

    def write_takes(self, directory, samples, blinks):
        """Write one hand-held take for each list of blinking samples in `blinks`."""
        paths = []
        for index, blinking in enumerate(blinks):
            pixels, _ = move_camera(self.render_take(samples, blinking)[0], index, 1 - 0.06 * index)
            paths.append(write_take(directory / f"take-{index + 1}.png", pixels))
        return paths


def move_camera(pixels, degrees, gain=1.0):
    """Return `pixels` rotated, shifted and multiplied by `gain`, and the transform."""
    transform = cv2.getRotationMatrix2D((0, 0), degrees, 1) + [[0, 0, 3 * degrees], [0, 0, 0]]
    moved = cv2.warpAffine(
        pixels, transform, pixels.shape[1::-1], None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE
    )
    return cv2.convertScaleAbs(moved, alpha=gain), transform


def write_take(path, pixels, capture_date=CAPTURE_DATE):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: capture_date}
    Image.fromarray(pixels).save(path, exif=exif.tobytes())
    return path


def measure_eye_error(pixels, expected, points):
    """Return the mean absolute difference around the eyes of the face with landmarks `points`."""
    x, y, width, height = cv2.boundingRect(points[landmarks.EYES].astype(np.int32))
    return abs(pixels.astype(int) - expected)[y : y + height, x : x + width].mean()


def _close_eyes(pixels, points):
    for eye, upper_lid, lower_lid, cheek in (
        (landmarks.LEFT_EYE, landmarks.LEFT_UPPER_LID, landmarks.LEFT_LOWER_LID, 165),
        (landmarks.RIGHT_EYE, landmarks.RIGHT_UPPER_LID, landmarks.RIGHT_LOWER_LID, 168),
    ):
        mask = np.zeros(pixels.shape[:2], np.float32)
        cv2.fillPoly(mask, [points[eye].round().astype(np.int32)], 1)
        mask = cv2.GaussianBlur(cv2.dilate(mask, np.ones((7, 7))), (0, 0), 1.2)[..., None]
        x, y = points[cheek].astype(int)
        pixels[:] = pixels + mask * (0.85 * pixels[y, x] - pixels)
        lashes = points[[upper_lid[0], *lower_lid, upper_lid[-1]]].round().astype(np.int32)
        cv2.polylines(pixels, [lashes], False, (50, 35, 30), 2, cv2.LINE_AA)
