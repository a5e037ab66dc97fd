"""Load photos and the frames of clips as the takes of one shot."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from beautydesk.actions.train_moment import train_moment_preference
from beautydesk.analysis.cached_metrics import load_embedding_metrics, load_pixel_metrics
from beautydesk.analysis.exclusions import decide_exclusions
from beautydesk.analysis.extraction import SIGLIP, load_features, load_landmarks
from beautydesk.analysis.feature_kinds import VISION
from beautydesk.analysis.frames import FrameAnalyser, FrameFace
from beautydesk.culling import flaws
from beautydesk.culling.heads import normalise_rows
from beautydesk.faces import align, cutout
from beautydesk.faces.face import Face
from beautydesk.library.records import Snapshot
from beautydesk.photos.decode import Photo
from beautydesk.photos.file_sets import FileSetIndex
from beautydesk.photos.suffixes import CLIP_SUFFIXES, get_suffix, is_raw
from beautydesk.ranking.pipeline import rank_directory
from beautydesk.ranking.scores import compute_face_moments
from beautydesk.transfer.head import Head
from beautydesk.transfer.scene import Scene
from beautydesk.transfer.shot import Shot
from beautydesk.transfer.takes import Take, TakeFace, match_takes
from beautydesk.util.arrays import Pixels
from beautydesk.util.errors import UnreadablePhotoError, UserError
from beautydesk.util.parallel import map_parallel
from beautydesk.util.progress import Progress, no_progress, track_progress
from beautydesk.video.clip import Clip
from beautydesk.video.source import is_photo, open_clip
from beautydesk.workspace import Workspace

_FRAMES_PER_SECOND = 4
_MIN_FRAME_COUNT, _MAX_FRAME_COUNT = 6, 16
_CORRECTED_COLUMNS = [
    flaws.FLAW_COLUMNS[flaw]
    for flaw in (flaws.Flaw.DARK, flaws.Flaw.OVEREXPOSED, flaws.Flaw.COLOUR_CAST)
]


class TakeSource(NamedTuple):
    path: Path
    seconds: float | None = None
    """The timestamp of a frame of the clip in or beside `path`, or None for a photo."""

    def __str__(self) -> str:
        return f"{self.path}" if self.seconds is None else f"{self.path} at {self.seconds:.2f} s"

    @property
    def name(self) -> str:
        """The description without the directory."""
        return str(self._replace(path=Path(self.path.name)))


class LoadedShot(NamedTuple):
    shot: Shot
    sources: list[TakeSource]
    """The source of each take index, including the takes that are not of the shot."""

    def list_base_candidates(self) -> list[int]:
        """Return the indices of the shot's photos or, if it has none, of its frames."""
        indices = self.shot.take_indices
        return [index for index in indices if self.sources[index].seconds is None] or indices

    def list_unmatched_paths(self) -> list[Path]:
        """Return the photos that are not of the shot, and the clips of which no frame is."""
        matched = {self.sources[index].path for index in self.shot.take_indices}
        return list(dict.fromkeys(path for path, _ in self.sources if path not in matched))


def has_clip(photo: Path) -> bool:
    """Return whether `photo` is a Live Photo or a Motion Photo."""
    with suppress(UserError, OSError), open_clip(photo):
        return is_photo(photo)
    return False


