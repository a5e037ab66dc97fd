"""Add BeautyDesk to the operating system's application menu."""

import plistlib
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from PySide6.QtCore import QFile, QStandardPaths

from beautydesk.util import resources
from beautydesk.util.errors import UserError
from beautydesk.util.storage import translate_write_errors

# The program is an argument of sh: Exec's first word may not contain "=", and env would parse
# such a path as an assignment.
_DESKTOP_ENTRY = r"""[Desktop Entry]
Type=Application
Name=BeautyDesk
Comment=Rank and morph photos by your own taste in faces
Exec=sh -c "exec \\"\\$@\\"" sh "{program}" %f
Icon={icon}
Terminal=false
Categories=Graphics;Photography;
StartupWMClass=BeautyDesk
"""


def add_to_menu() -> Path:
    """Write the platform's launcher and return its path."""
    menu_directory = Path(
        QStandardPaths.writableLocation(QStandardPaths.StandardLocation.ApplicationsLocation)
    )
    write = {"win32": write_windows_shortcut, "darwin": write_app_bundle}.get(
        sys.platform, write_desktop_entry
    )
    if write is write_app_bundle:
        menu_directory = Path.home() / "Applications"  # /Applications may need an administrator.
    with translate_write_errors(menu_directory):
        menu_directory.mkdir(parents=True, exist_ok=True)
        return write(menu_directory, _find_executable())


def write_desktop_entry(menu_directory: Path, program: Path) -> Path:
    """Write a freedesktop.org entry for `program` in `menu_directory` and return its path.

    The specification requires an argument to be escaped twice: for the command line, and as a
    string.
    """
    argument = re.sub(r'["`$\\]', r"\\\g<0>", str(program)).replace("\\", "\\\\").replace("%", "%%")
    entry = menu_directory / "beautydesk.desktop"
    text = _DESKTOP_ENTRY.format(program=argument, icon=resources.ICON_PATH)
    entry.write_text(text, "utf-8", "surrogateescape")
    return entry


def write_windows_shortcut(menu_directory: Path, program: Path) -> Path:
    entry = menu_directory / "BeautyDesk.lnk"
    entry.unlink(missing_ok=True)
    if not QFile.link(str(program), str(entry)):
        raise UserError(f"Cannot create the shortcut {entry} to {program}.")
    return entry


def write_app_bundle(menu_directory: Path, program: Path) -> Path:
    """Write an AppleScript applet that runs `program`, replacing any earlier entry.

    macOS grants access to Desktop, Documents and Downloads only to a bundle with a native
    executable. The applet is one, and `program` inherits its grants as a child process.
    """
    app_path = menu_directory / "BeautyDesk.app"
    if program.is_relative_to(app_path):
        return app_path
    with tempfile.TemporaryDirectory(dir=menu_directory, prefix=".") as temporary_directory:
        _build_applet(applet_path := Path(temporary_directory, app_path.name), program)
        if app_path.exists():
            shutil.rmtree(app_path)
        return applet_path.rename(app_path)


def _build_applet(app_path: Path, program: Path) -> None:
    from PIL import Image

    escaped_command = re.sub(r'["\\]', r"\\\g<0>", shlex.quote(str(program)))
    _run_tool("osacompile", "-o", app_path, "-e", f'do shell script "{escaped_command}"')
    with Image.open(resources.ICON_PATH) as icon:
        icon.save(app_path / "Contents/Resources/icon.icns")
    plist_path = app_path / "Contents/Info.plist"
    properties = plistlib.loads(plist_path.read_bytes())
    properties.pop("CFBundleIconName", None)  # It would override CFBundleIconFile.
    properties |= {
        "CFBundleIdentifier": "app.beautydesk.Launcher",
        "CFBundleIconFile": "icon",
        "LSUIElement": True,  # No Dock icon for the applet: the window has its own.
    }
    for directory in ("Desktop", "Documents", "Downloads"):
        properties[f"NS{directory}FolderUsageDescription"] = "BeautyDesk reads the photos you open."
    plist_path.write_bytes(plistlib.dumps(properties))
    # The edits above invalidate osacompile's signature.
    _run_tool("codesign", "--force", "--sign", "-", app_path)


def _run_tool(name: str, *arguments: str | Path) -> None:
    result = subprocess.run([name, *arguments], capture_output=True, text=True, check=False)
    if result.returncode:
        raise UserError(f"Cannot create the menu entry: {name} failed: {result.stderr.strip()}")


def _find_executable() -> Path:
    is_windows = sys.platform == "win32"
    if getattr(sys, "frozen", False):
        return Path(sys.executable).with_stem("beautydesk")
    return Path(
        sysconfig.get_path("scripts"), "beautydesk-window.exe" if is_windows else "beautydesk"
    )
