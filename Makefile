PYTHON ?= python3
BIN := .venv/bin
LOWEST := build/lowest

.PHONY: demo test lowest campaign lint perf screenshot

demo: .venv/.installed
	$(BIN)/upsolve demo

test: .venv/.dev
	$(BIN)/pytest -q -n 2

# The tests with each dependency at its lower bound. Those have wheels for Python 3.11.
lowest: $(LOWEST)/.installed
	$(LOWEST)/bin/pytest -q -n 2

campaign: .venv/.dev
	UPSOLVE_CAMPAIGN=long $(BIN)/pytest -q tests/campaign tests/engine/runner/test_interruptions.py \
		tests/engine/judge/test_cluster.py::test_a_lost_node_costs_no_verdict

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

perf: .venv/.dev
	for part in judge functions extraction complexity engine agent scores data app cluster; do \
		$(BIN)/python perf/$$part.py || exit; \
	done

screenshot: .venv/.installed
	$(BIN)/python docs/screenshot.py

.venv/.installed: pyproject.toml
	@echo "Installing into .venv. The first time takes about a minute."
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: .venv/.installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

# With --no-deps, a bound that another dependency rules out is an error, not a silent upgrade.
$(LOWEST)/.installed: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install --quiet uv
	$(LOWEST)/bin/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct --no-deps \
		--extra cluster --output-file $(LOWEST)/bounds.txt pyproject.toml
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --constraint $(LOWEST)/bounds.txt \
		--editable '.[dev]'
	touch $@
