"""The partial order implied by ratings and answers, stored without an n x n matrix.

Ratings map to integer grades from 1. Each face has a floor and a ceiling: the lower and upper
bounds on its grade. A face is above every face whose ceiling is less than its floor. Only relations
that follow from answers alone are stored per pair.
"""

import heapq
import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from beautydesk.util.arrays import Array


class Answer(NamedTuple):
    first: int
    """The preferred face, unless the two are tied."""
    second: int
    tied: bool


class PartialOrder:
    """An order on the indices of `ratings`. An answer that contradicts earlier ones is ignored."""

    def __init__(self, ratings: Sequence[float | None], answers: Iterable[Answer]) -> None:
        distinct_ratings = sorted({rating for rating in ratings if rating is not None})
        grades_by_rating: dict[float | None, int] = {
            rating: i for i, rating in enumerate(distinct_ratings, start=1)
        }
        self.top_grade = len(distinct_ratings) + 1
        self.floors = [grades_by_rating.get(rating, 0) for rating in ratings]
        self.ceilings = [grades_by_rating.get(rating, self.top_grade) for rating in ratings]
        # For each face with an answer: the faces as good or better, and as good or worse.
        self._upper_sets: dict[int, set[int]] = {}
        self._lower_sets: dict[int, set[int]] = {}
        for first, second, tied in answers:
            if not self.is_comparable(first, second):
                self._add_relation(first, second)
                if tied:
                    self._add_relation(second, first)

    def __len__(self) -> int:
        return len(self.floors)

    def is_at_least(self, first: int, second: int) -> bool:
        """Return whether `first` is known to be at least as good as `second`."""
        return self.floors[first] > self.ceilings[second] or second in self._get_lower_set(first)

    def is_above(self, first: int, second: int) -> bool:
        return self.is_at_least(first, second) and not self.is_at_least(second, first)

    def is_comparable(self, first: int, second: int) -> bool:
        return self.is_at_least(first, second) or self.is_at_least(second, first)

    def get_incomparable_mask(self, face: int) -> Array:
        """Return a boolean mask of the faces whose order relative to `face` is unknown."""
        floors, ceilings = np.array(self.floors), np.array(self.ceilings)
        unknown = (floors <= ceilings[face]) & (floors[face] <= ceilings)
        unknown[list(self._get_upper_set(face) | self._get_lower_set(face))] = False
        return unknown

    @cached_property
    def answered_wins(self) -> list[tuple[int, int]]:
        """(better, worse) for each ordered pair that the grades do not imply."""
        return [
            (face, worse)
            for face, lower_set in self._lower_sets.items()
            for worse in lower_set - self._upper_sets[face]
            if self.floors[face] <= self.ceilings[worse]
        ]

    @cached_property
    def ties(self) -> list[tuple[int, int]]:
        return [
            (face, peer)
            for face in self._upper_sets
            for peer in self._get_tied_faces(face)
            if face < peer
        ]

    @cached_property
    def incomparable_pair_count(self) -> int:
        """The number of pairs whose order is unknown."""
        graded = int(np.searchsorted(np.sort(self.ceilings), self.floors).sum())
        return math.comb(len(self), 2) - graded - len(self.answered_wins) - len(self.ties)

    def compute_ranking(self, priorities: Sequence[int]) -> list[int]:
        """Return a topological order, best first, breaking ties by the lowest of `priorities`."""
        sorter = TopologicalSorter(self._graph)
        sorter.prepare()
        ready: list[tuple[int, int]] = []
        ranking: list[int] = []
        while sorter.is_active():
            for node in sorter.get_ready():
                priority = min(
                    (priorities[face] for face in self._get_node_faces(node)), default=-1
                )
                heapq.heappush(ready, (priority, node))
            _, node = heapq.heappop(ready)
            ranking += sorted(self._get_node_faces(node), key=priorities.__getitem__)
            sorter.done(node)
        return ranking

    def split_levels(self, ranking: Iterable[int]) -> list[list[int]]:
        """Split `ranking` into runs. A face known to be below one in the run starts the next."""
        levels: list[list[int]] = []
        members: set[int] = set()
        highest_floor = math.inf
        for face in ranking:
            strictly_above = self._get_upper_set(face) - self._get_lower_set(face)
            if not members.isdisjoint(strictly_above) or highest_floor > self.ceilings[face]:
                levels.append([])
                members.clear()
                highest_floor = 0
            levels[-1].append(face)
            members.add(face)
            highest_floor = max(highest_floor, self.floors[face])
        return levels

    def find_longest_chain(self) -> list[int]:
        """Return the largest totally ordered set of faces, best first."""
        lengths: dict[int | None, int] = {None: 0}
        parents: dict[int, int | None] = {}
        for node in TopologicalSorter(self._graph).static_order():
            parents[node] = max(self._graph[node], key=lengths.__getitem__, default=None)
            lengths[node] = lengths[parents[node]] + len(self._get_node_faces(node))
        chain: list[int] = []
        last = max(lengths, key=lengths.__getitem__)
        while last is not None:
            chain += self._get_node_faces(last)
            last = parents[last]
        return chain[::-1]

    @cached_property
    def _graph(self) -> dict[int, list[int]]:
        """The predecessors of each node.

        A group of tied faces is one node, numbered as its first face. Node `len(self) + grade`
        contains no face, and follows all faces whose floor exceeds that grade.
        """
        grade_nodes = range(len(self), len(self) + self.top_grade + 1)
        graph = {grade_node: [grade_node + 1] for grade_node in grade_nodes}
        graph[grade_nodes[-1]] = []
        nodes_by_face = [min(self._get_tied_faces(face)) for face in range(len(self))]
        for node in sorted(set(nodes_by_face)):
            graph[node] = [grade_nodes[self.ceilings[node]]]
            if self.floors[node]:
                graph[grade_nodes[self.floors[node] - 1]].append(node)
        for better, worse in self.answered_wins:
            graph[nodes_by_face[worse]].append(nodes_by_face[better])
        return graph

    def _get_node_faces(self, node: int) -> set[int]:
        return self._get_tied_faces(node) if node < len(self) else set()

    def _get_tied_faces(self, face: int) -> set[int]:
        return self._get_upper_set(face) & self._get_lower_set(face)

    def _get_upper_set(self, face: int) -> set[int]:
        return self._upper_sets.get(face) or {face}

    def _get_lower_set(self, face: int) -> set[int]:
        return self._lower_sets.get(face) or {face}

    def _add_relation(self, better: int, worse: int) -> None:
        """Record that `better` is at least as good as `worse`, with all that it implies."""
        for face in (better, worse):
            self._upper_sets.setdefault(face, {face})
            self._lower_sets.setdefault(face, {face})
        raised = self._upper_sets[better] - self._upper_sets[worse]
        lowered = self._lower_sets[worse] - self._lower_sets[better]
        for face in raised:
            self._lower_sets[face] |= lowered
            self.floors[face] = max(self.floors[face], self.floors[worse])
        for face in lowered:
            self._upper_sets[face] |= raised
            self.ceilings[face] = min(self.ceilings[face], self.ceilings[better])
