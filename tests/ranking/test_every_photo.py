"""Unscored photos, undetected faces, and edited photos."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageEnhance

from beautydesk.actions.forget import forget_directory, plan_directory_erasure
from beautydesk.actions.mark_face import find_face_at
from beautydesk.actions.profiles import save_profile
from beautydesk.actions.rank import rank_photos
from beautydesk.culling import exclusion_rules
from beautydesk.faces import locate
from beautydesk.sorting.decisions import Flag
from beautydesk.util.errors import UserError
from tests.helpers import (
    count_traces,
    create_sorted_profile,
    load_sample,
    parse_csv,
    rank_with_starter,
    run_command,
    write_unique_copy,
)
from tests.ranking.test_rank import index_by_name


def write_faceless_photos(directory):
    for name in ("coffee", "rocket"):
        image = Image.fromarray(getattr(skimage.data, name)())
        image.save(directory / f"{name}-1.jpg")
        image.crop((5, 3, *image.size)).save(directory / f"{name}-2.jpg")


def test_everything_option_appends_unscored_photos_without_stars(
    empty_workspace, photo_directory, tmp_path
):
    write_faceless_photos(photo_directory)
    load_sample().save(photo_directory / "z.jpg")
    (photo_directory / "broken.jpg").write_text("no")
    assert len(parse_csv(run_command("rank", photo_directory, "--format", "csv").stdout)) == 1
    options = "--everything", "--copy-to", tmp_path / "out", "--xmp"
    command_result = run_command("rank", photo_directory, "--format", "csv", *options)
    portrait, *others = parse_csv(command_result.stdout)
    assert (Path(portrait["path"]).stem, len(others)) == ("z", 4)
    assert {row[name] for row in others for name in ("score", "taste", "moment", "person")} == {""}
    assert [row["stack"] for row in others] == ["2", "2", "3", "3"]
    assert "no face found" not in command_result.stderr
    assert (tmp_path / "out/rocket-1.jpg").read_bytes() == (
        photo_directory / "rocket-1.jpg"
    ).read_bytes()
    assert [path.name for path in photo_directory.glob("*.xmp")] == ["z.jpg.xmp"]
    rows = json.loads(
        run_command("rank", photo_directory, "--format", "json", "--everything").stdout
    )
    assert rows[-1]["score"] is None


def test_photo_with_only_excluded_faces_is_listed_unscored(
    empty_workspace, photo_directory, monkeypatch
):
    monkeypatch.setattr(exclusion_rules, "CHILD_MARGIN", -1)  # Excludes every adult.
    load_sample().save(photo_directory / "a.jpg")
    ranking = rank_with_starter(empty_workspace, photo_directory)
    assert (ranking.results, len(ranking.exclusions)) == ([], 1)
    assert [(entry.face.is_detected, entry.score, entry.moment) for entry in ranking.unscored] == [
        (False, 0, 0)
    ]


def test_manually_marked_face_is_filtered_and_survives_cache_clear(
    empty_workspace, photo_directory, monkeypatch
):
    scene = Image.new("RGB", (1500, 1000), "teal")
    scene.paste(load_sample(3).resize((400, 400)).rotate(20), (900, 300))
    scene.save(photo_directory / "a.jpg")
    (detected,) = rank_with_starter(empty_workspace, photo_directory).results
    empty_workspace.cache.clear()
    monkeypatch.setattr(locate, "locate_faces", lambda *_: [])
    session = create_sorted_profile(empty_workspace, [], [])
    (unscored,) = rank_photos(empty_workspace, session.snapshot, [photo_directory]).unscored
    with pytest.raises(UserError, match="No face"):
        find_face_at(empty_workspace, session.snapshot, unscored.face, np.array([0.1, 0.1]))
    face = find_face_at(
        empty_workspace, session.snapshot, unscored.face, detected.face.centre + 0.02
    )
    session.register_faces([face])
    session.apply_change(session.snapshot.decisions.choose_subject(face.key))
    empty_workspace.cache.clear()
    (marked,) = rank_photos(
        empty_workspace, empty_workspace.library.load_snapshot(session.profile), [photo_directory]
    ).results
    assert np.abs(marked.face.points - detected.face.points).max() < 0.05 * detected.face.size
    with monkeypatch.context() as patch:
        patch.setattr(exclusion_rules, "CHILD_MARGIN", -1)
        assert not rank_photos(empty_workspace, session.snapshot, [photo_directory]).results
    assert not empty_workspace.library.load_crops([face.key])
    session.undo_change()
    assert not rank_photos(empty_workspace, session.snapshot, [photo_directory]).results


def test_flag_transfers_to_edit_but_not_to_replacement(empty_workspace, photo_directory):
    write_faceless_photos(photo_directory)
    load_sample(0).save(photo_directory / "edited.jpg")
    load_sample(1).save(photo_directory / "replaced.jpg")
    session = create_sorted_profile(empty_workspace, [], [])
    before = rank_with_starter(empty_workspace, photo_directory)
    digests = [entry.face.digest for entry in before.results + before.unscored]
    session.apply_change(session.snapshot.decisions.set_flag(digests, Flag.PICK))
    ImageEnhance.Contrast(load_sample(0)).enhance(1.3).crop((60, 20, 600, 620)).save(
        photo_directory / "edited.jpg"
    )
    load_sample(41).save(photo_directory / "replaced.jpg")
    Image.fromarray(skimage.data.coffee()).convert("L").save(photo_directory / "coffee-1.jpg")
    Image.fromarray(skimage.data.brick()).save(photo_directory / "rocket-1.jpg")
    after = rank_photos(empty_workspace, session.snapshot, [photo_directory])
    results = index_by_name(replace(after, results=after.results + after.unscored))
    picked = {name for name, result in results.items() if result.flag}
    assert picked == {"edited", "coffee-1", "coffee-2", "rocket-2"}


def test_excluded_photo_digest_is_absent_after_save_or_forget(
    empty_workspace, photo_directory, home, tmp_path, monkeypatch
):
    monkeypatch.setattr(exclusion_rules, "CHILD_MARGIN", -1)
    write_unique_copy(0, photo_directory / "a.jpg")
    session = create_sorted_profile(empty_workspace, [], [])
    ranking = rank_with_starter(empty_workspace, photo_directory)
    face = ranking.exclusions[0].face
    session.register_faces([face])
    session.apply_change(session.snapshot.decisions.choose_subject(face.key))
    session.apply_change(session.snapshot.decisions.set_flag(["another photo"], Flag.PICK))
    session.update_bookmark({"photo": [ranking.unscored[0].face.key]})
    (tmp_path / "out").mkdir()
    save_profile(empty_workspace, session.profile, tmp_path / "out/a.beautydesk")
    assert count_traces(tmp_path / "out", [face.digest.encode()]) == 0
    forget_directory(empty_workspace, plan_directory_erasure(empty_workspace, photo_directory))
    assert count_traces(home, [face.digest.encode()]) == 0
