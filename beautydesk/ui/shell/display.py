"""Diagnose why a window cannot open on Linux.

Qt would abort, with a message that names the wrong library.
"""

import ctypes
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass

from beautydesk.util.errors import UserError

# Maps each shared library to its Debian and Ubuntu package name.
_QT_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libfontconfig.so.1": "libfontconfig1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libxkbcommon.so.0": "libxkbcommon0",
}


@dataclass(frozen=True)
class _DisplayServer:
    qt_platform: str
    address_variable: str
    libraries: dict[str, str]
    can_connect: Callable[[], bool]

    def find_missing_packages(self) -> list[str]:
        required = _QT_LIBRARIES | self.libraries
        return [package for library, package in required.items() if not _can_load_library(library)]


def _can_load_library(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _can_connect_x11() -> bool:
    xcb = ctypes.CDLL("libxcb.so.1")
    xcb.xcb_connect.restype = ctypes.c_void_p
    # Not closed: a server resets when its last client disconnects, and would then refuse Qt.
    return not xcb.xcb_connection_has_error(ctypes.c_void_p(xcb.xcb_connect(None, None)))


def _can_connect_wayland() -> bool:
    wayland = ctypes.CDLL("libwayland-client.so.0")
    wayland.wl_display_connect.restype = ctypes.c_void_p
    return bool(wayland.wl_display_connect(None))


_X11 = _DisplayServer(
    "xcb",
    "DISPLAY",
    {
        "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
        "libxcb-cursor.so.0": "libxcb-cursor0",
        "libxcb-icccm.so.4": "libxcb-icccm4",
        "libxcb-keysyms.so.1": "libxcb-keysyms1",
        "libxcb-shape.so.0": "libxcb-shape0",
    },
    _can_connect_x11,
)
_WAYLAND = _DisplayServer(
    "wayland",
    "WAYLAND_DISPLAY",
    {
        "libwayland-client.so.0": "libwayland-client0",
        "libwayland-cursor.so.0": "libwayland-cursor0",
    },
    _can_connect_wayland,
)
_SERVERS = (_WAYLAND, _X11)  # In the order in which Qt tries them.


def check_display() -> None:
    """Raise `UserError` on Linux if a system library is missing or no display is reachable."""
    requested_platform = os.environ.get("QT_QPA_PLATFORM")
    if requested_platform:
        servers = [server for server in _SERVERS if server.qt_platform == requested_platform]
    else:
        servers = [server for server in _SERVERS if os.environ.get(server.address_variable)]
    if sys.platform != "linux" or (requested_platform and not servers):
        return
    if any(not server.find_missing_packages() and server.can_connect() for server in servers):
        return
    for server in servers:
        if missing := " ".join(server.find_missing_packages()):
            raise UserError(f"The window needs system libraries: sudo apt install {missing}")
    raise UserError(
        "Cannot open the window: no display is reachable through DISPLAY or WAYLAND_DISPLAY."
        " The commands work without one; see `beautydesk --help`."
    )


if __name__ == "__main__":  # For packaging/system-packages.sh.
    print(*(_WAYLAND if os.environ.get("WAYLAND_DISPLAY") else _X11).find_missing_packages())
