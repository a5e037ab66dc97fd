"""Files as cameras, phones and other programs write them."""

import struct

import numpy as np
import pytest
import rawpy
import tifffile
from PIL import ExifTags, Image

from beautydesk.photos.decode import Photo
from beautydesk.photos.file_sets import FileSetIndex
from beautydesk.photos.identity import compute_identity
from beautydesk.util.digests import hash_file
from tests.helpers import load_sample, write_exif_tags
from tests.photos.files import encode_test_jpeg, make_face_image, run_exiftool, write_dng


def decode_pixels(path):
    with Photo(path) as photo:
        return photo.decode_pixels().astype(int)


def test_raw_with_h265_preview_is_developed(photo_directory, monkeypatch):
    class WithH265(rawpy.RawPy):
        def extract_thumb(self):
            raise NotImplementedError("thumb type: H265")

    def open_with_h265(path):
        (raw := WithH265()).open_file(path)
        return raw

    monkeypatch.setattr(rawpy, "imread", open_with_h265)
    assert (
        abs(
            decode_pixels(write_dng(photo_directory / "a.dng", make_face_image()))
            - make_face_image()
        ).mean()
        < 6
    )


@pytest.mark.parametrize("compression", [52546, 12345], ids=["JPEG XL", "unknown"])
def test_undecodable_raw_falls_back_to_small_preview(photo_directory, compression):
    preview = load_sample(0).resize((330, 330))
    path = write_dng(
        photo_directory / "a.dng", load_sample(0).resize((800, 800)), encode_test_jpeg(preview)
    )
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages[0].pages[0].tags["Compression"].overwrite(compression)
    assert abs(decode_pixels(path) - preview).mean() < 3


def test_stray_bytes_preserve_tags_and_stored_digest(photo_directory):
    make_face_image().save(path := photo_directory / "a.jpg")
    write_exif_tags(path, rating=5, orientation=6)
    data = path.read_bytes()
    offset = data.index(b"\xff\xdb")
    path.write_bytes(data[:offset] + bytes(2) + data[offset:])
    assert compute_identity(path) == (hash_file(path)[:32], 6)


def test_adobe_rgb_is_detected_from_exif(photo_directory):
    exif = Image.Exif()
    exif_ifd = {ExifTags.Base.ColorSpace: 0xFFFF, ExifTags.IFD.Interop: {1: "R03"}}
    exif[ExifTags.IFD.Exif] = exif_ifd
    Image.new("RGB", (32, 32), (180, 120, 100)).save(
        photo_directory / "a.jpg", exif=exif, quality=100
    )
    assert decode_pixels(photo_directory / "a.jpg")[0, 0] == pytest.approx([200, 121, 99], abs=2)


def make_clip_bytes(seconds_since_1904):
    header = struct.pack(">I4s4xI", 16, b"mvhd", seconds_since_1904)
    return struct.pack(">I4s", 8 + len(header), b"moov") + header


def test_file_set_includes_only_matching_companions(photo_directory):
    make_face_image().save(photo_directory / "IMG_1(1).JPG")
    run_exiftool("-DateTimeOriginal=1904:03:01 10:00:00", photo_directory / "IMG_1(1).JPG")
    related = {
        "IMG_1(1)_HEVC.MOV": make_clip_bytes(60 * 86_400),
        "IMG_1.JPG.supplemental-me(1).json": b"{}",
    }
    unrelated = {"IMG_1(1).mp4": make_clip_bytes(400 * 86_400), "IMG_1.JPG.json": b"{}"}
    for name, data in (related | unrelated).items():
        (photo_directory / name).write_bytes(data)
    companions = FileSetIndex().find_file_set(str(photo_directory / "IMG_1(1).JPG")).companions
    assert sorted(companions) == sorted(str(photo_directory / name) for name in related)


@pytest.mark.parametrize(
    ("capture_time", "sample_index", "pair_count"),
    [("10:00:01", 1, 1), ("18:00:00", 0, 1), ("18:00:00", 1, 0)],
)
def test_raw_jpeg_pair_matches_by_time_or_content(
    photo_directory, capture_time, sample_index, pair_count
):
    Image.fromarray(np.rot90(load_sample(0))).save(photo_directory / "a.jpg")
    run_exiftool("-DateTimeOriginal=2024:01:01 10:00:00", photo_directory / "a.jpg")
    run_exiftool(
        f"-DateTimeOriginal=2024:01:01 {capture_time}",
        write_dng(photo_directory / "a.dng", load_sample(sample_index)),
    )
    assert (
        len(FileSetIndex().find_file_set(str(photo_directory / "a.jpg")).paired_images)
        == pair_count
    )
