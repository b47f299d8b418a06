"""Row tiles give what the primitives mean."""

import dataclasses

import numpy as np
import pytest
from random_programs import run
from row_programs import MATMUL, OVER_ROWS, RandomProgram, assert_same

from tensorstream_evaluators import opencl
from tensorstream_py import ir

pytestmark = pytest.mark.opencl


@pytest.fixture(params=["as it is", "as a GPU"])
def tiler(request):
    """Makes an evaluator that tiles every region, for a target with some changes."""

    def make(**changes):
        evaluator = opencl.create(schedule="tiles")
        is_cpu = evaluator.target.is_cpu and request.param == "as it is"
        evaluator.target = dataclasses.replace(evaluator.target, is_cpu=is_cpu, **changes)
        return evaluator

    return make


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 12))])
def test_random_programs(tiler, seed):
    evaluator = tiler(vector_bytes=[64, 32, 16][seed % 3], compute_units=3)
    for rows in 2, 16, 17, 1100:
        case = RandomProgram(seed, ir.Varying(rows), np.float64 if seed % 4 == 3 else np.float32, moves=9)
        assert_same(run(evaluator, case.program, case.arrays), ir.interpret(case.program, case.arrays))
    assert "\ntiled: 1100 rows" in evaluator.compile(case.program).explain()


@pytest.mark.slow
def test_sums_of_ten_million_rows_are_within_a_millionth(tiler):
    array = np.random.default_rng(0).random((10_000_000, 2), np.float32)
    array[:, 1] = 0.1  # whose rounding errors all lean one way
    x = ir.input_(np.float32, (ir.Varying(len(array)), 2), "x")
    columns, gram = run(tiler(), ir.Program((x,), (ir.reduce("add", x, [0]), ir.dot(x, x, OVER_ROWS))), [array])
    exact = array.astype(np.float64)
    np.testing.assert_allclose(columns, exact.sum(0), rtol=1e-6)
    np.testing.assert_allclose(gram, exact.T @ exact, rtol=1e-6)


def test_lanes_past_the_last_row_add_nothing(tiler):
    x, w = ir.input_(np.float32, (ir.Varying(17), 2), "x"), ir.input_(np.float32, (2, 3), "w")
    h = ir.dot(x, w, MATMUL)
    array = np.ones((17, 2), np.float32)
    array[-1] = np.inf
    program = ir.Program((x, w), (ir.dot(x, h, OVER_ROWS), ir.reduce("add", h), ir.reduce("min", h)))
    product, total, least = run(tiler(), program, [array, np.ones((2, 3), np.float32)])
    assert (product == np.inf).all() and total == np.inf and least == 2
