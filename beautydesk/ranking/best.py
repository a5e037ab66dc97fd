"""Select the best results of a ranking. Inputs and outputs are ordered best first."""

import os
from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass
from pathlib import Path

from beautydesk.exchange.results import RankedFace
from beautydesk.exchange.shared_copies import parse_shared_name
from beautydesk.faces.face import Face
from beautydesk.library.locations import DirectoryMatcher
from beautydesk.sorting.decisions import Flag

_VARIETY_BONUS = 0.5  # In score points.
_FLAG_ORDER = {Flag.PICK: 0, None: 1, Flag.REJECT: 2}


@dataclass(frozen=True)
class ExportSelection:
    """Which of a ranking's results are exported. By default, all of them are."""

    count: int | None = None
    count_per_person: int | None = None
    drops_rejects: bool = False
    """A `count` or a `count_per_person` drops them in any case."""
    one_per_stack: bool = False
    """With a `count_per_person`, one for each person in the stack."""
    one_per_photo: bool = False
    varied: bool = False
    appends_unscored: bool = True
    """If False, only the picked ones of the unscored photos are kept, and count towards `count`."""
    omitted_paths: Set[str] = frozenset()
    """Exact copies of these photos are omitted too."""
    destination: Path | None = None
    """Earlier copies in this directory are omitted."""


def select_for_export(
    results: Sequence[RankedFace], selection: ExportSelection, unlisted: Sequence[RankedFace] = ()
) -> list[RankedFace]:
    """Return the `results` that `selection` describes, with the unscored photos last.

    An exposure bracket counts as one photo and is selected whole, including its frames in
    `unlisted`, but without its rejects.
    """
    candidates = _remove_omitted([*results, *unlisted], selection)
    unlisted_faces = {result.face for result in unlisted}
    results = [result for result in candidates if result.face not in unlisted_faces]
    if not (selection.count or selection.count_per_person or selection.one_per_stack):
        return _select_photos(results, selection)
    selected = _select_photos(collapse_brackets(results), selection)
    return _expand_brackets(selected, candidates, per_person=bool(selection.count_per_person))


def _remove_omitted(results: Sequence[RankedFace], selection: ExportSelection) -> list[RankedFace]:
    omitted = {item.face.digest for item in results if item.face.path in selection.omitted_paths}
    results = [result for result in results if result.face.digest not in omitted]
    return exclude_copies(results, selection.destination) if selection.destination else results


def _select_photos(results: Sequence[RankedFace], selection: ExportSelection) -> list[RankedFace]:
    if selection.one_per_stack:
        groups = group_by_person(results).values() if selection.count_per_person else [results]
        best_takes = [result for group in groups for result in select_best_per_stack(group)]
        results = _filter_results(results, best_takes)
    selected = filter_scored(results)
    unscored = [result for result in results if not result.face.is_detected]
    if selection.count_per_person:
        selected = select_best_per_person(selected, selection.count_per_person, selection.varied)
    if not selection.appends_unscored:
        selected += [result for result in unscored if result.flag is Flag.PICK]
        unscored = []
    if selection.count or selection.drops_rejects:
        selected = select_best(selected, selection.count, selection.varied)
        unscored = select_best(unscored, None)
    if selection.one_per_photo:
        selected = _select_first_per_photo(selected)
    return selected + unscored


def select_best(
    results: Sequence[RankedFace], count: int | None, varied: bool = False
) -> list[RankedFace]:
    """Return the best `count` results: picks first, no rejects, and exact copies only once.

    If `varied`, the moment score orders each stack, and a nearly as good result from another stack
    precedes a second one from the same stack.
    """
    eligible = [result for result in results if result.flag is not Flag.REJECT]
    if count is None:
        return eligible
    candidates = _sort_picks_first(_remove_duplicates(eligible))
    return _filter_results(
        results, _select_varied(candidates, count) if varied else candidates[:count]
    )


def select_best_per_person(
    results: Sequence[RankedFace], count: int, varied: bool = False
) -> list[RankedFace]:
    """Return each person's best `count` results by moment score. A collage counts once."""
    by_moment = sorted(filter_scored(results), key=lambda result: -result.moment)
    selected = [
        result
        for person_results in group_by_person(by_moment).values()
        for result in select_best(
            [
                entry._replace(sort_score=entry.moment)
                for entry in _select_first_per_photo(person_results)
            ],
            count,
            varied,
        )
    ]
    return _filter_results(results, selected)


def filter_scored(results: Sequence[RankedFace]) -> list[RankedFace]:
    """Return the `results` that have a scored face."""
    return [result for result in results if result.face.is_detected]


def group_by_person(results: Sequence[RankedFace]) -> dict[int, list[RankedFace]]:
    """Group `results` by person number. Unscored photos are under key 0."""
    results_by_person = defaultdict(list)
    for result in results:
        results_by_person[result.person if result.face.is_detected else 0].append(result)
    return results_by_person


