#!/bin/sh
# Installs missing Linux system packages with apt, or lists them on other distributions.
#   system-packages.sh               the window's libraries (needs .venv)
#   system-packages.sh tests         those and the tests' tools
#   system-packages.sh venv PYTHON   PYTHON's venv support, which Debian packages separately
set -eu
[ "$(uname)" = Linux ] || exit 0

[ "${1:-}" != tests ] || unset WAYLAND_DISPLAY # The tests use X11.
if [ "${1:-}" = venv ]; then
    shift
    missing=$("$@" -c 'from importlib.util import find_spec
print("" if find_spec("ensurepip") else "python3-venv")')
else
    missing=$(.venv/bin/python -m beautydesk.ui.shell.display)
fi
if [ "${1:-}" = tests ]; then
    for pair in Xvfb:xvfb xauth:xauth xdotool:xdotool exiftool:libimage-exiftool-perl strace:strace; do
        command -v "${pair%:*}" >/dev/null || missing="$missing ${pair#*:}"
    done
    [ -d /usr/share/color/icc/colord ] || missing="$missing colord-data"
fi
# shellcheck disable=SC2086
set -- $missing
[ $# -gt 0 ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "Install your system's equivalents of these Debian packages: $*" >&2
    exit 1
fi
echo "Installing system packages: $*" >&2
sudo=sudo
[ "$(id -u)" != 0 ] || sudo=
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes "$@"
