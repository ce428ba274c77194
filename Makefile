PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint perf screenshot

demo: .venv/.installed
	$(BIN)/upsolve demo

test: .venv/.dev
	$(BIN)/pytest -q -n 2

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

perf: .venv/.installed
	$(BIN)/python perf/judge.py
	$(BIN)/python perf/scores.py
	$(BIN)/python perf/app.py

screenshot: .venv/.installed
	$(BIN)/python docs/screenshot.py

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: .venv/.installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
