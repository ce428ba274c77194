PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test campaign lint perf screenshot

demo: .venv/.installed
	$(BIN)/upsolve demo

test: .venv/.dev
	$(BIN)/pytest -q -n 2

campaign: .venv/.dev
	UPSOLVE_CAMPAIGN=long $(BIN)/pytest -q tests/campaign tests/engine/playing/test_interruptions.py \
		tests/engine/test_cluster.py::test_a_lost_node_costs_no_verdict

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

perf: .venv/.dev
	for part in judge functions complexity engine scores data app cluster; do \
		$(BIN)/python perf/$$part.py || exit; \
	done

screenshot: .venv/.installed
	$(BIN)/python docs/screenshot.py

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: .venv/.installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