def split_paths(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """Return the photos and the clips among `paths`. A single Live or Motion Photo is both.

    A RAW file and its JPEG are one take, which is read from the JPEG if both are in `paths`.
    """
    clips = [path for path in paths if get_suffix(path.name) in CLIP_SUFFIXES]
    photo_by_path = {os.path.abspath(path): path for path in paths if path not in clips}
    file_sets = FileSetIndex()
    for raw_path in filter(is_raw, photo_by_path):
        with suppress(OSError, KeyError):  # `open_photo` reports an unreadable file.
            photo_by_path[raw_path] = photo_by_path[file_sets.find_file_set(raw_path).primary_path]
    photos = list(dict.fromkeys(photo_by_path.values()))
    return photos, photos if len(paths) == 1 and has_clip(paths[0]) else clips


@contextmanager
def open_photo(path: Path) -> Iterator[Photo]:
    """Open `path`. A failure to read it raises a `UserError` that names it."""
    try:
        with Photo(path) as photo:
            yield photo
    except UnreadablePhotoError as error:
        raise UserError(f"Cannot read {path}: {error}.") from error


def load_shot(
    workspace: Workspace,
    snapshot: Snapshot,
    photos: Sequence[Path],
    clips: Sequence[Path] = (),
    progress: Progress = no_progress,
) -> LoadedShot:
    """Return the shot of the first take among `photos` and the frames of `clips`.

    A clip is a video, a Live Photo or a Motion Photo. Only the heads stay in memory.
    """
    if VISION.needs_download:  # The guard and the landmarks need it, whatever the profile's kind.
        workspace.models.load_encoder(progress)
    loader = _TakeLoader(workspace, snapshot, progress)
    loaded = loader.load_photos(photos)
    for clip in clips:
        loaded += loader.load_frames(clip)
    takes = [take for _, take in loaded]
    matching = match_takes(takes)
    excluded = loader.find_excluded_faces(matching.persons)
    if all(face in excluded for person in matching.persons for face in person.values()):
        raise UserError(
            f"No adult’s face was found in {loaded[0][0]}.",
            "Start from another take, or mark an adult whom the guard left out in Rank.",
        )
    return LoadedShot(Shot(takes, matching, excluded), [source for source, _ in loaded])


class _TakeLoader:
    def __init__(self, workspace: Workspace, snapshot: Snapshot, progress: Progress) -> None:
        self._workspace, self._snapshot, self._progress = workspace, snapshot, progress
        self._preference = train_moment_preference(workspace, snapshot, progress)
        self._analyses: dict[TakeFace, FrameFace] = {}
        self._person_ids: dict[Face, int] = {}
        self._excluded_faces: list[Face] = []

    def load_photos(self, paths: Sequence[Path]) -> list[tuple[TakeSource, Take]]:
        if not paths:
            return []
        workspace, snapshot, progress = self._workspace, self._snapshot, self._progress
        (update,) = rank_directory(
            workspace, snapshot, paths, lambda: None, True, progress, yields_partial=False
        )
        table, person_ids = update.state.table, update.state.person_ids
        self._person_ids = dict(
            zip(table.faces[table.is_scored], person_ids[table.is_scored].tolist(), strict=True)
        )
        self._excluded_faces = [exclusion.face for exclusion in update.exclusions]
        analyses = self._load_analyses([*self._person_ids, *self._excluded_faces])

        def load_photo(path: Path) -> tuple[TakeSource, Take]:
            absolute_path = os.path.abspath(path)
            own = [analysis for analysis in analyses if analysis.face.path == absolute_path]
            with open_photo(path) as photo:
                take = self._create_take(photo.decode_pixels(), own, photo.capture_time)
            return TakeSource(path), take

        return map_parallel(load_photo, paths, "Reading the takes", progress)

    def load_frames(self, path: Path) -> list[tuple[TakeSource, Take]]:
        """Return evenly spaced frames of the clip `path`, omitting those without a face."""
        analyser = FrameAnalyser(self._workspace.models, self._progress, all_faces=True)
        loaded = []
        with Clip(path) as clip:
            count = np.clip(clip.duration * _FRAMES_PER_SECOND, _MIN_FRAME_COUNT, _MAX_FRAME_COUNT)
            times = ((np.arange(int(count)) + 0.5) * clip.duration / int(count)).tolist()
            steps = track_progress(times, f"Watching {path.name}", self._progress)
            for frame in clip.iter_frames_at(steps):
                if analyses := analyser(frame):
                    take = self._create_take(frame.decode_pixels(), analyses, None)
                    loaded.append((TakeSource(path, frame.timestamp), take))
        if not loaded:
            raise UserError(f"No face was found in the frames of {path}.", "Choose another video.")
        return loaded

    def find_excluded_faces(self, persons: Sequence[dict[int, TakeFace]]) -> set[TakeFace]:
        """Return the faces that the ranking excludes, and those excluded as one of `persons`.

        A frame has no stored result, so it is also excluded if all of its person's photos are.
        """
        faces = [face for person in persons for face in person.values()]
        if not faces:
            return set()
        analyses = [self._analyses[face] for face in faces]
        reasons = decide_exclusions(
            self._workspace,
            [analysis.face for analysis in analyses],
            np.array([analysis.embedding_metrics["exclusion_reason"] for analysis in analyses]),
            np.repeat(np.arange(len(persons)), list(map(len, persons))),
            self._snapshot.decisions.adults,
        )
        excluded = {
            face
            for face, analysis, reason in zip(faces, analyses, reasons, strict=True)
            if reason or analysis.face in self._excluded_faces
        }
        for person in persons:
            photo_faces = [face for face in person.values() if self._analyses[face].face.digest]
            if photo_faces and excluded.issuperset(photo_faces):
                excluded.update(person.values())
        return excluded

    def _load_analyses(self, faces: list[Face]) -> list[FrameFace]:
        """Return the cached analysis of each of `faces`, in the form that frames have."""
        workspace, progress = self._workspace, self._progress
        pixel_metrics = load_pixel_metrics(workspace, faces, progress)
        metrics = load_embedding_metrics(workspace, self._snapshot.profile, faces, progress)
        columns = (
            faces,
            load_landmarks(workspace, faces, progress),
            load_features(workspace, faces, SIGLIP, progress),
            pixel_metrics,
            metrics,
            flaws.compute_severities(pixel_metrics, metrics),
        )
        return [FrameFace(0, *row) for row in zip(*columns, strict=True)]

    def _create_take(
        self, pixels: Pixels, analyses: Sequence[FrameFace], capture_time: float | None
    ) -> Take:
        all_points = []
        for analysis in analyses:
            to_crop = align.fit_crop_transform(
                cutout.to_pixel_coordinates(analysis.face.points, pixels)
            )
            from_crop = align.invert_transform(to_crop)
            all_points.append(align.transform_points(from_crop, analysis.landmarks.points))
        faces, flaw_costs = [], []
        for analysis, points in zip(analyses, all_points, strict=True):
            severities = analysis.severities.copy()
            severities[_CORRECTED_COLUMNS] = 0
            (moment,) = compute_face_moments(
                analysis.embedding_metrics["expression"],
                analysis.embedding[None],
                severities[None],
                self._preference,
            )
            face = TakeFace(
                Head.from_take(pixels, points, [p for p in all_points if p is not points]),
                analysis.landmarks.confidence,
                normalise_rows(analysis.embedding_metrics["identity"].astype(float)),
                float(moment),
                self._person_ids.get(analysis.face),
                analysis.face.key in self._snapshot.decisions.labels,
            )
            faces.append(face)
            self._analyses[face] = analysis
            reported = analysis.severities * (analysis.severities >= flaws.REPORT_THRESHOLD)
            flaw_costs.append(flaws.compute_costs(reported)[flaws.CAMERA_COLUMNS].sum())
        flaw_cost = float(np.median(flaw_costs or [0]))
        return Take(Scene(pixels, all_points), faces, capture_time, flaw_cost)
