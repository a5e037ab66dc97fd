import configparser
import json
import os
import plistlib
import shlex
import subprocess
import sys

import pytest

from beautydesk.ui.shell import menu_entry
from beautydesk.util.errors import UserError
from tests.helpers import run_command


def run_desktop_entry(path, *arguments):
    """Run the entry's Exec key, whose quoting is a subset of the shell's, and return its output."""
    entry = configparser.ConfigParser(interpolation=None)
    entry.read(path, "utf-8")
    command_line = entry["Desktop Entry"]["Exec"].replace("%f", shlex.join(arguments))
    command_line = command_line.replace("\\\\", "\\").replace("%%", "%")
    return subprocess.check_output(command_line, shell=True)


@pytest.fixture
def program(tmp_path):
    if sys.platform == "win32":
        pytest.skip("needs a shell")
    path = tmp_path / """Zoë's "a=b" \\ 50% $5"""
    path.write_text('#!/bin/sh\necho started "$@"')
    path.chmod(0o755)
    return path


@pytest.fixture
def signed_plists(monkeypatch):
    """Mock osacompile and codesign. Returns each Info.plist as it was when it was signed."""
    plists = []

    def run_mock_tool(name, *arguments):
        if name == "codesign":
            plists.append((arguments[-1] / "Contents/Info.plist").read_bytes())
            return
        _, app_path, _, script = arguments
        (app_path / "Contents/Resources").mkdir(parents=True)
        (app_path / "script").write_text(script, "utf-8")
        properties = {"CFBundleExecutable": "applet", "CFBundleIconName": "applet"}
        (app_path / "Contents/Info.plist").write_bytes(plistlib.dumps(properties))

    monkeypatch.setattr(menu_entry, "_run_tool", run_mock_tool)
    return plists


@pytest.mark.skipif(sys.platform != "linux", reason="it would write into the real menu")
def test_add_to_menu_writes_runnable_entry(tmp_path):
    run_command("add-to-menu", env=os.environ | {"XDG_DATA_HOME": str(tmp_path)})
    entry_path = tmp_path / "applications/beautydesk.desktop"
    assert b"BeautyDesk" in run_desktop_entry(entry_path, "--version")


def test_desktop_entry_starts_a_program_with_special_characters_in_its_path(tmp_path, program):
    entry_path = menu_entry.write_desktop_entry(tmp_path, program)
    assert run_desktop_entry(entry_path, "my photos") == b"started my photos\n"


def test_desktop_entry_escapes_special_characters(tmp_path):
    entry = menu_entry.write_desktop_entry(tmp_path, '50% "of" $5')
    assert r'"50%% \\"of\\" \\$5" %f' in entry.read_text()


def test_macos_app_bundle_starts_program(tmp_path, program, signed_plists):
    script = (menu_entry.write_app_bundle(tmp_path, program) / "script").read_text("utf-8")
    # AppleScript's string literals escape quotes and backslashes as JSON's do.
    command_line = json.loads(script.removeprefix("do shell script "))
    assert subprocess.check_output(command_line, shell=True) == b"started\n"


def test_applet_replaces_the_old_bundle_and_is_signed_last(tmp_path, program, signed_plists):
    (old_launcher := tmp_path / "BeautyDesk.app/Contents/MacOS/launch").parent.mkdir(parents=True)
    old_launcher.touch()
    plist = (menu_entry.write_app_bundle(tmp_path, program) / "Contents/Info.plist").read_bytes()
    assert not old_launcher.exists()
    assert signed_plists == [plist]
    properties = plistlib.loads(plist)
    assert properties["CFBundleExecutable"] == "applet"
    assert {"CFBundleIdentifier", "NSDownloadsFolderUsageDescription"} <= set(properties)
    assert "CFBundleIconName" not in properties


def test_osacompile_failure_keeps_the_old_bundle(tmp_path, program, monkeypatch):
    (tool := tmp_path / "osacompile").write_text("#!/bin/sh\necho syntax error >&2; exit 1")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "BeautyDesk.app").mkdir()
    with pytest.raises(UserError, match="osacompile failed: syntax error"):
        menu_entry.write_app_bundle(tmp_path, program)
    assert (tmp_path / "BeautyDesk.app").exists()


def test_shortcut_is_overwritten(tmp_path):
    for name in ("old.exe", "new.exe"):
        (tmp_path / name).touch()
        entry = menu_entry.write_windows_shortcut(tmp_path, tmp_path / name)
    assert menu_entry.QFile.symLinkTarget(str(entry)).endswith("new.exe")
