PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: run test lint bench gpu-check

# From the bundled samples to submissions/.
run: .venv/installed
	test -e .git || .venv/bin/dvc config --local core.no_scm true
	.venv/bin/dvc repro

test: .venv/installed-dev
	.venv/bin/pytest -q -n 2 --dist loadfile

lint: .venv/installed-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/lint-imports
	.venv/bin/mypy

# For example: make bench ARGS="--data DIR crf cleaning"
bench: .venv/installed-dev
	.venv/bin/python -m benchmarks $(ARGS)

# Installs nothing: it uses .venv if there is one. For example: make gpu-check ARGS="--only graphs"
gpu-check:
	$(or $(wildcard .venv/bin/python),$(PYTHON)) -m benchmarks.gpu_check $(ARGS)

.venv/installed: requirements.txt pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet -r requirements.txt -e .
	touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	.venv/bin/pip install --quiet -r requirements.txt -r requirements-dev.txt
	touch $@
