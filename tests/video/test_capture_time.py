"""A clip is dated by local time at the place of capture."""

import os
from datetime import UTC, datetime

import av
import numpy as np
import pytest
from PIL import ExifTags, Image

from beautydesk.photos.containers.boxes import XMP_UUID
from beautydesk.video.clip import Clip
from tests.video.clips import append_box, encode_images, write_clip

IMAGES = [np.zeros((32, 32, 3), np.uint8)] * 2
UTC_TEXT, UTC_TIME = "2024-06-01T18:00:00.000000Z", datetime(2024, 6, 1, 18, tzinfo=UTC)
SYSTEM_ZONE_TEXT = UTC_TIME.astimezone().isoformat()
APPLE_DATE, SAMSUNG_OFFSET = "com.apple.quicktime.creationdate", "com.samsung.android.utc_offset"
XMP = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:exif="http://ns.adobe.com/exif/1.0/"
 exif:DateTimeOriginal="2024-06-01T09:30:00+08:00"/></rdf:RDF></x:xmpmeta>"""


def read_iso_time(path):
    with Clip(path) as clip:
        return clip.capture_time.isoformat()


def write_dated_photo(path):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {
        ExifTags.Base.DateTimeOriginal: "2024:06:01 11:00:00",
        ExifTags.Base.OffsetTimeOriginal: "-07:00",
    }
    Image.fromarray(IMAGES[0]).save(path, exif=exif)
    return path


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({}, SYSTEM_ZONE_TEXT),
        ({APPLE_DATE: "2024-06-02T03:00:00+0900"}, "2024-06-02T03:00:00+09:00"),
        ({APPLE_DATE: "2024-06-01T18:00:00+0000"}, "2024-06-01T18:00:00+00:00"),
        ({APPLE_DATE: "9999-12-31T23:59:59+0900"}, SYSTEM_ZONE_TEXT),
        ({APPLE_DATE: "2024-13-45T03:00:00+0900"}, SYSTEM_ZONE_TEXT),
        ({SAMSUNG_OFFSET: "-0700"}, "2024-06-01T11:00:00-07:00"),
        ({SAMSUNG_OFFSET: "+0530;+0530"}, "2024-06-01T23:30:00+05:30"),
        ({SAMSUNG_OFFSET: "invalid"}, SYSTEM_ZONE_TEXT),
    ],
)
def test_container_tags(tmp_path, suffix, tags, expected):
    path = write_clip(tmp_path / f"a.{suffix}", IMAGES, tags={"creation_time": UTC_TEXT, **tags})
    assert read_iso_time(path) == expected


@pytest.mark.parametrize(
    ("parent_types", "kind", "body", "expected"),
    [
        ([b"moov", b"udta"], b"date", b"2024-06-01T09:30:00+0800", "2024-06-01T09:30:00+08:00"),
        ([b"moov", b"udta"], b"date", b"0000-00-00T00:00:00", SYSTEM_ZONE_TEXT),
        ([b"moov", b"udta"], b"NCDT", b"\0\x142024:06:01 09:30:00\0", "2024-06-01T09:30:00"),
        ([b"moov", b"udta"], b"XMP_", XMP, "2024-06-01T09:30:00+08:00"),
        ([b"moov", b"udta"], b"XMP_", XMP[:-9], SYSTEM_ZONE_TEXT),
        ([], b"uuid", XMP_UUID + XMP, "2024-06-01T09:30:00+08:00"),
    ],
    ids=["quicktime", "unset", "nikon", "mov-xmp", "malformed-xmp", "mp4-xmp"],
)
def test_date_time_original(tmp_path, parent_types, kind, body, expected):
    path = write_clip(tmp_path / "a.mov", IMAGES, tags={"creation_time": UTC_TEXT})
    append_box(path, parent_types, kind, body)
    assert read_iso_time(path) == expected


def test_motion_photo_and_live_photo_use_exif(tmp_path):
    clip = write_clip(tmp_path / "live.mov", IMAGES, tags={"creation_time": UTC_TEXT})
    motion_photo = write_dated_photo(tmp_path / "motion.jpg")
    motion_photo.write_bytes(motion_photo.read_bytes() + clip.read_bytes())
    for path in (motion_photo, write_dated_photo(tmp_path / "live.jpg")):
        assert read_iso_time(path) == "2024-06-01T11:00:00-07:00"


@pytest.mark.parametrize("time", ["09:30:15", "00:00:01"])
def test_avchd_date(tmp_path, time):
    records = bytes.fromhex(f"03 1318191819 1802202406 1901{time.replace(':', '')}")
    payload = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM" + records
    escaped_payload = payload.replace(b"\0\0\1", b"\0\0\3\1")
    sei = b"\0\0\1\x06\x05" + bytes([len(payload)]) + escaped_payload + b"\x80"
    with (
        av.open(encode_images(tmp_path / "source.mts", IMAGES[:1])) as source,
        av.open(tmp_path / "a.mts", "w") as target,
    ):
        original = next(source.demux(video=0))
        packet = av.Packet(bytes(original).replace(b"\0\0\1\x65", sei + b"\0\0\1\x65"))
        packet.stream = target.add_stream_from_template(original.stream)
        packet.time_base, packet.pts, packet.dts = original.time_base, original.pts, original.dts
        target.mux(packet)
    assert read_iso_time(tmp_path / "a.mts") == f"2024-06-01T{time}"


def test_undated_clip_uses_mtime(tmp_path):
    path = write_clip(tmp_path / "a.mp4", IMAGES)
    os.utime(path, (UTC_TIME.timestamp(),) * 2)
    assert read_iso_time(path) == SYSTEM_ZONE_TEXT
