PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --python $(BIN)/python -c constraints.txt

.PHONY: demo test lint docs install

demo: install
	@$(BIN)/pacwire run blocks --protocol local --protocol local-doubling \
		--protocol send-all --protocol personalized

test: .venv/dev-installed
	$(BIN)/pytest

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

docs: install
	$(BIN)/python tools/api_reference.py > docs/api.md

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"pacwire needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt uv
	$(INSTALL) -e .
	@touch $@

.venv/dev-installed: .venv/installed
	$(INSTALL) -e '.[dev]'
	@touch $@
