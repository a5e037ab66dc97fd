import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from beautydesk.photos.colour import ADOBE_RGB, to_lab_colour, to_srgb
from beautydesk.photos.containers.contents import ColourEncoding
from beautydesk.photos.decode import LazySrgbPixels, Photo
from beautydesk.util.errors import UnreadablePhotoError
from tests.helpers import SAMPLES, load_sample

TRANSPOSE = Image.Transpose
INVERSE_TRANSPOSES = {
    2: TRANSPOSE.FLIP_LEFT_RIGHT,
    3: TRANSPOSE.ROTATE_180,
    4: TRANSPOSE.FLIP_TOP_BOTTOM,
    5: TRANSPOSE.TRANSPOSE,
    6: TRANSPOSE.ROTATE_90,
    7: TRANSPOSE.TRANSVERSE,
    8: TRANSPOSE.ROTATE_270,
}


def decode_pixels(path, long_side=None):
    with Photo(path) as photo:
        return photo.decode_pixels(long_side).astype(int)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".avif", ".heic"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_exactly_once(photo_directory, suffix, orientation):
    upright = load_sample().crop((200, 220, 360, 320))
    stored = upright.transpose(INVERSE_TRANSPOSES[orientation]) if orientation > 1 else upright
    exif = Image.Exif()
    exif[0x112] = orientation
    stored.save(path := photo_directory / f"rotated{suffix}", exif=exif.tobytes())
    assert np.abs(decode_pixels(path) - upright).mean() < 4


def test_real_orientation_samples_decode_to_same_image(datasets_directory):
    first, *others = (
        decode_pixels(path, 200) for path in sorted(datasets_directory.glob("formats/Landscape_*"))
    )
    assert len(others) == 7
    assert all(np.abs(other - first).mean() < 6 for other in others)


def test_every_real_sample_decodes(datasets_directory):
    for path in (datasets_directory / "formats").iterdir():
        decoded = decode_pixels(path, 300)
        assert decoded.shape[2] == 3, path
        assert decoded.min() < 200, path


def test_transparency_is_composited_on_white(photo_directory):
    Image.new("RGBA", (8, 8), (255, 0, 0, 0)).save(photo_directory / "clear.png")
    assert (decode_pixels(photo_directory / "clear.png") == 255).all()


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_downscaled_decode_is_at_least_requested_size(photo_directory, suffix):
    load_sample().resize((2001, 1503)).save(path := photo_directory / f"large{suffix}")
    for requested_side in (60, 400, 900, 1500):
        assert (
            requested_side <= decode_pixels(path, requested_side).shape[1] <= 2 * requested_side + 1
        )


@pytest.mark.parametrize(
    ("content", "reason"),
    [(b"", "empty"), (b"words", "not a picture"), (SAMPLES[0].read_bytes()[:9000], "cut off")],
    ids=["empty", "text", "truncated"],
)
def test_invalid_files_report_reason(photo_directory, content, reason):
    (photo_directory / "bad.jpg").write_bytes(content)
    with pytest.raises(UnreadablePhotoError, match=reason):
        decode_pixels(photo_directory / "bad.jpg")


def test_oversized_photo_is_rejected_from_header(photo_directory):
    Image.new("RGB", (1, 1)).save(path := photo_directory / "huge.png")
    content = bytearray(path.read_bytes())
    content[16:24] = struct.pack(">II", 20_000, 15_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)
    with pytest.raises(UnreadablePhotoError, match="over the limit of 250 megapixels"):
        Photo(path)


@pytest.mark.parametrize(
    ("colour_space", "shape", "dtype"),
    [
        (ADOBE_RGB, (3,), np.uint8),
        (ColourEncoding(9, 16), (3,), np.uint16),
        (None, (), np.uint8),
        (None, (4,), np.uint8),
    ],
    ids=["wide gamut", "HDR", "grey", "CMYK"],
)
@pytest.mark.parametrize("index", [np.s_[3:9, 20:31], np.s_[::7, ::7], np.s_[1:, :]])
def test_lazily_converted_region_equals_region_of_whole_image(colour_space, shape, dtype, index):
    decoded = np.random.default_rng(0).integers(np.iinfo(dtype).max, size=(40, 50, *shape))
    decoded = decoded.astype(dtype)
    decoded[:10] //= 2  # A region whose own peak differs from the image's.
    expected = to_srgb(decoded, colour_space)
    pixels = LazySrgbPixels(decoded, colour_space)
    assert pixels.shape == expected.shape
    assert np.array_equal(pixels[index], expected[index])


@given(st.tuples(*[st.floats(0, 255)] * 3))
def test_lab_colour_matches_opencv(colour):
    expected = cv2.cvtColor(np.float32([[colour]]) / 255, cv2.COLOR_RGB2Lab)[0, 0]
    assert to_lab_colour(np.array(colour)) == pytest.approx(expected, abs=0.6)  # It interpolates.
