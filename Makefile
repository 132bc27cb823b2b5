PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-lowest lint

demo: .venv/installed
	$(BIN)/separatrix analyze examples/vaso.csv --target y

test: .venv/installed-dev
	$(BIN)/python -m pytest -q --numprocesses 2 --dist worksteal

# The tests again, with the oldest release of each dependency that pyproject.toml allows.
test-lowest: .venv-lowest/installed
	.venv-lowest/bin/python -m pytest -q --numprocesses 2 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ .venv/installed

.venv-lowest/installed: pyproject.toml
	$(PYTHON) -m venv --clear .venv-lowest
	.venv-lowest/bin/python -m pip install --quiet uv
	.venv-lowest/bin/uv pip install --quiet --system-certs --python .venv-lowest/bin/python \
		--resolution lowest-direct --editable ".[dev]"
	touch $@
