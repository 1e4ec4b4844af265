PYTHON ?= python3
SPEECH ?= ../shared/speech
BIN := .venv/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check
# Python compiles what it imports, which is a small part of what pip would.
INSTALL := $(PIP) install --no-compile
PINNED := $(INSTALL) --constraint constraints.txt

.PHONY: install run demo test lint lint-protos test-models check-install bench bench-interfaces protos pins

install: .venv/has-base

run: install
	$(BIN)/voxgate web --serve

demo: .venv/has-demo
	$(BIN)/voxgate demo

test: lint
	$(BIN)/python -m tests.fetch_models
	$(BIN)/pytest --numprocesses 2 --dist loadgroup $(TESTS)

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

test-models: .venv/has-dev
	$(BIN)/python -m tests.fetch_models --campplus

bench: .venv/has-bench
	$(BIN)/python benchmarks/login.py $(SPEECH)/dev

bench-interfaces: .venv/has-base
	$(BIN)/python benchmarks/interfaces.py $(SPEECH)/dev

check-install: test-models
	$(BIN)/pytest tests/install/full_installs.py

lint-protos:
	npx --yes @bufbuild/buf@1.75.0 lint

protos: .venv/has-dev
	$(BIN)/python -m grpc_tools.protoc -Iprotos $(call stubs,clients/python) protos/voxgate/v1/*.proto
	$(BIN)/python -m grpc_tools.protoc -Iprotos $(call stubs,services) protos/voxgate/internal/v1/*.proto

# Every extra must be there, or its pins would be lost. What is installed stays at its version.
pins:
	$(INSTALL) --editable '.[demo,dev,bench]'
	$(BIN)/python -m pip list --format=freeze --exclude-editable --exclude pip --exclude uv | sed 's/+cpu$$//' > constraints.txt

include deploy/deploy.mk

stubs = --plugin=$(BIN)/protoc-gen-mypy --plugin=$(BIN)/protoc-gen-mypy_grpc \
	--python_out=$1 --grpc_python_out=$1 --mypy_out=quiet:$1 --mypy_grpc_out=quiet:$1

# On Linux, PyPI's torch brings gigabytes of CUDA, so a local wheel or its makers' CPU build is tried first.
.venv/has-torch: constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	-$(PINNED) --no-deps --no-index torch 2>/dev/null || \
		$(PINNED) --no-deps --index-url https://download.pytorch.org/whl/cpu torch
	touch $@

.venv/has-base: pyproject.toml .venv/has-torch
	$(PINNED) --editable .
	touch $@

.venv/has-demo .venv/has-bench: .venv/has-%: pyproject.toml .venv/has-torch
	$(PINNED) --editable '.[$*]'
	touch $@ .venv/has-base

.venv/has-dev: pyproject.toml .venv/has-torch
	$(PINNED) --editable '.[demo,dev]'
	touch $@ .venv/has-demo .venv/has-base