def select_best_per_stack(results: Sequence[RankedFace]) -> list[RankedFace]:
    """Return each stack's pick, or else its non-rejected result with the best moment score."""
    return _filter_results(
        results,
        [
            stack_results[0]
            for stack_results in _group_by_stack(_remove_duplicates(results)).values()
        ],
    )


def exclude_copies(results: Sequence[RankedFace], directory: Path) -> list[RankedFace]:
    """Omit the `results` under `directory` that are exact, small or square copies of the others."""
    is_in_directory = DirectoryMatcher(os.path.abspath(directory)).contains_file
    outside = [result.face for result in results if not is_in_directory(result.face.path)]
    digests = {face.digest for face in outside}
    stems = {os.path.splitext(os.path.basename(face.path))[0] for face in outside}

    def is_copy(face: Face) -> bool:
        shared_name = parse_shared_name(face.path)
        return face.digest in digests or bool(shared_name and shared_name[0] in stems)

    return [
        result
        for result in results
        if not (is_in_directory(result.face.path) and is_copy(result.face))
    ]


def collapse_brackets(results: Sequence[RankedFace]) -> list[RankedFace]:
    """Keep only one frame of each bracket: a pick, or else the one with the best moment score."""
    frames = sorted((item for item in results if item.bracket), key=lambda item: -item.moment)
    best_digests = {item.bracket: item.face.digest for item in reversed(_sort_picks_first(frames))}
    return [
        result
        for result in results
        if not result.bracket or result.face.digest == best_digests[result.bracket]
    ]


def _expand_brackets(
    selected: list[RankedFace], candidates: Sequence[RankedFace], per_person: bool
) -> list[RankedFace]:
    """Return `selected` and the other frames of its brackets, in the order of `candidates`.

    If `per_person`, a frame is added for each person, who may be unrecognisable in it.
    """
    frames_by_bracket = defaultdict(list)
    for frame in _remove_duplicates([item for item in candidates if item.bracket]):
        if frame.flag is not Flag.REJECT:
            frames_by_bracket[frame.bracket].append(frame)
    added: dict[tuple[str, int], RankedFace] = {}
    for result in selected:
        frames = frames_by_bracket[result.bracket]
        for frame in sorted(frames, key=lambda frame: frame.person != result.person):
            if frame.face.digest != result.face.digest:
                person = result.person if per_person else frame.person
                added.setdefault(
                    (frame.face.digest, person if per_person else 0),
                    frame._replace(person=person, selected_with=result.face),
                )
    if not added:
        return selected
    indices = {result.face: index for index, result in enumerate(candidates)}
    return sorted([*selected, *added.values()], key=lambda result: indices[result.face])


def _group_by_stack(results: Sequence[RankedFace]) -> dict[int, list[RankedFace]]:
    """Group `results` by stack, each ordered by flag and then by moment score."""
    stacks = defaultdict(list)
    for result in _sort_picks_first(sorted(results, key=lambda result: -result.moment)):
        stacks[result.stack].append(result)
    return stacks


def _select_varied(candidates: Sequence[RankedFace], count: int) -> list[RankedFace]:
    selected = [result for result in candidates if result.flag is Flag.PICK][:count]
    used_stacks = {result.stack for result in selected}
    scored_results: list[tuple[float, RankedFace]] = []
    for stack, stack_results in _group_by_stack(
        [candidate for candidate in candidates if candidate.flag is None]
    ).items():
        # Reassign the stack's sort scores to its results in order of moment score.
        sort_scores = sorted((member.sort_score for member in stack_results), reverse=True)
        if stack not in used_stacks:
            sort_scores[0] += _VARIETY_BONUS
        scored_results += zip(sort_scores, stack_results, strict=True)
    scored_results.sort(key=lambda pair: -pair[0])
    return selected + [member for _, member in scored_results[: count - len(selected)]]


def _select_first_per_photo(results: Sequence[RankedFace]) -> list[RankedFace]:
    first_by_path = {result.face.path: result for result in reversed(results)}
    return _filter_results(results, list(first_by_path.values()))


def _remove_duplicates(results: Sequence[RankedFace]) -> list[RankedFace]:
    """Keep only the result with the shortest path among exact copies."""
    result_by_key: dict[str, RankedFace] = {}
    for result in sorted(results, key=lambda result: len(result.face.path)):
        result_by_key.setdefault(result.face.key, result)
    return _filter_results(results, list(result_by_key.values()))


def _sort_picks_first(results: Sequence[RankedFace]) -> list[RankedFace]:
    return sorted(results, key=lambda result: _FLAG_ORDER[result.flag])


def _filter_results(
    results: Sequence[RankedFace], selected: Sequence[RankedFace]
) -> list[RankedFace]:
    faces = {result.face for result in selected}
    return [result for result in results if result.face in faces]
