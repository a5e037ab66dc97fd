"""Deinterlacing and the clean aperture."""

import struct

import numpy as np
import pytest

from beautydesk.video.clip import Clip
from tests.video.clips import (
    append_box,
    decode_first_frame,
    encode_images,
    make_portrait,
    write_clip,
)

SAMPLE_ENTRY_PATH = b"moov trak mdia minf stbl stsd avc1".split()


def write_interlaced_clip(path, field_images, field_order):
    """Write each pair of `field_images` as the two fields of one frame."""
    images = [image.copy() for image in field_images[::2]]
    second_rows = slice(1 if field_order == "tff" else 0, None, 2)
    for image, second_image in zip(images, field_images[1::2], strict=True):
        image[second_rows] = second_image[second_rows]
    options = {"crf": "4", "flags": "+ildct"}
    return encode_images(path, images, options=options, field_order=field_order)


def add_clean_aperture(path, width, height, x_offset=0, y_offset=0):
    """Add a `clap` box. The offsets are those of the aperture's centre from the frame's."""
    body = struct.pack(">8i", width, 1, height, 1, x_offset, 1, y_offset, 1)
    append_box(path, SAMPLE_ENTRY_PATH, b"clap", body)


@pytest.mark.parametrize("field_order", ["tff", "bff"])
def test_moving_subject_is_deinterlaced_to_first_field(tmp_path, field_order):
    grey = make_portrait()[..., [1, 1, 1]]
    field_images = [np.roll(grey, 12 * index, axis=1) for index in range(8)]
    with Clip(write_interlaced_clip(tmp_path / "a.mts", field_images, field_order)) as clip:
        actual = [clip.get_frame(index / 25).decode_pixels() for index in range(4)]
    combing_error = np.abs(field_images[0].astype(int) - field_images[1]).mean() / 2
    errors = np.abs(np.array(actual, int) - field_images[::2]).mean((1, 2, 3))
    assert errors.max() < combing_error / 4


def test_static_interlaced_scene_retains_both_fields(tmp_path):
    noise = np.random.default_rng(0).integers(64, 192, (64, 64, 1), np.uint8).repeat(3, axis=2)
    with Clip(write_interlaced_clip(tmp_path / "a.mts", [noise] * 8, "tff")) as clip:
        assert np.abs(clip.get_frame(2 / 25).decode_pixels().astype(int) - noise).mean() < 3


@pytest.mark.parametrize("rotation", [0, 90])
def test_clean_aperture_is_cropped_before_rotation(tmp_path, rotation):
    stored = np.pad(np.rot90(make_portrait(), -rotation // 90), [(10, 30), (44, 20), (0, 0)])
    path = write_clip(tmp_path / "a.mov", [np.rot90(stored, rotation // 90)] * 2, rotation=rotation)
    add_clean_aperture(path, stored.shape[1] - 64, stored.shape[0] - 40, 12, -10)
    assert np.abs(decode_first_frame(path) - make_portrait()).mean() < 3
    with Clip(path) as clip:
        half_size = clip.get_frame(0).decode_pixels(200)
    assert np.abs(half_size - make_portrait().reshape(200, 2, 160, 2, 3).mean((1, 3))).mean() < 3


def test_clean_aperture_larger_than_frame_is_ignored(tmp_path):
    path = write_clip(tmp_path / "a.mov", [make_portrait()] * 2)
    add_clean_aperture(path, 5000, 5000)
    assert decode_first_frame(path).shape == make_portrait().shape
