VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin
INSTALLED := .venv/.installed
# Named for its Python, so that an environment of another version is made again.
TOOLS := .venv/.python$(VERSION)
# uv does not read pip's configuration, so hand it the index that pip was told to use, if any.
WITH_INDEX = index="$${PIP_INDEX_URL:-$$($(BIN)/python -m pip config get global.index-url 2>/dev/null)}"; \
	[ -z "$$index" ] || export UV_DEFAULT_INDEX="$${UV_DEFAULT_INDEX:-$$index}";
UV = $(WITH_INDEX) $(BIN)/uv

.PHONY: help install demo test test-fast lint lock
.NOTPARALLEL:

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile

install: ## Install subsim and its pinned packages in .venv, and Java if it is missing
	@scripts/require.sh java
	@$(MAKE) --no-print-directory --silent $(INSTALLED)

demo: install ## Run the DAGs to a release, on sample dumps or on DUMPS=folder
	@$(BIN)/subsim demo $${DUMPS:+"$$DUMPS"}

test: lint ## Lint, check types and run every test; ARGS go to pytest
	@scripts/require.sh postgres chromium curl
	@$(WITH_INDEX) OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile \
		--no-loadscope-reorder $(ARGS)

test-fast: $(INSTALLED) ## Run the tests that need no server, browser or JVM
	POLARS_MAX_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile \
		--no-loadscope-reorder -m "not slow" --skip-suites $(ARGS)

lint: install ## Lint and check types
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

lock: | $(TOOLS) ## Pin pyproject.toml's packages in requirements.txt; ARGS=--upgrade moves the pins
	@$(UV) pip compile pyproject.toml --all-extras --universal --python-version $(VERSION) --quiet \
		--no-annotate --custom-compile-command "make lock" --output-file requirements.txt $(ARGS)

$(TOOLS):
	@$(PYTHON) --version 2>/dev/null | grep -qF "Python $(VERSION)." || { echo "subsim needs Python \
	$(VERSION). Install it, or name it: make PYTHON=/path/to/python $(MAKECMDGOALS)" >&2; exit 1; }
	@$(PYTHON) -m venv --clear .venv
	@$(BIN)/python -m pip install -qq --disable-pip-version-check $$(grep '^uv==' requirements.txt)
	@touch $@

# Compiled now, or each of Airflow's and Spark's many processes would start by compiling.
$(INSTALLED): requirements.txt pyproject.toml $(TOOLS)
	@echo "Installing subsim and its packages in .venv..."
	@$(UV) pip install --quiet --python $(BIN)/python --compile-bytecode \
		--requirement requirements.txt --editable .
	@$(BIN)/python -m compileall -q include
	@touch $@
