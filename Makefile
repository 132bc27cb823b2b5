PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-lowest lint docs

demo: .venv/installed
	$(BIN)/separatrix regress examples/endometrial.csv --target y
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

# The site, in build/site. It runs the manual's examples, and any warning fails it.
docs: .venv/installed-docs
	rm -rf build/site build/doctrees docs/reference/python
	$(BIN)/python -m sphinx --quiet --fail-on-warning --doctree-dir build/doctrees docs build/site

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ .venv/installed

.venv/installed-docs: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[docs]"
	touch $@ .venv/installed

.venv-lowest/installed: pyproject.toml
	$(PYTHON) -m venv --clear .venv-lowest
	.venv-lowest/bin/python -m pip install --quiet uv
	.venv-lowest/bin/uv pip install --quiet --system-certs --python .venv-lowest/bin/python \
		--resolution lowest-direct --editable ".[dev]"
	touch $@
