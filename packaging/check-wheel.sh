#!/bin/sh
# Installs the wheel, or the requirement given as $1, into a new environment and tests it there.
set -eu
temporary_directory=$(mktemp -d)
trap 'rm -rf "$temporary_directory"' EXIT
PATH="$PWD/.venv/bin:$PATH"
if [ $# = 0 ]; then
    uv build --quiet --out-dir "$temporary_directory"
    set -- "$temporary_directory"/*.whl
fi
venv=$temporary_directory/venv
uv venv --quiet --python .venv/bin/python "$venv"
uv pip install --quiet --python "$venv" --constraints packaging/constraints.txt "$1"
packaging/check-installed.sh "$venv/bin/beautydesk" \
    "$venv"/lib/python*/site-packages/beautydesk/resources/samples
