import hashlib
import shutil

import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms

from beautydesk.photos.containers import parse_contents
from beautydesk.photos.containers.contents import Span
from beautydesk.photos.decode import Photo
from beautydesk.photos.identity import compute_identity
from beautydesk.photos.metadata import (
    read_capture_timestamp,
    read_descriptive_metadata,
    read_exif_rating,
    read_exif_thumbnail,
)
from tests.helpers import load_sample
from tests.photos.files import encode_test_jpeg, make_face_image, run_exiftool, write_dng

SUFFIXES = [".jpg", ".png", ".webp", ".tif", ".gif", ".avif", ".heic", ".jxl", ".dng"]


def save_test_image(image, path):
    if path.suffix == ".dng":
        write_dng(path, image, encode_test_jpeg(image))
    elif path.suffix == ".jxl":
        path.write_bytes(imagecodecs.jpegxl_encode(np.asarray(image), effort=1))
    else:
        image.save(path)
    return path


@pytest.fixture(scope="module")
def plain_and_tagged(tmp_path_factory):
    plain, tagged = tmp_path_factory.mktemp("plain"), tmp_path_factory.mktemp("tagged")
    for suffix in SUFFIXES:
        shutil.copy(save_test_image(make_face_image(), plain / f"a{suffix}"), tagged)
    tag_arguments = ["-Orientation#=6", "-XMP:Rating=3", "-Keywords=été", "-GPSLatitude=51.5"]
    run_exiftool(
        *tag_arguments, "-DateTimeOriginal=2020:01:02 03:04:05", "-SubSecTimeOriginal=06", tagged
    )
    return plain, tagged


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_digest_depends_on_pixels_but_not_tags(plain_and_tagged, photo_directory, suffix):
    plain, tagged = (directory / f"a{suffix}" for directory in plain_and_tagged)
    assert plain.read_bytes() != tagged.read_bytes()
    assert compute_identity(plain).digest == compute_identity(tagged).digest
    retouched = make_face_image()
    retouched.paste("red", (150, 90, 156, 96))
    assert (
        compute_identity(save_test_image(retouched, photo_directory / plain.name)).digest
        != compute_identity(plain).digest
    )


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_identity_orientation_matches_applied_rotation(plain_and_tagged, suffix):
    plain, tagged = (directory / f"a{suffix}" for directory in plain_and_tagged)
    quarter_turns = {1: 0, 6: -1}[compute_identity(tagged).orientation]
    with Photo(plain) as before, Photo(tagged) as after:
        assert np.array_equal(
            np.rot90(before.decode_pixels(), quarter_turns), after.decode_pixels()
        )
        assert after.capture_time == (None if suffix == ".gif" else 1_577_934_245.06)


@pytest.mark.parametrize("suffix", [".avif", ".heic"])
def test_heif_transforms_map_to_exif_orientations(photo_directory, suffix):
    identities = []
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x112] = orientation
        make_face_image().resize((64, 64)).save(
            path := photo_directory / f"a{suffix}", exif=exif.tobytes()
        )
        identities.append(compute_identity(path))
    assert identities == [(identities[0].digest, orientation) for orientation in range(1, 9)]


def test_tagging_real_files_preserves_digests(datasets_directory, photo_directory):
    names = ["iphone_13_pro_max.HEIC", "canon_eos_6d.dng", "sugarshack.mpo", "iss634.webp"]
    copies = [
        shutil.copyfile(datasets_directory / "formats" / name, photo_directory / name)
        for name in names
    ]
    before = [compute_identity(path).digest for path in copies]
    run_exiftool("-XMP:Subject=kept", "-GPSLatitude=3", "-QuickTime:Rotation#=2", photo_directory)
    assert [compute_identity(path).digest for path in copies] == before


def test_jpeg_digest_excludes_trailer_and_includes_profile(photo_directory):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    plain = encode_test_jpeg(make_face_image())
    digests = []
    for content in (
        plain,
        plain + b"trailer",
        plain[:-2],
        encode_test_jpeg(make_face_image(), icc_profile=profile),
    ):
        (photo_directory / "a.jpg").write_bytes(content)
        digests.append(compute_identity(photo_directory / "a.jpg").digest)
    assert digests[0] == digests[1] == digests[2] != digests[3]


def test_large_raws_differing_in_one_corner_have_distinct_digests(photo_directory):
    digests = set()
    for index in (0, 1):
        scene = Image.new("RGB", (3000, 2000), "grey")
        scene.paste(load_sample(index).resize((150, 150)), (2700, 1700))
        digests.add(compute_identity(write_dng(photo_directory / "a.dng", scene)).digest)
    assert len(digests) == 2


def test_stored_digests_stay_valid(photo_directory):
    (photo_directory / "a.jpg").write_bytes(
        b"\xff\xd8\xff\xdb\0\4ab\xff\xfe\0\4no\xff\xdascan\xff\xd9"
    )
    assert (
        compute_identity(photo_directory / "a.jpg").digest
        == hashlib.sha256(b"abscan").hexdigest()[:32]
    )


@pytest.mark.parametrize("suffix", SUFFIXES)
@given(
    offset=st.integers(0, 600),
    byte=st.sampled_from([0, 1, 127, 255]),
    length_fraction=st.floats(0, 3),
)
def test_corrupt_files_do_not_raise(plain_and_tagged, suffix, offset, byte, length_fraction):
    content = bytearray((plain_and_tagged[1] / f"a{suffix}").read_bytes())
    content[offset] = byte
    damaged = plain_and_tagged[0] / "damaged"
    damaged.write_bytes(content[: int(length_fraction * len(content))])
    digest, orientation = compute_identity(damaged)
    assert len(digest) == 32
    assert 1 <= orientation <= 8
    contents = parse_contents(Span.from_bytes(damaged.read_bytes()))
    for read_metadata in (
        read_capture_timestamp,
        read_descriptive_metadata,
        read_exif_rating,
        read_exif_thumbnail,
    ):
        read_metadata(contents)


@pytest.mark.parametrize("block_size", [1, 2, 3, 64])
def test_jpeg_digest_does_not_depend_on_block_boundaries(photo_directory, monkeypatch, block_size):
    path = photo_directory / "a.jpg"
    make_face_image().save(path)
    expected = compute_identity(path)
    path.write_bytes(path.read_bytes() + b"trailer\xff\xd9")
    monkeypatch.setattr("beautydesk.photos.containers.jpeg._SCAN_BLOCK_BYTES", block_size)
    assert compute_identity(path) == expected
