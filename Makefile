PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-long lint bench

run: .venv/.app
	$(BIN)/streamlit run app

test: .venv/.dev .venv/tokenizers-1
	$(BIN)/pytest -n 2 --dist loadfile -m "not long"
	PYTHONPATH=.venv/tokenizers-1 $(BIN)/pytest -n 2 --dist loadfile -m tokenizers tests/corpora

test-long: .venv/.dev
	$(BIN)/pytest -n 2 --dist loadfile -m long

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.bench .venv/tokenizers-1 .venv/peers
	$(BIN)/python -m benchmarks $(NAMES)

$(BIN)/python:
	$(PYTHON) -m venv .venv

# The app itself needs neither TensorFlow nor PyTorch.
.venv/.app: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/.dev: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/pip install --quiet -r requirements.txt -e '.[dask,s3,tokenizers,dev]' torch==2.13.0
	touch $@ .venv/.app

# Transformers holds tokenizers below 1.0, so 1.0 lies beside the environment.
.venv/tokenizers-1: | .venv/.dev
	$(BIN)/pip install --quiet --no-deps --target $@ 'tokenizers>=1,<2'

# Hugging Face's datasets and TRL, in an environment of their own. They need no PyTorch for data.
.venv/peers: | $(BIN)/python
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet datasets transformers jinja2 && $@/bin/pip install --quiet --no-deps trl

.venv/.bench: .venv/.dev
	$(BIN)/pip install --quiet -e '.[bench]' torch==2.13.0
	touch $@
