"""Run the whole ranking pipeline on files and directories."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from beautydesk.actions.source_directories import unmark_forgotten
from beautydesk.actions.train import load_or_train_taste
from beautydesk.actions.train_moment import train_moment_preference
from beautydesk.analysis.exclusions import filter_snapshot
from beautydesk.analysis.feature_kinds import get_feature_kind
from beautydesk.culling.exclusion_rules import Exclusion
from beautydesk.exchange.results import RankedFace
from beautydesk.faces.face import create_placeholder_face
from beautydesk.library.records import Snapshot
from beautydesk.photos.find import AnyPath, SkippedFile
from beautydesk.photos.identity import Identity
from beautydesk.ranking.best import filter_scored
from beautydesk.ranking.pipeline import rank_directory
from beautydesk.ranking.scores import PreferenceModels
from beautydesk.ranking.state import RankingState
from beautydesk.util.progress import Progress, no_progress
from beautydesk.workspace import Workspace


@dataclass(frozen=True)
class Ranking:
    results: list[RankedFace]
    skipped: list[SkippedFile]
    exclusions: list[Exclusion]
    unscored: list[RankedFace]
    """One placeholder per readable photo that is absent from `results`."""
    state: RankingState = field(compare=False)


def rank_photos(
    workspace: Workspace,
    snapshot: Snapshot,
    paths: Sequence[AnyPath],
    all_faces: bool = False,
    progress: Progress = no_progress,
    by_moment: bool = False,
    include_others: bool = False,
) -> Ranking:
    """Scan `paths` and return their faces, best first.

    `include_others` lists a photo's other prominent faces as well as its subject.
    """
    snapshot = filter_snapshot(workspace, snapshot, progress)
    models = PreferenceModels(
        load_or_train_taste(workspace, snapshot, progress),
        train_moment_preference(workspace, snapshot, progress),
        get_feature_kind(snapshot.profile).extractor,
    )
    unmark_forgotten(workspace, paths)
    (update,) = rank_directory(
        workspace, snapshot, paths, lambda: models, all_faces, progress, yields_partial=False
    )
    # The scan may have carried flags over to photos that were edited.
    flags = workspace.library.load_snapshot(snapshot.profile).decisions.flags
    ranking_state = update.state.apply_decisions(replace(snapshot.decisions, flags=flags))
    table = ranking_state.table
    dismissed = table.faces[~ranking_state.active_mask & table.is_subject]
    skipped = update.skipped + [
        SkippedFile(face.path, f"face {face.number} is set aside") for face in dismissed
    ]
    listed = ranking_state.active_mask if include_others else ranking_state.subject_mask
    all_results = ranking_state.build_results(listed, by_moment)
    results = filter_scored(all_results)
    unscored = all_results[len(results) :]
    last_stack = max((result.stack for result in all_results), default=0)
    listed_paths = {result.face.path for result in all_results}
    for face in {face.path: face for face in dismissed if face.path not in listed_paths}.values():
        placeholder = create_placeholder_face(Identity(face.digest, face.orientation), face.path)
        last_stack = last_stack + 1
        unscored.append(RankedFace(placeholder, 0, stack=last_stack, flag=flags.get(face.digest)))
    return Ranking(results, sorted(skipped), update.exclusions, unscored, ranking_state)
