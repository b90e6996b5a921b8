name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 180
    env:
      CCACHE_DIR: ${{ github.workspace }}/.cache/ccache
      INGOT_METAL_CHECK_TYPES: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Add LLVM's packages, since Ubuntu 24.04 has no version 22
        if: runner.os == 'Linux'
        run: |
          curl --fail --silent --show-error https://apt.llvm.org/llvm-snapshot.gpg.key |
            sudo tee /etc/apt/trusted.gpg.d/llvm.asc >/dev/null
          sudo add-apt-repository --yes 'deb https://apt.llvm.org/noble/ llvm-toolchain-noble-22 main'
      - name: Choose Homebrew
        if: runner.os == 'macOS'
        run: echo INGOT_PACKAGES=brew >>"$GITHUB_ENV"
      - uses: actions/cache@v4
        with:
          path: .cache/ccache
          key: ccache-${{ matrix.os }}-${{ github.sha }}
          restore-keys: ccache-${{ matrix.os }}-
      - run: ./dev test
      - if: runner.os == 'Linux'
        run: ./dev lint
      - if: runner.os == 'Linux'
        run: ./dev check-macos
      - if: runner.os == 'Linux'
        uses: mamba-org/setup-micromamba@v2
      - name: Build the wheel, and use it outside the checkout
        if: runner.os == 'Linux'
        run: |
          ./dev wheel
          python -m venv "$RUNNER_TEMP/clean"
          "$RUNNER_TEMP/clean/bin/pip" install dist/*.whl pytest
          cp -r tests/python "$RUNNER_TEMP/tests"
          cd "$RUNNER_TEMP"
          clean/bin/pytest tests/test_kernels.py tests/test_metal_kernel.py
