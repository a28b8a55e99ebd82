PYTHON ?= python3
BIN := .venv/bin

.PHONY: all test test-typeset lint bench clean

all: .venv/installed
	$(BIN)/symbayes build derivations -o output

test: .venv/installed-test
	$(BIN)/pytest -q -n auto -m "not typeset"

# Every handout in every style, through TeX and Chromium.
test-typeset: .venv/installed-test
	$(BIN)/pytest -q -n auto -m typeset

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed-test
	$(BIN)/python -m tests.benchmark

clean:
	rm -rf .venv .mypy_cache .ruff_cache .pytest_cache

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e .
	touch $@

.venv/installed-test: .venv/installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e ".[test,lint]"
	touch $@
