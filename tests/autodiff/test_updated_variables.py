"""A derivative takes the value of a variable that its op took, whatever is assigned before or after."""

import numpy as np
import pytest
from random_graphs import RandomTraining, after

import tensorstream_py as tf

pytestmark = pytest.mark.parametrize("mode", ["auto", "reverse"])
PRODUCTS = {
    "plain": lambda x, w: x * w,
    "branch": lambda x, w: tf.cond(x > 0, lambda: x * w, lambda: x),
    "loop": lambda x, w: tf.foldl(lambda state, row: state * w, tf.zeros(1), x),
}


def started():
    session = tf.Session(evaluator="numpy")
    session.run(tf.global_variables_initializer())
    return session


def square_and_two_derivatives(y, x, mode):
    (first,) = tf.gradients(tf.square(y), x, mode=mode)
    (second,) = tf.gradients(first, x, mode=mode)
    return started().run([tf.square(y), first, second])


@pytest.mark.parametrize("product", PRODUCTS)
def test_an_update_after_the_op_is_not_seen(product, mode):
    x, w = tf.constant(3.0), tf.Variable(2.0)
    y = PRODUCTS[product](x, w)
    with tf.control_dependencies([w.assign(10.0)]):
        y = tf.identity(y)
    assert square_and_two_derivatives(y, x, mode) == [36, 24, 8]


@pytest.mark.parametrize("product", PRODUCTS)
def test_an_update_before_the_op_is_seen(product, mode):
    x, w = tf.constant(3.0), tf.Variable(2.0)
    with tf.control_dependencies([w.assign(10.0)]):
        late = tf.identity(x)
    assert square_and_two_derivatives(PRODUCTS[product](late, w), x, mode) == [900, 600, 200]


@pytest.mark.parametrize("product", PRODUCTS)
def test_an_update_before_the_op_is_seen_when_only_the_derivative_is_run(product, mode):
    x, w = tf.constant(3.0), tf.Variable(2.0)
    (slope,) = tf.gradients(PRODUCTS[product](after(w.assign(10.0), x), w), x, mode=mode)
    assert started().run(slope) == 10


def test_an_update_before_the_head_is_not_seen(mode):
    x, w = tf.constant(3.0), tf.Variable(2.0)
    y = x * w
    with tf.control_dependencies([w.assign(10.0)]):
        (slope,) = tf.gradients(y, x, tf.constant(1.0), mode=mode)
    assert started().run(slope) == 2


def test_the_updates_of_a_loop_are_not_seen_by_the_derivative_of_an_op_outside_it(mode):
    x, w = tf.constant(3.0), tf.Variable(2.0)
    y = x * w

    def body(count, total):
        return after(w.assign_add(1.0), count + 1), total + tf.gradients(y, x, mode=mode)[0]

    assert started().run(tf.while_loop(lambda count, total: count < 3, body, [0, 0.0])) == [3, 6]


@pytest.mark.parametrize("seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 24))])
def test_steps_in_one_run_equal_steps_in_separate_runs(seed, mode):
    with tf.Graph().as_default():
        wanted = RandomTraining(seed, "reverse").in_separate_runs()
    with tf.Graph().as_default():
        training = RandomTraining(seed, mode)
        results = training.in_one_run("numpy")
    assert [(got.dtype, got.shape) for got in results] == [(each.dtype, each.shape) for each in wanted]
    for got, each in zip(results, wanted):
        np.testing.assert_allclose(got, each, training.tolerance, training.tolerance / 10, equal_nan=False)
