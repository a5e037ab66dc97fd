import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from PIL.ExifTags import Base as Tag

from beautydesk.photos import encode
from beautydesk.photos.decode import Photo
from beautydesk.photos.encode import Credits
from beautydesk.photos.metadata import read_descriptive_metadata
from tests.helpers import load_sample

RIGHTS = "© 2026 José"
CREDITS = Credits(("José <J&B>", "李"), RIGHTS, "2020:01:02 03:04:05")
EXTENSIONS = ["jpg", "png", "webp", "tif", "avif", "heic"]
PIXELS = np.asarray(load_sample().resize((64, 64)))
XMP = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/">
<dc:rights><rdf:Alt><rdf:li xml:lang="x-default">{RIGHTS}</rdf:li></rdf:Alt></dc:rights>
</rdf:Description></rdf:RDF></x:xmpmeta>""".encode()


def read_credits(path):
    with Photo(path) as photo:
        return Credits.from_photo(photo)


def make_exif(rights):
    exif = Image.Exif()
    exif[Tag.Copyright] = rights
    return exif.tobytes()


def make_iptc_segment(rights):
    record = struct.pack(">BBBH", 0x1C, 2, 116, len(rights)) + rights
    body = b"Photoshop 3.0\08BIM\4\4\0\0" + struct.pack(">I", len(record)) + record
    return b"\xff\xed" + struct.pack(">H", len(body) + 2) + body


@pytest.mark.parametrize(
    "options",
    [
        {"exif": make_exif(RIGHTS.encode())},
        {"exif": make_exif(RIGHTS.encode("cp1252"))},
        {"xmp": XMP},
        {"xmp": XMP, "exif": make_exif(b"? 2026 Jos?")},
        {"xmp": b"<broken", "exif": make_exif(RIGHTS.encode())},
        {"extra": make_iptc_segment(RIGHTS.encode())},
        {"extra": make_iptc_segment(RIGHTS.encode("cp1252"))},
    ],
    ids=range(7),
)
def test_copyright_is_read_from_exif_xmp_and_iptc(options, tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "in.jpg", **options)
    assert read_credits(tmp_path / "in.jpg").rights == RIGHTS


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_credits_are_saved_in_exif_and_xmp(extension, tmp_path):
    encode.save_image(PIXELS, target := tmp_path / f"out.{extension}", CREDITS)
    assert not encode.is_morph_output(target)
    encode.save_image(PIXELS, target, CREDITS._replace(is_morph=True))
    assert encode.is_morph_output(target)
    assert read_credits(target) == CREDITS
    with Photo(target) as photo:
        assert read_descriptive_metadata(photo.contents)["rights"] == [RIGHTS]
        assert RIGHTS.encode() in photo.contents.xmp


@pytest.mark.parametrize("extension", ["gif", "webp", "png"])
def test_animation_contains_credits(extension, tmp_path):
    encode.save_animation(
        [PIXELS, PIXELS[::-1]], 90, target := tmp_path / f"a.{extension}", CREDITS
    )
    assert RIGHTS.encode() in target.read_bytes()


def test_gif_palette_has_a_small_colour_error(tmp_path):
    pixels = np.asarray(load_sample())
    encode.save_animation([pixels, pixels[::-1]], 90, target := tmp_path / "a.gif")
    with Image.open(target) as saved:
        assert np.abs(np.asarray(saved.convert("RGB"), int) - pixels).mean() < 2.1


@settings(max_examples=25)
@given(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1))
def test_unicode_credits_round_trip(tmp_path_factory, text):
    target = tmp_path_factory.getbasetemp() / "any.jpg"
    encode.save_image(PIXELS, target, Credits((text,), text))
    assert read_credits(target) == Credits((text,), text)


@pytest.mark.parametrize("extension", [*EXTENSIONS, "bmp"])
def test_grey_is_preserved_and_alpha_is_preserved_or_flattened(extension, tmp_path):
    alpha = np.full((64, 64), 255, np.uint8)
    alpha[:32] = 0
    encode.save_image(
        np.dstack([PIXELS[..., 0]] * 3 + [alpha]), target := tmp_path / f"o.{extension}"
    )
    with Image.open(target) as saved:
        pixels = np.asarray(saved.convert("RGBA")).astype(int)
    assert np.ptp(pixels[..., :3], axis=2).max() <= (1 if extension == "webp" else 0)
    if extension in ("jpg", "bmp"):
        assert pixels[:24].min() >= 254
    else:
        assert abs(pixels[..., 3] - alpha).mean() < 1
