"""Make photo files of the kinds that cameras, phones and photo managers write."""

import io
import shutil
import struct
import subprocess

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageOps

from tests.helpers import load_sample

_XYZ_TO_SRGB = (3.2406, -1.5372, -0.4986, -0.9689, 1.8758, 0.0415, 0.0557, -0.2040, 1.0570)
_WHITE_LEVEL = 4095
SRGB_CURVE, PQ, HLG = 13, 16, 18
FROM_SRGB = {
    9: [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]],
    12: [[0.8225, 0.1775, 0.0], [0.0332, 0.9668, 0.0], [0.0171, 0.0724, 0.9105]],
}


def make_face_image(index=0):
    """Return a 160x100 crop of sample face `index`."""
    return load_sample(index).crop((200, 220, 360, 320))


def run_exiftool(*arguments):
    if not shutil.which("exiftool"):
        pytest.skip("needs exiftool")
    command = ["exiftool", "-q", "-m", "-overwrite_original", *map(str, arguments)]
    return subprocess.check_output(command, encoding="utf-8")


def encode_test_jpeg(image, **options):
    image.save(stream := io.BytesIO(), "JPEG", **{"quality": 92, **options})
    return stream.getvalue()


def build_exif_with_thumbnail(thumbnail, orientation=1):
    """Return an EXIF block with `orientation` and the JPEG bytes `thumbnail`, as cameras write."""
    first_directory = struct.pack("<HHHIII", 1, 0x112, 3, 1, orientation, 26)
    second_directory = struct.pack(
        "<HHHIIHHIII", 2, 0x201, 4, 1, 56, 0x202, 4, 1, len(thumbnail), 0
    )
    return b"Exif\0\0II*\0\x08\0\0\0" + first_directory + second_directory + thumbnail


def encode_thumbnail(image):
    return encode_test_jpeg(ImageOps.contain(image, (160, 160)))


def to_linear_light(image):
    signal = np.linspace(0, 1, 256, dtype=np.float32)
    curve = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    return curve[np.asarray(image)]


def write_dng(path, image, preview=None, orientation=1):
    """Write `image` as a Bayer-mosaic DNG, with the JPEG bytes `preview` if given."""
    linear = to_linear_light(image)
    sensor = linear[..., 1].copy()
    sensor[::2, ::2] = linear[::2, ::2, 0]
    sensor[1::2, 1::2] = linear[1::2, 1::2, 2]
    matrix = [part for value in _XYZ_TO_SRGB for part in (round(value * 10_000), 10_000)]
    file_tags = [
        (274, "H", 1, orientation),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50708, "s", 0, "Test"),
        (50721, "2i", 9, matrix),
        (50728, "2I", 3, (1,) * 6),
        (50778, "H", 1, 21),
    ]
    sensor_tags = [
        (33421, "H", 2, (2, 2)),
        (33422, "B", 4, (0, 1, 1, 2)),
        (50717, "H", 1, _WHITE_LEVEL),
    ]
    with tifffile.TiffWriter(path) as file:
        if preview:
            width, height = Image.open(io.BytesIO(preview)).size
            file.write(
                iter([preview]),
                shape=(height, width, 3),
                dtype="uint8",
                compression="jpeg",
                photometric="ycbcr",
                rowsperstrip=height,
                subfiletype=1,
                subifds=1,
                extratags=file_tags,
                metadata=None,
            )
        tags = sensor_tags if preview else sensor_tags + file_tags
        counts = (sensor * _WHITE_LEVEL).round().astype(np.uint16)
        file.write(counts, photometric="cfa", extratags=tags, metadata=None)
    return path


def encode_signal(linear, primaries, transfer):
    """Encode `linear` sRGB (white at 1) according to ITU-R BT.2100 and BT.2408."""
    linear = linear @ np.array(FROM_SRGB[primaries]).T
    if transfer == PQ:
        power = (linear * 203 / 10_000) ** 0.1593017578125
        return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    if transfer == HLG:
        display_light = linear * 203 / 1000
        scene_light = display_light * (display_light @ [0.2627, 0.678, 0.0593]).clip(1e-9)[
            ..., None
        ] ** (-0.2 / 1.2)
        upper_segment = 0.17883277 * np.log((12 * scene_light - 0.28466892).clip(1e-9)) + 0.55991073
        return np.where(scene_light <= 1 / 12, np.sqrt(3 * scene_light), upper_segment)
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def save_with_encoding(linear, path, primaries, transfer):
    pixels_16_bit = (
        (encode_signal(linear, primaries, transfer).clip(0, 1) * 65535).round().astype(np.uint16)
    )
    if path.suffix == ".hif":
        heif = pillow_heif.from_bytes("RGB;16", pixels_16_bit.shape[1::-1], pixels_16_bit.tobytes())
        heif.save(path, quality=95, color_primaries=primaries, transfer_characteristics=transfer)
    else:
        options = {"primaries": primaries, "transfer": transfer, "matrix": 9, "speed": 10}
        path.write_bytes(
            imagecodecs.avif_encode(pixels_16_bit >> 6, 98, bitspersample=10, **options)
        )
    return path
