"""Plan an export of ranked photos and carry it out, for both front ends."""

import itertools
import os
from collections import defaultdict
from collections.abc import Sequence, Set
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from beautydesk.exchange.copies import CopyReport, copy_photos, normalise_name
from beautydesk.exchange.earlier_copies import CopyRecogniser
from beautydesk.exchange.person_directories import (
    OTHER_PHOTOS_DIRECTORY,
    Assignment,
    assign_directories,
    parse_person_number,
)
from beautydesk.exchange.results import RankedFace
from beautydesk.exchange.shared_copies import get_copy_name, parse_shared_name, save_shared_copies
from beautydesk.faces.face import Face
from beautydesk.photos.find import SkippedFile
from beautydesk.photos.sharing import Shape
from beautydesk.ranking.best import collapse_brackets
from beautydesk.ranking.persons import PersonSummary, summarise_persons
from beautydesk.ranking.state import RankingState
from beautydesk.util.errors import UserError
from beautydesk.util.locks import hold_lock
from beautydesk.util.progress import Progress, no_progress
from beautydesk.util.skip_reasons import format_os_error
from beautydesk.util.storage import translate_write_errors


class ExportOptions(NamedTuple):
    destination: Path | None = None
    """None plans for an empty directory, until the user has chosen one."""
    shape: Shape | None = None
    """None copies the originals."""
    is_per_person: bool = False
    write_stars: bool = False


class ExportGroup(NamedTuple):
    """The photos that go into one directory."""

    directory_name: str
    """Relative to the destination, and "" unless the export is per person."""
    person: PersonSummary | None
    results: list[RankedFace]
    existing_faces: Set[Face]
    """The faces in `results` whose copy is in the directory already."""
    former_name: str = ""
    """The directory's current name, if the export renames it to `directory_name`."""

    @property
    def current_name(self) -> str:
        return self.former_name or self.directory_name

    @property
    def new_count(self) -> int:
        return len(self.results) - len(self.existing_faces)


@dataclass(frozen=True)
class ExportPlan:
    options: ExportOptions
    groups: list[ExportGroup]

    def renumber_persons(self, results: Sequence[RankedFace]) -> list[RankedFace]:
        """Return the planned `results` with `person` N for those that go into "Person N"."""
        numbers = [parse_person_number(group.directory_name) for group in self.groups]
        unused_numbers = itertools.filterfalse(set(numbers).__contains__, itertools.count(1))
        number_by_face: dict[Face, int] = {}
        for group, number in zip(self.groups, numbers, strict=True):
            if group.person:
                faces = (result.face for result in group.results)
                number_by_face |= dict.fromkeys(faces, number or next(unused_numbers))
        return [
            item._replace(person=number_by_face.get(item.face, item.person)) for item in results
        ]


def lock_export(options: ExportOptions, progress: Progress) -> AbstractContextManager[None]:
    """Return a reentrant lock under which no other export assigns directories to persons."""
    if not options.is_per_person:
        return nullcontext()
    return hold_lock("export", "Waiting for another export to finish", progress)


