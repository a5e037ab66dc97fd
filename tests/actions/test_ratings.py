import io
import shutil
import sys

import numpy as np
import pytest
from PIL import ExifTags, Image

from beautydesk.actions.export import export_preference_list
from beautydesk.actions.profiles import find_profile, load_snapshot
from beautydesk.actions.ratings import (
    count_starred_photos,
    read_star_import,
    read_table_import,
    store_import,
)
from beautydesk.exchange.sidecars import write_sidecars
from beautydesk.photos.names import PhotoNameResolver
from beautydesk.sorting.decisions import Outcome
from beautydesk.util import resources
from beautydesk.util.errors import UserError
from tests.exchange.rankings import make_result
from tests.helpers import SAMPLES, create_sorted_profile, parse_csv, run_command, write_ratings
from tests.photos.files import run_exiftool


def import_ratings(workspace, file, photos, name="Default"):
    profile = find_profile(workspace, name, allow_new=True)
    pending = read_table_import(workspace, workspace.library.load_snapshot(profile), file, photos)
    store_import(workspace, profile, pending, photos)
    return pending.notes


def export_csv(workspace, name="Default"):
    export_preference_list(workspace, load_snapshot(workspace, name), stream := io.StringIO())
    return stream.getvalue()


@pytest.mark.parametrize(
    "scale", [lambda x: 1 + x // 2, lambda x: x / 20, lambda x: 900 + 37.5 * x, lambda x: x - 8]
)
def test_any_scale_preserves_order_and_ties(workspace, tmp_path, scale):
    input_ratings = scale(np.random.default_rng(0).integers(0, 19, 40))
    ratings = {path.name: rating for path, rating in zip(SAMPLES, input_ratings, strict=False)}
    import_ratings(
        workspace, write_ratings(tmp_path / "r.csv", ratings), resources.SAMPLES_DIRECTORY
    )
    exported_ratings = {
        row["image"]: float(row["rating"]) for row in parse_csv(export_csv(workspace))
    }
    output_ratings = np.array([exported_ratings[name] for name in ratings])
    assert np.array_equal(
        np.sign(output_ratings[:, None] - output_ratings),
        np.sign(input_ratings[:, None] - input_ratings),
    )


def test_export_and_import_round_trip(workspace, faces, tmp_path):
    session = create_sorted_profile(workspace, faces[:7], [1, 1, 1, 6, 10, 10, 10])
    for first, second, outcome in ((0, 1, Outcome.WIN), (4, 5, Outcome.TIE), (5, 6, Outcome.WIN)):
        keys = faces[first].key, faces[second].key
        session.apply_change(session.snapshot.decisions.compare_faces(*keys, outcome))
    (file := tmp_path / "list.csv").write_text(export_csv(workspace))
    import_ratings(workspace, file, resources.SAMPLES_DIRECTORY, "Copy")
    original, other = (
        {
            (row["image"], row["rating"], row["bin"])
            for row in parse_csv(export_csv(workspace, name))
        }
        for name in ("Default", "Copy")
    )
    assert original == other
    assert len(original) == 7


def test_names_with_special_characters_round_trip(workspace, photo_directory, tmp_path):
    names = ["=1+1.jpg", "@a;=b.jpg", "'quoted.jpg", "é 顔, too.jpg", "sub/x.jpg"]
    if sys.platform == "linux":  # Other platforms require valid Unicode names.
        names.append("caf\udce9.jpg")
    (photo_directory / "sub").mkdir()
    for source, name in zip(SAMPLES, names, strict=False):
        shutil.copy(source, photo_directory / name)
    text = "image,rating\n" + "".join(f'"{name}",{i + 1}\n' for i, name in enumerate(names))
    (file := tmp_path / "r.csv").write_text(text, "utf-8", "surrogateescape")
    import_ratings(workspace, file, photo_directory)
    first = export_csv(workspace)
    assert not any(row["image"].startswith(("=", "@")) for row in parse_csv(first))
    workspace.library.delete_profile(find_profile(workspace, "Default"))
    file.write_text(first, "utf-8", "surrogateescape")
    import_ratings(workspace, file, photo_directory)
    assert export_csv(workspace) == first


def test_missing_photo_reports_row_and_aborts_import(workspace, tmp_path):
    file = write_ratings(tmp_path / "r.csv", {SAMPLES[0].name: 3, "nowhere.jpg": 5})
    with pytest.raises(UserError, match=r"Row 3: “nowhere\.jpg” is not in"):
        import_ratings(workspace, file, resources.SAMPLES_DIRECTORY)
    assert workspace.library.list_profiles() == []


def test_ambiguous_photo_name_is_rejected(workspace, photo_directory, tmp_path):
    for source, directory in zip(SAMPLES, "ab", strict=False):
        (photo_directory / directory).mkdir()
        shutil.copy(source, photo_directory / directory / "same.jpg")
    with pytest.raises(UserError, match=r"Row 2: “same\.jpg” could be"):
        import_ratings(
            workspace, write_ratings(tmp_path / "r.csv", {"same.jpg": 3}), photo_directory
        )
    import_ratings(
        workspace, write_ratings(tmp_path / "r.csv", {"B\\Same.JPG": 3}), photo_directory
    )
    # On a case-insensitive file system, the name keeps the case given in the table.
    assert (photo_directory / parse_csv(export_csv(workspace))[0]["image"]).samefile(
        photo_directory / "b/same.jpg"
    )


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
def test_symlinked_photos_keep_link_names(workspace, photo_directory, tmp_path):
    for name, source in (("a.jpg", 0), ("b.jpg", 1), ("also-b.jpg", 1)):
        (photo_directory / name).symlink_to(SAMPLES[source])
    file = write_ratings(tmp_path / "r.csv", {"a.jpg": 3, "b.jpg": 6, "also-b.jpg": 8})
    assert "mean rating" in import_ratings(workspace, file, photo_directory)[0]
    rows = [(row["image"], row["bin"]) for row in parse_csv(export_csv(workspace))]
    assert rows == [("b.jpg", "7"), ("a.jpg", "3")]


def test_conflicting_ratings_are_rejected(workspace, tmp_path):
    (file := tmp_path / "r.csv").write_text("image,rating\nsample-01.jpg,3\nsample-01.jpg,8\n")
    with pytest.raises(UserError, match="Rows 2 and 3"):
        import_ratings(workspace, file, resources.SAMPLES_DIRECTORY)


def test_photo_without_face_is_reported_and_skipped(workspace, photo_directory, tmp_path):
    shutil.copy(SAMPLES[0], photo_directory / "a.jpg")
    Image.new("RGB", (99, 99)).save(photo_directory / "dark.png")
    file = write_ratings(tmp_path / "r.csv", {"a.jpg": 3, "dark.png": 5})
    assert import_ratings(workspace, file, photo_directory) == [
        "Row 3: skipped dark.png: no face found."
    ]
    assert len(parse_csv(export_csv(workspace))) == 1


@pytest.mark.parametrize(
    ("name", "directory", "expected"),
    [
        ("2024/May/a.jpg", "2024/May", "2024/May/a.jpg"),
        ("May/a.jpg", "2024", "2024/May/a.jpg"),
        ("D:\\Old\\2024\\May\\a.jpg", "2024", "2024/May/a.jpg"),
        ("a.CR2", "2024", "2024/May/a.CR2"),
        ("2023/b.jpg", "2024", None),
        ("2023/May/a.jpg", "2024/May", None),
        ("D:\\Old\\2023\\b.jpg", "2024", None),
    ],
)
def test_row_never_matches_photo_in_another_directory(photo_directory, name, directory, expected):
    (photo_directory / "2024" / "May").mkdir(parents=True)
    for file in ("May/a.jpg", "May/a.CR2", "b.jpg"):
        (photo_directory / "2024" / file).touch()
    names = PhotoNameResolver(photo_directory / directory)
    if expected:
        assert names.resolve_path(name) == str(photo_directory / expected)
    else:
        with pytest.raises(UserError, match="may be another photo"):
            names.resolve_path(name)


def test_star_count_samples_large_directory_evenly(empty_workspace, photo_directory, monkeypatch):
    monkeypatch.setattr("beautydesk.actions.ratings.MAX_STAR_SAMPLE_SIZE", 10)
    starred = Image.Exif()
    starred[ExifTags.Base.Rating] = 4
    for number in range(40):
        exif = starred if number >= 20 else Image.Exif()
        Image.new("RGB", (8, 8)).save(photo_directory / f"{number:02}.jpg", exif=exif)
    assert count_starred_photos(empty_workspace, photo_directory) == (5, False)


def test_star_import_skips_app_stars_and_binned_faces(workspace, faces, photo_directory):
    for source, name in zip(SAMPLES, ("five", "two", "ours", "sorted", "unrated"), strict=False):
        shutil.copyfile(source, photo_directory / f"{name}.jpg")
    Image.new("RGB", (99, 99)).save(photo_directory / "view.jpg")
    run_exiftool(
        "-XMP:Rating=5", *(photo_directory / f"{name}.jpg" for name in ("five", "sorted", "view"))
    )
    run_exiftool("-XMP:Rating=2", photo_directory / "two.xmp")
    write_sidecars([make_result(photo_directory / "ours.jpg")])
    snapshot = create_sorted_profile(workspace, [faces[3]], [4]).snapshot
    assert count_starred_photos(workspace, photo_directory) == (4, True)
    pending = read_star_import(workspace, snapshot, photo_directory)
    store_import(workspace, snapshot.profile, pending, photo_directory)
    imported = [(row["id"], row["bin"]) for row in parse_csv(export_csv(workspace))]
    assert imported == [(faces[0].key, "10"), (faces[3].key, "4"), (faces[1].key, "3")]
    assert len(pending.notes) == 2


def test_import_command_reports_scale(workspace, tmp_path):
    file = write_ratings(tmp_path / "r.csv", {SAMPLES[0].name: 2, SAMPLES[1].name: 5})
    arguments = ("import", file, "--photos", resources.SAMPLES_DIRECTORY, "--profile", "Default")
    for options, scale, bins in (
        ([], "1 to 5", ["10", "3"]),
        (["--scale", "1-10"], "1 to 10", ["5", "2"]),
    ):
        assert scale in run_command(*arguments, *options).stderr
        assert [row["bin"] for row in parse_csv(export_csv(workspace))] == bins
    assert (
        "has stars"
        in run_command("import", "--photos", resources.SAMPLES_DIRECTORY, expected_status=1).stderr
    )
