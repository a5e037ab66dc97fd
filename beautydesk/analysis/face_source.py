"""Read a face's pixels from its photo if available, and otherwise from its stored crop."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from beautydesk.analysis.recognise import is_source_photo_unchanged
from beautydesk.analysis.scan import scan_to_completion
from beautydesk.faces import align, cutout
from beautydesk.faces.face import Face
from beautydesk.library.records import Profile
from beautydesk.photos.decode import Photo
from beautydesk.util.arrays import Array, Pixels
from beautydesk.util.errors import UnreadablePhotoError, UserError
from beautydesk.util.progress import Progress, no_progress
from beautydesk.workspace import Workspace


@dataclass(frozen=True)
class FaceSource:
    """A face and the sources of its pixels."""

    face: Face
    jpeg: bytes
    """The packed crop, exactly as it is ranked."""

    @staticmethod
    def from_face(workspace: Workspace, face: Face) -> FaceSource:
        return FaceSource.from_faces(workspace, [face])[0]

    @staticmethod
    def from_faces(workspace: Workspace, faces: Sequence[Face]) -> list[FaceSource]:
        crops = workspace.require_crops([face.key for face in faces])
        return [FaceSource(face, crops[face.key]) for face in faces]

    @property
    def crop(self) -> Pixels:
        return align.unpack_crop(self.jpeg)

    def has_photo(self) -> bool:
        """Return whether the file is still the photo in which the face was detected."""
        return is_source_photo_unchanged(self.face)

    def may_be_transparent(self) -> bool:
        if self.has_photo():
            with suppress(UnreadablePhotoError), Photo(self.face.path) as photo:
                return photo.may_be_transparent
        return False

    def render_portrait(self, side: int) -> tuple[Pixels, Array]:
        """Return the head in a square of `side` pixels, and the transform from it to the crop."""
        if self.has_photo():
            with suppress(UnreadablePhotoError), Photo(self.face.path) as photo:
                return cutout.crop_portrait(photo, self.face.points, side)
        upscale = align.fit_crop_transform(align.TEMPLATE, side)
        return align.warp_square(self.crop, upscale, side), align.invert_transform(upscale)

    def render_large_crop(self, side: int) -> Pixels:
        """Return the crop's region at `side` pixels, from the most detailed source."""
        if self.has_photo():
            with suppress(UnreadablePhotoError), Photo(self.face.path) as photo:
                return cutout.crop_face(photo, self.face.points, side)
        return align.warp_square(self.crop, align.fit_crop_transform(align.TEMPLATE, side), side)


def find_faces_to_morph(
    workspace: Workspace,
    profile: Profile,
    photo: Path,
    all_faces: bool,
    progress: Progress = no_progress,
) -> list[Face]:
    """Return the faces in `photo`, largest first. Raise `UserError` if there are none."""
    batch = scan_to_completion(
        workspace, profile, [photo], all_faces, progress, extract_features=False
    )
    if not batch.faces:
        reason = batch.skipped[0].reason if batch.skipped else "it is not a photo"
        raise UserError(f"Cannot morph {photo.name}: {reason}.")
    return batch.faces
