PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint bench simulations

demo: $(VENV)/.run
	$(BIN)/chart2model demo --out demo

test: $(VENV)/.dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile --every-reference

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.dev
	$(BIN)/python benchmarks/bench.py

simulations: $(VENV)/.dev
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
