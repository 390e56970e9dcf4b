PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALLED := .venv/installed
WITH_TORCH := .venv/with-torch
PYTEST := $(BIN)/pytest -q -n auto --maxprocesses 4

# Without bytecode, every process that a test starts would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo install test test-slow test-hf lint benchmarks test-clis test-model test-training test-firefox fuzz

demo: $(INSTALLED)
	$(BIN)/arcadebench demo

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

test: $(INSTALLED)
	$(PYTEST) --dist loadfile -m "not slow and not real_cli and not real_model and not real_firefox"

test-slow: $(INSTALLED)
	$(PYTEST) --dist worksteal -m "slow and not real_cli and not real_model and not real_firefox"

$(WITH_TORCH): $(INSTALLED)
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[hf]" trl stable-baselines3 openenv inspect-ai
	touch $@

test-hf: $(WITH_TORCH)
	$(PYTEST) --dist worksteal -m "not trains" tests/hf tests/frameworks

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: $(INSTALLED)
	$(BIN)/python -m benchmarks

# The rest are opt-in. This one installs Claude Code and Codex, and needs no login.
test-clis: $(INSTALLED)
	$(BIN)/pytest -m real_cli

# This plays a real model behind llama.cpp.
test-model: $(INSTALLED)
	$(BIN)/pytest -m real_model -s

# This trains small models with TRL and Stable-Baselines3.
test-training: $(WITH_TORCH)
	$(BIN)/pytest -s -m trains tests/frameworks

# This needs Firefox and geckodriver on the PATH.
test-firefox: $(INSTALLED)
	$(BIN)/python -m pip install --quiet selenium
	$(BIN)/pytest -m real_firefox

fuzz: $(INSTALLED)
	$(BIN)/python -m pip install --quiet atheris
	$(BIN)/python -m fuzz
