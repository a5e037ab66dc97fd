"""Load the face table of scanned photos from the cache, in bulk."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from beautydesk.analysis.cached_metrics import load_embedding_metrics, load_pixel_metrics
from beautydesk.analysis.exclusions import decide_exclusions
from beautydesk.analysis.subjects import add_chosen_subjects
from beautydesk.culling import subject
from beautydesk.culling.metric_records import EMBEDDING_METRICS
from beautydesk.faces.face import Face
from beautydesk.library.cache_rows import ScannedPhoto
from beautydesk.library.records import Snapshot
from beautydesk.photos.find import PhotoFile
from beautydesk.ranking.face_table import FaceTable, concatenate_tables
from beautydesk.util.arrays import Array
from beautydesk.util.progress import Progress, no_progress
from beautydesk.workspace import Workspace


class LoadResult(NamedTuple):
    table: FaceTable
    incomplete_files: list[PhotoFile]
    """Photos omitted from `table`, whose subject may be a face too small for a quick scan."""


def load_face_table(
    workspace: Workspace,
    snapshot: Snapshot,
    photos: Sequence[ScannedPhoto],
    directory: str = "",
    all_faces: bool = False,
    progress: Progress = no_progress,
) -> LoadResult:
    """Return a table of the faces in `photos` that could be subjects, or of `all_faces`.

    Each extra face costs a pass through the vision model, so the largest faces are loaded first,
    and determine which others matter. Exclusions are those known without clustering.
    """

    def load_rows(faces: list[Face], photo_indices: Array) -> FaceTable:
        is_detected = np.array([face.is_detected for face in faces], bool)
        detected_faces = [face for face in faces if face.is_detected]
        metrics = np.zeros(len(faces), EMBEDDING_METRICS)
        metrics[is_detected] = load_embedding_metrics(
            workspace, snapshot.profile, detected_faces, progress
        )
        pixel_metrics = load_pixel_metrics(workspace, faces, progress).copy()
        # The metrics are cached per image, so the file's own tag may be newer.
        capture_times, file_tags = pixel_metrics["capture_time"], tagged_times[photo_indices]
        np.copyto(capture_times, file_tags, where=~np.isnan(file_tags))
        table = FaceTable.from_faces(
            faces,
            directory,
            pixel_metrics=pixel_metrics,
            embedding_metrics=metrics,
            dates=np.where(np.isnan(capture_times), file_times[photo_indices], capture_times),
            aspect_ratios=aspect_ratios[photo_indices],
            bracket_exposures=bracket_exposures[photo_indices],
        )
        reasons = decide_exclusions(
            workspace, faces, metrics["exclusion_reason"], adult_keys=snapshot.decisions.adults
        )
        return replace(table, exclusion_reasons=reasons)

    photos = add_chosen_subjects(workspace, snapshot, photos)
    file_times = np.array([photo.file.modified / 1e9 for photo in photos])
    aspect_ratios = np.array([photo.aspect_ratio for photo in photos])
    tagged_times = np.array([photo.metadata.capture_time for photo in photos], float)
    bracket_exposures = np.full((len(photos), 3), np.nan)
    for index, photo in enumerate(photos):
        if photo.metadata.bracket_exposure:
            bracket_exposures[index] = photo.metadata.bracket_exposure
    photo_indices = np.arange(len(photos))
    largest = load_rows([photo.faces[0] for photo in photos], photo_indices)

    incomplete_indices, other_faces, other_indices = [], [], []
    blurs, reasons = largest.pixel_metrics["blur"].tolist(), largest.exclusion_reasons.tolist()
    for index, (photo, blur, reason) in enumerate(zip(photos, blurs, reasons, strict=True)):
        if not photo.all_faces and (reason or subject.may_hide_subject(photo.faces[0].size, blur)):
            incomplete_indices.append(index)
        elif len(photo.faces) > 1:
            # If the largest face is excluded, any other could be the subject.
            faces = photo.faces if all_faces or reason else _find_candidates(photo, blur, snapshot)
            other_faces += faces[1:]
            other_indices += [index] * len(faces[1:])
    if not (other_faces or incomplete_indices):
        return LoadResult(largest, [])
    table = concatenate_tables([largest, load_rows(other_faces, np.array(other_indices, int))])
    photo_indices = np.array([*photo_indices, *other_indices])
    order = photo_indices.argsort(kind="stable")
    return LoadResult(
        table[order[~np.isin(photo_indices[order], incomplete_indices)]],
        [photos[index].file for index in incomplete_indices],
    )


def _find_candidates(photo: ScannedPhoto, largest_blur: float, snapshot: Snapshot) -> list[Face]:
    """Return the faces of `photo` that are large enough to be prominent, or chosen by the user."""
    min_size = subject.compute_min_prominent_size(photo.faces[0].size, largest_blur)
    large_faces = [face for face in photo.faces if face.size >= min_size]
    chosen_faces = snapshot.get_subjects(photo.faces[0])
    keys = {face.key for face in (*large_faces[: subject.MAX_PROMINENT_FACES], *chosen_faces)}
    return [face for face in photo.faces if face.key in keys]
