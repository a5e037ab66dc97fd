"""Export plans, on synthetic photos whose persons are given."""

import errno
import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from beautydesk.actions.export_photos import Exporter, ExportOptions
from beautydesk.faces.face import create_face
from beautydesk.photos.identity import compute_identity
from beautydesk.photos.sharing import Shape
from beautydesk.ranking.best import ExportSelection, select_for_export
from beautydesk.ranking.face_table import FaceTable
from beautydesk.ranking.persons import create_merge_change, create_name_change
from beautydesk.ranking.state import RankingState
from beautydesk.sorting.decisions import Decisions
from beautydesk.util.errors import UserError

SHAPES = [None, *Shape]


def create_event(directory, persons_by_name, seed=0):
    """Write a photo for each name, and return a ranking with its persons side by side in it."""
    generator, faces, clusters, stacks = np.random.default_rng(seed), [], [], []
    for stack, (name, persons) in enumerate(persons_by_name.items()):
        (path := directory / f"{name}.jpg").parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(generator.integers(0, 255, (32, 96, 3), np.uint8)).save(path)
        for index, person in enumerate(persons):
            centre, digest = np.array([2 * index + 1, 1]) / 6, compute_identity(path).digest
            faces.append(create_face(digest, index + 1, centre, 0.1, np.zeros((5, 2)), str(path)))
            clusters.append(person)
            stacks.append(stack)
    table = FaceTable.from_faces(faces, clusters=np.array(clusters), stacks=np.array(stacks))
    return RankingState.from_table(table, None, Decisions())


def apply_change(state, change):
    return state.apply_decisions(state.decisions.apply_change(change))


def name_persons(state, names_by_id):
    for person_id, name in names_by_id.items():
        state = apply_change(state, create_name_change(state, person_id, name))
    return state


def rescore_faces(state, seed):
    scores = np.random.default_rng(seed).uniform(1, 10, len(state.table))
    return replace(state, moments=scores, scores=scores, _cached_orders={})


def build_plan(state, destination, shape=None, count=9, **choices):
    selection = ExportSelection(count_per_person=count, destination=destination, **choices)
    results = select_for_export(state.build_results(state.active_mask), selection)
    return Exporter(state).build_plan(results, ExportOptions(destination, shape, True))


def run_export(state, destination, shape=None, count=9, **choices):
    """Export, assert that the plan and the report match the disk, and return both."""
    plan = build_plan(state, destination, shape, count, **choices)
    new_names = {group.current_name: group.directory_name for group in plan.groups}
    before = {
        destination / new_names.get(path.parent.name, path.parent.name) / path.name
        for path in destination.glob("*/*")
    }
    report = Exporter(state).run_plan(plan)
    added = [path.parent.name for path in set(destination.glob("*/*")) - before]
    planned = [group.directory_name for group in plan.groups for _ in range(group.new_count)]
    assert (sorted(added), report.count, report.failed) == (sorted(planned), len(added), [])
    assert before <= set(destination.glob("*/*"))
    assert report.existing_count == sum(len(group.existing_faces) for group in plan.groups)
    return plan, report


def list_directories(destination):
    return {
        directory.name: sorted(path.stem for path in directory.iterdir())
        for directory in destination.iterdir()
    }


@settings(max_examples=15)
@given(
    st.lists(
        st.lists(st.integers(0, 3), min_size=1, max_size=3, unique=True), min_size=2, max_size=7
    ),
    st.lists(st.tuples(st.sampled_from(SHAPES), st.integers(1, 3)), min_size=2, max_size=4),
)
def test_each_person_keeps_one_directory_whatever_the_scores(photos, exports):
    with tempfile.TemporaryDirectory() as root:
        # Files in different directories share names, as those of two cameras do.
        names = {f"{index // 2}/IMG_{index % 2}": persons for index, persons in enumerate(photos)}
        state, assignments = create_event(Path(root, "event"), names), []
        for seed, (shape, count) in enumerate(exports):
            plan, _ = run_export(rescore_faces(state, seed), Path(root, "out"), shape, count)
            assignments.append({g.person.person_id: g.directory_name for g in plan.groups})
        assert all(assignment == assignments[0] for assignment in assignments)
        assert len(os.listdir(Path(root, "out"))) == len(set().union(*photos))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("name", "second_name"), [("", "Person 2"), ("Anna", "Anna (2)")])
