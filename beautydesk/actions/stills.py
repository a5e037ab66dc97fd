"""Find a clip's best frames, and save them as photos."""

import os
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from datetime import timedelta
from pathlib import Path

import numpy as np

from beautydesk.actions.train_moment import train_moment_preference
from beautydesk.analysis.frames import FrameAnalyser, FrameFace
from beautydesk.library.records import Snapshot
from beautydesk.photos import encode
from beautydesk.ranking.best_frames import SelectedFrame, select_best_frames
from beautydesk.util.errors import UserError
from beautydesk.util.parallel import map_unordered
from beautydesk.util.progress import Progress, no_progress, track_progress
from beautydesk.util.storage import write_unique_file
from beautydesk.video.clip import Clip
from beautydesk.video.frame import Frame
from beautydesk.workspace import Workspace

_FRAMES_PER_SAMPLE = 15
_MIN_SAMPLES, _MAX_SAMPLES = 6, 400
_KEY_FRAME_STEP_SECONDS = 2.0  # Above this sampling interval, key frames suffice.
_REFINE_OFFSET_SECONDS = 0.12  # Longer than a blink.
_MIN_GAP_SECONDS = 0.5  # Between one person's stills, if the clip is long enough.
_MAX_PENDING_FRAMES = 8  # More 4K frames would use too much memory.
_EXIF_DATE_FORMAT = "%Y:%m:%d %H:%M:%S"


def find_stills(
    workspace: Workspace,
    snapshot: Snapshot,
    path: Path,
    max_per_person: int,
    progress: Progress = no_progress,
) -> list[SelectedFrame]:
    """Return up to `max_per_person` stills of each adult, interleaved by person.

    Samples the clip coarsely, then again near the best frames.
    """
    with Clip(path) as clip:
        analyser = FrameAnalyser(workspace.models, progress)
        preference = train_moment_preference(workspace, snapshot, progress)
        target_count = min(clip.duration * clip.frame_rate / _FRAMES_PER_SAMPLE, _MAX_SAMPLES)
        sample_count = max(round(target_count), _MIN_SAMPLES, 2 * max_per_person)
        step = clip.duration / sample_count
        times = ((np.arange(sample_count) + 0.5) * step).tolist()
        if step * clip.frame_rate < 1:  # Every frame is sampled, and there may be only one.
            times[0] = 0
        # In a long clip, decoding the frames between samples costs more than the analysis.
        use_key_frames = step > _KEY_FRAME_STEP_SECONDS or (
            sample_count == _MAX_SAMPLES and clip.has_key_frames_every(step)
        )
        frames = clip.iter_key_frames(times) if use_key_frames else clip.iter_frames_at(times)
        frame_faces = _analyse_frames(
            analyser, frames, sample_count, f"Watching {path.name}", progress
        )
        if not frame_faces:
            raise clip.create_decode_error("no frame after the seek", times[0])
        min_gap = min(_MIN_GAP_SECONDS, clip.duration / (3 * max_per_person))
        detections = [detection for faces in frame_faces for detection in faces]
        best_frames = select_best_frames(detections, preference, max_per_person, min_gap)
        coarse = best_frames[: sample_count // 3]
        offset = min(_REFINE_OFFSET_SECONDS, step / 3)
        times = sorted(still.seconds + sign * offset for still in coarse for sign in (-1, 1))
        frame_faces = _analyse_frames(
            analyser, clip.iter_frames_at(times), len(times), "Looking closer", progress
        )
    sampled_times = {detection.seconds for detection in detections}
    detections += [
        item for faces in frame_faces for item in faces if item.seconds not in sampled_times
    ]
    if not (stills := select_best_frames(detections, preference, max_per_person, min_gap)):
        raise UserError(
            f"No adult’s face was found in {path.name}.",
            "Choose a video in which an adult faces the camera.",
        )
    return stills


def save_stills(
    path: Path, times: Sequence[float], directory: Path, progress: Progress = no_progress
) -> list[Path]:
    """Save the frames at `times` (seconds) in `directory`, and return their paths.

    Each is a full-size JPEG dated with its local time of capture. Never overwrites a file.
    """
    saved = []
    with Clip(path) as clip:
        for time in track_progress(list(dict.fromkeys(times)), "Saving stills", progress):
            frame = clip.get_frame(time)
            recorded_at = clip.capture_time + timedelta(seconds=frame.timestamp)
            credits = encode.Credits(
                capture_date=recorded_at.strftime(_EXIF_DATE_FORMAT),
                utc_offset=recorded_at.strftime("%:z"),
            )
            jpeg = encode.encode_jpeg(frame.decode_pixels(), credits)
            minutes, seconds = divmod(frame.timestamp, 60)
            name = f"{path.stem}-{minutes:02.0f}m{seconds:06.3f}s.jpg"
            saved.append(write_unique_file(jpeg, directory / name))
            with suppress(OSError):  # Network shares and memory cards may not support timestamps.
                os.utime(saved[-1], (recorded_at.timestamp(),) * 2)
    return saved


def _analyse_frames(
    analyser: FrameAnalyser,
    frames: Iterable[Frame],
    frame_count: int,
    stage: str,
    progress: Progress,
) -> list[list[FrameFace]]:
    frame_faces: list[list[FrameFace]] = []
    progress(stage, 0, frame_count)
    with closing(map_unordered(analyser, frames, _MAX_PENDING_FRAMES)) as results:
        for faces in results:
            frame_faces.append(faces)
            progress(stage, len(frame_faces), frame_count)
    return frame_faces
