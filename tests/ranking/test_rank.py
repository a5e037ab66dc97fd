"""Flaws, subjects, stacks and exclusions, from photo files to a ranking."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from PIL import ExifTags, Image, ImageDraw, ImageEnhance, ImageFilter

from beautydesk.actions.profiles import choose_features, load_snapshot
from beautydesk.actions.rank import rank_photos
from beautydesk.analysis import feature_kinds
from beautydesk.analysis.exclusions import find_exclusions
from beautydesk.analysis.extraction import SIGLIP, load_features, load_landmarks
from beautydesk.culling import exclusion_rules
from beautydesk.culling.flaws import Flaw
from beautydesk.faces import align, cutout
from beautydesk.faces.landmarks import LEFT_EYE, RIGHT_EYE
from beautydesk.features import siglip
from beautydesk.library.database import open_database
from beautydesk.ranking.loading import load_face_table
from beautydesk.ranking.scores import PreferenceModels, score_faces
from beautydesk.ranking.state import RankingState
from beautydesk.sorting.decisions import Flag, Outcome
from beautydesk.taste.taste import Taste
from tests.helpers import SAMPLES, create_sorted_profile, load_sample, rank_with_starter, scan_paths

DEGRADATIONS = {
    Flaw.BLURRED: lambda image: image.filter(ImageFilter.BoxBlur(8)),
    Flaw.DARK: lambda image: ImageEnhance.Brightness(image).enhance(0.3),
    Flaw.OVEREXPOSED: lambda image: ImageEnhance.Brightness(image).enhance(2),
}


def index_by_name(ranking):
    return {Path(result.face.path).stem: result for result in ranking.results}


def write_degraded_takes(number, directory):
    load_sample(number).save(directory / f"{number}-clean.jpg")
    for flaw, degrade_image in DEGRADATIONS.items():
        degrade_image(load_sample(number)).save(directory / f"{number}-{flaw}.jpg")


def compose_side_by_side(larger, smaller, side=480):
    canvas = Image.new("RGB", (640 + side, 640), "lightgrey")
    canvas.paste(larger)
    canvas.paste(smaller.resize((side, side)), (640, 640 - side))
    return canvas


def draw_closed_eyes(workspace, number):
    (face,) = scan_paths(workspace, SAMPLES[number]).faces
    image = load_sample(number)
    to_crop = align.fit_crop_transform(cutout.to_pixel_coordinates(face.points, np.asarray(image)))
    points = align.transform_points(
        align.invert_transform(to_crop), load_landmarks(workspace, [face])[0].points
    )
    for eye in (points[LEFT_EYE], points[RIGHT_EYE]):
        (left, top), (right, bottom) = eye.min(0) - 5, eye.max(0) + 3
        skin = image.getpixel((int(eye[:, 0].mean()), int(bottom + 12)))
        ImageDraw.Draw(image).ellipse((left, top, right, bottom), skin)
        ImageDraw.Draw(image).arc((left, top, right, bottom), 15, 165, (50, 30, 25), 3)
    return image.filter(ImageFilter.SMOOTH)


def test_degraded_takes_report_flaws_score_lower_and_stack(empty_workspace, photo_directory):
    write_degraded_takes(2, photo_directory)
    write_degraded_takes(4, photo_directory)
    results = index_by_name(rank_with_starter(empty_workspace, photo_directory))
    for number in (2, 4):
        clean = results[f"{number}-clean"]
        assert clean.flaws == ()
        for flaw in DEGRADATIONS:
            degraded = results[f"{number}-{flaw}"]
            assert degraded.flaws == (flaw,)
            assert degraded.score < min(degraded.taste, clean.score)
            assert degraded.stack == clean.stack
    assert results["2-clean"].stack != results["4-clean"].stack
    single_result = rank_with_starter(empty_workspace, photo_directory / "4-dark.jpg").results[0]
    assert single_result.score == results["4-dark"].score


def test_clean_take_ranks_first_when_taste_prefers_blur(empty_workspace, photo_directory):
    write_degraded_takes(2, photo_directory)
    snapshot = load_snapshot(empty_workspace)
    scanned_photos = scan_paths(
        empty_workspace,
        photo_directory / "2-clean.jpg",
        photo_directory / "2-blurred.jpg",
        all_faces=True,
    ).photos
    table = load_face_table(empty_workspace, snapshot, scanned_photos).table
    table = table[table.severities.sum(1).argsort()]
    clean, blurred = embeddings = load_features(empty_workspace, table.faces.tolist(), SIGLIP)
    weights = 4 * (blurred - clean) / np.sum((blurred - clean) ** 2)
    taste = Taste(weights, -float(embeddings.mean(0) @ weights))
    assert np.diff(taste.compute_scores(embeddings))[0] > 6
    models = PreferenceModels(taste)
    table = score_faces(empty_workspace, table, models)
    assert np.diff(RankingState.from_table(table, models, snapshot.decisions).scores)[0] < 0


def test_soft_background_and_dark_skin_are_not_flaws(empty_workspace, photo_directory):
    image, head = load_sample(3), Image.new("L", (640, 640))
    ImageDraw.Draw(head).ellipse((170, 130, 470, 560), 255)
    head = head.filter(ImageFilter.GaussianBlur(6))
    soft = image.filter(ImageFilter.GaussianBlur(15))
    dark = image.point(lambda x: x**3 / 255**2)
    Image.composite(image, soft, head).save(photo_directory / "soft.jpg")
    Image.composite(dark, image, head).save(photo_directory / "dark.jpg")
    assert [
        result.flaws for result in rank_with_starter(empty_workspace, photo_directory).results
    ] == [(), ()]


def test_photo_is_ranked_by_subject_not_blurred_bystander(empty_workspace, photo_directory):
    compose_side_by_side(DEGRADATIONS[Flaw.BLURRED](load_sample(0)), load_sample(1), side=320).save(
        photo_directory / "street.jpg"
    )
    (result,) = rank_with_starter(empty_workspace, photo_directory).results
    assert (result.face.number, result.flaws) == (2, ())
    all_results = rank_with_starter(empty_workspace, photo_directory, all_faces=True).results
    assert {r.face.number: r.flaws for r in all_results} == {1: (Flaw.BLURRED,), 2: ()}
    assert rank_with_starter(empty_workspace, photo_directory).results == [result]


def test_closed_eyes_count_for_any_prominent_face(empty_workspace, photo_directory):
    blinking = draw_closed_eyes(empty_workspace, 4)
    compose_side_by_side(load_sample(5), load_sample(4)).save(photo_directory / "open.jpg")
    compose_side_by_side(load_sample(5), blinking).save(photo_directory / "beside.jpg")
    compose_side_by_side(load_sample(5), blinking, side=240).save(photo_directory / "behind.jpg")
    results = index_by_name(rank_with_starter(empty_workspace, photo_directory))
    assert results["open"].flaws == results["behind"].flaws == ()
    assert (results["beside"].face.number, results["beside"].flaws) == (1, (Flaw.EYES_CLOSED,))
    assert results["beside"].stack == results["open"].stack


def test_different_people_on_one_backdrop_never_stack(workspace):
    results = rank_with_starter(workspace, *SAMPLES).results
    assert len({result.stack for result in results}) == len(SAMPLES)
    assert not any(result.flaws for result in results)


def test_copies_and_edits_stack_across_directories(empty_workspace, photo_directory):
    (photo_directory / "edits").mkdir()
    shutil.copy(SAMPLES[6], photo_directory / "a.jpg")
    shutil.copy(SAMPLES[7], photo_directory / "b.jpg")
    shutil.copy(SAMPLES[6], photo_directory / "edits" / "copy.jpg")
    load_sample(6).reduce(2).save(photo_directory / "edits" / "small.jpg", quality=40)
    load_sample(6).crop((90, 40, 560, 630)).convert("L").save(
        photo_directory / "edits" / "grey.png"
    )
    stacks = {
        name: r.stack
        for name, r in index_by_name(rank_with_starter(empty_workspace, photo_directory)).items()
    }
    assert stacks["a"] == stacks["copy"] == stacks["small"] == stacks["grey"] != stacks["b"]


def test_capture_time_is_recomputed_after_metrics_corruption(empty_workspace, photo_directory):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "1970:01:02 02:00:05"
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.OffsetTimeOriginal] = "+02:00"
    load_sample(0).save(photo_directory / "a.jpg", exif=exif)
    scanned_photos = scan_paths(empty_workspace, photo_directory).photos
    snapshot = load_snapshot(empty_workspace)
    before = load_face_table(empty_workspace, snapshot, scanned_photos).table
    assert before.dates.tolist() == [86_405]
    with open_database(empty_workspace.cache.path) as db, db.conn:
        db.execute("update vectors set vector = x'00' where kind in ('measures', 'impression')")
    after = load_face_table(empty_workspace, snapshot, scanned_photos).table
    assert after.pixel_metrics.tobytes() == before.pixel_metrics.tobytes()
    assert after.embedding_metrics.tobytes() == before.embedding_metrics.tobytes()


def test_binned_face_ranks_by_bin_and_keeps_taste_score(workspace, faces):
    paths = [face.path for face in faces[:6]]
    worst_first = [result.face for result in rank_with_starter(workspace, *paths).results][::-1]
    session = create_sorted_profile(workspace, worst_first, [10, 10, 7, 7, 1, 1])
    for better, worse in zip(worst_first[::2], worst_first[1::2], strict=True):
        session.apply_change(
            session.snapshot.decisions.compare_faces(better.key, worse.key, Outcome.WIN)
        )
    session.apply_change(session.snapshot.decisions.set_flag([worst_first[0].digest], Flag.REJECT))
    results = rank_photos(workspace, session.snapshot, paths).results
    assert [result.face for result in results] == worst_first
    assert [round(result.score) for result in results] == [10, 10, 7, 7, 1, 1]
    assert all(1 <= result.score <= 10 and result.taste != result.score for result in results)
    assert [result.flag for result in results] == [Flag.REJECT, *[None] * 5]


def test_family_photo_is_ranked_by_adults(empty_workspace, photo_directory, monkeypatch):
    # Both are adults with different child scores. This margin classifies the larger as a child.
    compose_side_by_side(load_sample(2), load_sample(4), side=300).save(
        photo_directory / "family.png"
    )
    monkeypatch.setattr(exclusion_rules, "CHILD_MARGIN", -0.05)
    ranking = rank_with_starter(empty_workspace, photo_directory)
    assert [result.face.number for result in ranking.results] == [2]
    ((face, reason),) = ranking.exclusions
    assert (face.number, reason) == (1, exclusion_rules.ExclusionReason.CHILD)

    snapshot = load_snapshot(empty_workspace)
    marked = snapshot.decisions.apply_change(snapshot.decisions.mark_adult(face.key))
    ranking = rank_photos(empty_workspace, replace(snapshot, decisions=marked), [photo_directory])
    assert ([result.face for result in ranking.results], ranking.exclusions) == ([face], [])


def test_pets_and_text_are_classified_as_not_a_person(models):
    sign = Image.new("RGB", (224, 224), "white")
    ImageDraw.Draw(sign).text((20, 20), "OOH\nSALE", "black", font_size=80)
    cat = Image.fromarray(skimage.data.chelsea()).resize((224, 224), box=(90, 0, 390, 300))
    embeddings = np.array(
        [siglip.extract_features(np.asarray(image), models.load_encoder()) for image in (cat, sign)]
    )
    assert (
        exclusion_rules.classify_exclusions(embeddings)
        & exclusion_rules.ExclusionReason.NOT_A_PERSON
    ).all()


@pytest.mark.parametrize("has_model", [True, False])
def test_classic_profiles_find_flaws_and_stacks(
    empty_workspace, photo_directory, monkeypatch, has_model
):
    session = create_sorted_profile(
        empty_workspace,
        scan_paths(empty_workspace, *SAMPLES[:3], extract_features=False).faces,
        [2, 5, 8],
    )
    choose_features(empty_workspace, session.profile, feature_kinds.CLASSIC)
    if not has_model:
        monkeypatch.setattr(feature_kinds, "get_download_size", lambda: 1)
        monkeypatch.delattr(type(empty_workspace.models), "load_encoder")
    write_degraded_takes(8, photo_directory)
    results = rank_with_starter(empty_workspace, photo_directory).results
    assert results[0].flaws == ()
    assert {result.flaws for result in results[1:]} == {(flaw,) for flaw in DEGRADATIONS}
    assert {result.stack for result in results} == {1}
    monkeypatch.setattr(exclusion_rules, "CHILD_MARGIN", -1)
    assert (
        bool(
            find_exclusions(
                empty_workspace, load_snapshot(empty_workspace).profile, [results[0].face]
            )
        )
        == has_model
    )
