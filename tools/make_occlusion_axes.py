"""Rebuild the axes along which sunglasses and face masks move an identity embedding.

They are fitted to London Set crops with drawn occluders. Run this after `make_heads`.

python -m tools.make_occlusion_axes DATA/london
"""

from pathlib import Path

import click
import cv2
import numpy as np
from numpy.random import Generator

from beautydesk.culling.heads import apply_affine, load_heads, normalise_rows
from beautydesk.culling.occlusion import AXES_PATH
from beautydesk.faces import align
from beautydesk.features import siglip
from beautydesk.util.arrays import Array, Pixels
from beautydesk.util.parallel import map_parallel
from beautydesk.workspace import Workspace
from tools.london import scan_faces

AXES_PER_OCCLUDER = 8
_OUTLINE_ANGLES = np.linspace(0, 2 * np.pi, 48, endpoint=False)
_MASK_COLOURS = ((150, 195, 225), (235, 235, 235), (25, 25, 30))


def draw_sunglasses(crop: Pixels, rng: Generator) -> Pixels:
    """Return `crop` with sunglasses of a random shape, tint and opacity."""
    radii, exponent = rng.uniform((21, 13), (26, 21)), rng.uniform(0.4, 1)
    lenses = [_create_outline(eye + (0, 3), radii, exponent) for eye in align.TEMPLATE[:2]]
    tint = rng.uniform(0, 35) + rng.uniform(0, 25, 3) * rng.integers(2)
    reflection = np.linspace(-1, 1, align.CROP_SIZE)[:, None, None] * rng.uniform(-200, 200)
    result = _fill_polygons(crop, lenses, tint + reflection, rng.uniform(0.8, 1.15))
    (left, y), (right, _) = align.TEMPLATE[:2].astype(int)
    colour, thickness = (rng.uniform(0, 1) ** 3 * np.array([200, 170, 120])), rng.integers(1, 6)
    cv2.polylines(result, lenses, True, colour.tolist(), thickness, cv2.LINE_AA)
    for start, stop in ((left - 34, left - 22), (left + 22, right - 22), (right + 22, right + 34)):
        cv2.line(result, (start, y - 3), (stop, y - 3), colour.tolist(), thickness + 1, cv2.LINE_AA)
    return result


def draw_face_mask(crop: Pixels, rng: Generator) -> Pixels:
    """Return `crop` with a pleated mask of a random shape and colour over the nose and mouth."""
    centre, radii = np.array([112, rng.uniform(158, 168)]), rng.uniform((48, 38), (58, 46))
    outline = _create_outline(centre, radii, rng.uniform(0.5, 0.9))
    colour = np.array([*_MASK_COLOURS, rng.uniform(0, 255, 3)])[rng.integers(4)]
    pleats = np.sin(np.arange(align.CROP_SIZE) / rng.uniform(2, 4))[:, None, None]
    result = _fill_polygons(crop, [outline], colour * (1 + rng.uniform(0, 0.1) * pleats), 1)
    for side in (-1, 1):
        strap = np.array([(112 + 45 * side, centre[1] - 20), (112 + 62 * side, 112)], np.int32)
        cv2.polylines(result, [strap], False, colour.tolist(), 2, cv2.LINE_AA)
    return result


def _create_outline(centre: Array, radii: Array, exponent: float) -> Array:
    """Return a superellipse, which is an ellipse at `exponent` 1 and a rectangle at 0."""
    circle = np.column_stack([np.cos(_OUTLINE_ANGLES), np.sin(_OUTLINE_ANGLES)])
    return (centre + radii * np.sign(circle) * abs(circle) ** exponent).round().astype(np.int32)


def _fill_polygons(crop: Pixels, polygons: list[Array], colours: Array, opacity: float) -> Pixels:
    mask = cv2.fillPoly(np.zeros(crop.shape[:2], np.uint8), polygons, 255, cv2.LINE_AA)
    alpha = mask[..., None] / 255 * min(1, opacity)
    return ((1 - alpha) * crop + alpha * colours.clip(0, 255)).astype(np.uint8)


def compute_displacements(london: Path) -> Array:
    """Return how each occluder moves each person's unit identity embedding.

    The shape is (occluders, people, `IDENTITY_AXES`).
    """
    workspace = Workspace()
    encoder = workspace.models.load_encoder()
    keys = [face.key for face in scan_faces(workspace, london / "images")]
    jpegs = workspace.require_crops(keys)

    def encode_variants(index: int) -> Array:
        crop, rng = align.unpack_crop(jpegs[keys[index]]), np.random.default_rng(index)
        variants = crop, draw_sunglasses(crop, rng), draw_face_mask(crop, rng)
        return np.array([siglip.encode_crop(variant, encoder)[0] for variant in variants])

    embeddings = np.stack(map_parallel(encode_variants, range(len(keys))), axis=1)
    identities = apply_affine(embeddings, load_heads().identity_axes)
    return normalise_rows(identities[1:]) - normalise_rows(identities[0])


def fit_axes(displacements: Array) -> Array:
    """Return orthonormal rows that span each occluder's uncentred principal axes."""
    axes = np.linalg.svd(displacements, full_matrices=False)[2][:, :AXES_PER_OCCLUDER]
    return np.linalg.qr(np.vstack(axes).T)[0].T.astype(np.float32)


@click.command()
@click.argument("london", type=click.Path(exists=True, resolve_path=True, path_type=Path))
def main(london: Path) -> None:
    np.save(AXES_PATH, fit_axes(compute_displacements(london)))


if __name__ == "__main__":
    main()
