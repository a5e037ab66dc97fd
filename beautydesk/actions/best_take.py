"""Render and save a base take with faces from other takes."""

import os
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import numpy as np

from beautydesk.actions.load_shot import LoadedShot, open_photo
from beautydesk.faces import landmarks
from beautydesk.photos import encode
from beautydesk.photos.sharing import Shape, encode_for_sharing
from beautydesk.transfer.fit import Transfer
from beautydesk.transfer.render import Patch, apply_patches, render_patch
from beautydesk.transfer.shot import Selection
from beautydesk.util.arrays import Array, Pixels
from beautydesk.util.errors import UserError
from beautydesk.util.progress import Progress, no_progress
from beautydesk.util.storage import check_not_original, write_atomically
from beautydesk.video.clip import Clip


class Compositor:
    """Holds the take `base` at full size, and renders selections onto it. Thread-safe."""

    def __init__(self, loaded: LoadedShot, base: int) -> None:
        self._loaded, self.base = loaded, base
        self._patches: dict[tuple[int, int], Patch] = {}
        self._rgba: Array | None = None
        path, seconds = loaded.sources[base]
        if seconds is None:
            with open_photo(path) as photo:
                self.pixels, self._credits = photo.decode_pixels(), encode.Credits.from_photo(photo)
                if rgba := photo.decode_rgba():
                    self._rgba = np.asarray(rgba)
                self._modified_time = path.stat().st_mtime
        else:
            with Clip(path) as clip:
                self.pixels = clip.get_frame(seconds).decode_pixels()
                recorded_at = clip.capture_time + timedelta(seconds=seconds)
            self._credits = encode.Credits(capture_date=f"{recorded_at:%Y:%m:%d %H:%M:%S}")
        self._faces = [person[base] for person in loaded.shot.persons if base in person]
        if not all(face.head.is_part_of(self.pixels) for face in self._faces):
            raise UserError(f"{path} changed after it was analysed. Open the takes again.")

    def render_photo(self, selection: Selection) -> Pixels:
        """Return the base with the faces of `selection`, whose transfers must all have passed."""
        for key in selection.donors.items():
            if key not in self._patches:
                person, donor = key
                transfer = self._loaded.shot.find_transfer(person, self.base, donor)
                assert isinstance(transfer, Transfer)
                self._patches[key] = render_patch(transfer, self.pixels.shape)
        return apply_patches(self.pixels, (self._patches[key] for key in selection.donors.items()))

    def save_photo(
        self, selection: Selection, target: Path, progress: Progress = no_progress
    ) -> None:
        """Save the result at full size, with the base's date, credits and transparency."""
        self._check_target(target)
        pixels = self.render_photo(selection)
        if (rgba := self._rgba) is not None:  # `pixels` were composited on white.
            is_opaque = rgba[..., 3:] == 255
            pixels = np.dstack([np.where(is_opaque, pixels, rgba[..., :3]), rgba[..., 3]])
        encode.save_image(pixels, target, self._credits, progress)
        if not self._credits.capture_date:  # The base is dated by its modification time.
            with suppress(OSError):
                os.utime(target, (self._modified_time,) * 2)

    def save_for_sharing(
        self, selection: Selection, shape: Shape, target: Path, progress: Progress = no_progress
    ) -> None:
        """Save a JPEG of the given `shape`. A square is cropped around all the faces."""
        self._check_target(target)
        if encode.get_output_format(target) != "JPEG":
            raise UserError(f"Cannot save {target.name}: a {shape} copy needs the extension .jpg.")
        points = np.vstack([face.head.points[landmarks.OUTLINE] for face in self._faces])
        box = np.concatenate([points.min(0), np.ptp(points, axis=0)])
        with write_atomically(target, progress) as temporary_path:
            temporary_path.write_bytes(encode_for_sharing(self.render_photo(selection), shape, box))

    def _check_target(self, target: Path) -> None:
        for source in self._loaded.sources:
            check_not_original(source.path, target)
