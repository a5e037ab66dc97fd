"""Analyse the faces in a clip's frame as Rank analyses those in a photo, without caching."""

from typing import NamedTuple

import numpy as np

from beautydesk.analysis.extraction import SIGLIP
from beautydesk.culling import flaws, metric_records, subject
from beautydesk.culling.measure import measure_face
from beautydesk.faces import cutout, locate
from beautydesk.faces.face import Face, create_face
from beautydesk.faces.landmarks import Landmarks
from beautydesk.models.runtime import Models
from beautydesk.util.arrays import Array
from beautydesk.util.progress import Progress
from beautydesk.video.frame import Frame


class FrameFace(NamedTuple):
    """The analysis of one face in one frame."""

    seconds: float
    face: Face
    landmarks: Landmarks
    embedding: Array
    pixel_metrics: np.void
    embedding_metrics: np.void
    """Records of `PIXEL_METRICS` and `EMBEDDING_METRICS` respectively."""
    severities: Array


class FrameAnalyser:
    """Detects and measures the faces in frames. Thread-safe."""

    def __init__(self, models: Models, progress: Progress, all_faces: bool = False) -> None:
        self._all_faces = all_faces
        self._detect = models.load_detector(progress)
        self._extract_features = SIGLIP.load(models, progress)

    def __call__(self, frame: Frame) -> list[FrameFace]:
        """Return the prominent faces in `frame`, or all of them if `all_faces`."""
        detections = locate.locate_faces(frame, self._detect, self._all_faces)
        if detections and not self._all_faces:
            min_size = subject.compute_min_prominent_size(detections[0].size, largest_blur=0)
            largest = detections[: subject.MAX_PROMINENT_FACES]
            detections = [detection for detection in largest if detection.size >= min_size]
        frame_faces = []
        for centre, size, points, _ in detections:
            crop, pixels = cutout.crop_face(frame, points), cutout.decode_source(frame, points)
            face = create_face("", 1, centre, size, points, "")
            embedding, landmarks, eye_closures = self._extract_features(crop, face)
            assert landmarks
            packed = measure_face(
                pixels, cutout.to_pixel_coordinates(points, pixels), crop, capture_time=None
            )
            pixel_metrics = np.frombuffer(packed, metric_records.PIXEL_METRICS)
            embedding_metrics = metric_records.compute_embedding_metrics(
                embedding[None], np.array([eye_closures])
            )
            (severities,) = flaws.compute_severities(pixel_metrics, embedding_metrics)
            frame_faces.append(
                FrameFace(
                    frame.timestamp,
                    face,
                    landmarks,
                    embedding,
                    pixel_metrics[0],
                    embedding_metrics[0],
                    severities,
                )
            )
        return frame_faces
