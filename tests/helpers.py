import csv
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from beautydesk.actions.profiles import load_snapshot
from beautydesk.actions.rank import rank_photos
from beautydesk.actions.session import Session
from beautydesk.analysis.scan import scan_to_completion
from beautydesk.library.records import Profile
from beautydesk.sorting.decisions import Change, Placement
from beautydesk.util import resources

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
SAMPLES = sorted(resources.SAMPLES_DIRECTORY.glob("*.jpg"))
UNSAVED_PROFILE = Profile(0, "Default")


def load_sample(index=0):
    with Image.open(SAMPLES[index]) as image:
        return image.convert("RGB")


def read_pixels(path):
    with Image.open(path) as image:
        return np.asarray(image).astype(int)


def run_command(*arguments, expected_status=0, **options):
    """Run the command line in a subprocess and assert that it exits with `expected_status`."""
    result = subprocess.run(
        [sys.executable, "-m", "beautydesk", *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        check=False,
        **options,
    )
    assert result.returncode == expected_status, result.stderr
    assert "Traceback" not in result.stderr
    return result


def parse_csv(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def write_ratings(path, ratings):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("image", "rating"), *ratings.items()])
    return path


def rank_with_starter(workspace, *paths, all_faces=False):
    return rank_photos(workspace, load_snapshot(workspace), paths, all_faces)


def scan_paths(workspace, *paths, all_faces=False, extract_features=True, profile=UNSAVED_PROFILE):
    return scan_to_completion(
        workspace, profile, paths, all_faces, extract_features=extract_features
    )


def assign_lightness_bins(faces):
    """Return a bin for each of `faces` by the lightness of its hair: a verifiable taste."""
    lightness = [read_pixels(face.path)[100:250, 220:420].mean() for face in faces]
    return 1 + 10 * np.argsort(np.argsort(lightness)) // len(faces)


def create_sorted_profile(workspace, faces, bins, name="Default"):
    session = Session(workspace, workspace.library.create_profile(name))
    session.add_to_pool(faces)
    placements = {
        f.key: Placement(int(b), i) for i, (f, b) in enumerate(zip(faces, bins, strict=True))
    }
    session.apply_change(Change("sort", placements))
    return session


def count_traces(home, patterns):
    """Return how many of the byte strings `patterns` occur in the files under `home`."""
    contents = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    return sum(pattern in contents for pattern in patterns)


def write_exif_tags(jpeg, rating=0, orientation=1):
    """Write EXIF tags into `jpeg` without re-encoding it, as a photo manager does."""
    exif = Image.Exif()
    exif.update({ExifTags.Base.Rating: rating, ExifTags.Base.Orientation: orientation})
    segment, data = exif.tobytes(), Path(jpeg).read_bytes()
    if data[2:4] == b"\xff\xe1":
        data = data[:2] + data[4 + int.from_bytes(data[4:6]) :]
    Path(jpeg).write_bytes(
        data[:2] + b"\xff\xe1" + (len(segment) + 2).to_bytes(2) + segment + data[2:]
    )


def write_unique_copy(index, target):
    """Write a re-encoded sample with a new digest to `target`.

    A photo that also exists in another directory would never be forgotten.
    """
    load_sample(index).resize((400, 400)).save(target, quality=90)
    return target
