PYTHON ?= python$(shell cat .python-version)
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet -c constraints.txt
FOLDERS := core journal evaluation models strategies runner replay daemon research report cli

.PHONY: install demo test lint soak bench

install: .venv/installed

# The default index's torch brings gigabytes of CUDA, so the CPU build goes in first, where
# TORCH_INDEX can be reached.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) --no-deps --retries 0 --index-url $(TORCH_INDEX) torch 2>/dev/null \
		|| echo "No CPU build of torch at $(TORCH_INDEX), so the default one is used."
	$(PIP) -e '.[dev]'
	touch $@

demo: install
	$(BIN)/costwall demo

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

# mypy cannot follow setuptools' package-dir, so it reads the folders through links.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p .venv/typed/costwall
	for folder in $(FOLDERS); do ln -sfn $(CURDIR)/$$folder .venv/typed/costwall/$$folder; done
	cd .venv/typed && $(CURDIR)/$(BIN)/mypy --config-file $(CURDIR)/pyproject.toml \
		$(addprefix -p costwall.,$(FOLDERS))
	$(BIN)/lint-imports --no-logo

soak: install
	KILLS=200 $(BIN)/pytest tests/live/test_kills.py

bench: install
	$(BIN)/python benchmarks/run_all.py
