"""What the evaluator promises about ownership, memory, accuracy, errors and reports."""

import itertools
import math
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
from row_programs import MATMUL, MATMUL_BACK, OVER_ROWS, RandomProgram

from tensorstream_evaluators import numpy as provider
from tensorstream_evaluators.numpy import compiler, memory
from tensorstream_py import errors, ir

pytestmark = pytest.mark.filterwarnings("error")


def run(function, *arrays):
    inputs = tuple(ir.input_(array.dtype, array.shape, tag) for tag, array in enumerate(arrays))
    return provider.create(None).compile(ir.Program(inputs, (function(*inputs),)))(*arrays)[0]


def test_there_is_one_device():
    (device,) = provider.devices()
    assert (device.name, device.device_type, device.problem) == ("numpy", "CPU", None)
    assert provider.create(0).name == "numpy"
    with pytest.raises(errors.UnavailableError, match="numpy:1"):
        provider.create(1)


@pytest.mark.parametrize("shape", [(), (1, 1), (3, 4), (300, 400)])
def test_results_share_memory_with_nothing(shape):
    evaluator = provider.create(None)
    fed, held = np.full(shape, 2, np.float32), np.full(shape, 3, np.float32)
    x = ir.input_(np.float32, shape, 0)
    outputs = (x, x, ir.constant(held), x * x, x * x, ir.reshape(x * x, [x.size]), ir.full(shape, 5, np.float32))
    executable = evaluator.compile(ir.Program((x,), outputs, outputs))
    resident = evaluator.upload(fed)
    arrays = [*executable(fed), *executable(resident), evaluator.download(resident)]
    assert all(array.flags.writeable for array in arrays)
    assert not any(np.shares_memory(*pair) for pair in itertools.combinations([*arrays, fed, held, resident], 2))
    assert [array.flat[-1] for array in arrays] == [2, 2, 3, 4, 4, 4, 5] * 4 + [2]


def test_inputs_may_be_read_only_and_outputs_empty():
    array = np.arange(6.0).reshape(2, 3)
    array.flags.writeable = False
    assert run(lambda x: ir.reshape(x, [6]) + 1, array).tolist() == [1, 2, 3, 4, 5, 6]
    assert run(lambda x: x, np.zeros((0, 3), np.int32)).shape == (0, 3)
    assert run(lambda x: ir.slice_axis(x, 1, 0, 0), array).shape == (2, 0)
    assert run(lambda x: ir.reduce("add", x, [0]), np.zeros((0, 3))).tolist() == [0, 0, 0]


def test_numpy_settings_neither_leak_in_nor_out():
    with np.errstate(all="raise"):
        before = np.geterr(), np.getbufsize()
        assert np.isnan(run(lambda x: x / x, np.zeros(3))).all()
        assert (np.geterr(), np.getbufsize()) == before


def test_programs_of_one_evaluator_run_side_by_side():
    evaluator, cases = provider.create(None), [RandomProgram(seed, ir.Varying(900), moves=5) for seed in range(4)]

    def repeat(case):
        executable = evaluator.compile(case.program)
        return {b"".join(result.tobytes() for result in executable(*case.arrays)) for _ in range(10)}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(repeat, cases)) == list(map(repeat, cases))


@pytest.mark.parametrize("blocked", [True, False])
@pytest.mark.parametrize(
    ("shape", "axes"),
    [((10**7,), [0]), ((10**7, 2), [0]), ((2, 10**7), [1]), ((10**5, 100), [0, 1]), ((2000, 2, 5000), [0, 2])],
)
def test_long_float32_sums(monkeypatch, blocked, shape, axes):
    monkeypatch.setattr(compiler, "LEAST_PARTITIONED", 0 if blocked else math.inf)
    total = run(lambda x: ir.reduce("add", x, axes), np.full(shape, 0.1, np.float32))
    np.testing.assert_allclose(total, 1e7 * float(np.float32(0.1)), rtol=1e-6)


