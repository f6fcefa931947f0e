PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLER ?= $(BIN)/pip install

.PHONY: demo serve test lint bench docs

demo: demo/design.toml
	$(BIN)/ogive simulate demo/design.toml --examinees 1000 --seed 1 --out demo/study

serve: demo/design.toml
	$(BIN)/ogive serve demo/design.toml --link demo

test: $(VENV)/.dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ONLY)

docs: $(VENV)/.docs
	$(BIN)/mkdocs build --strict

demo/design.toml: | $(VENV)/.user
	$(BIN)/ogive init demo

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

extras_user := report,server
extras_dev := dev
extras_bench := dev,bench
extras_docs := docs

$(VENV)/.user $(VENV)/.dev $(VENV)/.bench $(VENV)/.docs: $(VENV)/.%: pyproject.toml | $(BIN)/pip
	$(INSTALLER) --quiet --editable ".[$(extras_$*)]"
	touch $@
