"""Generate realistic library files from the public photos, each with a unique digest."""

import functools
import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageOps

from beautydesk.util.arrays import Array
from tests.photos.files import (
    build_exif_with_thumbnail,
    encode_test_jpeg,
    encode_thumbnail,
    write_dng,
)

PhotoWriter = Callable[[Path, int, Path], None]
"""Takes the data directory, a file index and the target path without its suffix."""

_12_MP = (4000, 3000)
_24_MP = (6000, 4000)
_GRAIN = 4  # Gives a JPEG of 3 MB, like a phone's.
_BACKGROUND_FILES = (
    "Landscape_1.jpg",
    "DSCN0010.jpg",
    "icc_profile_big.jpg",
    "fox.profile0.8bpc.yuv420.avif",
)
_GROUP_WIDTHS = (900, 700, 500, 400, 250, 150)
_IPHONE_FILE = "formats/iphone_13_pro_max.HEIC"
_PHONE_PORTRAIT_WIDTHS = (1600, 800, 300, 1)  # A large, a medium and a small face, and none.
_SCENE_COUNT = 16
"""Distinct scenes per type. Further files repeat them with an imperceptible change."""
_QUANTISATION_TABLE = b"\xff\xdb\x00\x43"
_LAST_STEPS_OFFSET = 67
_PROFILE_SIGNATURE = b"acsp"
_PROFILE_RESERVED_OFFSET = 64  # From the signature to bytes that readers ignore.


def write_small_portrait(data: Path, index: int, target: Path) -> None:
    target.with_suffix(".jpg").write_bytes(list_portraits(data)[-1 - index].read_bytes())


def write_large_portrait(data: Path, index: int, target: Path) -> None:
    _write_jpeg(_render_portrait(data, index % _SCENE_COUNT, _12_MP), index, target)


def write_faceless_photo(data: Path, index: int, target: Path) -> None:
    _write_jpeg(_render_background(data, index % len(_BACKGROUND_FILES)), index, target)


def write_group_photo(data: Path, index: int, target: Path) -> None:
    _write_jpeg(_render_group(data, index % _SCENE_COUNT), index, target)


def write_phone_photo(data: Path, index: int, target: Path) -> None:
    """Write a JPEG as phones do: in Display P3, with a thumbnail, and often stored sideways."""
    _write_jpeg(_render_phone_photo(data, index % (2 * len(_PHONE_PORTRAIT_WIDTHS))), index, target)


def write_iphone_heic(data: Path, index: int, target: Path) -> None:
    content = bytearray((data / _IPHONE_FILE).read_bytes())
    offset = content.index(_PROFILE_SIGNATURE) + _PROFILE_RESERVED_OFFSET
    content[offset : offset + 2] = index.to_bytes(2)
    target.with_suffix(".heic").write_bytes(content)


def write_raw_preview(data: Path, index: int, target: Path) -> None:
    """Write the JPEG preview that `write_raw` embeds."""
    _write_jpeg(_render_portrait(data, index % _SCENE_COUNT, _24_MP), index, target)


def write_raw(data: Path, index: int, target: Path) -> None:
    """Write a DNG with a portrait as its preview and uniform sensor data, which is not read."""
    sensor = Image.new("RGB", _24_MP, (100 + index,) * 3)
    write_dng(
        target.with_suffix(".dng"), sensor, _render_portrait(data, index % _SCENE_COUNT, _24_MP)
    )


@functools.cache
def list_portraits(data: Path) -> list[Path]:
    return sorted((data / "mebeauty/images").iterdir())


@functools.cache
def _render_portrait(data: Path, index: int, size: tuple[int, int]) -> bytes:
    face = Image.open(list_portraits(data)[index]).convert("RGB")
    scene = face.resize((4, 3)).resize(size, Image.Resampling.BILINEAR)
    width = size[0] * 3 // 5
    enlarged = face.resize((width, width * face.height // face.width))
    scene.paste(enlarged, (size[0] // 5, size[1] // 10))
    return _encode_with_grain(scene)


@functools.cache
def _render_background(data: Path, index: int) -> bytes:
    image = Image.open(data / "formats" / _BACKGROUND_FILES[index])
    return _encode_with_grain(image.convert("RGB").resize(_12_MP))


@functools.cache
def _render_group(data: Path, index: int) -> bytes:
    scene = Image.open(io.BytesIO(_render_background(data, index % 2)))
    left = 100
    for position, width in enumerate(_GROUP_WIDTHS):
        person = Image.open(list_portraits(data)[index * len(_GROUP_WIDTHS) + position])
        scene.paste(person.resize((width, width * person.height // person.width)), (left, 1000))
        left += width + 100
    return encode_test_jpeg(scene)


@functools.cache
def _render_phone_photo(data: Path, index: int) -> bytes:
    is_sideways, width_index = divmod(index, len(_PHONE_PORTRAIT_WIDTHS))
    background = pillow_heif.open_heif(data / _IPHONE_FILE).to_pillow()
    scene, width = background.resize(_12_MP), _PHONE_PORTRAIT_WIDTHS[width_index]
    person = Image.open(list_portraits(data)[index])
    scene.paste(ImageOps.fit(person, (width, width)), (1200, 600))
    if is_sideways:
        scene = scene.transpose(Image.Transpose.ROTATE_90)
    exif = build_exif_with_thumbnail(encode_thumbnail(scene), 6 if is_sideways else 1)
    return _encode_with_grain(scene, exif=exif, icc_profile=background.info["icc_profile"])


def _encode_with_grain(scene: Image.Image, **options: bytes) -> bytes:
    pixels = (scene + _generate_grain(scene.size)).clip(0, 255).astype(np.uint8)
    return encode_test_jpeg(Image.fromarray(pixels), **options)


@functools.cache
def _generate_grain(size: tuple[int, int]) -> Array:
    width, height = size
    return np.random.default_rng(0).normal(0, _GRAIN, (height, width, 1)).astype(np.int16)


def _write_jpeg(jpeg: bytes, index: int, target: Path) -> None:
    content = bytearray(jpeg)
    offset = content.rindex(_QUANTISATION_TABLE) + _LAST_STEPS_OFFSET  # Not a thumbnail's.
    content[offset : offset + 2] = (1 + part for part in divmod(index, 32))
    target.with_suffix(".jpg").write_bytes(content)
