# Every target installs what it needs into .venv first.

VENV ?= .venv
BIN := $(VENV)/bin
OUT = runs/$(if $(REAL),real,demo)

# Each script in scripts/tools installs a program that the tests need into its own folder of .tools.
TOOLS := $(patsubst scripts/tools/%.sh,.tools/%/.done,$(wildcard scripts/tools/*.sh))

.PHONY: install tools demo lint test test-gpu constraints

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

test-gpu: $(VENV)/.dev tools
	$(BIN)/pytest -m gpu

constraints:
	scripts/constraints.sh

$(VENV)/.local $(VENV)/.dev: $(VENV)/.%: pyproject.toml constraints.txt
	scripts/install.sh "$(VENV)" $*
	touch $@

.tools/%/.done: scripts/tools/%.sh scripts/conda.sh | $(VENV)/.dev
	rm -rf "$(@D)"
	VENV="$(abspath $(VENV))" $< "$(abspath $(@D))"
	mkdir -p "$(@D)"
	touch $@

-include deploy/deploy.mk protos/protos.mk
