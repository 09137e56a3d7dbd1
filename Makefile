# Every target first installs what it needs.

VENV ?= .venv
BIN := $(VENV)/bin
UNIT_VENV ?= .venv-unit
PYTHON_UNIT := $(or $(PYTHON),python3)
OUT = runs/$(if $(REAL),real,demo)

# Each script in scripts/tools installs a program that the tests need into its own folder of .tools.
TOOLS := $(patsubst scripts/tools/%.sh,.tools/%/.done,$(wildcard scripts/tools/*.sh))

.PHONY: install tools demo lint test test-unit test-gpu constraints

install: $(VENV)/.local

# With REAL (and VAL) it is the whole main job. Without, it is a short one on synthetic frames.
demo: install
	$(BIN)/pitviper run $(if $(REAL),--real "$(REAL)",--quick) $(if $(VAL),--val "$(VAL)") --out "$(OUT)"

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

tools: $(TOOLS)

test: lint tools
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# The tests that need neither PyTorch, Blender nor any outside program, in a small environment of their own.
test-unit: $(UNIT_VENV)/.done
	$(UNIT_VENV)/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile @tests/unit.txt

test-gpu: $(VENV)/.dev tools
	$(BIN)/pytest -m gpu

constraints:
	scripts/constraints.sh

$(VENV)/.local $(VENV)/.dev: $(VENV)/.%: pyproject.toml constraints.txt
	scripts/install.sh "$(VENV)" $*
	touch $@

$(UNIT_VENV)/.done: pyproject.toml constraints.txt
	$(PYTHON_UNIT) -m venv "$(UNIT_VENV)"
	$(UNIT_VENV)/bin/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable ".[unit]"
	touch $@

.tools/%/.done: scripts/tools/%.sh scripts/conda.sh | $(VENV)/.dev
	rm -rf "$(@D)"
	VENV="$(abspath $(VENV))" $< "$(abspath $(@D))"
	mkdir -p "$(@D)"
	touch $@

-include deploy/deploy.mk protos/protos.mk
