"""One sweep for all the columns gives what the sum of second gradients does, in a program of one size."""

import random

import numpy as np
import pytest
from random_graphs import KEEP_ROWS_APART, WIDTH

import tensorstream_py as tf
from tensorstream_py._src.autodiff.reports import describe_derivatives
from tensorstream_py._src.ir import passes

COLUMNS = 8
STEPS = [
    *KEEP_ROWS_APART,
    lambda a, b: tf.einsum("ij,jk->ik", a, tf.constant(np.tri(WIDTH))) * b,
    lambda a, b: tf.concat([a[:, :1], tf.ones_like(b[:, 1:])], 1) * b,
    lambda a, b: tf.pad(a, [[0, 0], [1, 0]], constant_values=2.0)[:, :WIDTH] + b,
    lambda a, b: tf.norm(a + 3, axis=1, keepdims=True) * b,
    lambda a, b: tf.slice(a * b, [0, 0], tf.shape(a)),
    lambda a, b: tf.sqrt(tf.reduce_sum(tf.nn.relu(a) ** 2, 1, keepdims=True)) + b,
]


def diagonal(u, x, mode, column=lambda table, i: table[:, i]):
    (slopes,) = tf.gradients(u, x, mode=mode)
    return [column(tf.gradients(column(slopes, i), x, mode=mode)[0], i) for i in range(x.shape.as_list()[1])]


def accumulated(u, x, mode):
    residual = tf.gradients(u, x)[0][:, -1]
    for i, term in enumerate(diagonal(u, x, mode)[:-1]):
        residual -= (0.5 + i) * term
    return residual


SPELLINGS = [
    lambda *args: tf.add_n(diagonal(*args)),
    lambda *args: sum(diagonal(*args, lambda table, i: table[:, i : i + 1])),
    lambda *args: tf.reduce_sum(tf.stack(diagonal(*args, lambda table, i: tf.unstack(table, axis=1)[i])), 0),
    lambda *args: tf.reduce_sum(tf.concat(diagonal(*args, lambda table, i: tf.split(table, COLUMNS, 1)[i]), 1), -1),
    lambda *args: tf.add_n(diagonal(*args, lambda table, i: tf.gather(table, i, axis=1))),
    lambda *args: tf.add_n(diagonal(*args, lambda table, i: tf.slice(table, [0, i], [-1, 1]))),
    accumulated,
]


def is_one_sweep(y):
    return any(line.endswith("one forward sweep") for line in describe_derivatives([y.op]))


def network(x, rng, steps=(lambda a, b: tf.tanh(a),)):
    w = tf.Variable(rng.normal(0, 0.4, (x.shape.as_list()[1], WIDTH)))
    values = [tf.sin(x[:, :WIDTH]), x @ w]
    for step in steps:
        values.append(step(values[-1], values[rng.integers(len(values))]))
    return tf.reduce_sum(tf.sin(values[-1]), 1, keepdims=True), w


def run(fetches, feeds):
    with tf.Session(evaluator="numpy") as session:
        session.run(tf.global_variables_initializer())
        return session.run(fetches, feeds)


@pytest.fixture(autouse=True)
def graph():
    with tf.Graph().as_default() as graph:
        yield graph


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 10))])
def test_one_sweep_equals_the_plain_way(seed):
    choices, rng = random.Random(seed), np.random.default_rng(seed)
    rows = choices.choice([2, WIDTH, COLUMNS])
    x = tf.placeholder(tf.float64, [choices.choice([None, rows]), COLUMNS])
    u, w = network(x, rng, choices.sample(STEPS, 3))
    fast, plain = (SPELLINGS[seed % len(SPELLINGS)](u, x, mode) for mode in ("auto", "reverse"))
    pairs = [(fast, plain), (tf.laplacian(u, x)[:, 0], tf.add_n(diagonal(u, x, "reverse")))]
    pairs.append([tf.gradients(tf.sin(each), w)[0] for each in pairs[0]])
    for got, wanted in run(pairs, {x: rng.uniform(-1, 1, (rows, COLUMNS))}):
        assert got.shape == wanted.shape
        np.testing.assert_allclose(got, wanted, rtol=1e-8, atol=1e-10, equal_nan=False)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_is_recognized(spelling):
    x = tf.placeholder(tf.float32, [None, COLUMNS])
    assert is_one_sweep(spelling(tf.tanh(x @ tf.ones([COLUMNS, 1])), x, "auto"))


@pytest.mark.parametrize("spelling", [SPELLINGS[0], lambda u, x, mode: tf.laplacian(u, x)])
def test_the_program_does_not_grow_with_the_dimension(spelling, monkeypatch):
    sizes = []
    for width in 9, 20:
        x = tf.placeholder(tf.float64, [None, width])
        u, w = network(x, np.random.default_rng(0))
        gradient = tf.gradients(tf.square(spelling(u, x, "auto")), w)
        programs = []
        monkeypatch.setattr(passes, "PASSES", [lambda program, seen=programs: seen.append(program) or program])
        run(gradient, {x: np.ones((4, width))})
        sizes.append(len(programs[-1].values))
    assert sizes[0] == sizes[1]


