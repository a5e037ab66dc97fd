"""A face's score is independent of its file format."""

from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageCms

from beautydesk.faces.align import unpack_crop
from beautydesk.util import resources
from tests.helpers import load_sample, rank_with_starter, scan_paths
from tests.photos.files import PQ, encode_test_jpeg, save_with_encoding, to_linear_light, write_dng

MAX_LEVEL_DIFFERENCE = 2
PROPHOTO = Path("/usr/share/color/icc/colord/ProPhotoRGB.icc")


def save_in_all_formats(image, directory):
    for name in ("a.jpg", "b.JFIF", "a.webp", "a.tif", "a.bmp", "a.avif", "a.heic"):
        image.save(directory / name, **({} if name == "a.tif" else {"quality": 90}))
    image.quantize(method=Image.Quantize.MEDIANCUT, dither=Image.Dither.NONE).save(
        directory / "a.gif"
    )
    image.convert("CMYK").save(directory / "cmyk.jpg", quality=92)
    image.save(directory / "a.mpo", save_all=True, append_images=[load_sample(9)], quality=92)
    image.save(directory / "really-png.jpg", "PNG")
    image.convert("RGBA").save(directory / "alpha.png")
    image.rotate(90).save(directory / "sideways.png")
    image.resize((2600, 2600), Image.Resampling.LANCZOS).save(directory / "large.jpg", quality=92)
    (directory / "a.jxl").write_bytes(imagecodecs.jpegxl_encode(np.asarray(image), effort=1))
    (directory / "no-end.jpg").write_bytes(encode_test_jpeg(image)[:-2])
    write_dng(directory / "developed.dng", image)
    write_dng(directory / "previewed.dng", image, encode_test_jpeg(image))
    save_with_encoding(to_linear_light(image), directory / "hdr.avif", 9, PQ)
    for name in ("deep.png", "deep.tif"):
        cv2.imwrite(directory / name, np.asarray(image)[..., ::-1].astype(np.uint16) * 257)


@pytest.fixture
def tolerance(workspace):
    """A third of the samples' standard deviation, which is lower than that of typical photos."""
    return (
        np.std(
            [row.taste for row in rank_with_starter(workspace, resources.SAMPLES_DIRECTORY).results]
        )
        / 3
    )


def compute_score_differences(workspace, directory):
    ranking = rank_with_starter(workspace, directory)
    assert not ranking.skipped
    scores = {Path(row.face.path).name: row.taste for row in ranking.results}
    return {name: abs(score - scores["plain.png"]) for name, score in scores.items()}


def find_differing_crops(workspace, directory):
    """Compare the crops, a stricter check since a one-pixel shift changes the score slightly."""
    faces = scan_paths(workspace, directory).faces
    jpegs = workspace.get_crops([face.key for face in faces])
    crops = {Path(face.path).name: unpack_crop(jpegs[face.key]) for face in faces}
    coarse = {name: crop.reshape(7, 32, 7, 32, 3).mean((1, 3)) for name, crop in crops.items()}
    differences = {
        name: np.abs(blocks - coarse["plain.png"]).mean() for name, blocks in coarse.items()
    }
    return {
        name: difference
        for name, difference in differences.items()
        if difference > MAX_LEVEL_DIFFERENCE
    }


@pytest.mark.parametrize("index", [0, 1])
def test_crop_and_score_match_across_formats(workspace, photo_directory, tolerance, index):
    load_sample(index).save(photo_directory / "plain.png")
    save_in_all_formats(load_sample(index), photo_directory)
    differences = compute_score_differences(workspace, photo_directory)
    assert len(differences) == 22
    assert find_differing_crops(workspace, photo_directory) == {}
    assert np.median(list(differences.values())) < tolerance
    assert max(differences.values()) < 3 * tolerance


def test_16_bit_greyscale_scores_like_8_bit(workspace, photo_directory):
    grey = load_sample().convert("L")
    grey.save(photo_directory / "plain.png")
    for name in ("deep.png", "deep.tif"):
        Image.fromarray(np.asarray(grey).astype(np.uint16) * 257).save(photo_directory / name)
    assert compute_score_differences(workspace, photo_directory) == {
        "plain.png": 0,
        "deep.png": 0,
        "deep.tif": 0,
    }


@pytest.mark.parametrize("space", ["Display P3", "ProPhoto"])
def test_wide_gamut_matches_srgb(workspace, photo_directory, tolerance, space, request):
    if space == "Display P3":
        with Image.open(
            request.getfixturevalue("datasets_directory") / "formats/iphone_13_pro_max.HEIC"
        ) as phone:
            (profile := photo_directory / "p3.icc").write_bytes(phone.info["icc_profile"])
    elif not (profile := PROPHOTO).exists():
        pytest.skip("needs Debian's colord-data")
    load_sample().save(photo_directory / "plain.png")
    wide = ImageCms.profileToProfile(load_sample(), ImageCms.createProfile("sRGB"), str(profile))
    for name in ("wide.png", "wide.jpg", "wide.heic"):
        wide.save(photo_directory / name, icc_profile=profile.read_bytes(), quality=95)
    assert find_differing_crops(workspace, photo_directory) == {}
    assert max(compute_score_differences(workspace, photo_directory).values()) < 3 * tolerance
