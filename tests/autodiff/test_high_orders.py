"""The twelfth derivative of a tanh network (1, 32, 32, 32, 1): its values, and the size of its graph."""

import itertools

import mpmath
import numpy as np
import pytest

import tensorstream_py as tf

_random = np.random.default_rng(0)
LAYERS = [
    (_random.normal(0, np.sqrt(2 / (m + n)), (m, n)), _random.normal(0, 0.1, n))
    for m, n in itertools.pairwise([1, 32, 32, 32, 1])
]
POINTS = np.linspace(-1, 1, 2000)[:, None]


def network(x, tanh, matmul):
    for weights, biases in LAYERS[:-1]:
        x = tanh(matmul(x, weights) + biases)
    return matmul(x, LAYERS[-1][0]) + LAYERS[-1][1]


def nested(order):
    x = tf.placeholder(tf.float64, [None, 1])
    u = network(x, tf.tanh, tf.matmul)
    for _ in range(order):
        (u,) = tf.gradients(u, x)
    return x, u


@pytest.mark.parametrize("evaluator", ["numpy", pytest.param("opencl", marks=[pytest.mark.opencl, pytest.mark.slow])])
def test_order_12_matches_mpmath(evaluator):
    def exact(x):
        return network(np.array([[x]]), np.vectorize(mpmath.tanh), np.dot)[0, 0]

    x, derivative = nested(12)
    got = tf.Session(evaluator=evaluator).run(derivative, {x: POINTS})[::333, 0]
    with mpmath.workdps(20):
        wanted = np.array([float(mpmath.diff(exact, mpmath.mpf(point), 12)) for point in POINTS[::333, 0]])
    assert np.abs(got - wanted).max() < 1e-8 * np.abs(wanted).max()


def test_graph_grows_polynomially():
    def size(order):
        with tf.Graph().as_default() as graph:
            tf.gradients(nested(order)[1], graph.get_tensor_by_name("Placeholder:0"), mode="reverse")
            return len(graph.get_operations())

    assert size(12) < 8 * size(6)
