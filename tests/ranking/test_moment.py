"""Moment scores and person clustering, from photo files to the command's output columns."""

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from beautydesk.actions.profiles import load_profile, save_profile
from beautydesk.actions.rank import rank_photos
from beautydesk.actions.train import load_or_train_taste
from beautydesk.actions.train_moment import train_moment_preference
from beautydesk.analysis.extraction import SIGLIP, load_features
from beautydesk.culling.flaws import Flaw
from beautydesk.sorting.decisions import Change, Flag
from beautydesk.sorting.labels import create_person_labels
from tests.helpers import (
    count_traces,
    create_sorted_profile,
    load_sample,
    parse_csv,
    rank_with_starter,
    run_command,
    scan_paths,
)
from tests.ranking.test_rank import compose_side_by_side, index_by_name


def tint_image(image, gains):
    return Image.fromarray((np.asarray(image) * gains).clip(0, 255).astype(np.uint8))


def write_takes(number, directory, count):
    """Write `count` takes of sample `number`, from cool to warm white balance."""
    for index, warmth in enumerate(np.linspace(-0.05, 0.05, count)):
        image = tint_image(load_sample(number), (1 + warmth, 1, 1 - warmth))
        image.crop((index, 0, 600 + index, 620)).save(directory / f"{number}-{index:02}.jpg")
    return sorted(directory.glob(f"{number}-*"))


def scan_sorted_faces(workspace, paths):
    return sorted(scan_paths(workspace, *paths).faces, key=lambda face: face.path)


def test_colour_cast_is_reported_and_mirrored_copy_is_stacked(empty_workspace, photo_directory):
    scene = Image.new("RGB", (900, 640), "seagreen")
    scene.paste(load_sample(2))
    scene.save(photo_directory / "a.jpg")
    tint_image(scene, (1, 0.9, 1.3)).save(photo_directory / "purple.jpg")
    ImageOps.mirror(scene).save(photo_directory / "mirrored.jpg")
    results_by_name = index_by_name(rank_with_starter(empty_workspace, photo_directory))
    assert (results_by_name["a"].flaws, results_by_name["purple"].flaws) == (
        (),
        (Flaw.COLOUR_CAST,),
    )
    assert results_by_name["purple"].moment < results_by_name["a"].moment - 2
    assert results_by_name["mirrored"].stack == results_by_name["a"].stack
    assert (
        rank_with_starter(empty_workspace, photo_directory / "a.jpg").results[0].moment
        == results_by_name["a"].moment
    )


def test_best_per_person_includes_person_only_in_group_photos(
    empty_workspace, photo_directory, tmp_path
):
    write_takes(2, photo_directory, 3)
    compose_side_by_side(load_sample(2), load_sample(40)).save(photo_directory / "group.jpg")
    for _ in range(2):
        command_result = run_command(
            "rank",
            photo_directory,
            "--per-person",
            2,
            "--by",
            "moment",
            "--copy-to",
            tmp_path / "out",
            "--format",
            "csv",
        )
    rows = parse_csv(command_result.stdout)
    assert [row["moment"] for row in rows] == sorted((row["moment"] for row in rows), reverse=True)
    assert sorted(len(os.listdir(directory)) for directory in (tmp_path / "out").iterdir()) == [
        1,
        2,
    ]
    assert [Path(row["path"]).name for row in rows if row["face"] == "2"] == ["group.jpg"]


@pytest.mark.parametrize("direction", [1, -1])
def test_one_persons_bins_train_moment_and_count_once_for_taste(
    workspace, faces, photo_directory, direction
):
    person_faces = scan_sorted_faces(workspace, write_takes(50, photo_directory, 12))
    others, bins = faces[:30], [1 + number % 10 for number in range(30)]
    baseline = create_sorted_profile(workspace, others, bins, "alone").snapshot
    trained = create_sorted_profile(
        workspace, others + person_faces[::2], bins + [1, 3, 5, 6, 8, 10][::direction]
    ).snapshot
    results = rank_photos(workspace, trained, [face.path for face in person_faces[1::2]]).results
    moments = [result.moment for result in sorted(results, key=lambda result: result.face.path)]
    assert direction * np.corrcoef(moments, range(6))[0, 1] > 0.3
    embeddings = load_features(workspace, faces[30:50], SIGLIP)
    before, after = (
        load_or_train_taste(workspace, snapshot).compute_scores(embeddings)
        for snapshot in (baseline, trained)
    )
    assert np.corrcoef(before, after)[0, 1] > 0.97


