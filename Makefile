PYTHON ?= python3
BIN := .venv/bin

.PHONY: all test test-long test-typeset lint bench clean bytecode

all: .venv/installed bytecode
	$(BIN)/symbayes build derivations -o output

test: .venv/installed-test bytecode
	$(BIN)/pytest -q -n auto -m "not typeset and not long"

# The checker against spoiled working, generated models, and the cases that are dearest to check.
test-long: .venv/installed-test bytecode
	$(BIN)/pytest -q -n auto -m long

# Every handout in every style, through TeX and Chromium.
test-typeset: .venv/installed-test bytecode
	$(BIN)/pytest -q -n auto -m typeset

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed-test bytecode
	$(BIN)/python -m tests.benchmark

clean:
	rm -rf .venv .mypy_cache .ruff_cache .pytest_cache

# An editable install is not compiled by pip, nor on import where PYTHONDONTWRITEBYTECODE is set.
bytecode: | $(BIN)/python
	@$(BIN)/python -m compileall -q symbayes

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e .
	touch $@

.venv/installed-test: .venv/installed
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e ".[test,lint]"
	touch $@
