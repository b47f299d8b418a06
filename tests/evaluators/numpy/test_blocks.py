"""Loops over blocks of rows, and packed updates, give what whole arrays give."""

import numpy as np
import pytest
from row_programs import RandomProgram, assert_same

from tensorstream_evaluators import numpy as provider
from tensorstream_evaluators.numpy import blocks, compiler, memory
from tensorstream_py import ir

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def blocks_of_16(monkeypatch):
    monkeypatch.setattr(compiler, "LEAST_PARTITIONED", 0)
    monkeypatch.setattr(blocks, "_block_size", lambda region: min(16, int(region.rows)))


@pytest.mark.parametrize("rows", [2, 16, 17, 48, 165])
@pytest.mark.parametrize("seed", range(12))
def test_random_row_programs(blocks_of_16, seed, rows):
    case = RandomProgram(seed + 100 * rows, ir.Varying(rows), [np.float32, np.float64][seed % 2])
    executable = provider.create(None).compile(case.program)
    results = executable(*case.arrays)
    assert_same(results, ir.interpret(case.program, case.arrays))
    assert [again.tobytes() for again in executable(*case.arrays)] == [result.tobytes() for result in results]


@pytest.mark.parametrize("seed", range(8))
def test_buffers_that_the_arena_cannot_hold(blocks_of_16, monkeypatch, seed):
    monkeypatch.setattr(memory, "ARENA_BYTES", 4096 * (seed % 2))
    case = RandomProgram(seed, ir.Varying(50))
    assert_same(provider.create(None).compile(case.program)(*case.arrays), ir.interpret(case.program, case.arrays))


def test_many_rows_are_looped_over():
    case = RandomProgram(0, ir.Varying(5003))
    executable = provider.create(None).compile(case.program)
    assert "for start in range(" in executable.explain()
    assert_same(executable(*case.arrays), ir.interpret(case.program, case.arrays))


def test_a_vector_goes_through_whole_matrices():
    random = np.random.default_rng(0)
    arrays = [random.integers(-2, 3, shape).astype(np.float32) for shape in [(1, 400), (400, 1600), (1600, 400)]]
    x, first, second = (ir.input_(array.dtype, array.shape, number) for number, array in enumerate(arrays))
    axes = ir.Contraction((1,), (0,))
    program = ir.Program((x, first, second), (ir.dot(ir.apply("abs", ir.dot(x, first, axes)), second, axes),))
    executable = provider.create(None).compile(program)
    np.testing.assert_array_equal(executable(*arrays)[0], abs(arrays[0] @ arrays[1]) @ arrays[2])
    assert "blocks of" not in executable.explain()
