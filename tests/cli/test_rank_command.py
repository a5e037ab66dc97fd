import json
import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from PIL import ImageFilter

from beautydesk.cli.rank import rank
from beautydesk.culling import exclusion_rules
from beautydesk.taste.metrics import compute_accuracy
from beautydesk.taste.preferences import Preferences
from tests.helpers import SAMPLES, load_sample, parse_csv, run_command, write_ratings


def test_rank_with_starter_writes_csv_json_and_copies(workspace, photo_directory):
    # Only Linux allows any bytes.
    non_ascii_name = "ü\udcff.jpg" if sys.platform == "linux" else "ü.jpg"
    for source, name in zip(SAMPLES, ("a.jpg", non_ascii_name, "=1+1.jpg"), strict=False):
        shutil.copy(source, photo_directory / name)
    (photo_directory / "empty.png").touch()
    result = run_command("rank", photo_directory, "--format", "csv")
    rows = parse_csv(result.stdout)
    assert [row["rank"] for row in rows] == ["1", "2", "3"]
    assert all(
        os.path.exists(row["path"]) and re.fullmatch(r"\d\.\d{6}", row["score"]) for row in rows
    )
    for expected in ("starter taste", "empty.png: the file is empty"):
        assert expected in result.stderr
    as_json = json.loads(run_command("rank", photo_directory, "--format", "json").stdout)
    assert [row["score"] for row in as_json] == sorted(
        (float(r["score"]) for r in rows), reverse=True
    )
    run_command(
        "rank", photo_directory, "--top", 2, "--copy-to", photo_directory.parent / "best", "--xmp"
    )
    assert (
        len(list((photo_directory.parent / "best").glob("*.jpg")))
        == len(list(photo_directory.glob("*.xmp")))
        == 2
    )


def test_200_mean_ratings_reach_75_percent_accuracy(
    empty_workspace, datasets_directory, tmp_path, photo_directory
):
    directory = datasets_directory / "mebeauty"
    means = {
        row["image"]: float(row["rating"])
        for row in parse_csv((directory / "mean_ratings.csv").read_text(encoding="utf-8"))[:500]
    }
    for name in means:
        shutil.copyfile(directory / "images" / name, photo_directory / name)
    training = dict(list(means.items())[:200])
    run_command("import", write_ratings(tmp_path / "r.csv", training), "--photos", photo_directory)
    result = run_command("rank", photo_directory, "--format", "csv")
    ranked = parse_csv(result.stdout)
    assert len(ranked) >= 0.98 * len(means)
    assert len(ranked) + result.stderr.count("Left out face 1 ") >= len(means)
    held_out = [
        (means[name], float(row["score"]))
        for row in ranked
        if (name := os.path.basename(row["path"])) not in training
    ]
    truth, scores = np.array(held_out).T
    assert compute_accuracy(Preferences.from_ratings(truth), scores) >= 0.75


def test_output_includes_stack_and_flaw_columns(workspace, photo_directory):
    for number, name in enumerate("ab"):
        shutil.copy(SAMPLES[number], photo_directory / f"{name}.jpg")
    load_sample(0).filter(ImageFilter.BoxBlur(8)).point(lambda x: x // 3).save(
        photo_directory / "spoiled.jpg"
    )
    rows = parse_csv(run_command("rank", photo_directory, "--format", "csv").stdout)
    assert list(rows[0]) == "rank path face score taste flaws stack flag moment person".split()
    by_name = {Path(row["path"]).stem: row for row in rows}
    assert by_name["spoiled"]["flaws"] == "blurred dark"
    assert by_name["spoiled"]["stack"] == by_name["a"]["stack"] != by_name["b"]["stack"]
    best = json.loads(run_command("rank", photo_directory, "--stacks", "--format", "json").stdout)
    assert sorted(Path(row["path"]).stem for row in best) == ["a", "b"]
    assert [(row["rank"], row["stack"], row["flaws"]) for row in best] == [(1, 1, ""), (2, 2, "")]
    assert (
        run_command("rank", photo_directory).stdout.splitlines()[0].split()[-4:]
        == list(rows[0])[-4:]
    )


def test_excluded_face_is_reported_and_not_listed_or_copied(
    workspace, photo_directory, monkeypatch
):
    monkeypatch.setattr(exclusion_rules, "CHILD_MARGIN", -1)
    result = CliRunner().invoke(
        rank, [str(SAMPLES[0]), "--format", "csv", "--copy-to", str(photo_directory)]
    )
    assert (result.exit_code, parse_csv(result.stdout), list(photo_directory.iterdir())) == (
        0,
        [],
        [],
    )
    assert f"Left out face 1 of {SAMPLES[0]}: it may be a child" in result.stderr
    assert "1 face left out" in result.stderr
