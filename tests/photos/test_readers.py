"""Every format decodes to the same pixels as its plain sRGB equivalent."""

import io
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms

from beautydesk.photos.containers.contents import Span
from beautydesk.photos.decode import Photo
from beautydesk.photos.readers.jxl import JxlReader
from beautydesk.util.errors import UnreadablePhotoError
from tests.helpers import ROOT, load_sample
from tests.photos.files import (
    HLG,
    PQ,
    SRGB_CURVE,
    encode_test_jpeg,
    make_face_image,
    save_with_encoding,
    to_linear_light,
    write_dng,
)

FIXTURES = ROOT / "tests" / "fixtures" / "jxl"


def decode_pixels(path):
    with Photo(path) as photo:
        return photo.decode_pixels().astype(int)


def compute_mean_error(path, image):
    return np.abs(decode_pixels(path) - image).mean()


@pytest.mark.parametrize("suffix", [".hif", ".avif"])
@pytest.mark.parametrize(("primaries", "transfer"), [(9, PQ), (9, HLG), (12, SRGB_CURVE)])
def test_hdr_and_wide_gamut_convert_to_srgb(photo_directory, suffix, primaries, transfer):
    path = save_with_encoding(
        to_linear_light(make_face_image()), photo_directory / f"a{suffix}", primaries, transfer
    )
    assert compute_mean_error(path, make_face_image()) < 1.6
    with Photo(path) as photo:
        assert np.abs(photo.decode_preview(200).astype(int) - make_face_image()).mean() < 6


@pytest.mark.parametrize("space", ["AdobeRGB1998", "ProPhotoRGB", "iPhone"])
def test_icc_conversion_matches_littlecms(photo_directory, space, request):
    if space == "iPhone":
        phone = request.getfixturevalue("datasets_directory") / "formats" / "iphone_13_pro_max.HEIC"
        profile = pillow_heif.open_heif(phone).info["icc_profile"]
    elif (file := Path(f"/usr/share/color/icc/colord/{space}.icc")).exists():
        profile = file.read_bytes()
    else:
        pytest.skip("needs Debian's colord-data")
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (300, 301, 3), np.uint8))
    noise.save(photo_directory / "a.png", icc_profile=profile)
    expected = ImageCms.profileToProfile(noise, io.BytesIO(profile), ImageCms.createProfile("sRGB"))
    assert np.abs(decode_pixels(photo_directory / "a.png") - expected).max() <= 2


def test_tone_mapping_preserves_highlight_detail_and_skin_tone(photo_directory):
    linear = to_linear_light(make_face_image())
    linear[:20] = np.linspace(1, 4, 160)[:, None]
    decoded = decode_pixels(save_with_encoding(linear, photo_directory / "a.avif", 9, PQ))
    assert decoded[10, 0, 0] + 5 < decoded[10, 60, 0] < decoded[10, -1, 0]
    assert np.median(np.abs(decoded - make_face_image())[30:]) <= 1


@pytest.mark.parametrize("suffix", [".png", ".heic", ".jxl"])
def test_rgba_and_rgb_decodes_have_same_colours(photo_directory, suffix):
    stored = np.dstack([make_face_image(), np.tile(np.repeat(np.uint8([0, 255]), 80), (100, 1))])
    if suffix == ".jxl":
        (photo_directory / "a.jxl").write_bytes(imagecodecs.jpegxl_encode(stored, effort=1))
    else:
        Image.fromarray(stored).save(photo_directory / f"a{suffix}", color_primaries=9)
    with Photo(photo_directory / f"a{suffix}") as photo:
        assert photo.may_be_transparent
        assert photo.decode_pixels()[:, :70].min() > 250
        assert np.array_equal(
            np.asarray(photo.decode_rgba())[:, 90:, :3], photo.decode_pixels()[:, 90:]
        )


@pytest.mark.parametrize("kind", ["grey", "alpha", "10 bits", "float", "animated", "from JPEG"])
def test_jpeg_xl_variants_decode(photo_directory, kind):
    plain = np.asarray(
        make_face_image().convert("L").convert("RGB") if kind == "grey" else make_face_image()
    )
    stored, options = {
        "grey": (plain[..., 0].copy(), {}),
        "alpha": (np.dstack([plain, np.full(plain.shape[:2], 255, np.uint8)]), {}),
        "10 bits": (
            (to_linear_light(plain) * 1023).round().astype(np.uint16),
            {"bitspersample": 10, "transfer": imagecodecs.JPEGXL.TRANSFER_FUNCTION.LINEAR},
        ),
        "float": (to_linear_light(plain), {}),
        "animated": (np.stack([plain, 255 - plain]), {}),
    }.get(kind, (plain, {}))
    content = imagecodecs.jpegxl_encode(stored, effort=1, **options)
    if kind == "from JPEG":
        content = imagecodecs.jpegxl_encode_jpeg(encode_test_jpeg(make_face_image()))
    (photo_directory / "a.jxl").write_bytes(content)
    assert JxlReader(Span.from_bytes(content)).size == make_face_image().size
    assert compute_mean_error(photo_directory / "a.jxl", plain) < 2


