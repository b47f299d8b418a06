"""Updates of many small variables are packed, and keep their bits."""

import numpy as np
import pytest

from tensorstream_evaluators import numpy as provider
from tensorstream_evaluators.numpy.packing import pack
from tensorstream_py import ir

SHAPES = [(2, 20), (20,), (20, 20), (20,), (20, 3), (3,), (1,), (100, 100)]


def adam(shapes=SHAPES, rates=None, dtypes=None):
    inputs, kept = [], []
    for index, shape in enumerate(shapes):
        dtype = dtypes[index] if dtypes else np.float32
        w, m, v, g = (ir.input_(dtype, shape, (index, role)) for role in range(4))
        rate = ir.input_(dtype, (), rates[index] if rates else "rate")
        inputs += [w, m, v, g, rate]
        m, v = m + (g - m) * 0.1, v + (g * g - v) * 0.001
        kept += [w - rate * m / (ir.apply("sqrt", v) + 1e-8), m, v]
    return ir.Program(tuple(dict.fromkeys(inputs)), (), tuple(kept))


def square_roots(program):
    """How many are taken after packing, once the results are known to be the same."""
    random = np.random.default_rng(0)
    arrays = [np.asarray(random.random(value.shape), value.dtype) for value in program.inputs]
    results = provider.create(None).compile(program)(*arrays)
    for result, expected in zip(results, ir.interpret(program, arrays), strict=True):
        np.testing.assert_array_equal(result, expected, strict=True)
    return sum(value.is_map("sqrt") for value in pack(program).values)


def test_all_but_the_scalar_and_the_large_variable_are_packed():
    assert square_roots(adam()) == 3


@pytest.mark.parametrize("difference", [{"rates": ["a", "b"] * 4}, {"dtypes": [np.float32, np.float64] * 4}])
def test_updates_that_differ_are_packed_apart(difference):
    assert square_roots(adam([(2, 3)] * 8, **difference)) == 2


def test_an_update_that_other_work_reads_is_left_alone():
    program = adam([(2, 3)] * 8)
    fetched = (ir.reduce("max", program.kept[0]), program.kept[3])
    assert square_roots(ir.Program(program.inputs, fetched, program.kept)) == 2