def test_directory_follows_its_person_when_the_order_changes(tmp_path, shape, name, second_name):
    photos, destination = {"group": [0, 1], "a": [0], "b": [1]}, tmp_path / "out"
    for event in (photos, photos | {"b2": [1]}):
        state = create_event(tmp_path / "event", event)
        _, report = run_export(name_persons(state, {0: name, 1: name}), destination, shape)
    assert str(report) == "Copied 1 photo. 4 were there already"
    suffix = f"-{shape}" if shape else ""
    assert list_directories(destination) == {
        name or "Person 1": [f"a{suffix}", f"group{suffix}"],
        second_name: [f"b{suffix}", f"b2{suffix}", f"group{suffix}"],
    }


@pytest.fixture
def exported_state(tmp_path):
    """A ranking of two unnamed persons that has been exported to "out"."""
    state = create_event(tmp_path / "event", {"group": [0, 1], "a": [0], "b": [1]})
    run_export(state, tmp_path / "out")
    return state


@pytest.mark.parametrize("shape", SHAPES)
def test_directory_is_renamed_with_its_person(tmp_path, shape):
    state = create_event(tmp_path / "event", {"group": [0, 1], "a": [0], "b": [1]})
    run_export(state, destination := tmp_path / "out", shape)
    (destination / "Person 1/notes.txt").write_text("mine")
    for former_name, name in [("Person 1", "Ana"), ("Ana", "Anna")]:
        _, report = run_export(name_persons(state, {0: name}), destination, shape)
        renamed = f"Renamed “{former_name}” to “{name}”"
        assert str(report) == f"Copied 0 photos. 4 were there already. {renamed}"
        assert sorted(os.listdir(destination)) == [name, "Person 2"]
    assert (destination / "Anna/notes.txt").read_text() == "mine"


def test_corrected_names_never_mix_two_persons(tmp_path, exported_state):
    for names in (["Anna", "Berta"], ["Berta", "Clara"]):
        run_export(name_persons(exported_state, dict(enumerate(names))), tmp_path / "out")
    assert list_directories(tmp_path / "out") == {
        "Berta (2)": ["a", "group"],
        "Clara": ["b", "group"],
    }


def test_rename_does_not_replace_an_existing_entry(tmp_path, exported_state):
    (tmp_path / "out/Anna").write_text("mine")
    run_export(name_persons(exported_state, {0: "Anna"}), tmp_path / "out")
    assert sorted(os.listdir(tmp_path / "out")) == ["Anna", "Anna (2)", "Person 2"]
    assert (tmp_path / "out/Anna").read_text() == "mine"


def test_directory_that_the_user_renamed_stays_in_use(tmp_path, exported_state):
    (tmp_path / "out/Person 1").rename(tmp_path / "out/Grandma")
    run_export(exported_state, tmp_path / "out")
    assert sorted(os.listdir(tmp_path / "out")) == ["Grandma", "Person 2"]


@pytest.mark.parametrize("kind", ["originals", "unknown photo", "group photos", "subdirectory"])
def test_users_own_directory_is_not_renamed(tmp_path, kind):
    directory, name = tmp_path / "out/Mine", "out/Mine/a" if kind == "originals" else "event/a"
    state = create_event(tmp_path, {name: [0], "event/b": [1], "event/group": [0, 1]})
    Exporter(state).run_plan(plan := build_plan(state, tmp_path / "out"))
    (name,) = (group.directory_name for group in plan.groups if group.person.person_id == 0)
    shutil.rmtree(tmp_path / "out" / name)
    directory.mkdir(exist_ok=True)
    if kind != "originals":
        shutil.copy(tmp_path / f"event/{'group' if kind == 'group photos' else 'a'}.jpg", directory)
    if kind == "unknown photo":
        create_event(directory, {"unknown": [0]}, seed=1)
    if kind == "subdirectory":
        (directory / "edits").mkdir()
    expected = sorted(os.listdir(directory))
    _, report = run_export(name_persons(state, {0: "Anna"}), tmp_path / "out")
    assert (report.renames, sorted(os.listdir(directory))) == ([], expected)


def test_failed_rename_is_reported(tmp_path, exported_state, monkeypatch):
    def raise_permission_error(*arguments):
        raise PermissionError(errno.EACCES, "Access is denied")

    monkeypatch.setattr(os, "rename", raise_permission_error)
    state = name_persons(exported_state, {0: "Anna"})
    report = Exporter(state).run_plan(build_plan(state, tmp_path / "out"))
    expected = str(tmp_path / "out/Person 1"), "not renamed to “Anna”: access is denied"
    assert (report.notes, report.renames) == ([expected], [])


