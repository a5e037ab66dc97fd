#!/bin/sh
# Follows the README as a new user, in a clone of HEAD with no ../shared and an empty home:
# opens the window with `make run`, then ranks the samples with the default python3.
set -eu
temporary_directory=$(mktemp -d)
trap 'cd /; rm -rf "$temporary_directory"' EXIT
UV_CACHE_DIR=$(.venv/bin/uv cache dir) # Shared with the checkout, so torch is downloaded once.
export UV_CACHE_DIR HOME="$temporary_directory/home"
unset BEAUTYDESK_HOME BEAUTYDESK_MODELS PYTHONPATH MAKEFLAGS PYTHON QT_QPA_PLATFORM WAYLAND_DISPLAY
unset XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME
mkdir "$HOME"
git clone --quiet . "$temporary_directory/beauty desk"
cd "$temporary_directory"

# shellcheck disable=SC2016
timeout 900 xvfb-run --auto-servernum --server-args="-screen 0 1280x720x24 -noreset" sh -ec '
    make --directory "beauty desk" run </dev/null & pid=$!
    until xdotool search --onlyvisible --name BeautyDesk windowfocus --sync sleep 1; do
        kill -0 $pid
        sleep 1
    done
    xdotool key ctrl+q # A separate call: a chained one sends the release to the closed window.
    wait $pid
'
python3 "beauty desk/start.py" rank "beauty desk/resources/samples" --format csv >ranking.csv
test "$(wc -l <ranking.csv)" -eq 61 # A header and 60 samples.
if grep -r '' "$HOME" --include errors.log; then exit 1; fi
echo "A fresh clone works"
