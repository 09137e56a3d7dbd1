# Every target installs what it needs into .venv first.

VENV ?= .venv
BIN := $(VENV)/bin
OUT = runs/$(if $(REAL),real,demo)

.PHONY: install demo lint test test-gpu constraints

install: $(VENV)/.local

# With REAL (and VAL) it is the whole main job. Without, it is a short one on synthetic frames.
demo: install
	$(BIN)/pitviper run $(if $(REAL),--real "$(REAL)",--quick) $(if $(VAL),--val "$(VAL)") --out "$(OUT)"

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

test-gpu: $(VENV)/.dev
	$(BIN)/pytest -m gpu

constraints:
	scripts/constraints.sh

$(VENV)/.local $(VENV)/.dev: $(VENV)/.%: pyproject.toml constraints.txt
	scripts/install.sh "$(VENV)" $*
	touch $@
