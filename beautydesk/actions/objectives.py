"""Objective functions for a morph: the profile's taste, or the 2010 paper's network."""

import functools
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from beautydesk.actions.evaluate import load_regressor_images, require_enough_faces
from beautydesk.actions.train import load_or_train_taste
from beautydesk.analysis.exclusions import filter_snapshot
from beautydesk.analysis.extraction import pack_features, unpack_features
from beautydesk.analysis.face_source import FaceSource
from beautydesk.analysis.feature_kinds import get_feature_kind
from beautydesk.analysis.neighbours import find_neighbour_outlines
from beautydesk.faces import align, landmarker
from beautydesk.faces.landmarks import Landmarks
from beautydesk.features import siglip, views
from beautydesk.library.records import Snapshot
from beautydesk.models.runtime import Models
from beautydesk.morph.face_model import load_face_model
from beautydesk.morph.fields import MorphMode
from beautydesk.morph.guidance import NO_TARGETS, Guidance, TraitTargets, derive_guidance
from beautydesk.morph.mouth_cover import is_mouth_covered
from beautydesk.morph.obstacles import DetectedObstacles
from beautydesk.taste.taste import Taste
from beautydesk.util.errors import UserError
from beautydesk.util.progress import Progress, no_progress
from beautydesk.workspace import Workspace

if TYPE_CHECKING:
    from torch import Tensor

    from beautydesk.morph.descent import ScoreGradient

_ENCODING_CACHE_SIZE = 16  # The taste and its guides score the same crops.


class InitialState(NamedTuple):
    """The analysis of a face before it is morphed."""

    score: float
    landmarks: Landmarks
    obstacles: DetectedObstacles
    is_mouth_covered: bool = False


class Guide(NamedTuple):
    """The function that a descent maximises, with its gradient. See `morph.guidance`."""

    score_crop: Callable[[bytes], float]
    compute_gradient: ScoreGradient
    targets: TraitTargets = NO_TARGETS
    is_retouch: bool = False
    """Whether the morph moves in `RetouchSpace`, which ignores the gradient."""


@dataclass(frozen=True)
class Objective:
    """The score that is displayed, and the guide of the descent in each mode."""

    analyse_face: Callable[[FaceSource], InitialState]
    score_crop: Callable[[bytes], float]
    """Takes a packed crop."""
    guides: Mapping[MorphMode, Guide]


@dataclass(frozen=True)
class TasteObjective(Objective):
    """An objective on the vision model. Its variants share its score and its encoding cache."""

    build_guide: Callable[[Guidance], Guide]

    def follow_taste(self, taste: Taste) -> Objective:
        """Return the variant whose natural morphs are guided by `taste`."""
        return replace(self, guides={MorphMode.NATURAL: self.build_guide(derive_guidance(taste))})

    def restrict_to_retouching(self) -> Objective:
        """Return the variant whose natural morphs change only skin and light."""
        guide = self.guides[MorphMode.NATURAL]._replace(is_retouch=True)
        return replace(self, guides={MorphMode.NATURAL: guide})


def build_profile_objective(
    workspace: Workspace, snapshot: Snapshot, progress: Progress = no_progress
) -> TasteObjective:
    """Return the objective for the profile's taste, which requires the vision model."""
    if not get_feature_kind(snapshot.profile).uses_vision_model:
        raise UserError(
            "Natural morphs need the vision model, but the profile"
            f" “{snapshot.profile.name}” uses the classic features."
        )
    return build_taste_objective(
        load_or_train_taste(workspace, snapshot, progress), workspace.models, progress
    )


def build_taste_objective(
    taste: Taste, models: Models, progress: Progress = no_progress
) -> TasteObjective:
    """Return the objective that scores with `taste` and is guided by it."""
    encode, detect = models.load_encoder(progress), models.load_detector(progress)

    @functools.lru_cache(_ENCODING_CACHE_SIZE)
    def encode_jpeg(jpeg: bytes) -> siglip.Encoding:
        return siglip.encode_crop(align.unpack_crop(jpeg), encode)

    def build_guide(guidance: Guidance) -> Guide:
        def score_crop(jpeg: bytes) -> float:
            features = unpack_features([pack_features(encode_jpeg(jpeg).embedding)])
            return float(guidance.taste.compute_scores(features)[0])

        def compute_gradient(crops: Tensor) -> Tensor:
            from beautydesk.morph.gradients import build_siglip_gradient

            return models.run_with_network(
                lambda network: build_siglip_gradient(network, guidance.taste)(crops)
            )

        return Guide(score_crop, compute_gradient, guidance.targets)

    # The per-pixel mode is the paper's method, which descends the score itself.
    direct_guide = build_guide(Guidance(taste))

    def analyse_face(source: FaceSource) -> InitialState:
        with ThreadPoolExecutor(1) as executor:
            neighbours = executor.submit(find_neighbour_outlines, source, detect)
            embedding, tokens = encode_jpeg(source.jpeg)
        obstacles = DetectedObstacles.from_embedding(embedding, neighbours.result())
        score = direct_guide.score_crop(source.jpeg)
        landmarks = landmarker.predict_landmarks(tokens)
        return InitialState(score, landmarks, obstacles, is_mouth_covered(tokens, landmarks.points))

    guides = {
        MorphMode.NATURAL: build_guide(derive_guidance(taste)),
        MorphMode.PIXELS: direct_guide,
    }
    return TasteObjective(analyse_face, direct_guide.score_crop, guides, build_guide)


def build_network_objective(
    workspace: Workspace, snapshot: Snapshot, progress: Progress = no_progress
) -> Objective:
    """Train the 2010 paper's multiscale network on the profile, and return its objective."""
    snapshot = filter_snapshot(workspace, snapshot, progress)
    require_enough_faces(snapshot)
    from beautydesk.morph.gradients import build_regressor_gradient
    from beautydesk.taste import paper_2010

    ratings = snapshot.preferences.ratings
    network = paper_2010.train_network(
        "multiscale", load_regressor_images(workspace, snapshot), ratings, progress
    )
    detect = workspace.models.load_detector(progress)

    def score_crop(jpeg: bytes) -> float:
        close_up = views.crop_close_up(align.unpack_crop(jpeg))
        z_score = paper_2010.predict_scores(network, close_up[None])[0]
        return float(ratings.mean() + ratings.std() * z_score)

    def analyse_face(source: FaceSource) -> InitialState:
        # This method does not use the vision model, so it uses the mean landmarks.
        mean_landmarks = Landmarks(load_face_model().shape, confidence=0)
        obstacles = DetectedObstacles(neighbours=find_neighbour_outlines(source, detect))
        return InitialState(score_crop(source.jpeg), mean_landmarks, obstacles)

    guide = Guide(score_crop, build_regressor_gradient(network))
    return Objective(analyse_face, score_crop, dict.fromkeys(MorphMode, guide))
