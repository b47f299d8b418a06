"""An infinite slope, or a NaN, reaches only the derivatives that it belongs to."""

import numpy as np
import pytest

import tensorstream_py as tf

pytestmark = pytest.mark.parametrize("mode", ["auto", "reverse"])


def derivatives(function, points, order, mode, dtype=tf.float64, rows=None):
    x = tf.placeholder(dtype, [rows, *np.shape(points)[1:]])
    results = [function(x)]
    for _ in range(order):
        results += tf.gradients(results[-1], x, mode=mode)
    return np.array(tf.Session(evaluator="numpy").run(results[1:], {x: points}))


# Each gives back its [rows, 1] argument, by a detour.
DETOURS = {
    "cast": lambda h: tf.cast(tf.cast(h, tf.float32), tf.float64),
    "unstack": lambda h: tf.unstack(tf.stack([h, h], 1), axis=1)[0],
    "split": lambda h: tf.split(tf.concat([h, h], 1), 2, 1)[1],
    "tile": lambda h: tf.slice(tf.tile(h, [1, 2]), [0, 1], [-1, 1]),
    "reverse": lambda h: tf.reverse(tf.reverse(h, [0]), [0]),
    "roll": lambda h: tf.roll(tf.roll(h, 1, 0), -1, 0),
    "sum": lambda h: tf.reduce_sum(h[:, None], 1),
    "mean": lambda h: tf.reduce_mean(tf.broadcast_to(h, [tf.shape(h)[0], 3]), 1, keepdims=True),
}


@pytest.mark.parametrize("detour", DETOURS)
def test_where_masks_the_other_branch_across(detour, mode):
    got = derivatives(lambda x: tf.where(x > 0, DETOURS[detour](tf.log(x)), tf.exp(x)), [[-1], [0], [2]], 4, mode)
    np.testing.assert_allclose(got[..., 0], [[1 / np.e, 1, of_log] for of_log in (1 / 2, -1 / 4, 1 / 4, -3 / 8)], 1e-6)


DISTANCES = {
    "sum": lambda x: tf.sqrt(tf.reduce_sum(tf.square(tf.maximum(x, 0)), 1)),
    "columns": lambda x: tf.sqrt(tf.nn.relu(x[:, 0]) ** 2 + tf.nn.relu(x[:, 1]) ** 2),
    "power": lambda x: (2 * tf.reduce_mean(tf.where(x > 0, x * x, tf.zeros_like(x)), 1)) ** 0.5,
}


@pytest.mark.parametrize("distance", DISTANCES)
def test_the_distance_to_a_quadrant_is_flat_inside_it(distance, mode):
    got = derivatives(DISTANCES[distance], [[-1, -2], [-1, 2], [3, 4]], 3, mode)
    np.testing.assert_allclose(got[0], [[0, 0], [0, 1], [0.6, 0.8]])
    np.testing.assert_allclose(got[1], [[0, 0], [0, 0], [0.032, -0.024]], atol=1e-15)
    np.testing.assert_allclose(got[2, :2], 0, atol=1e-15)


@pytest.mark.parametrize("rows", [None, 2])
@pytest.mark.parametrize(
    "function", [lambda x: tf.sqrt(x) @ np.ones((2, 1)), lambda x: tf.sqrt(x[:, :1]) + x[:, 1:] / 4]
)
def test_an_infinite_slope_stays_in_its_column(function, rows, mode):
    assert derivatives(function, [[0, 4], [1, 4]], 1, mode, rows=rows).tolist() == [[[np.inf, 0.25], [0.5, 0.25]]]


def test_the_derivatives_of_a_power_end_however_small_the_base(mode):
    got = derivatives(lambda x: x**2, [0, 1e-30, -1e-16, 1e-7, np.inf], 8, mode, tf.float32)
    assert (got[1] == 2).all()
    assert (got[2:] == 0).all()


def test_a_mean_of_more_elements_than_float16_can_count(mode):
    got = derivatives(lambda x: 1024 * tf.reduce_mean(x), np.zeros(2**17), 1, mode, tf.float16)
    assert (got == 2**-7).all()


@pytest.mark.parametrize("radius", [1e-25, 1, 1e25])
def test_the_slope_of_an_angle_is_right_at_any_radius(radius, mode):
    got = derivatives(lambda x: tf.atan2(x[:, 0], x[:, 1]), [[3 * radius, -4 * radius]], 1, mode, tf.float32)
    np.testing.assert_allclose(got[0, 0], [-4 / 25 / radius, -3 / 25 / radius], rtol=1e-6)
