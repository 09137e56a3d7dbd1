# Every target first installs what it needs.

VENV ?= .venv
BIN := $(VENV)/bin
UNIT_VENV ?= .venv-unit
PYTHON_UNIT := $(or $(PYTHON),python3)
OUT = runs/$(if $(REAL),real,demo)

# Each script in scripts/tools installs a program that the tests need into its own folder of .tools.
done_marks = $(patsubst scripts/tools/%.sh,.tools/%/.done,$(1))
CONDA_TOOLS := $(call done_marks,$(shell grep -l scripts/conda.sh scripts/tools/*.sh))
APT_TOOLS := $(filter-out $(CONDA_TOOLS),$(call done_marks,$(wildcard scripts/tools/*.sh)))
# A file's tests share a process, and files start in the order of tests/conftest.py.
IN_PARALLEL := --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

# Tests start the command hundreds of times, and each start would compile it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install tools demo lint test test-conda test-unit test-gpu constraints reference

install: $(VENV)/.local

# With REAL (and VAL) it is the whole main job. Without, it is a short one on synthetic frames.
demo: install
	$(BIN)/pitviper run $(if $(REAL),--real "$(REAL)",--quick) $(if $(VAL),--val "$(VAL)") --out "$(OUT)"

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

tools: $(APT_TOOLS) $(CONDA_TOOLS)

# It needs only pip and apt.
test: lint $(APT_TOOLS)
	$(BIN)/pytest $(IN_PARALLEL) -m "not gpu and not conda"

# The other tests, which run MinIO, Kubernetes, Triton and the like from conda-forge. It needs micromamba.
test-conda: $(VENV)/.dev tools
	$(BIN)/pytest $(IN_PARALLEL) -m "conda and not gpu"

# The tests that need neither PyTorch, Blender nor any outside program, in a small environment of their own. It has
# no pins, since the README's light install has none: Blender holds the pinned NumPy and OpenCV a major version back.
test-unit: $(UNIT_VENV)/.done
	$(UNIT_VENV)/bin/pytest $(IN_PARALLEL) -m "not gpu and not conda" @tests/unit.txt

test-gpu: $(VENV)/.dev tools
	$(BIN)/pytest -m gpu

constraints:
	scripts/constraints.sh

reference: $(VENV)/.dev
	$(BIN)/python -m scripts.reference

$(VENV)/.local $(VENV)/.dev: $(VENV)/.%: pyproject.toml constraints.txt
	scripts/install.sh "$(VENV)" $*
	touch $@

$(UNIT_VENV)/.done: pyproject.toml
	$(PYTHON_UNIT) -m venv "$(UNIT_VENV)"
	$(UNIT_VENV)/bin/pip install --quiet --disable-pip-version-check --editable ".[unit]"
	touch $@

.tools/%/.done: scripts/tools/%.sh scripts/conda.sh | $(VENV)/.dev
	rm -rf "$(@D)"
	VENV="$(abspath $(VENV))" $< "$(abspath $(@D))"
	mkdir -p "$(@D)"
	touch $@

# It holds an install of Pitviper.
.tools/detectron2/.done: pyproject.toml constraints.txt

-include deploy/deploy.mk protos/protos.mk
