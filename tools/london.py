"""Load the London Set's embeddings and labels, for fitting the starter and the traits."""

import csv
import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from huggingface_hub import cached_assets_path

from beautydesk.actions.profiles import DEFAULT_PROFILE_NAME
from beautydesk.analysis.extraction import SIGLIP, load_features
from beautydesk.analysis.scan import scan_to_completion
from beautydesk.faces.align import unpack_crop
from beautydesk.faces.face import Face
from beautydesk.features import siglip
from beautydesk.library.records import Profile
from beautydesk.util.arrays import Array, Pixels
from beautydesk.workspace import Workspace
from tools import retouch

LIGHTEN_RANGE, DARKEN_RANGE = (6, 18), (-25, -8)
"""The ranges of change in the skin's L*."""


@dataclass(frozen=True)
class LondonSet:
    """Each array has a row for every photo: all the neutral ones, then the same people smiling."""

    faces: list[Face]
    smiling: Array
    sexes: Array
    ratings: Array
    """The mean rating of the person's neutral photo."""
    studio: Array
    """The embeddings of the unmodified photos."""
    augmented: Array
    """The embeddings of copies with a random background and lighting."""
    skin_changes: Array
    """The change in each `augmented` embedding with lighter skin, then with darker skin."""


def scan_faces(workspace: Workspace, directory: Path) -> list[Face]:
    """Return the faces in `directory`, ordered by path so that seeded fits are reproducible."""
    faces = scan_to_completion(workspace, Profile(0, DEFAULT_PROFILE_NAME), [directory]).faces
    return sorted(faces, key=lambda face: face.path)


def read_london(directory: Path, workspace: Workspace) -> LondonSet:
    """Scan and embed the London Set in `directory`."""
    faces = scan_faces(workspace, directory / "images") + scan_faces(
        workspace, directory / "smiling"
    )
    groups = _read_rows_by_person(directory / "groups.csv")
    means = _read_rows_by_person(directory / "mean_ratings.csv")
    person_ids = [_parse_person_id(face.path) for face in faces]
    studio = load_features(workspace, faces, SIGLIP)
    augmented, lighter, darker = _embed_augmented_crops(workspace, faces, studio)
    return LondonSet(
        faces=faces,
        smiling=np.array([Path(face.path).parent.name == "smiling" for face in faces]),
        sexes=np.array([groups[person]["sex"] for person in person_ids]),
        ratings=np.array([float(means[person]["rating"]) for person in person_ids]),
        studio=studio,
        augmented=augmented,
        skin_changes=np.concatenate([lighter - augmented, darker - augmented]),
    )


def _parse_person_id(path: str) -> str:
    return Path(path).name.split("_")[0]


def _read_rows_by_person(csv_path: Path) -> dict[str, dict[str, str]]:
    with csv_path.open(newline="") as file:
        return {_parse_person_id(row["image"]): row for row in csv.DictReader(file)}


def _embed_augmented_crops(workspace: Workspace, faces: list[Face], studio: Array) -> Array:
    """Return 3 x photos x embedding size: augmented, lightened and darkened copies.

    The result is cached on disk until the copies or the network change.
    """
    rng = np.random.default_rng(0)
    crops = workspace.get_crops([face.key for face in faces])
    variants = np.stack(
        [_augment_crop(unpack_crop(crops[face.key]), rng) for face in faces], axis=1
    )
    digest = hashlib.sha256(variants.tobytes() + studio.tobytes()).hexdigest()
    cache_path = cached_assets_path("beautydesk", "london") / f"{digest}.npy"
    if not cache_path.exists():
        encode = workspace.models.load_encoder()
        np.save(
            cache_path,
            [
                [siglip.extract_features(crop, encode) for crop in crop_batch]
                for crop_batch in variants
            ],
        )
    return np.load(cache_path)


def _augment_crop(crop: Pixels, rng: np.random.Generator) -> list[Pixels]:
    augmented = retouch.augment_scene(crop, rng)
    skin = retouch.make_skin_mask(augmented, rng)
    changes = [rng.uniform(*limits) for limits in (LIGHTEN_RANGE, DARKEN_RANGE)]
    return [
        augmented,
        *(retouch.change_skin_lightness(augmented, skin, change, rng) for change in changes),
    ]
