"""The display check raises a user error where Qt would abort."""

import socket
import sys
import tempfile

import pytest

from beautydesk.ui.shell import display
from beautydesk.util.errors import UserError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems have one display")


@pytest.fixture
def wayland_socket_path(monkeypatch):
    """The socket path of a Wayland session without X11. No server is listening yet."""
    if not display._can_load_library("libwayland-cursor.so.0"):
        pytest.skip("needs Wayland's libraries")
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("QT_QPA_PLATFORM", raising=False)
    with tempfile.TemporaryDirectory() as directory:  # A socket's path must be short.
        monkeypatch.setenv("WAYLAND_DISPLAY", f"{directory}/wayland")
        yield f"{directory}/wayland"


def test_wayland_requires_compositor_but_not_x11_libraries(wayland_socket_path, monkeypatch):
    monkeypatch.setattr(display, "_can_load_library", lambda library: "xcb" not in library)
    with pytest.raises(UserError, match="no display"):
        display.check_display()
    with socket.create_server(wayland_socket_path, family=socket.AF_UNIX):
        display.check_display()


@pytest.mark.parametrize(
    ("platform", "package"), [("xcb", "libxcb-cursor0"), ("wayland", "libwayland-cursor0")]
)
def test_error_names_missing_library_package(monkeypatch, platform, package):
    monkeypatch.setenv("QT_QPA_PLATFORM", platform)
    monkeypatch.setattr(display, "_can_load_library", lambda library: "cursor" not in library)
    with pytest.raises(UserError, match=f"apt install {package}$"):
        display.check_display()
