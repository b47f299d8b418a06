"""Rows that are read after a scatter are the same without the new table."""

import numpy as np
import pytest

from tensorstream_py import ir
from tensorstream_py._src.ir import labels
from tensorstream_py._src.ir.passes import forwarding

ROWS = 24


@pytest.mark.parametrize("seed", range(60))
def test_forwarding_keeps_every_bit(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(forwarding, "LEAST_ELEMENTS", 0)
    monkeypatch.setattr(labels, "ROWS_PER_INDEX", rng.choice([0, 1000]))
    arrays = {}

    def given(array):
        value = ir.input_(array.dtype, array.shape, len(arrays))
        arrays[value] = array
        return value

    def indices(*shape):
        return given(rng.choice([-1, 0, 1, 2, ROWS - 1, ROWS], shape).astype(rng.choice(["int32", "int64"])))

    tables, outputs = [given(rng.normal(size=(ROWS, 2)))], []
    for _ in range(4):
        count = int(rng.integers(1, 7))
        updates = ir.gather(tables[rng.integers(len(tables))], indices(count)) + given(rng.normal(size=(count, 2)))
        tables.append(ir.scatter(str(rng.choice(["add", "set"])), tables[-1], indices(count), updates))
        outputs.append(ir.gather(tables[-1], indices(*[(), (5,), (2, 3)][rng.integers(3)])))
    needs_a_table = seed % 3 == 0
    if needs_a_table:
        outputs.append(tables[rng.integers(1, len(tables))])
    program = ir.Program(tuple(arrays), tuple(outputs))
    forwarded = forwarding.forward_scatters(program)
    np.testing.assert_equal(*(ir.interpret(each, list(arrays.values())) for each in (forwarded, program)))
    assert any(value.args and value.shape == (ROWS, 2) for value in forwarded.values) == needs_a_table
