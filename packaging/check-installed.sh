#!/bin/sh
# Tests an installed or bundled BeautyDesk outside the checkout, with no Python on PATH and no model
# on disk. Any warning fails it. Usage, in the checkout with .venv active:
#   check-installed.sh PROGRAM SAMPLES_DIRECTORY
set -eu
program=$1 samples=$2 temporary_directory=$(mktemp -d)
trap 'cd /; cat "$temporary_directory/stderr.log" >&2; rm -rf "$temporary_directory"' EXIT
python -m tests.photos.rare_formats "$temporary_directory/formats"
python -c 'import pathlib, sys; from tests.video.clips import make_portrait, write_clip
write_clip(pathlib.Path(sys.argv[1]), [make_portrait()] * 9)' "$temporary_directory/clip.mov"
cd "$temporary_directory"
unset BEAUTYDESK_MODELS PYTHONPATH
export BEAUTYDESK_HOME="$PWD/home"
export LOKY_MAX_CPU_COUNT=1 # Otherwise scikit-learn counts cores with `cat`, which is not on PATH.
run_program() { PATH=/nonexistent "$program" "$@" 2>>stderr.log; }

echo image,rating >ratings.csv
for n in $(seq 10 29); do echo "sample-$n.jpg,$n"; done >>ratings.csv
run_program import ratings.csv --photos "$samples"
test "$(run_program rank "$samples" formats --format csv | wc -l)" -eq 65 # A header, 60 and 4.
run_program explain --format json | grep traits
run_program morph "$samples/sample-01.jpg" --amount 1 --output morph.png
test -s morph.png
run_program stills clip.mov --to stills | grep jpg
run_program evaluate --method hog+gist+sift-bow --format json | grep accuracy

# shellcheck disable=SC2016
[ "$(uname)" != Linux ] || xvfb-run --auto-servernum sh -ec '
    PATH=/nonexistent "$0" 2>>stderr.log & pid=$!
    timeout 60 xdotool search --sync --onlyvisible --name BeautyDesk windowfocus --sync sleep 1
    xdotool key --delay 1500 ctrl+2 ctrl+3 ctrl+4 ctrl+6 ctrl+5 ctrl+q
    timeout 30 tail --pid=$pid -f /dev/null
    wait $pid
' "$program"
if [ -e home/data/errors.log ]; then cat home/data/errors.log; exit 1; fi
if grep -qi warning stderr.log; then exit 1; fi
echo "$program works"
