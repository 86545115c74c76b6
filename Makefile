# Each target installs its dependencies in .venv. The machine needs Java 25 and Python 3.14, which need not be its default.

# onnxruntime has no build for Python 3.15 yet.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
READY := .venv/ready
PYTEST := $(BIN)/pytest --numprocesses=2 --dist=loadgroup

# Without bytecode files, every Spark worker would recompile its imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow lint docs lock

# Build the sample dataset, or SOURCE=directory-or-table.
demo: $(READY)
	@$(BIN)/photogist demo $(if $(value SOURCE),"$$SOURCE")

test: lint
	$(PYTEST) -m "not slow"

# Run the tests that start their own JVM, cluster or environment.
test-slow: $(READY)
	$(PYTEST) -m slow

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
ifneq ($(shell command -v npm)$(CI),)
	npm ci --silent --no-audit --no-fund && npm run --silent check
else
	@echo "Without Node.js, the explorer's scripts are not linted."
endif

# Generate the reference pages from the table and setting declarations.
docs: $(READY)
	$(BIN)/python tools/reference_pages.py

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --upgrade --extra connect --extra heic --extra raw --group dev --no-annotate \
		--custom-compile-command "make lock" --output-file requirements-dev.txt pyproject.toml

$(READY): $(BIN)/uv pyproject.toml requirements-dev.txt
	$(BIN)/uv pip install --quiet --python $(BIN)/python --requirements requirements-dev.txt
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps --no-build-isolation --editable .
	@touch $@

$(BIN)/uv:
	@$(PYTHON) -c "" || { echo "$(PYTHON) does not run. Install it, or pass PYTHON=/path/to/$(PYTHON)." >&2; exit 2; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv
