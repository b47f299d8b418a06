"""A batch gives what its members give one by one."""

import numpy as np
import pytest
from random_programs import random_program

from tensorstream_py import ir
from tensorstream_py._src.ir.passes.batching import Batch

COUNT = 3


@pytest.mark.parametrize("seed", range(60))
def test_a_batch_of_a_random_program(seed):
    program, inputs = random_program(seed, steps=15)
    rng = np.random.default_rng(seed)
    members = [dict(zip(program.inputs, inputs)) for _ in range(COUNT)]
    moving = [x for x in program.inputs if x.size and rng.random() < 0.6]
    for member in members[1:]:
        member.update({x: rng.permutation(member[x].ravel()).reshape(x.shape) for x in moving})
    rows = {x: ir.input_(x.dtype, (COUNT, *x.shape), ("all", x)) for x in moving}
    batch = Batch(program.outputs, rows, COUNT)
    whole = ir.Program(tuple(rows.get(x, x) for x in program.inputs), tuple(map(batch.of, program.outputs)))
    given = [np.stack([member[x] for member in members]) if x in rows else members[0][x] for x in program.inputs]
    each = [ir.interpret(program, list(member.values())) for member in members]
    for got, *wanted in zip(ir.interpret(whole, given), *each):
        if got.dtype.kind == "f":
            np.testing.assert_allclose(got, np.stack(wanted), rtol=20 * np.finfo(got.dtype).eps)
        else:
            np.testing.assert_array_equal(got, np.stack(wanted))
