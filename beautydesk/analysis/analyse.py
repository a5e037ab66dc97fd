"""Analyse an uncached photo: detect its faces and compute their crops, metrics and features."""

import os
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from beautydesk.analysis.cached_metrics import (
    create_face_metrics_entry,
    create_scene_metrics_entry,
    unpack_blur,
)
from beautydesk.analysis.edits import transfer_face_decisions, transfer_flags
from beautydesk.analysis.extraction import FeatureExtractor, create_entry_factory
from beautydesk.analysis.recognise import StoredFaces
from beautydesk.culling.subject import compute_min_prominent_size
from beautydesk.faces.face import Face, create_face, create_placeholder_face, is_same_position
from beautydesk.library.cache_rows import CacheEntry, Crop, ScannedPhoto
from beautydesk.photos.find import PhotoFile, SkippedFile, compute_change_stamp
from beautydesk.photos.identity import Identity, compute_identity
from beautydesk.photos.shot_metadata import read_shot_metadata
from beautydesk.util.errors import InvalidPhotoError, PhotoUnavailableError
from beautydesk.util.progress import Progress
from beautydesk.util.skip_reasons import SkipReason, format_os_error
from beautydesk.workspace import Workspace

if TYPE_CHECKING:
    from beautydesk.faces.detection import Detection
    from beautydesk.photos.decode import Photo


class AnalysedFile(NamedTuple):
    """The data that the cache stores for one file."""

    photo: ScannedPhoto
    crops: Sequence[Crop] = ()
    entries: Sequence[CacheEntry] = ()


class DeferredPhoto(NamedTuple):
    """A photo in which no large face was detected.

    Pass it to `PhotoAnalyser.analyse_file` again to search for small faces.
    """

    file: PhotoFile
    coarse_detections: list[Detection] | None
    """None if only the EXIF thumbnail has been searched."""


type _Job = PhotoFile | DeferredPhoto