def test_directories_of_group_photos_survive_another_clustering(tmp_path):
    def get_directories_by_position(persons):
        state = create_event(tmp_path / "event", {"a": persons, "b": persons})
        plan, _ = run_export(state, tmp_path / "out", count=1)
        return {group.person.face.number: group.directory_name for group in plan.groups}

    assert get_directories_by_position([0, 1, 2]) == get_directories_by_position([2, 0, 1])


def test_merged_person_gets_their_fullest_directory(tmp_path):
    photos = {"a1": [0], "a2": [0], "a3": [0], "b1": [1], "b2": [1], "c": [2]}
    run_export(state := create_event(tmp_path / "event", photos), tmp_path / "out")
    merged = apply_change(state, create_merge_change(state, [1, 2]))
    merged = apply_change(merged, create_merge_change(merged, [0]))
    plan, report = run_export(merged, tmp_path / "out")
    assert ([g.directory_name for g in plan.groups], report.count) == (["Person 1", "Person 2"], 1)
    assert list_directories(tmp_path / "out")["Person 2"] == ["b1", "b2", "c"]


@pytest.mark.parametrize("shape", SHAPES)
def test_another_events_directories_are_left_alone(tmp_path, shape):
    for seed in (0, 1, 0, 1):
        state = create_event(tmp_path / f"event-{seed}", {"a": [0], "b": [1]}, seed)
        run_export(name_persons(state, {0: "Anna"}), tmp_path / "out", shape)
    counts = {name: len(stems) for name, stems in list_directories(tmp_path / "out").items()}
    assert counts == dict.fromkeys(["Anna", "Anna (2)", "Person 1", "Person 2"], 1)


@pytest.mark.parametrize("other_name", ["b", "deleted"])
def test_directory_that_may_hold_another_person_is_not_reused(tmp_path, other_name):
    state = create_event(tmp_path / "event", {"group": [0, 1], "a": [0], "b": [1]})
    create_event(tmp_path / "event", {"deleted": [0]}, seed=1)
    (directory := tmp_path / "out/Person 1").mkdir(parents=True)
    for name in {"group", other_name, "a" if other_name == "b" else "group"}:
        shutil.copy(tmp_path / f"event/{name}.jpg", directory)
    plan, _ = run_export(state, tmp_path / "out")
    assert [group.directory_name for group in plan.groups] == ["Person 2", "Person 3"]


def test_names_are_safe_and_distinct(tmp_path):
    names = ["../x", "CON", "other photos", "Person 1", "Zoë", "ZOE\u0308"]
    state = create_event(tmp_path / "event", {str(index): [index] for index in range(len(names))})
    state = name_persons(state, dict(enumerate(names)))
    for _ in range(2):
        plan, _ = run_export(state, tmp_path / "out")
        expected = ["x", "Person 2", "other photos (2)", "Person 1", "Zoë", "ZOE\u0308 (2)"]
        assert [group.directory_name for group in plan.groups] == expected


def test_outdated_plan_is_refused(tmp_path):
    state = create_event(tmp_path / "event", {"a": [0]})
    plan = build_plan(state, tmp_path / "out")
    run_export(create_event(tmp_path / "other", {"b": [0]}, seed=1), tmp_path / "out")
    with pytest.raises(UserError, match="changed since the preview"):
        Exporter(state).run_plan(plan)
    assert list_directories(tmp_path / "out") == {"Person 1": ["b"]}


def test_stacks_keep_every_person_of_a_group_photo(tmp_path):
    state = create_event(tmp_path / "event", {"group": [0, 1], "a": [0], "b": [2]})
    plan, _ = run_export(state, tmp_path / "out", one_per_stack=True)
    assert list_directories(tmp_path / "out") == {
        "Person 1": ["a", "group"],
        "Person 2": ["b"],
        "Person 3": ["group"],
    }
    assert [group.person.is_bystander for group in plan.groups] == [False, False, True]
    renumbered = plan.renumber_persons(state.build_results(state.active_mask))
    assert [result.person for result in renumbered] == [1, 3, 1, 2]


def test_small_copies_inside_the_ranked_directory_are_not_exported(tmp_path):
    state = create_event(tmp_path, {"a": [0], "out/Person 1/a-small": [0]})
    (group,) = build_plan(state, tmp_path / "out", Shape.SMALL).groups
    assert [Path(result.face.path).name for result in group.results] == ["a.jpg"]
