"""Jacobians are batched sweeps, and one backward pass where the rows are independent."""

import numpy as np
import pytest

import tensorstream_py as tf
from tensorstream_py._src.runtime.compiler.lowering import Lowering
from tensorstream_py._src.runtime.evaluator import choose


@pytest.fixture(autouse=True)
def graph():
    with tf.Graph().as_default():
        yield


class Recording:
    """NumPy, with a list of the programs that it was given."""

    def __init__(self):
        self.inner, self.programs = choose("numpy"), []

    def __getattr__(self, name):
        return getattr(self.inner, name)

    def compile(self, program):
        self.programs.append(program)
        return self.inner.compile(program)


def run(fetches, feeds, evaluator="numpy"):
    with tf.Session(evaluator=evaluator) as session:
        session.run(tf.global_variables_initializer())
        return session.run(fetches, feeds)


def network(seed=0):
    rng = np.random.default_rng(seed)
    weights = [tf.Variable(rng.normal(size=shape)) for shape in [(2, 5), (5,), (5, 5), (5,), (5, 2)]]
    return weights, lambda x: tf.tanh(tf.tanh(x @ weights[0] + weights[1]) @ weights[2] + weights[3]) @ weights[4]


def burgers(net, x, weights, mode="auto"):
    u = net(x)[:, :1]
    (slopes,) = tf.gradients(u, x, mode=mode)
    (bends,) = tf.gradients(slopes[:, :1], x, mode=mode)
    return slopes[:, 1:] + u * slopes[:, :1] - 0.01 * bends[:, :1]


def momentum(net, x, weights):
    """Several fields of one network, of which the first is not used."""
    _, v, p = tf.split(tf.concat([out := net(x), out[:, :1] * out[:, 1:]], 1), 3, 1)
    return v * tf.gradients(v, x)[0][:, :1] + tf.gradients(p, x)[0][:, 1:]


def advection(net, x, weights):
    u, v = tf.split(net(x), 2, 1)
    return u * (slopes := tf.gradients(u, x)[0])[:, :1] + v * slopes[:, 1:] - tf.gradients(slopes[:, :1], x)[0][:, :1]


INDEPENDENT = {
    "momentum": momentum,
    "advection": advection,
    "column": lambda net, x, weights: net(x)[:, 0],
    "matrix": lambda net, x, weights: net(x),
    "burgers": burgers,
    "burgers_in_reverse_mode": lambda *args: burgers(*args, mode="reverse"),
    "joined": lambda net, x, weights: tf.concat([burgers(net, x, weights)[:, 0], 3 * net(x[:7] * 2)[:, 1]], 0),
    "flattened": lambda net, x, weights: tf.reshape(burgers(net, x, weights), [-1]) / tf.sqrt(tf.reduce_sum(x * x)),
    "system": lambda net, x, weights: tf.concat([tf.reshape(net(x), [-1]), tf.reshape(net(x[:5] + 1), [-1])], 0),
    "scaled": lambda net, x, weights: 2 * tf.concat([net(x)[:, 0], net(x[:5] + 1)[:, 1]], 0),
    "sliced": lambda net, x, weights: net(x)[3:, 1],
    "masked": lambda net, x, weights: tf.where(x[:, 0] > 0, tf.sqrt(x[:, 0] * net(x)[:, 0] ** 2), net(x)[:, 1]),
    "embedded": lambda net, x, weights: tf.gather(weights[2], tf.cast(x[:, 0] > 0, tf.int32))[:, 1] * net(x)[:, 0],
}
MIXED = {
    "centred": lambda net, x, weights: net(x) - tf.reduce_mean(net(x) ** 2, 0),
    "running": lambda net, x, weights: tf.cumsum(net(x)[::-1, 0]),
    "scanned": lambda net, x, weights: tf.scan(lambda h, row: net((h + row)[None])[0], x)[:, 0],
    "interleaved": lambda net, x, weights: 2 * tf.reshape(net(x), [-1]),
}


@pytest.mark.parametrize("rows", [None, pytest.param(40, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", [*INDEPENDENT, *MIXED])
def test_like_one_sweep_at_a_time(name, rows, monkeypatch):
    (weights, net), x = network(), tf.placeholder(tf.float64, [rows, 2])
    matrices = tf.jacobian((INDEPENDENT | MIXED)[name](net, x, weights), [*weights, x])
    feeds = {x: np.random.default_rng(1).normal(size=(rows or 9, 2))}
    got = run(matrices, feeds)
    monkeypatch.setattr(Lowering, "drives_all_loops", name != "scanned" or rows is None)
    for matrix, wanted in zip(got, run(matrices, feeds)):
        assert np.isfinite(matrix).all()
        np.testing.assert_allclose(matrix, wanted, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("rows", [None, pytest.param(3000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", INDEPENDENT)
def test_independent_rows_take_one_backward_pass(name, rows):
    (weights, net), x = network(), tf.placeholder(tf.float64, [rows, 2])
    matrices, recording = tf.jacobian(INDEPENDENT[name](net, x, weights), weights), Recording()
    run(matrices, {x: np.ones((3000, 2))}, recording)
    (program,) = recording.programs
    assert max(value.size for value in program.values) <= 3100 * 2 * 25


def test_a_jacobian_has_derivatives():
    (weights, net), x = network(), tf.constant(np.random.default_rng(2).normal(size=(40, 2)))
    matrix = tf.jacobian(net(x)[:, 0], weights[2])
    with tf.Session(evaluator="numpy") as session:
        session.run(tf.global_variables_initializer())
        assert tf.check_gradients(tf.reduce_sum(tf.sin(matrix)), weights[1], order=1) < 1e-6


def test_parallel_for_leaves_unconnected_inputs_out():
    x, other = tf.constant([[1.0, 2.0], [3.0, 4.0]]), tf.constant(1.0)
    matrix, nothing = tf.parallel_for.jacobian(x * x, [x, other])
    assert nothing is None and matrix.shape.as_list() == [2, 2, 2, 2]
    assert tf.vectorized_map(lambda row: tf.gradients(row, [row, other]), x)[1] is None
    with pytest.raises(ValueError, match="as many rows"):
        tf.parallel_for.batch_jacobian(x[:1], x)