def test_float16_sums_do_not_overflow_on_the_way():
    x = np.repeat(np.array([60, -60], np.float16), 300_000)
    assert run(lambda x: ir.reduce("add", x), x) == 0
    assert run(lambda x, y: ir.dot(x, y, OVER_ROWS), x, np.ones_like(x)) == 0


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_erf_is_within_four_ulp(dtype):
    random, tiny = np.random.default_rng(0), np.finfo(dtype).smallest_subnormal
    farthest = (np.arange(0, 200) + 0.4999) / 256
    x = np.concatenate([random.uniform(-7, 7, 1500), np.geomspace(float(tiny), 1, 300), farthest]).astype(dtype)
    with mpmath.workdps(30):
        exact = np.array([float(mpmath.erf(float(point))) for point in x])
    error = np.abs(run(lambda x: ir.apply("erf", x), x) - exact)
    assert (error <= 4 * np.spacing(np.abs(exact).astype(dtype))).all()
    special = run(lambda x: ir.apply("erf", x), np.array([0, -0.0, np.inf, -np.inf, np.nan], dtype))
    assert list(map(str, special)) == ["0.0", "-0.0", "1.0", "-1.0", "nan"]


def test_a_tensor_too_large_is_refused_by_name():
    x = ir.input_(np.float32, (10**7, 1), 0)
    outer = ir.dot(x, x, MATMUL_BACK)
    message = r"matmul 'big' .*\[10000000, 10000000\].* 400,000,000,000,000 bytes"
    for output in (outer, ir.reduce("add", outer)):
        with pytest.raises(errors.ResourceExhaustedError, match=message):
            provider.create(None).compile(ir.Program((x,), (output,), labels={outer: "matmul 'big'"}))


def test_a_failed_allocation_is_reported_and_survived(monkeypatch):
    monkeypatch.setattr("tensorstream_evaluators.numpy.executable.physical_memory", lambda: math.inf)
    evaluator, huge = provider.create(None), ir.full((2**29, 2**30), 1, np.float32)
    executable = evaluator.compile(ir.Program((), (huge,), labels={huge: "fill 'ones'"}))
    with pytest.raises(errors.ResourceExhaustedError, match="fill 'ones'"):
        executable()
    assert evaluator.compile(ir.Program((), (ir.full((), 1, np.int32),)))() == [1]


def dense_gradient(rows, width=50):
    x, w = ir.input_(np.float32, (ir.Varying(rows), 1), "x"), ir.input_(np.float32, (1, width), "w")
    hidden = ir.apply("tanh", ir.dot(x, w, MATMUL))
    gradient = ir.dot(x, hidden * (1 - hidden * hidden), OVER_ROWS)
    program = ir.Program((x, w), (gradient,), labels={hidden: "tanh 'hidden'\nimport os"})
    return program, [np.ones(value.shape, np.float32) for value in program.inputs]


@pytest.fixture
def traced(monkeypatch):
    """Counts what NumPy allocates, under an arena too small to hide anything."""
    monkeypatch.setattr(memory, "ARENA_BYTES", 1 << 20)
    tracemalloc.start()
    yield tracemalloc.get_traced_memory
    tracemalloc.stop()


def test_memory_does_not_grow_with_rows(traced):
    program, arrays = dense_gradient(200_000)
    provider.create(None).compile(program)(*arrays)
    assert traced()[1] < 4 << 20  # one value in full takes 40 MB


def test_plans_share_their_scratch_memory(traced):
    evaluator, executables = provider.create(None), []
    for rows in range(1000, 1040):
        program, arrays = dense_gradient(rows)
        executables.append(evaluator.compile(program))
        executables[-1](*arrays)
    assert traced()[0] < 3 << 20  # each needs 200 kB


def test_explain_and_profile():
    program, arrays = dense_gradient(10_000)
    executable = provider.create(None).compile(program)
    text, timings = executable.explain(), executable.profile(*arrays)
    assert "on 10000 rows" in text and "def run(" in text and "tanh(" in text
    assert "import os" not in text
    (tanh,) = [timing for timing in timings if timing.ops]
    assert (tanh.kernel, tanh.ops) == ("tanh float32[10000, 50]", tuple(program.labels.values()))
    assert tanh.seconds > 0


@pytest.mark.parametrize("shape", [(), (3,)])
def test_a_deep_program(shape):
    def count(x):
        for _ in range(5000):
            x = x + 1
        return x

    assert (run(count, np.zeros(shape)) == 5000).all()