class Exporter:
    """Plans and runs exports from one ranking. It reads files, so use it on a worker thread."""

    def __init__(self, ranking_state: RankingState) -> None:
        self._state = ranking_state

    def build_plan(
        self,
        results: Sequence[RankedFace],
        options: ExportOptions,
        progress: Progress = no_progress,
    ) -> ExportPlan:
        """Return which of `results` go into which directory, and which are there already.

        Only the best frame of an exposure bracket gets a small or square copy.
        """
        results_by_person: dict[int | None, list[RankedFace]] = defaultdict(list)
        for result in collapse_brackets(results) if options.shape else results:
            face = result.selected_with or result.face
            person_id = self._person_ids.get(face) if options.is_per_person else None
            results_by_person[person_id].append(result)
        groups = []
        with translate_write_errors(options.destination or Path()):
            for person, (name, former_name) in self._assign_directories(
                results_by_person.keys(), options, progress
            ):
                group_results = results_by_person[person.person_id if person else None]
                if not (person and options.shape is Shape.SQUARE):
                    group_results = _remove_repeated_paths(group_results)
                directory = options.destination and options.destination / (former_name or name)
                existing = self._find_existing(group_results, directory, options.shape, progress)
                groups.append(ExportGroup(name, person, group_results, existing, former_name))
        return ExportPlan(options, groups)

    def run_plan(
        self,
        plan: ExportPlan,
        progress: Progress = no_progress,
        omitted_names: Set[str] = frozenset(),
    ) -> CopyReport:
        """Copy the groups of `plan`, except those whose directories are in `omitted_names`.

        Raises `UserError`, before copying, if a directory has gone to another person meanwhile.
        """
        options, report = plan.options, CopyReport()
        assert options.destination
        with lock_export(options, progress):
            results = [result for group in plan.groups for result in group.results]
            groups = self.build_plan(results, options, progress).groups
            if _list_names(groups) != _list_names(plan.groups):
                raise UserError(
                    f"The folders in {options.destination} have changed since the preview,"
                    " so nothing was copied. Export again."
                )
            groups = [group for group in groups if group.directory_name not in omitted_names]
            for group in groups:
                directory = options.destination / group.current_name
                report += _copy_group(group, directory, options, progress)
            # Last, because a ranked photo may itself be in one of these directories.
            for group in groups:
                if group.former_name:
                    report += _rename_directory(group, options.destination)
        return report

    @cached_property
    def _recogniser(self) -> CopyRecogniser:
        return CopyRecogniser(self._state.table.faces.tolist())

    @cached_property
    def _source_directories(self) -> set[str]:
        directories = {os.path.dirname(face.path) for face in self._state.table.faces}
        return set(map(os.path.realpath, directories))

    @cached_property
    def _persons(self) -> list[PersonSummary]:
        return summarise_persons(self._state)

    @cached_property
    def _person_ids(self) -> dict[Face, int]:
        """The person id of each detected face, including the dismissed ones."""
        table = self._state.table
        person_ids = self._state.person_ids[table.is_scored].tolist()
        return dict(zip(table.faces[table.is_scored], person_ids, strict=True))

    @cached_property
    def _bracket_faces(self) -> dict[Face, list[Face]]:
        """For each face in an exposure bracket, the faces in all of its frames."""
        table = self._state.table[self._state.table.brackets > 0]
        faces_by_bracket = defaultdict(list)
        for face, bracket in zip(table.faces, table.brackets.tolist(), strict=True):
            faces_by_bracket[bracket].append(face)
        return {face: faces for faces in faces_by_bracket.values() for face in faces}

    def _assign_directories(
        self, person_ids: Set[int | None], options: ExportOptions, progress: Progress
    ) -> list[tuple[PersonSummary | None, Assignment]]:
        """Return the person and the directory of each group, in display order."""

        def find_persons(paths: Sequence[str]) -> dict[str, set[int]]:
            progress("Looking at the earlier copies", 0, 0)
            sources = self._recogniser.find_source_faces(paths, progress).items()
            return {path: self._get_owner_ids(path, faces) for path, faces in sources if faces}

        if not options.is_per_person:
            return [(None, Assignment(""))]
        persons = [person for person in self._persons if person.person_id in person_ids]
        names = {person.person_id: person.name for person in persons}
        assigned = assign_directories(
            names, options.destination, find_persons, self._source_directories
        )
        unscored = [(None, Assignment(OTHER_PHOTOS_DIRECTORY))] if None in person_ids else []
        return [*((person, assigned[person.person_id]) for person in persons), *unscored]

    def _get_owner_ids(self, path: str, faces: Sequence[Face]) -> set[int]:
        """Return the persons whose export could have written `path`, a copy for `faces`."""
        if not parse_shared_name(path):
            faces = [other for face in faces for other in self._bracket_faces.get(face, [face])]
        return {self._person_ids[face] for face in faces if face.is_detected}

    def _find_existing(
        self,
        results: Sequence[RankedFace],
        directory: Path | None,
        shape: Shape | None,
        progress: Progress,
    ) -> set[Face]:
        """Return the faces in `results` that need no new file in `directory`."""
        paths_by_name = defaultdict(list)
        for path in directory.iterdir() if directory and directory.is_dir() else ():
            paths_by_name[normalise_name(path.name)].append(os.fspath(path))
        names = {item.face: normalise_name(get_copy_name(item.face, shape)) for item in results}
        candidates = [path for name in set(names.values()) for path in paths_by_name[name]]
        faces_by_path = self._recogniser.find_source_faces(candidates, progress)
        existing, planned_copies = set(), set()
        for face, name in names.items():
            copy_key = name, face.key if shape is Shape.SQUARE else face.digest
            sources = (faces_by_path[path] for path in paths_by_name[name])
            if copy_key in planned_copies or any(face in faces for faces in sources):
                existing.add(face)
            planned_copies.add(copy_key)
        return existing


def _remove_repeated_paths(results: Sequence[RankedFace]) -> list[RankedFace]:
    first_by_path: dict[str, RankedFace] = {}
    for result in results:
        first_by_path.setdefault(result.face.path, result)
    return list(first_by_path.values())


def _list_names(groups: Sequence[ExportGroup]) -> list[tuple[str, str]]:
    return [(group.current_name, group.directory_name) for group in groups]


def _rename_directory(group: ExportGroup, destination: Path) -> CopyReport:
    """Give the directory of `group` its new name. A rename cannot replace one that has files."""
    directory = destination / group.former_name
    try:
        directory.rename(destination / group.directory_name)
    except OSError as error:
        note = f"not renamed to “{group.directory_name}”: {format_os_error(error)}"
        return CopyReport(notes=[SkippedFile(os.fspath(directory), note)])
    return CopyReport(renames=[(group.former_name, group.directory_name)])


def _copy_group(
    group: ExportGroup, directory: Path, options: ExportOptions, progress: Progress
) -> CopyReport:
    if not options.shape:  # An existing copy may still lack its RAW file, sidecars or stars.
        return copy_photos(group.results, directory, progress, options.write_stars)
    new_results = [result for result in group.results if result.face not in group.existing_faces]
    report = save_shared_copies(new_results, directory, progress, shape=options.shape)
    return report + CopyReport(existing_count=len(group.existing_faces))