class PhotoAnalyser:
    """Analyses photos and stores the results in the cache.

    Any thread may call `analyse_file` while one thread calls `store_results`. A face that is in
    `stored_faces` keeps its key.
    """

    def __init__(
        self,
        workspace: Workspace,
        all_faces: bool,
        extractor: FeatureExtractor | None,
        stored_faces: StoredFaces,
        progress: Progress,
    ) -> None:
        self._workspace, self._all_faces, self._stored_faces = workspace, all_faces, stored_faces
        self._make_entries = (
            create_entry_factory(workspace, extractor, progress) if extractor else None
        )
        self._detect = workspace.models.load_detector(progress)
        self.expects_no_faces = False
        """If true, no photo is deferred, so that none is read and decoded twice."""
        self._locks: dict[Identity, threading.Lock] = {}
        self._pending_results: dict[Identity, AnalysedFile] = {}
        """A duplicate gets its original's complete result, since either may be stored first."""

    def analyse_file(self, job: _Job) -> AnalysedFile | SkippedFile | DeferredPhoto:
        """Analyse the file of `job`, reusing a cached or pending result if it is sufficient."""
        file = job.file if isinstance(job, DeferredPhoto) else job
        try:
            identity = compute_identity(file.path)
            with self._locks.setdefault(identity, threading.Lock()):  # Duplicates wait.
                transfer_face_decisions(self._workspace, self._stored_faces, file.path, identity)
                result = self._load_or_analyse(file, identity, job)
            if not isinstance(result, AnalysedFile):
                return result
            metadata = read_shot_metadata(file.path)
            return result._replace(photo=result.photo._replace(metadata=metadata))
        except PhotoUnavailableError as error:
            return SkippedFile(file.path, str(error))
        except OSError as error:
            return SkippedFile(file.path, format_os_error(error))

    def store_results(self, analysed_files: list[AnalysedFile]) -> None:
        """Write `analysed_files` to the cache, and transfer the flags of edited photos."""
        if photos := [analysed.photo for analysed in analysed_files]:
            previous_files = self._workspace.cache.load_files([photo.file for photo in photos])
            self._workspace.cache.store_results(
                photos,
                [crop for analysed in analysed_files for crop in analysed.crops],
                [entry for analysed in analysed_files for entry in analysed.entries],
            )
            transfer_flags(self._workspace, previous_files, photos)
        for photo in photos:
            self._pending_results.pop(photo.identity, None)

    def _load_or_analyse(
        self, file: PhotoFile, identity: Identity, job: _Job
    ) -> AnalysedFile | SkippedFile | DeferredPhoto:
        previous = self._find_previous_result(file, identity)
        if previous and previous.photo.is_sufficient(self._all_faces):
            return previous
        before = os.stat(file.path)
        existing_faces = previous.photo.faces if previous else []
        result = self._analyse_photo(file, identity, existing_faces, job)
        if isinstance(result, DeferredPhoto):
            return result
        after = os.stat(file.path)
        expected = file.size, before.st_mtime_ns, compute_change_stamp(before)
        if (after.st_size, after.st_mtime_ns, compute_change_stamp(after)) != expected:
            return SkippedFile(file.path, "the file changed while it was being read")
        self._pending_results[identity] = result
        return result

    def _find_previous_result(self, file: PhotoFile, identity: Identity) -> AnalysedFile | None:
        if pending := self._pending_results.get(identity):
            previous = pending._replace(photo=pending.photo.copy_for_file(file))
        elif cached_photo := self._workspace.cache.load_photo(identity, file):
            previous = AnalysedFile(cached_photo)
        else:
            return None
        return previous if self._stored_faces.has_consistent_keys(previous.photo) else None

    def _analyse_photo(
        self,
        file: PhotoFile,
        identity: Identity,
        existing_faces: list[Face],
        job: _Job,
    ) -> AnalysedFile | DeferredPhoto:
        """Detect, crop and measure the faces in `file`.

        `existing_faces` holds the largest faces, if a previous scan detected only those.
        """
        from beautydesk.faces import locate
        from beautydesk.photos.decode import MIN_DECODE_SIDE, Photo

        try:
            with Photo(file.path) as photo:
                coarse_detections = self._detect_coarse_or_defer(photo, job)
                if isinstance(coarse_detections, DeferredPhoto):
                    return coarse_detections
                detections = locate.locate_faces(
                    photo, self._detect, self._all_faces, coarse_detections
                )
                height, width = photo.decode_preview(MIN_DECODE_SIDE).shape[:2]
                aspect = width / height
                crops, entries = self._crop_faces(
                    file, identity, photo, aspect, detections, existing_faces
                )
                if not (existing_faces or crops):
                    placeholder = create_placeholder_face(identity, file.path)
                    entries = [create_scene_metrics_entry(photo, placeholder)]
        except InvalidPhotoError as error:
            return AnalysedFile(ScannedPhoto(file, identity, [], True, error.reason))
        if self._make_entries:
            # The features of a photo's other faces are extracted on demand: Sort needs none.
            for face, jpeg in crops if self._all_faces else crops[:1]:
                entries += self._make_entries(jpeg, face)
        faces = existing_faces + [crop.face for crop in crops]
        skip_reason = None if faces else SkipReason.NO_FACE
        all_faces = self._all_faces or not faces
        scanned = ScannedPhoto(file, identity, faces, all_faces, skip_reason, aspect)
        return AnalysedFile(scanned, crops, entries)

    def _detect_coarse_or_defer(self, photo: Photo, job: _Job) -> list[Detection] | DeferredPhoto:
        """Return the large faces in `photo`, or defer a new `job` that needs the fine pass.

        Decoding a JPEG takes almost as long at any size, so the size is predicted beforehand.
        """
        from beautydesk.faces import locate

        if isinstance(job, DeferredPhoto) and job.coarse_detections is not None:
            return job.coarse_detections
        thumbnail_faces = locate.detect_in_thumbnail(photo, self._detect)
        if thumbnail_faces is None:
            needs_fine_decode = self.expects_no_faces
        elif thumbnail_faces or self.expects_no_faces or isinstance(job, DeferredPhoto):
            needs_fine_decode = locate.needs_fine_decode(photo, thumbnail_faces)
        else:
            return DeferredPhoto(job, None)
        if needs_fine_decode:
            locate.prepare_fine_pass(photo)
        faces = locate.detect_coarse(photo, self._detect)
        if isinstance(job, PhotoFile) and locate.can_defer_fine_pass(photo, faces):
            return DeferredPhoto(job, faces)
        return faces

    def _crop_faces(
        self,
        file: PhotoFile,
        identity: Identity,
        photo: Photo,
        aspect: float,
        detections: list[Detection],
        existing_faces: list[Face],
    ) -> tuple[list[Crop], list[CacheEntry]]:
        """Return the crops and pixel metrics of the required faces not in `existing_faces`."""
        from beautydesk.faces import align, cutout

        digest, orientation = identity
        crops: list[Crop] = []
        metric_entries: list[CacheEntry] = []
        for detection in detections:
            if crops and not self._all_faces:
                min_size = compute_min_prominent_size(
                    crops[0].face.size, unpack_blur(metric_entries[0])
                )
                if detection.size < min_size:
                    break
            number = len(existing_faces) + len(crops) + 1
            geometry = (detection.centre, detection.size, detection.points)
            face = create_face(digest, number, *geometry, file.path, orientation)
            if any(is_same_position(face, other, aspect) for other in existing_faces):
                continue
            face, jpeg = self._match_stored_face(face, aspect)
            jpeg = jpeg or align.pack_crop(cutout.crop_face(photo, face.points))
            crops.append(Crop(face, jpeg))
            metric_entries.append(create_face_metrics_entry(photo, face, jpeg))
        return crops, metric_entries

    def _match_stored_face(self, face: Face, aspect: float) -> tuple[Face, bytes | None]:
        """Return `face` with its library key and stored crop, if it has a decision.

        Reusing the crop keeps the training input identical.
        """
        for stored_face in self._stored_faces.find_at_position(face, aspect):
            jpeg = self._workspace.library.load_crops([stored_face.key]).get(stored_face.key)
            has_same_orientation = stored_face.orientation == face.orientation
            geometry = stored_face.geometry if jpeg and has_same_orientation else face.geometry
            return face._replace(key=stored_face.key, geometry=geometry), jpeg
        return face, None
