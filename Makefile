# Every target sets up what it needs in .venv. `make run ARGS="--seed 1"` passes arguments on.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OLDEST := $(VENV)/oldest
PIP := pip install --quiet --disable-pip-version-check
WORKERS ?= auto
# The workers fill the cores already, and BLAS threads that wait for one spin.
# Without bytecode on disk, each script that a test starts would compile the whole package again.
pytest_in = OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(1)/bin/python -m pytest -q -n $(WORKERS) --maxprocesses 8 --dist worksteal
PYTEST := $(call pytest_in,$(VENV))

.PHONY: run test test-all test-oldest test-intel test-without-float64 lint docs clean
.PRECIOUS: $(VENV)/%.installed

run: $(VENV)/samples.installed $(VENV)/opencl.probed
	$(BIN)/python samples/burgers.py $(ARGS)

test: $(VENV)/test.installed $(VENV)/opencl.probed
	$(PYTEST) -m "not slow"

test-all: test
	$(PYTEST) -m slow
	$(PYTEST) tests/acceptance --evaluator opencl

# Something of every dependency, at the oldest version that pyproject.toml allows.
test-oldest: $(OLDEST)/installed
	$(call pytest_in,$(OLDEST)) -m "not slow" \
		$(patsubst %,tests/acceptance/test_%.py,files interfaces more_inputs ops session) \
		$(patsubst %,tests/evaluators/opencl/test_%.py,devices memory) \
		$(patsubst %,tests/formats/test_%.py,gem old_files summaries) $(patsubst %,tests/runner/test_%.py,check preamble) \
		tests/samples/test_equations.py tests/training/distributed/test_collectives.py tests/training/test_scipy_interface.py

test-intel: $(OLDEST)/installed
	OCL_ICD_VENDORS="$(abspath $(OLDEST))/lib/libintelocl.so" $(call pytest_in,$(OLDEST)) -m "not slow" \
		$(patsubst %,tests/evaluators/opencl/test_%.py,accuracy devices memory random_programs texts) \
		tests/evaluators/tiles

test-without-float64: $(VENV)/test.installed
	$(PYTEST) -p without_float64 --evaluator opencl tests/acceptance/test_programs.py \
		"tests/samples/test_learning.py::test_word_embeddings_beat_word_frequencies[opencl]"

lint: $(VENV)/test.installed $(VENV)/lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/docs.installed
	$(BIN)/mkdocs build

clean:
	rm -rf $(VENV) site .mypy_cache .ruff_cache .hypothesis

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/%.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m $(PIP) --editable ".[$*]"
	@touch $@

$(OLDEST)/installed: pyproject.toml | $(BIN)/python
	$(PYTHON) -m venv $(OLDEST)
	$(BIN)/python tools/oldest_versions.py > $(OLDEST)/constraints.txt
	$(OLDEST)/bin/python -m $(PIP) --no-compile --constraint $(OLDEST)/constraints.txt --editable ".[test,intel]"
	@touch $@

$(VENV)/opencl.probed: | $(VENV)/samples.installed
	@$(BIN)/python tools/install_driver.py
	@touch $@
