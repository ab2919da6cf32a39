PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench

run: .venv/.app
	$(BIN)/streamlit run app

test: .venv/.dev
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(NAMES)

$(BIN)/python:
	$(PYTHON) -m venv .venv

# The app itself needs neither TensorFlow nor PyTorch.
.venv/.app: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/.dev: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/pip install --quiet -r requirements.txt -e '.[dask,tokenizers,dev]' torch==2.13.0
	touch $@ .venv/.app

.venv/.bench: .venv/.dev
	$(BIN)/pip install --quiet -e '.[bench]' torch==2.13.0
	touch $@
