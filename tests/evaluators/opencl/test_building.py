"""A compiler in trouble ends as an exception, and the session goes on."""

import os
import signal
import sys
import time
import uuid

import numpy as np
import pytest

import tensorstream_py as tf
from tensorstream_evaluators import opencl
from tensorstream_evaluators.opencl import builder, programs
from tensorstream_evaluators.opencl.compiling import BuildError
from tensorstream_py._src.runtime.evaluator import choose
from tensorstream_py._src.runtime.fallback import WithFallback

pytestmark = pytest.mark.opencl


def new_source():
    return f"kernel void fill(global int *x) {{ *x = 1; }}  // {uuid.uuid4()}"


@pytest.fixture
def own(tmp_path, monkeypatch):
    """Programs with an empty cache and a builder of their own."""
    driver = opencl.create().driver
    if not builder.is_needed(driver.device):
        pytest.skip("this driver compiles in the calling process")
    monkeypatch.setenv("TENSORSTREAM_CACHE_DIR", str(tmp_path))
    made = programs.Programs(driver.context, driver.device)
    yield made
    if made._builder:
        made._builder.stop()


@pytest.mark.slow
def test_a_missing_linker_is_named_and_building_works_once_it_is_back(own, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path))
        try:
            own.program(new_source())
        except BuildError as error:
            assert "`ld`, which is not on the PATH" in str(error)
        else:
            pytest.skip("this PoCL brings its own linker")
    assert own.program(new_source()).kernel_names == "fill"


@pytest.mark.slow
def test_a_builder_that_was_killed_or_interrupted_is_replaced(own):
    own.program(new_source())
    os.kill(own._builder._process.pid, signal.SIGKILL)
    own.program(new_source())

    def interrupt():
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(own._builder, "_reply", interrupt)
        own.program(new_source().replace("fill", "abandoned"))
    assert own.program(new_source()).kernel_names == "fill"


@pytest.mark.slow
def test_an_error_in_one_of_several_sources_has_the_compilers_log(own):
    with pytest.raises(BuildError, match="undeclared"):
        own.build([new_source(), new_source().replace("= 1", "= nothing")])


def test_without_a_python_to_start_the_process_itself_builds(own, monkeypatch):
    binary = opencl.create().driver.programs.binary("kernel void fill(global int *x) { *x = 1; }")
    monkeypatch.setattr(sys, "executable", "/bin/false")
    monkeypatch.setattr(programs.compiling, "binary", lambda *_: binary)
    assert own.program(new_source()).kernel_names == "fill"


def test_a_long_build_says_so_once_and_a_cached_one_does_not(own, monkeypatch, capsys):
    binary = opencl.create().driver.programs.binary("kernel void fill(global int *x) { *x = 1; }")
    said, sources = [], [new_source(), new_source()]

    def compile_until_announced(recipes):
        for _ in range(1000):
            said.extend(capsys.readouterr().err.splitlines())
            if said:
                return [binary] * len(recipes)
            time.sleep(0.01)

    monkeypatch.setattr(programs, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(own, "_compile", compile_until_announced)
    own.build(sources)
    own.build(sources)
    assert len(said) == 1 and "building OpenCL kernels" in said[0] and not capsys.readouterr().err.strip()


def run_two_loops(session):
    x = tf.placeholder(tf.float32, [None, 3])
    sums = tf.scan(lambda total, row: total + row, x + 1)
    products = tf.scan(lambda product, row: product * row, sums - tf.reduce_min(sums) + 1)
    np.testing.assert_array_equal(session.run(2 * products, {x: np.zeros((3, 3))})[:, 0], [2, 4, 12])


def test_the_programs_round_loops_are_built_in_one_request(own, monkeypatch):
    session, requests = tf.Session(evaluator="opencl"), []
    shared = session.evaluator.driver.programs
    monkeypatch.setattr(session.evaluator.driver, "programs", own)
    monkeypatch.setattr(own, "_compile", lambda recipes: requests.append(recipes) or shared._compile(recipes))
    run_two_loops(session)
    (recipes,) = [each for each in requests if "void probe" not in each[0][0][0]]
    assert len(recipes) >= 4


def test_programs_round_loops_that_cannot_be_built_go_elsewhere_or_fail(own, monkeypatch, capsys):
    def broken(recipes):
        raise BuildError("no luck")

    first = opencl.create()
    monkeypatch.setattr(first.driver, "programs", own)
    monkeypatch.setattr(own, "_compile", broken)
    with pytest.raises(tf.errors.InternalError, match="no luck"):
        run_two_loops(tf.Session(evaluator=first))
    run_two_loops(tf.Session(evaluator=WithFallback(first, lambda: [choose("numpy")])))
    assert capsys.readouterr().err.count("cannot: The OpenCL driver failed: no luck") == 1


def test_a_full_disk_fails_the_run_and_spares_the_variables(own, monkeypatch):
    def full(size):
        raise OSError(28, "No space left on device")

    weight, session = tf.Variable([1.0, 2.0]), tf.Session(evaluator="opencl")
    session.run(weight.initializer)
    monkeypatch.setattr(session.evaluator.driver, "programs", own)
    monkeypatch.setattr(own, "_compile", lambda recipes: [b""])
    with monkeypatch.context() as patch, pytest.raises(tf.errors.OpError, match=r"No space left.*TMPDIR"):
        patch.setattr(programs.environment, "make_room", full)
        session.run(weight.assign_add(weight))
    np.testing.assert_array_equal(session.run(weight), [1, 2])


@pytest.mark.slow
def test_a_larger_batch_runs_after_the_temporary_folder_was_cleaned(script, tmp_path):
    """Without its files PoCL would link in this process, and so abort, or run nothing."""
    source = """
        import os, pathlib, shutil, numpy as np, tensorstream_py as tf

        x, session = tf.placeholder(tf.int32, [None]), tf.Session(evaluator="opencl")
        session.run(tripled := 3 * x, {x: [1, 2]})
        for path in pathlib.Path(os.environ["TMPDIR"]).iterdir():
            shutil.rmtree(path)
        os.environ["PATH"] = ""
        print(session.run(tripled, {x: np.ones(10**6, np.int32)})[-1])
    """
    assert script(source, TMPDIR=tmp_path).splitlines()[0] == "3"