@pytest.mark.parametrize("photometric", ["GRAY", "RGB"])
@pytest.mark.parametrize("has_alpha", [False, True])
def test_jpeg_xl_extra_channel_is_not_read_as_alpha(photo_directory, photometric, has_alpha):
    image = make_face_image().convert("L" if photometric == "GRAY" else "RGB")
    zeros = np.zeros(image.size[::-1], np.uint8)
    extra_channels = [zeros + 255, zeros] if has_alpha else [zeros]
    content = imagecodecs.jpegxl_encode(
        np.dstack([image, *extra_channels]),
        effort=1,
        photometric=imagecodecs.JPEGXL.COLOR_SPACE[photometric],
        extrasample=imagecodecs.JPEGXL.EXTRA["UNASSALPHA" if has_alpha else "UNSPECIFIED"],
    )
    (photo_directory / "a.jxl").write_bytes(content)
    assert compute_mean_error(photo_directory / "a.jxl", np.asarray(image.convert("RGB"))) < 2
    with Photo(photo_directory / "a.jxl") as photo:
        assert (photo.decode_rgba() is not None) == has_alpha


@pytest.mark.parametrize("options", [{"lossless": True}, {"distance": 0.1}])
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_jpeg_xl_icc_profile_is_applied(photo_directory, mode, options):
    image = make_face_image().convert(mode)
    is_grey = mode == "L"
    profile = imagecodecs.cms_profile(
        "gray" if is_grey else "adobergb", gamma=1.4 if is_grey else None
    )
    expected = np.asarray(
        ImageCms.profileToProfile(
            image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
        )
    )
    assert np.abs(expected.astype(int) - image.convert("RGB")).mean() > 3
    content = imagecodecs.jpegxl_encode(np.asarray(image), effort=3, iccprofile=profile, **options)
    (photo_directory / "a.jxl").write_bytes(content)
    assert compute_mean_error(photo_directory / "a.jxl", expected) < 1


@pytest.mark.parametrize("name", ["pq", "own-primaries", "from-p3-jpeg"])
def test_jpeg_xl_colour_encodings_convert_to_srgb(name):
    """Made by cjxl from a sample face, since imagecodecs cannot write them."""
    assert compute_mean_error(FIXTURES / f"{name}.jxl", decode_pixels(FIXTURES / "srgb.jxl")) < 2


@pytest.mark.parametrize("progressive", [False, True])
def test_jpeg_without_end_marker_decodes_unless_truncated(photo_directory, progressive):
    content = encode_test_jpeg(make_face_image(), progressive=progressive)
    (path := photo_directory / "a.jpg").write_bytes(content)
    expected = decode_pixels(path)
    for trailer in (b"", b"\xff", b"\0\0\x01\x0aImage_UTC_Data\xff\xd8SEFT"):
        path.write_bytes(content[:-2] + trailer)
        assert compute_mean_error(path, expected) == 0
    for missing_bytes in (60, 2000):
        path.write_bytes(content[:-missing_bytes])
        with pytest.raises(UnreadablePhotoError, match="cut off"):
            decode_pixels(path)


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".avif", ".heic"])
@pytest.mark.parametrize(
    "corrupt_header", [b"garbage!", b"MM\0*\x7f\xff\xff\xff", b"MM\0*\0\0\0\x0c"]
)
def test_malformed_exif_is_ignored(photo_directory, suffix, corrupt_header):
    exif = Image.Exif()
    exif[0x131] = "A program with a long name"
    make_face_image().save(path := photo_directory / f"a{suffix}", exif=exif.tobytes())
    expected = decode_pixels(path)
    assert b"MM\0*\0\0\0\x08" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"MM\0*\0\0\0\x08", corrupt_header))
    if suffix == ".png":  # Its chunks have checksums.
        make_face_image().save(path, exif=corrupt_header)
    with Photo(path) as photo:
        assert np.array_equal(photo.decode_pixels(), expected)
        assert 0x131 not in photo.read_exif()


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize("preview", ["valid", "rotated", "none", "tiny", "black", "truncated"])
def test_raw_preview_is_used_only_if_large_and_valid(photo_directory, preview, orientation):
    def rotate_upright(image):
        return image.rotate(-90, expand=True) if orientation == 6 else image

    previews = {
        "valid": encode_test_jpeg(make_face_image(1)),
        "rotated": encode_test_jpeg(rotate_upright(make_face_image(1))),
        "tiny": encode_test_jpeg(make_face_image(1).reduce(4)),
        "black": encode_test_jpeg(Image.new("RGB", make_face_image().size)),
        "truncated": encode_test_jpeg(make_face_image(1))[:-1500],
    }
    path = write_dng(
        photo_directory / "é 顔.DNG", make_face_image(0), previews.get(preview), orientation
    )
    assert (
        compute_mean_error(path, rotate_upright(make_face_image(preview in ("valid", "rotated"))))
        < 2.5
    )


def test_large_raw_is_developed_at_half_size(photo_directory):
    scene = load_sample().resize((3200, 200))
    with Photo(write_dng(photo_directory / "a.dng", scene)) as photo:
        assert photo.long_side == 1600
        assert np.abs(photo.decode_pixels().astype(int) - scene.reduce(2)).mean() < 2


def test_invalid_raw_reports_reason(photo_directory):
    (photo_directory / "audio.raw").write_bytes(bytes(range(256)) * 99)
    with pytest.raises(UnreadablePhotoError, match="camera RAW"):
        decode_pixels(photo_directory / "audio.raw")


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".heic"])
def test_preview_is_large_enough_and_does_not_affect_decode_pixels(photo_directory, suffix):
    scene = load_sample().resize((2001, 131))
    scene.save(path := photo_directory / f"a{suffix}", thumbnails=[300])
    with Photo(path) as photo:
        expected = photo.decode_pixels(400)
    with Photo(path) as photo:
        assert 256 <= photo.decode_preview(256).shape[1] <= 512
        assert photo.is_preview_cached(1500) == (suffix == ".png")
        assert 400 <= photo.decode_preview(400).shape[1] <= 800
        assert photo.decode_preview(1500).shape[1] == 2001
        assert np.array_equal(photo.decode_pixels(400), expected)
