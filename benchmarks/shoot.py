"""Generate takes with known flaws and stacks, from faces held out from the heads."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageSequence

from beautydesk.faces import align
from beautydesk.faces.face import Face
from benchmarks import degradations
from benchmarks.common import WORK_DIRECTORY
from benchmarks.workloads import reset_directory

CAMERA_SIDE = 2400
TRANSFORMS = {
    "clean": lambda image, eye_distance, rng: image,
    "again": lambda image, eye_distance, rng: image,
    **{name: transform for name, (_, transform) in degradations.DEGRADATIONS.items()},
    "recompressed": degradations.recompress_image,
    "edited": degradations.simulate_edit,
}


class Frame(NamedTuple):
    path: Path
    shot: int
    transform: str


def _open_image(face: Face) -> Image.Image:
    with Image.open(face.path) as image:
        return image.convert("RGB")


def _measure_eye_distance(face: Face, image: Image.Image) -> float:
    """Return the distance between the eyes in pixels, as in a frontal view."""
    in_crop = align.TEMPLATE[1, 0] - align.TEMPLATE[0, 0]
    return in_crop / align.get_scale(align.fit_crop_transform(face.points * max(image.size)))


def generate_takes(faces: Sequence[Face]) -> list[Frame]:
    """Write a reframed take for each of `TRANSFORMS` and each of `faces`.

    Neither file names nor timestamps reveal which takes belong together.
    """
    directory, frames = reset_directory(WORK_DIRECTORY / "takes"), []
    for shot, face in enumerate(faces):
        rng, original = np.random.default_rng(shot), _open_image(face)
        if shot % 8 == 0:
            size = np.array(original.size) * CAMERA_SIDE // max(original.size)
            original = original.resize(size.tolist(), Image.Resampling.BICUBIC)
        for name, transform in TRANSFORMS.items():
            take = transform(
                degradations.simulate_retake(original, rng),
                _measure_eye_distance(face, original),
                rng,
            )
            frames.append(Frame(directory / f"{rng.bytes(4).hex()}.jpg", shot, name))
            degradations.add_grain(take, rng).save(frames[-1].path, quality=88)
    return frames


def generate_backdrop_takes(faces: Sequence[Face]) -> list[Frame]:
    """Write takes with each face pasted on the same backdrop and shoulders, in shot order."""
    directory, frames, side = reset_directory(WORK_DIRECTORY / "backdrop"), [], 448
    backdrop = Image.radial_gradient("L").resize((side, side)).point(lambda x: 200 - x // 3)
    backdrop, oval = backdrop.convert("RGB"), Image.new("L", (align.CROP_SIZE, align.CROP_SIZE))
    ImageDraw.Draw(backdrop).ellipse((70, 300, 378, 640), "navy")
    ImageDraw.Draw(oval).ellipse((40, 14, 184, 218), 255)
    oval = oval.filter(ImageFilter.GaussianBlur(3))
    for shot, face in enumerate(faces):
        rng, original, image = np.random.default_rng(shot), _open_image(face), backdrop.copy()
        head = align.warp_square(
            np.asarray(original), align.fit_crop_transform(face.points * max(original.size))
        )
        image.paste(Image.fromarray(head), (112, 100), oval)
        for name in (
            "clean",
            list(degradations.DEGRADATIONS)[shot % len(degradations.DEGRADATIONS)],
        ):
            take = TRANSFORMS[name](degradations.simulate_retake(image, rng), 53, rng)
            frames.append(Frame(directory / f"{len(frames):04}.jpg", shot, name))
            degradations.add_grain(take, rng).save(frames[-1].path, quality=88)
    return frames


def extract_video_frames(video: Path, step: int) -> list[Frame]:
    directory, frames = reset_directory(WORK_DIRECTORY / "video"), []
    with Image.open(video) as animation:
        for index, frame in enumerate(ImageSequence.Iterator(animation)):
            if index % step == 0:
                frames.append(Frame(directory / f"{index:04}.jpg", 0, "clean"))
                frame.convert("RGB").save(frames[-1].path, quality=92)
    return frames
