import os
import re
import shutil
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from beautydesk.cli import cli, expand_argument
from beautydesk.cli.terminal import escape_unprintable, show_progress
from beautydesk.models import files
from beautydesk.util import resources
from tests.helpers import ROOT, SAMPLES, parse_csv, run_command, write_ratings
from tests.models.hub import serve_ranges

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="there is always a display")


@pytest.fixture
def ratings_path(workspace, tmp_path):
    return write_ratings(tmp_path / "r.csv", {path.name: i for i, path in enumerate(SAMPLES[:20])})


def test_import_export_and_maintenance_commands(ratings_path, tmp_path):
    run_command(
        "import", ratings_path, "--photos", resources.SAMPLES_DIRECTORY, "--profile", "Mine"
    )
    exported_csv = run_command("export", "--profile", "Mine").stdout
    assert [row["image"] for row in parse_csv(exported_csv)] == [
        path.name for path in SAMPLES[19::-1]
    ]
    assert (
        "Known profiles: Mine."
        in run_command("export", "--profile", "Typo", expected_status=1).stderr
    )
    run_command("save-profile", tmp_path / "mine.beautydesk", "--profile", "Mine")
    run_command("delete-profile", "Mine", "--yes")
    run_command("load-profile", tmp_path / "mine.beautydesk")
    assert run_command("export", "--profile", "Mine").stdout == exported_csv
    (tmp_path / "home/data/library.db").write_text("corrupt" * 99)
    assert "beautydesk recover" in run_command("profiles", expected_status=1).stderr
    run_command("recover")
    assert run_command("profiles").stdout.split() == ["20", "Mine"]
    run_command("forget", resources.SAMPLES_DIRECTORY, "--yes")
    assert run_command("profiles").stdout.split() == ["0", "Mine"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["rank", "nowhere"], "does not exist. See `beautydesk rank --help`"),
        (["--profile", "Typo", "export"], "no profile named “Typo”"),
        (["rnak"], "neither a folder nor a command"),
        (["morph", SAMPLES[0], "--amount", "nan", "--output", "x.png"], "from -1 to 1"),
        (["morph", SAMPLES[0], "--amount", "1", "--output", "x.doc"], "Use one of the extensions"),
        (["evaluate"], "at least 15"),
        pytest.param([], "no display", marks=linux_only),
        pytest.param(
            [resources.SAMPLES_DIRECTORY], "The commands work without one", marks=linux_only
        ),
    ],
)
def test_errors_are_one_line(arguments, expected):
    headless = {k: v for k, v in os.environ.items() if "DISPLAY" not in k and "QT_" not in k}
    process = subprocess.run(
        [sys.executable, "-m", "beautydesk", *arguments],
        env=headless,
        capture_output=True,
        encoding="utf-8",
    )
    assert process.returncode > 0
    assert process.stdout == ""
    (line,) = process.stderr.splitlines()
    assert expected in line


def test_ranking_cached_directory_imports_no_heavy_modules(workspace):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    import_log = run_command("rank", resources.SAMPLES_DIRECTORY, env=environment).stderr
    assert "numpy" in import_log
    assert not re.search(r"\| +(torch|onnxruntime|cv2|PySide6|requests)$", import_log, re.MULTILINE)


def test_failed_download_suggests_classic_features(ratings_path, monkeypatch):
    shutil.copy(files.find_detector(), files.get_model_directory())
    monkeypatch.delenv("BEAUTYDESK_MODELS")
    with serve_ranges(lambda *request: None) as address:
        monkeypatch.setenv("HF_ENDPOINT", address)
        run_command("import", ratings_path, "--photos", resources.SAMPLES_DIRECTORY)
        assert (
            "beautydesk use classic"
            in run_command("rank", resources.ICON_PATH, expected_status=1).stderr
        )
        run_command("use", "classic")
        assert len(parse_csv(run_command("rank", *SAMPLES[20:25], "--format", "csv").stdout)) == 5


def test_no_connection_is_opened_when_models_are_present(
    empty_workspace, photo_directory, tmp_path
):
    if not shutil.which("strace"):
        pytest.skip("needs strace, which also sees compiled libraries")
    for source in SAMPLES[:15]:
        shutil.copy(source, photo_directory)
    ratings = write_ratings(
        tmp_path / "r.csv", {path.name: i for i, path in enumerate(SAMPLES[:15])}
    )
    script = """
        "$0" -m beautydesk import "$1" --photos "$2" && "$0" -m beautydesk rank "$2" &&
        "$0" -m beautydesk evaluate --method sift-bow &&
        "$0" -m beautydesk morph "$2/sample-01.jpg" --amount 1 --output "$2/out.png" &&
        (QT_QPA_PLATFORM=offscreen timeout 3 "$0" -m beautydesk "$2"; test $? = 124)
    """
    trace = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=%network,execve",
        "-o",
        tmp_path / "calls",
    ]
    subprocess.run(
        [*trace, "sh", "-c", script, sys.executable, ratings, photo_directory], check=True
    )
    calls = (tmp_path / "calls").read_text()
    assert "execve" in calls
    assert "AF_INET" not in calls


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
@pytest.mark.parametrize("redirection", [">&-", ">&- 2>&-", "| true"])
def test_closed_stdout_is_not_an_error(workspace, redirection):
    script = f'"$0" -m beautydesk rank "$1" --format csv {redirection}'
    process = subprocess.run(
        ["sh", "-c", script, sys.executable, resources.SAMPLES_DIRECTORY],
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0
    assert not re.search("Error|Traceback|Exception", process.stderr)


def test_expansion_handles_wildcards_but_not_brackets(tmp_path):
    for name in ("Trip 1", "Trip [1]"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.jpg").touch()
    trip = tmp_path / "Trip [1]"
    assert expand_argument(str(trip)) == [str(trip)]
    assert expand_argument(str(trip / "*.jpg")) == [str(trip / "a.jpg")]


def test_help_command_prints_a_commands_options():
    assert "--copy-to" in CliRunner().invoke(cli, ["help", "rank"]).stdout


def test_progress_bar_shows_file_names_literally(monkeypatch, capsys):
    monkeypatch.setenv("TTY_INTERACTIVE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with show_progress() as progress:
        progress("Watching [edit]\x1b.mp4", 0, 0)
        progress("Watching [edit]\x1b.mp4", 1, 4)
    assert re.search(r"Watching \[edit\]\\x1b\.mp4.*25%", capsys.readouterr().err)


def test_only_unsafe_characters_are_escaped():
    for name in ("Screenshot 9.41\u202fAM", "写真\u3000一", "می\u200cپسندم", "👩‍🎨 🫨"):
        assert escape_unprintable(name) == name
    assert escape_unprintable("a\n\x1b[2J\u202eb") == r"a\n\x1b[2J\u202eb"


def test_every_command_and_option_is_documented():
    manual = (ROOT / "docs/command-line.md").read_text("utf-8")
    context = click.Context(cli)
    for name in cli.list_commands(context):
        entry = cli.get_command(context, name)
        assert entry.name == name
        assert entry.hidden or f"beautydesk {name}" in manual
        for option in (
            o for parameter in entry.params for o in parameter.opts if o.startswith("--")
        ):
            assert option in manual