def test_pick_trains_moment_until_unflagged(empty_workspace, photo_directory, tmp_path):
    first, second = scan_sorted_faces(empty_workspace, write_takes(3, photo_directory, 2))
    session = create_sorted_profile(empty_workspace, [], [])
    session.register_faces([first, second])
    initial_decisions = session.snapshot.decisions
    session.apply_change(
        replace(
            initial_decisions.set_flag([first.digest], Flag.PICK),
            photo_comparisons=initial_decisions.create_photo_comparisons([(first.key, second.key)]),
        )
    )
    session.apply_change(
        Change("name", labels=create_person_labels([first.key, second.key], "Zoë Secret"))
    )

    def get_margin_and_taste(snapshot):
        result_by_face = {
            result.face: result
            for result in rank_photos(empty_workspace, snapshot, [photo_directory]).results
        }
        return result_by_face[first].moment - result_by_face[second].moment, result_by_face[
            first
        ].taste

    untrained = get_margin_and_taste(replace(session.snapshot, decisions=initial_decisions))
    assert get_margin_and_taste(session.snapshot)[0] > untrained[0] + 0.1
    assert get_margin_and_taste(session.snapshot)[1] == untrained[1]
    (tmp_path / "out").mkdir()
    save_profile(empty_workspace, session.profile, profile_path := tmp_path / "out/a.beautydesk")
    assert count_traces(profile_path.parent, [b"Secret"]) == 0
    assert get_margin_and_taste(
        empty_workspace.library.load_snapshot(load_profile(empty_workspace, profile_path))
    ) == get_margin_and_taste(session.snapshot)
    session.apply_change(session.snapshot.decisions.set_flag([first.digest], None))
    assert train_moment_preference(empty_workspace, session.snapshot) is None


def test_forget_erases_names_and_photo_comparisons(empty_workspace, photo_directory, home):
    first, second = scan_sorted_faces(empty_workspace, write_takes(3, photo_directory, 2))
    session = create_sorted_profile(empty_workspace, [], [])
    session.register_faces([first, second])
    photo_comparisons = session.snapshot.decisions.create_photo_comparisons(
        [(first.key, second.key)]
    )
    session.apply_change(
        Change(
            "name",
            photo_comparisons=photo_comparisons,
            labels=create_person_labels([first.key], "Zoë Secret"),
        )
    )
    assert count_traces(home, [b"Secret"]) == 1
    run_command("forget", photo_directory, "--yes")
    assert count_traces(home, [b"Secret", first.digest.encode(), second.digest.encode()]) == 0


def test_moments_flaws_and_persons_on_real_photos(empty_workspace, datasets_directory):
    best_expressions = {}
    for result in sorted(
        rank_with_starter(empty_workspace, datasets_directory / "expressions").results,
        key=lambda r: r.moment,
    ):
        best_expressions[Path(result.face.path).name[:2]] = Path(result.face.path).stem[3:]
    assert len(best_expressions) == 8
    assert not {"sad", "sleepy", "surprised", "wink"}.intersection(best_expressions.values())

    results_by_name = index_by_name(
        rank_with_starter(empty_workspace, datasets_directory / "event")
    )
    assert [results_by_name[name].flaws[0] for name in ("0003", "0065", "0076")] == [
        Flaw.DARK,
        Flaw.OVEREXPOSED,
        Flaw.COLOUR_CAST,
    ]
    ground_truth = parse_csv(next(datasets_directory.rglob("event.csv")).read_text())
    identities_by_cluster = defaultdict(set)
    for row in ground_truth:
        identities_by_cluster[results_by_name[row["image"][:-4]].person].add(row["person"])
    assert all(len(identities) == 1 for identities in identities_by_cluster.values())
    assert len(identities_by_cluster) <= 12
