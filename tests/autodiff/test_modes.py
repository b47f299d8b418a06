"""Forward mode stands in for reverse mode only where the two agree. Random graphs try to prove otherwise."""

import random

import numpy as np
import pytest
from random_graphs import KEEP_ROWS_APART, MATRIX, WIDTH

import tensorstream_py as tf
from tensorstream_py._src.autodiff.reports import describe_derivatives

MIX_ROWS = [
    lambda a, b: a - tf.reduce_mean(b, 0),
    lambda a, b: a * b[:1],
    lambda a, b: a[::-1] * b,
    lambda a, b: tf.roll(a, 1, 0),
    lambda a, b: tf.cumsum(a, 0),
    lambda a, b: tf.nn.softmax(a, axis=0),
    lambda a, b: tf.matmul(tf.matmul(a, b, transpose_b=True), a) / 9,
    lambda a, b: tf.reshape(tf.transpose(a), [-1, WIDTH]),
    lambda a, b: tf.reshape(tf.roll(tf.reshape(a, [-1]), 1, 0), [-1, WIDTH]),
    lambda a, b: tf.reshape(tf.transpose(tf.reshape(a, [WIDTH, -1])), [-1, WIDTH]),
    lambda a, b: tf.concat([a[1:], b[:1]], 0),
    lambda a, b: tf.gather(a, tf.zeros(tf.shape(a)[:1], tf.int32)),
]


def random_graph(seed, mixes):
    """A result, the inputs, and their feeds. The rows number WIDTH too at times, so that sizes prove nothing."""
    choices = random.Random(seed)
    rows = choices.choice([1, 2, WIDTH, 5])
    widths = choices.choice([[1, 1, 1], [1, 2], [WIDTH]])
    xs = [tf.placeholder(tf.float64, [choices.choice([None, rows]), width]) for width in widths]
    values = [tf.concat(xs, 1), xs[0] * MATRIX[0]]
    steps = choices.choices(KEEP_ROWS_APART, k=5)
    if mixes:
        steps.insert(choices.randrange(5), choices.choice(MIX_ROWS))
    for step in steps:
        values.append(step(values[-1], choices.choice(values)))
    points = np.random.default_rng(seed)
    return values[-1], xs, {x: points.uniform(-1, 1, (rows, width)) for x, width in zip(xs, widths)}


def nested_gradients(y, xs, seed, mode):
    choices, results = random.Random(seed), []
    for _ in range(3):
        head = choices.choice([None, tf.cos(y)])
        (y,) = tf.gradients(y, choices.choice(xs), head, unconnected_gradients="zero", mode=mode)
        results.append(y := tf.convert_to_tensor(y))
    return results


@pytest.mark.parametrize("mixes", [False, True])
@pytest.mark.parametrize("seed", [*range(30), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(30, 200))])
def test_modes_agree(seed, mixes):
    y, xs, feed = random_graph(seed, mixes)
    auto, reverse = (nested_gradients(y, xs, seed, mode) for mode in ("auto", "reverse"))
    assert mixes or describe_derivatives([auto[0].op])[0].endswith("forward mode")
    for got, wanted in zip(*tf.Session(evaluator="numpy").run([auto, reverse], feed)):
        assert np.isfinite(wanted).all()
        np.testing.assert_allclose(got, wanted, rtol=1e-8, atol=1e-10)


def test_environment_turns_the_rewrite_off(monkeypatch):
    monkeypatch.setenv("TENSORSTREAM_GRADIENTS", "reverse")
    x = tf.placeholder(tf.float32, [None, 1])
    explanation = tf.Session(evaluator="numpy").explain(tf.gradients(tf.sin(x), x), {x: [[1]]})
    assert "reverse mode, because it was asked for" in explanation


@pytest.mark.parametrize(("width", "mode"), [(6, "forward mode"), (3, "reverse mode"), (4, "reverse mode")])
def test_rows_may_be_folded_into_another_axis_and_back(width, mode):
    x, points = tf.placeholder(tf.float64, [None, 1]), np.array([[0.3], [-0.8]])
    y = tf.reshape(tf.nn.softmax(tf.reshape(x * np.arange(6), [-1, 2])), [-1, width]) ** 3
    auto, reverse = (nested_gradients(y, [x], 1, each) for each in ("auto", "reverse"))
    assert mode in describe_derivatives([auto[0].op])[0]
    np.testing.assert_allclose(*tf.Session(evaluator="numpy").run([auto, reverse], {x: points}), rtol=1e-9)
