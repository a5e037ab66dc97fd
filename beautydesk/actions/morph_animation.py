"""Render and save an animation in which a morph's amount oscillates between -1 and 1."""

from pathlib import Path

import numpy as np

from beautydesk.actions.morph_photo import MorphedFace
from beautydesk.actions.save_morph import read_credits
from beautydesk.photos import encode
from beautydesk.util.arrays import Pixels
from beautydesk.util.errors import UserError
from beautydesk.util.parallel import map_parallel
from beautydesk.util.progress import Progress, no_progress, track_progress
from beautydesk.util.storage import check_not_original

PERIOD_MS = 3600
VIDEO_FRAME_COUNT = 108
_IMAGE_FRAME_COUNT = 40  # GIF, WebP and PNG compress too poorly for more.
_SUFFIXES = (".mp4", ".gif", ".webp", ".png")


def render_cycle(
    face: MorphedFace, side: int, frame_count: int, progress: Progress = no_progress
) -> list[Pixels]:
    """Return one period as `frame_count` squares of `side` pixels, starting at amount 0.

    Frames with equal amounts are rendered once, and are one array.
    """
    morph, settings = face
    canvas = morph.create_canvas(side)
    phases = np.linspace(0, 2 * np.pi, frame_count, endpoint=False)
    amounts, indices = np.unique(np.sin(phases).round(6), return_inverse=True)

    def render_frame(amount: float) -> Pixels:
        edit = morph.path.build_edit(settings.replace_amount(amount))
        return canvas.render_edit(edit, quick=True)

    frames = map_parallel(
        render_frame,
        amounts.tolist(),
        "Drawing the frames",
        progress,
    )
    return [frames[index] for index in indices]


def save_animation(
    face: MorphedFace, side: int, target: Path, progress: Progress = no_progress
) -> None:
    """Save one period, `side` pixels square, in the format that the suffix of `target` selects."""
    check_not_original(face.face.path, target)
    if (suffix := target.suffix.lower()) not in _SUFFIXES:
        raise UserError(
            f"Cannot save {target.name}. Use one of the extensions {', '.join(_SUFFIXES)}."
        )
    frame_count = VIDEO_FRAME_COUNT if suffix == ".mp4" else _IMAGE_FRAME_COUNT
    frames = track_progress(
        render_cycle(face, side, frame_count, progress), f"Saving {target.name}", progress
    )
    credits = read_credits(face.morph)
    if suffix == ".mp4":
        from beautydesk.video.encoder import save_mp4

        save_mp4(frames, 1000 * frame_count // PERIOD_MS, target, credits, progress)
    else:
        encode.save_animation(frames, PERIOD_MS // frame_count, target, credits, progress)
