"""The sorting state of one open profile."""

import itertools
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from beautydesk.actions.choose_next import SELECTION_BATCH_SIZE
from beautydesk.analysis.exclusions import filter_active_exclusions
from beautydesk.culling.exclusion_rules import Exclusion
from beautydesk.faces.face import Face
from beautydesk.library.records import BookmarkValues, DecidedFace, Profile, Snapshot
from beautydesk.library.store import ProfileStatus, WriteResult
from beautydesk.sorting.decisions import DISMISSED, SKIPPED, Change
from beautydesk.util.errors import CacheMissError, UserError
from beautydesk.workspace import Workspace


class Session:
    """An open profile. Stores each decision before acknowledging it. Not thread-safe."""

    snapshot: Snapshot
    status: ProfileStatus

    def __init__(self, workspace: Workspace, profile: Profile) -> None:
        self.workspace, self.profile = workspace, profile
        self.faces: dict[str, Face] = {}
        """Every registered face, by key."""
        self.pool: dict[str, None] = {}
        """The keys of the faces in the profile's directories, in discovery order."""
        self.exclusions: dict[str, Exclusion] = {}
        """The exclusions of binned and pooled faces, by face key."""
        self.bookmark = workspace.library.load_bookmark(profile)
        self.queue: list[str] = list(self.bookmark.get("line", []))
        """Face keys in display order, including those already decided."""
        self.reload_snapshot()

    def mark_opened(self) -> None:
        with suppress(UserError):  # Viewing must still work on a read-only disk.
            self.workspace.library.mark_opened(self.profile)

    def get_faces(self, keys: Iterable[str]) -> list[Face]:
        return [self.faces[key] for key in keys]

    def register_faces(self, faces: Iterable[Face]) -> None:
        """Register `faces`, so that later changes can refer to them."""
        self.faces.update({face.key: face for face in faces})

    def add_to_pool(self, faces: Iterable[Face]) -> None:
        for face in faces:
            self.faces[face.key] = face
            self.pool[face.key] = None

    def clear_pool(self) -> None:
        self.pool.clear()
        self.exclusions = {
            key: value
            for key, value in self.exclusions.items()
            if key in self.snapshot.faces_by_key
        }

    def add_exclusions(self, exclusions: Iterable[Exclusion]) -> None:
        self.exclusions.update({exclusion.face.key: exclusion for exclusion in exclusions})
        self.snapshot = self.snapshot.exclude_faces(self.exclusions)

    def get_active_exclusions(self) -> list[Exclusion]:
        """Return the exclusions that are not overruled and whose face is not dismissed."""
        decisions = self.snapshot.decisions
        exclusions = filter_active_exclusions(self.exclusions.values(), decisions)
        return [
            exclusion
            for exclusion in exclusions
            if decisions.get_bin(exclusion.face.key) != DISMISSED
        ]

    def get_undecided_keys(self) -> list[str]:
        return list(filter(self._is_sortable, self.pool))

    def get_next_keys(self, count: int) -> list[str]:
        """Return up to `count` keys to sort: from `queue`, then `pool`, then the skipped."""
        sortable = filter(self._is_sortable, itertools.chain(self.queue, self.pool))
        keys = dict.fromkeys(itertools.islice(sortable, 2 * count))
        return [*keys, *self.snapshot.decisions.get_keys_in_bin(SKIPPED)][:count]

    def apply_change(self, change: Change) -> None:
        if change:
            self._apply_written(
                self.workspace.library.write_change(
                    self.profile, change, self._collect_decided_faces(change)
                )
            )

    def undo_change(self) -> Change | None:
        return self._replay_history(redo=False)

    def redo_change(self) -> Change | None:
        return self._replay_history(redo=True)

    def update_bookmark(self, notes: BookmarkValues) -> None:
        """Merge `notes` into the stored bookmark, which the next launch restores."""
        if (bookmark := self.bookmark | notes) != self.bookmark:
            self.workspace.library.update_bookmark(self.profile, notes)
            self.bookmark = bookmark

    def reload_if_stale(self) -> bool:
        """Load writes by other windows and commands. Return whether the revision changed."""
        self.status = self.workspace.library.get_status(self.profile)
        if is_stale := self.status.revision != self.snapshot.revision:
            self.reload_snapshot()
        return is_stale

    def reload_snapshot(self) -> None:
        snapshot = self.workspace.library.load_snapshot(self.profile)
        self.snapshot = snapshot.exclude_faces(self.exclusions)
        self.status = self.workspace.library.get_status(self.profile)
        self.faces = {**self.snapshot.faces_by_key, **self.faces}

    def _is_sortable(self, key: str) -> bool:
        decisions = self.snapshot.decisions
        allowed = key not in self.exclusions or key in decisions.adults
        return key in self.pool and allowed and key not in decisions.placements

    def _collect_decided_faces(self, change: Change) -> list[DecidedFace]:
        """Return the faces that `change` refers to, with their crops.

        A crop is required only for a face that will be displayed again or used for training.
        """
        bins = {key: placement.bin for key, placement in change.placements.items() if placement}
        compared = {key for pair in change.photo_comparisons for key in pair}
        crops = self.workspace.get_crops([*bins, *compared])
        if compared.union(key for key, bin in bins.items() if bin != DISMISSED) - crops.keys():
            raise CacheMissError
        keys = {*bins, *compared, *change.adults, *change.labels, *change.subjects}
        keys.update(*change.distinct_pairs)
        return [DecidedFace(self.faces[key], crops.get(key)) for key in keys]

    def _replay_history(self, redo: bool) -> Change | None:
        written = self.workspace.library.replay_step(self.profile, redo)
        if written is None:
            self.reload_if_stale()
            return None
        self._apply_written(written)
        return written.change

    def _apply_written(self, written: WriteResult) -> None:
        old, change = self.snapshot, written.change
        if written.old_revision == old.revision and change.face_keys <= self.faces.keys():
            faces_by_key = {
                **old.faces_by_key,
                **{key: self.faces[key] for key in change.face_keys},
            }
            decisions = old.decisions.apply_change(change).exclude_faces(self.exclusions)
            self.snapshot = replace(
                old, decisions=decisions, revision=written.new_revision, faces_by_key=faces_by_key
            )
            self.status = self.workspace.library.get_status(self.profile)
        else:
            self.reload_snapshot()
        # A face whose placement is undone moves to the front of the queue.
        restored = [key for key, placement in change.placements.items() if placement is None]
        self.queue = list(dict.fromkeys([*restored[:SELECTION_BATCH_SIZE], *self.queue]))
