import numpy as np
import pytest

import tensorstream_py as tf
from tensorstream_py import ir
from tensorstream_py._src.ir import passes
from tensorstream_py._src.ir.passes.row_subsets import mask_row_subsets
from tensorstream_py._src.ir.passes.rows import partition

ROWS, TAKEN = 20, 6


def random_program(seed):
    """Some rows of a logarithm, which is NaN in some others, are worked on and then summed or put back."""
    rng = np.random.default_rng(seed)
    x, labels = ir.input_(np.float64, (ROWS, 2), "x"), ir.input_(np.float64, (TAKEN, 2), "labels")
    indices, scale = ir.input_(np.int32, (TAKEN,), "indices"), ir.input_(np.float64, (2,), "scale")

    def pick(*items):
        return items[rng.integers(len(items))]

    def taken(whole, place):
        return ir.gather(whole, indices, 0) if place is None else ir.slice_axis(whole, 0, place, TAKEN)

    place = pick(None, None, 0, 5, ROWS - TAKEN)
    part = taken(ir.apply("log", x), place)
    for _ in range(2):
        other = pick(labels, scale, 2.0, taken(x * x, place), taken(x * x, place), taken(x, 3), part)
        part = pick(part * other, ir.apply("cos", part) + other, part - ir.expand(ir.reduce("add", part, [1]), [1]))
    back = pick(place, place, 1)
    nothing = ir.absent((ROWS, 2), np.float64)
    outputs = (
        ir.reduce(pick("add", "add", "max"), part, pick([0], [0, 1])),
        ir.scatter("add", nothing, indices, part)
        if back is None
        else ir.pad(part, (back, 0), (1, 1), (ROWS, 2), ir.full((), pick(0, 7), np.float64)),
    )
    arrays = [rng.uniform(-0.05, 2, x.shape), rng.normal(size=labels.shape), rng.integers(-2, ROWS + 2, TAKEN), [2, 3]]
    inputs = (x, labels, indices, scale)
    return ir.Program(inputs, outputs), [np.asarray(array, each.dtype) for array, each in zip(arrays, inputs)]


def test_random_programs_keep_their_values():
    changed = 0
    for program, arrays in map(random_program, range(300)):
        masked = mask_row_subsets(program)
        for got, wanted in zip(ir.interpret(masked, arrays), ir.interpret(program, arrays)):
            np.testing.assert_allclose(got, wanted, rtol=1e-12, atol=1e-12)
        changed += masked is not program
    assert changed > 100


LOSSES = {
    "slices": lambda x, u, residual: (
        tf.reduce_mean((u[:5] - np.arange(5)[:, None]) ** 2) + tf.reduce_mean(residual[5:] ** 2)
    ),
    "boolean_mask": lambda x, u, residual: tf.reduce_mean(tf.boolean_mask(residual, x[:, 0] < 0.5) ** 2),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", LOSSES)
def test_a_step_goes_through_the_network_once(name, evaluator, monkeypatch):
    x, w = tf.placeholder(tf.float64, [None, 1]), tf.constant([[0.5, -1.0, 2.0]], tf.float64)
    u = tf.matmul(tf.tanh(x @ w), w, transpose_b=True)
    loss = LOSSES[name](x, u, tf.gradients(u, x)[0] + u)
    fetches, regions = [loss, *tf.gradients(loss, w, mode="reverse")], []

    def counted(program):
        has_dots = [any(v.primitive is ir.Primitive.DOT for v in each.values) for each in partition(program).regions]
        regions.append(sum(has_dots))
        return program

    def results(*chosen):
        monkeypatch.setattr(passes, "PASSES", chosen)
        with tf.Session() as session:
            return [y for rows in (30, 41) for y in session.run(fetches, {x: np.linspace(0, 1, rows)[:, None]})]

    for got, wanted in zip(results(*passes.PASSES, counted), results()):
        np.testing.assert_allclose(got, wanted, rtol=1e-10)
    assert max(regions) == 1
