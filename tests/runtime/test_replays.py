"""A derivative sees what a host op gave in each iteration, wherever in the body that op lies."""

import itertools

import numpy as np
import pytest

import tensorstream_py as tf

PLACES = {
    "body": (lambda draw, row: draw(), [1, 2, 3]),
    "branch": (lambda draw, row: tf.cond(row > 0, draw, lambda: 1.0), [1, 1, 2]),
    "inner loop": (lambda draw, row: tf.foldl(lambda a, _: a * draw(), tf.ones([2]), row) / row, [2, 12, 30]),
    "branch of an inner loop": (
        lambda draw, row: tf.foldl(lambda a, r: a * tf.cond(r > 0, draw, lambda: 1.0), tf.stack([row, 1.0]), row) / row,
        [2, 3, 20],
    ),
}


@pytest.mark.parametrize("place", PLACES)
def test_py_func_is_not_called_again(place):
    factor_of, factors = PLACES[place]
    counter, rows = itertools.count(1), np.float32([1, -1, 2])

    def draw():
        return tf.reshape(tf.py_func(lambda: np.float32(next(counter)), [], tf.float32), [])

    with tf.Graph().as_default(), tf.Session() as session:
        x = tf.constant(rows)
        y = tf.map_fn(lambda row: row**3 * factor_of(draw, row), x)
        (slopes,) = tf.gradients(y, x)
        results = session.run([y, slopes, tf.gradients(slopes, x)[0], tf.jacobian(y, x)])
    first = 3 * rows**2 * factors
    for result, expected in zip(results, [rows**3 * factors, first, 6 * rows * factors, np.diag(first)]):
        np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-5)
