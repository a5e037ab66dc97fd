"""Add the faces that the user has chosen as subjects, including those that no scan detects."""

from collections.abc import Sequence

from beautydesk.faces.face import Face, create_placeholder_face
from beautydesk.library.cache_rows import Crop, ScannedPhoto
from beautydesk.library.records import Snapshot
from beautydesk.util.errors import UnreadablePhotoError
from beautydesk.workspace import Workspace


def add_chosen_subjects(
    workspace: Workspace, snapshot: Snapshot, photos: Sequence[ScannedPhoto]
) -> list[ScannedPhoto]:
    """Return `photos` with the subjects chosen in `snapshot` added to their faces.

    A photo without any face gets a placeholder.
    """
    return [_add_subjects_to_photo(workspace, snapshot, photo) for photo in photos]


def _add_subjects_to_photo(
    workspace: Workspace, snapshot: Snapshot, photo: ScannedPhoto
) -> ScannedPhoto:
    if not photo.faces:
        placeholder = create_placeholder_face(photo.identity, photo.file.path, photo.aspect_ratio)
        photo = photo._replace(faces=[placeholder])
    if not (chosen := snapshot.get_subjects(photo.faces[0])):
        return photo
    detected = [face for face in photo.faces if face.is_detected]
    keys = {face.key for face in detected}
    undetected = [face._replace(path=photo.file.path) for face in chosen if face.key not in keys]
    faces = detected + [face for face in undetected if _ensure_crop(workspace, face)]
    return photo._replace(faces=sorted(faces, key=lambda face: -face.size) or photo.faces)


def _ensure_crop(workspace: Workspace, face: Face) -> bool:
    """Cache the crop of `face` if it is missing, and return whether it is available.

    The library stores only the face's position, since the face may later be excluded.
    """
    from beautydesk.faces import align, cutout
    from beautydesk.photos.decode import Photo

    if not workspace.get_crops([face.key]):
        try:
            with Photo(face.path) as photo:
                workspace.cache.store_results(
                    crops=[Crop(face, align.pack_crop(cutout.crop_face(photo, face.points)))]
                )
        except UnreadablePhotoError:
            return False
    return True
