# Resolved outside this directory: pyenv's python3 fails here if it lacks .python-version's Python.
PYTHON ?= "$(shell cd / && python3 -c 'import sys; print(sys.executable)')"
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python .venv --constraints packaging/constraints.txt
export UV_SYSTEM_CERTS ?= 1

.PHONY: run test lint wheel-check clone-check bundle install install-dev install-test-tools

run: install
	packaging/system-packages.sh
	$(PYTHON) start.py

test: install-test-tools
	$(BIN)/pytest --numprocesses 2 --dist worksteal

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check: install-test-tools
	packaging/check-wheel.sh

clone-check: install-test-tools
	packaging/check-clone.sh

bundle: install
	packaging/system-packages.sh
	$(INSTALL) pyinstaller
	$(BIN)/pyinstaller --noconfirm packaging/beautydesk.spec

install:
	@packaging/system-packages.sh venv $(PYTHON)
	$(PYTHON) start.py --version

install-dev: install
	$(INSTALL) --editable '.[dev]'

install-test-tools: install-dev
	packaging/system-packages.sh tests
