# Every target sets up what it needs in .venv. `make run ARGS="--seed 1"` passes arguments on.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The workers fill the cores already, and BLAS threads that wait for one spin.
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -q -n auto --maxprocesses 8 --dist worksteal
HAS_OPENCL := $(BIN)/python -c "import tensorstream_py as tf; tf.Session(evaluator='opencl')" 2>/dev/null

.PHONY: run test test-all lint clean
.PRECIOUS: $(VENV)/%.installed

run: $(VENV)/samples.installed $(VENV)/opencl.probed
	$(BIN)/python samples/burgers.py $(ARGS)

test: $(VENV)/test.installed $(VENV)/opencl.probed
	$(PYTEST) -m "not slow"

test-all: test
	$(PYTEST) -m slow
	$(PYTEST) tests/acceptance --evaluator opencl

lint: $(VENV)/test.installed $(VENV)/lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

clean:
	rm -rf $(VENV) .mypy_cache .ruff_cache .hypothesis

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/%.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@

# Without a system OpenCL, try PoCL's wheel. It does not know every CPU, and then NumPy runs.
$(VENV)/opencl.probed: | $(VENV)/samples.installed
	@$(HAS_OPENCL) || { $(BIN)/python -m pip install --quiet --disable-pip-version-check "pyopencl[pocl]" && $(HAS_OPENCL); } \
		|| { $(BIN)/python -m pip uninstall --quiet --yes pocl-binary-distribution; echo "No OpenCL device works, so NumPy runs."; }
	@touch $@
