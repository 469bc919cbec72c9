# This workflow passes actionlint, and has not yet run on GitHub.
name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install --editable ".[test,lint,docs]"
      - run: ruff check .
      - run: ruff format --check .
      - run: mypy --strict
      - run: lint-imports
      - run: sphinx-build --quiet --fail-on-warning docs site

  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install --editable ".[test]"
      - run: pytest --cov --cov-report=term --cov-report=html
      - uses: actions/upload-artifact@v4
        with:
          name: coverage-${{ matrix.os }}
          path: htmlcov
