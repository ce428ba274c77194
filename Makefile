PYTHON ?= python3
BIN := .venv/bin
LOWEST := build/lowest

.PHONY: demo quick test lowest campaign lint perf screenshot

demo: .venv/.installed
	$(BIN)/upsolve demo

# The tests that need no compiler and no long wait.
QUICK := data docs/test_pages.py cli/test_main.py \
	engine/benchmarks/test_choosing.py engine/benchmarks/test_extraction.py \
	engine/models/test_chat.py engine/models/test_client.py engine/models/test_tool_calls.py \
	engine/test_scores.py engine/views judges/complexity/test_shapes.py \
	judges/contest/test_output_diff.py store/test_migration.py store/test_replies.py \
	store/test_samples.py store/test_store.py tui/test_form.py tui/test_page.py

quick: lint
	$(BIN)/pytest -q -n 2 $(addprefix tests/,$(QUICK)) --ignore tests/data/cache/test_blobs_and_seals.py

# Three workers keep two cores busy, since many tests wait for a server or a limit.
test: .venv/.dev
	$(BIN)/pytest -q -n 3

# The tests with each dependency at its lower bound. Those have wheels for Python 3.11.
lowest: $(LOWEST)/.installed
	$(LOWEST)/bin/pytest -q -n 2

# All the tests, with the long form of those that have one.
campaign: .venv/.dev
	UPSOLVE_CAMPAIGN=long $(BIN)/pytest -q -n 2

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

perf: .venv/.dev
	for part in judge rewards functions extraction complexity engine streams agent batches scores data published app tenfold cluster; do \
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
