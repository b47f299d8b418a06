import numpy as np
import pytest
from row_programs import assert_same

from tensorstream_py import ir
from tensorstream_py._src.ir.passes import rows
from tensorstream_py._src.ir.passes.grids import flatten_grids


def layers(grid):
    x, w, b = (ir.input_(np.float32, shape, tag) for tag, shape in enumerate([(*grid, 3), (5, 4), (4,)]))
    last, leading = len(grid), tuple(range(len(grid)))
    h = ir.concat([x, ir.slice_axis(x, last, 2, 2, -1)], last)
    y = ir.apply("tanh", ir.dot(h, w, ir.Contraction((last,), (0,))) + b)
    y = y - ir.expand(ir.reduce("max", y, [last]), [last])
    by_batch = ir.dot(h, y, ir.Contraction((last - 1,), (last - 1,), leading[:-1], leading[:-1]))
    return (x, w, b), y, ir.reduce("add", by_batch, leading[:-1])


def flattened_and_checked(program):
    flat, rng = flatten_grids(program), np.random.default_rng(0)
    arrays = [rng.uniform(-1, 1, value.shape).astype(value.dtype) for value in program.inputs]
    assert_same(ir.interpret(flat, arrays), ir.interpret(program, arrays))
    return flat


@pytest.mark.parametrize("grid", [(3, 20), (ir.Varying(4), ir.Varying(5)), (2, 9, 10)])
def test_a_grid_becomes_the_rows_of_one_region(grid):
    inputs, y, gradient = layers(grid)
    (region,) = rows.partition(flattened_and_checked(ir.Program(inputs, (gradient, ir.reduce("add", y))))).regions
    assert region.rows == np.prod(grid) and not region.outputs


def test_work_along_one_axis_of_the_grid_keeps_its_values():
    inputs, y, _ = layers((9, 9))
    mixed = [
        y - ir.reduce("add", y, [0]),
        ir.slice_axis(y, 1, 8, 9, -1),
        ir.transpose(y, [1, 0, 2]),
        ir.scan("add", y, 1),
    ]
    mixed += [ir.iota(y.shape, 1, y.dtype), ir.dot(y, y, ir.Contraction((1,), (0,))), ir.concat([y, y], 1)]
    flattened_and_checked(ir.Program(inputs, tuple(value * value for value in mixed)))


def test_a_short_second_axis_stays():
    inputs, y, _ = layers((100, 3))
    program = ir.Program(inputs, (y,))
    assert flatten_grids(program) is program
