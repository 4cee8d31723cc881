PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo check test test-gpu gpu-report chaos lint bench bench-service

demo: .venv/installed
	$(BIN)/tsgd-sweep demo

check: lint
	OMP_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses 2 -m 'not (slow or gpu or chaos)'

# Three at a time, since many tests mostly wait. torch's threads would spin against each other.
test: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist loadfile

test-gpu: .venv/installed-dev
	$(BIN)/pytest -m gpu --confcutdir tests/gpu tests/gpu

# It installs nothing, so it also runs where there is only torch and what a worker needs.
gpu-report:
	PYTHONPATH=$(CURDIR)/sweep:$(CURDIR)/workers:$(CURDIR)/api:$(CURDIR)/dashboards$${PYTHONPATH:+:$$PYTHONPATH} \
	$(or $(wildcard $(BIN)/python),$(PYTHON)) -m benchmarks.gpu_report $(if $(DATA),--data "$(DATA)")

chaos: .venv/installed-dev
	$(BIN)/pytest -m chaos -s

# DATA names a folder with cifar10.npz and mnist.npz, for a machine that cannot download them.
bench: .venv/installed-dev
	$(BIN)/python -m benchmarks.throughput $(if $(DATA),--data "$(DATA)")
	$(BIN)/python -m benchmarks.overhead

bench-service: .venv/installed-dev
	$(BIN)/python -m benchmarks.dashboard
	$(BIN)/python -m benchmarks.queueing
	$(BIN)/python -m benchmarks.load
	$(BIN)/python -m benchmarks.everything

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --editable '.[dev]'
	touch $@ .venv/installed
