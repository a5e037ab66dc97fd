"""A tagged exposure bracket is stacked and exported whole."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from beautydesk.actions.export_photos import Exporter, ExportOptions
from beautydesk.exchange.results import RankedFace
from beautydesk.faces.face import create_face
from beautydesk.photos.sharing import Shape
from beautydesk.ranking.best import ExportSelection, group_by_person, select_for_export
from beautydesk.ranking.brackets import find_bracket_starts, stack_brackets
from beautydesk.ranking.face_table import FaceTable
from beautydesk.sorting.decisions import Flag
from tests.helpers import load_sample, rank_with_starter
from tests.photos.files import run_exiftool

AUTO_BRACKET = 2


def make_face(name, x=0.5, directory="/photos"):
    return create_face(name, 1, np.array([x, 0.5]), 0.2, np.zeros((5, 2)), f"{directory}/{name}")


def make_result(name, moment, bracket=1, person=1, x=0.5, flag=None):
    return RankedFace(
        make_face(name, x), moment, 0, (), bracket or -moment, flag, moment, person, moment, bracket
    )


def get_names(results):
    return [result.face.digest for result in results]


def get_groups(labels):
    """Return `labels` renumbered in order of first occurrence."""
    return [list(dict.fromkeys(labels)).index(label) for label in labels]


def stack_frames(exposures, dates, faces=None):
    faces = faces or [make_face(str(index)) for index in range(len(dates))]
    columns = {"bracket_exposures": np.array(exposures, float), "dates": np.array(dates, float)}
    return stack_brackets(FaceTable.from_faces(faces, **columns))


@given(st.lists(st.integers(-4, 4), min_size=2, unique=True), st.integers(1, 4))
def test_burst_splits_where_exposure_cycle_repeats(levels, bracket_count):
    expected = [len(levels) * index for index in range(1, bracket_count)]
    assert find_bracket_starts(levels * bracket_count) == expected


@pytest.mark.parametrize(
    ("exposures", "dates", "expected"),
    [
        ([(b, b + i / 9, 0) for i, b in enumerate([0, -2, 2] * 2)], [0] * 6, [0, 0, 0, 1, 1, 1]),
        ([(0, stops, 0) for stops in [0, -2, 2] * 2], [0] * 6, [0, 0, 0, 1, 1, 1]),
        ([(0, 0, 8), (-2, -2, 2), (2, 2, 32)], [0, 9, 40], [0, 0, 0]),
        ([(0, 0, 0), (-2, -2, 0), (2, 2, 0)], [0, 60, 120], [0, 1, 2]),
        ([(np.nan,) * 3] * 3, [0, 0, 0], [0, 1, 2]),
    ],
    ids=["metered", "manual", "long exposures", "separate shots", "untagged"],
)
def test_frames_are_grouped_by_time_and_exposure(exposures, dates, expected):
    table = stack_frames(exposures, dates)
    assert get_groups(table.stacks.tolist()) == expected
    assert table.brackets.all() == (len(set(expected)) < len(expected))


def test_copy_of_frame_in_another_directory_joins_its_bracket():
    faces = [make_face("b", directory="/best"), *map(make_face, "abc")]
    table = stack_frames([(bias, bias, 0) for bias in (-2, 0, -2, 2)], [0] * 4, faces)
    assert table.brackets.all()
    assert len(set(table.brackets)) == len(set(table.stacks)) == 1


def test_bracket_counts_as_one_photo_and_omits_rejects():
    results = [
        make_result("middle", 9),
        make_result("bright", 8),
        make_result("single", 7, bracket=0),
        make_result("other", 6, bracket=2),
        make_result("other-dark", 3, bracket=2),
        make_result("rejected", 2, flag=Flag.REJECT),
        make_result("dark", 1),
    ]
    for varied in (False, True):
        selected = select_for_export(results, ExportSelection(count=2, varied=varied))
        assert get_names(selected) == ["middle", "bright", "single", "dark"]
    selection = ExportSelection(count=1, omitted_paths={"/photos/dark"})
    assert get_names(select_for_export(results, selection)) == ["middle", "bright"]


def test_each_person_gets_whole_bracket():
    results = [
        make_result("middle", 9, person=1, x=0.2),
        make_result("middle", 8, person=2, x=0.8),
        make_result("dark", 1, person=3, x=0.2),
    ]
    groups = group_by_person(select_for_export(results, ExportSelection(count_per_person=1)))
    assert {person: get_names(group) for person, group in groups.items()} == {
        1: ["middle", "dark"],
        2: ["middle", "dark"],
    }


@pytest.fixture
def bracket_directory(photo_directory):
    """Two persons' brackets of three frames, of which one is too dark for face detection."""
    for shot, (frame, gain) in itertools.product(range(2), enumerate((1, 0.01, 2))):
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif).update(
            {
                ExifTags.Base.DateTimeOriginal: f"2024:06:01 12:00:0{shot}",
                ExifTags.Base.ExposureMode: AUTO_BRACKET,
                ExifTags.Base.ExposureTime: gain / 100,
            }
        )
        image = load_sample(shot * 5).point([min(255, int(v * gain)) for v in range(256)] * 3)
        image.save(photo_directory / f"{shot}{frame}.jpg", exif=exif)
    return photo_directory


def test_tagged_brackets_are_stacked_and_selected_whole(empty_workspace, bracket_directory):
    for _ in ("analysed", "cached"):
        ranking = rank_with_starter(empty_workspace, bracket_directory)
        results, unscored = ranking.results, ranking.unscored
        assert unscored
        selection = ExportSelection(one_per_stack=True)
        selected = select_for_export(results, selection, unscored)
        selected.sort(key=lambda result: result.face.path)
        assert get_groups([result.stack for result in selected]) == [0, 0, 0, 1, 1, 1]
        best = select_for_export(results, replace(selection, count=1), unscored)
        assert [result.stack for result in best] == [results[0].stack] * 3


@pytest.mark.parametrize(("shape", "file_count"), [(None, 3), (Shape.SQUARE, 1)])
def test_repeated_export_keeps_bracket_in_person_directory(
    empty_workspace, bracket_directory, tmp_path, shape, file_count
):
    ranking = rank_with_starter(empty_workspace, bracket_directory)
    results, unscored, ranking_state = ranking.results, ranking.unscored, ranking.state
    selected = select_for_export(results, ExportSelection(count_per_person=1), unscored)
    options = ExportOptions(tmp_path / "out", shape, is_per_person=True)
    for _ in range(2):
        exporter = Exporter(ranking_state)
        exporter.run_plan(exporter.build_plan(selected, options))
        shots = [
            [path.name[0] for path in directory.iterdir()]
            for directory in options.destination.iterdir()
        ]
        assert sorted(shots) == [["0"] * file_count, ["1"] * file_count]


def test_corrected_capture_time_changes_stacks(empty_workspace, photo_directory):
    def count_stacks():
        results = rank_with_starter(empty_workspace, photo_directory).results
        return len({result.stack for result in results})

    for index in range(2):
        load_sample(index * 5).save(photo_directory / f"{index}.jpg")
    tags = "-DateTimeOriginal=2024:06:01 12:00:00", f"-ExifIFD:ExposureMode#={AUTO_BRACKET}"
    run_exiftool(*tags, photo_directory)
    assert count_stacks() == 1
    run_exiftool("-P", "-DateTimeOriginal=2024:06:01 13:00:00", photo_directory / "1.jpg")
    assert count_stacks() == 2
