name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch: # Tests and bundles, without a release.

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, windows-2025, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - name: Install as a user does
        run: python start.py --version
      - name: Test
        run: |
          # shellcheck source=/dev/null
          source .venv/*/activate
          packaging/system-packages.sh tests
          uv pip install --constraints packaging/constraints.txt --editable '.[dev]'
          pytest --numprocesses 2 --dist worksteal

  bundle:
    strategy:
      fail-fast: false
      matrix:
        include:
          # A Linux bundle needs at least the glibc that built it, so it is built on an old one.
          - { os: ubuntu-24.04, container: "ubuntu:22.04", program: BeautyDesk/beautydesk }
          - { os: windows-2025, program: BeautyDesk/beautydesk-console.exe }
          - { os: macos-15, program: BeautyDesk.app/Contents/MacOS/beautydesk }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    timeout-minutes: 60
    steps:
      - if: matrix.container
        run: apt-get update && apt-get install --yes binutils ca-certificates libsqlite3-0
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - name: Build and try the bundle
        run: |
          python start.py --version
          # shellcheck source=/dev/null
          source .venv/*/activate
          packaging/system-packages.sh tests
          uv pip install --constraints packaging/constraints.txt --editable '.[bundle,dev]'
          pyinstaller --noconfirm packaging/beautydesk.spec
          packaging/check-installed.sh "$PWD/dist/${{ matrix.program }}" "$PWD/resources/samples"
      - if: runner.os == 'Linux'
        run: tar -C dist -czf BeautyDesk-Linux.tar.gz BeautyDesk
      - if: runner.os == 'Windows'
        run: 7z a BeautyDesk-Windows.zip ./dist/BeautyDesk
      - if: runner.os == 'macOS'
        run: ditto -c -k --keepParent dist/BeautyDesk.app BeautyDesk-macOS.zip
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ runner.os }}
          path: BeautyDesk-*

  publish:
    if: github.ref_type == 'tag'
    needs: [test, bundle]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" BeautyDesk-* --draft --repo "$GITHUB_REPOSITORY" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
