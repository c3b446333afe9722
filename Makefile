PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint bench

demo: $(VENV)/.run
	$(BIN)/chart2model demo --out demo

test: $(VENV)/.dev
	$(BIN)/pytest

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.dev
	$(BIN)/python benchmarks/main_job.py
	$(BIN)/python benchmarks/notes_speed.py
	$(BIN)/python benchmarks/records.py features
	$(BIN)/python benchmarks/records.py scale
	$(BIN)/python benchmarks/records.py readers
	$(BIN)/python benchmarks/models_speed.py
	$(BIN)/python benchmarks/models_honesty.py noise
	$(BIN)/python benchmarks/models_honesty.py signal
	$(BIN)/python benchmarks/stage5_simulations.py
	$(BIN)/python benchmarks/review_sampling.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@ $(VENV)/.run