def test_rows_that_mix_are_summed_as_written():
    x = tf.placeholder(tf.float64, [None, COLUMNS])
    assert not is_one_sweep(tf.add_n(diagonal(tf.tanh(x - tf.reduce_mean(x, 0)), x, "auto")))


def test_a_term_can_still_be_fed_and_be_differentiated_by():
    x, points = tf.placeholder(tf.float64, [None, COLUMNS]), np.ones((2, COLUMNS))
    fed, held = diagonal(x**2, x, "auto"), diagonal(x**3, x, "auto")
    total, other = tf.add_n(fed, name="total"), sum(held)
    assert is_one_sweep(total) and is_one_sweep(other) and total.name == "total:0"
    assert run(total, {x: points, fed[3]: [10, 20]}).tolist() == [24, 34]
    assert run(tf.gradients(other**2, held[0])[0], {x: points}).tolist() == [96, 96]


def test_a_laplacian_by_separate_columns_differentiates_again():
    xs, rng = [tf.placeholder(tf.float64, [None, 1]) for _ in range(COLUMNS)], np.random.default_rng(0)
    u, _ = network(tf.concat([tf.sin(xs[0]) * xs[1], *xs[1:]], 1), rng)
    fast, plain = tf.laplacian(u, xs), tf.add_n([tf.derivative(u, x, 2) for x in xs])
    pairs = [(fast, plain), (tf.laplacian(fast, xs[:2]), tf.laplacian(plain, xs[:2]))]
    for got, wanted in run(pairs, {x: rng.uniform(-1, 1, (3, 1)) for x in xs}):
        np.testing.assert_allclose(got, wanted, rtol=1e-9)


@pytest.mark.parametrize("axes", [None, [0, 1], [1], []])
def test_a_table_of_second_derivatives_is_summed_over_any_axes(axes):
    with tf.Graph().as_default(), tf.Session(evaluator="numpy") as session:
        points = np.arange(3.0 * COLUMNS).reshape(3, COLUMNS)
        x = tf.constant(points)
        (slopes,) = tf.gradients(tf.sin(x), x)
        table = tf.stack([tf.gradients(slopes[:, i], x)[0][:, i] for i in range(COLUMNS)], 1)
        expected = -np.sin(points).sum(None if axes is None else tuple(axes))
        np.testing.assert_allclose(session.run(tf.reduce_sum(table, axes)), expected)


@pytest.mark.parametrize(("determinants", "activation"), [(1, tf.identity), (2, tf.tanh)])
@pytest.mark.slow
def test_log_determinants_take_one_sweep(determinants, activation):
    rng = np.random.default_rng(0)
    x, w = tf.placeholder(tf.float64, [None, 8]), tf.constant(rng.normal(size=(8, determinants * 9)))
    sign, logarithm = tf.linalg.slogdet(tf.reshape(activation(x @ w), [-1, determinants, 3, 3]))
    u = tf.reduce_sum(sign * tf.sin(logarithm), 1)
    weights = rng.normal(size=8)
    slope = tf.gradients(u, x)[0]
    terms = [weight * tf.gradients(slope[:, i], x)[0][:, i] for i, weight in enumerate(weights)]
    total, feed = tf.add_n(terms), {x: rng.normal(size=(5, 8)) / 3}
    with tf.Session(evaluator="numpy") as session:
        assert "one forward sweep" in session.explain(total, feed)
        np.testing.assert_allclose(session.run(total, feed), sum(session.run(terms, feed)), rtol=1e-7)
        by_sweep, plain = (tf.gradients(ys, w)[0] for ys in (total, terms))
        np.testing.assert_allclose(session.run(by_sweep, feed), session.run(plain, feed), rtol=1e-6)


def test_contractions_and_means_over_particles_take_one_sweep():
    rng = np.random.default_rng(1)
    x = tf.placeholder(tf.float64, [None, 8])
    h = tf.reshape(x, [-1, 4, 2])
    for _ in range(2):
        h = tf.sin(tf.tensordot(h, rng.normal(size=(2, 2)), 1) + tf.reduce_mean(h, -2, keepdims=True))
    slope = tf.gradients(tf.reduce_sum(h, [1, -1]), x)[0]
    terms = [tf.gradients(slope[:, i], x)[0][:, i] for i in range(8)]
    total, feed = tf.add_n(terms), {x: rng.normal(size=(5, 8))}
    with tf.Session(evaluator="numpy") as session:
        assert "one forward sweep" in session.explain(total, feed)
        np.testing.assert_allclose(session.run(total, feed), sum(session.run(terms, feed)), rtol=1e-9)
