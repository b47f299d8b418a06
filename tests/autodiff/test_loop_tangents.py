"""Forward mode goes through loops, and gives what reverse mode gives."""

import numpy as np
import pytest
from random_loops import Counting, RandomLoops, driven, run, slow_from

import tensorstream_py as tf


@pytest.fixture(autouse=True)
def graph():
    with tf.Graph().as_default():
        yield


@pytest.mark.parametrize("seed", slow_from(3, 16))
def test_tangents_of_random_loops(seed):
    loops = RandomLoops(300 + seed, with_branches=seed % 5 == 4)
    xs = [loops.start, loops.sequence, loops.square, loops.tall]
    shapes = [loops.feeds[x].shape if x in loops.feeds else x.shape.as_list() for x in xs]
    rates = [tf.constant(loops.rng.normal(size=shape)) for shape in shapes]

    def by_reverse_mode(y):
        gradients = tf.gradients(y, xs, mode="reverse", unconnected_gradients="zero")
        return sum(tf.reduce_sum(tf.convert_to_tensor(each) * rate) for each, rate in zip(gradients, rates))

    def by_forward_mode(y):
        return tf.jvp(y, xs, rates)

    y = tf.reduce_sum(tf.sin(loops.loop(loops.start, tf.sin(loops.start), depth=seed % 2)))
    forward, reverse = by_forward_mode(y), by_reverse_mode(y)
    got = run(
        [y, forward, by_forward_mode(forward), by_reverse_mode(forward), by_forward_mode(reverse)], loops.feeds, "numpy"
    )
    with driven():
        value, first, second = run([y, reverse, by_reverse_mode(reverse)], loops.feeds, "numpy")
    np.testing.assert_allclose(got, [value, first, second, second, second], rtol=1e-8, atol=1e-10)


def flow(x, w, steps=6):
    """A small neural ODE from the points `x`."""
    return tf.while_loop(lambda i, h: i < steps, lambda i, h: (i + 1, h + tf.tanh(h @ w[0]) @ w[1] / 4), (0, x))[1]


def weights(width):
    rng = np.random.default_rng(0)
    return [tf.Variable(rng.normal(size=shape)) for shape in [(width, 5), (5, width)]]


@pytest.mark.slow
@pytest.mark.parametrize("width", [1, 2])
def test_nested_gradients_through_a_loop_take_forward_mode(width):
    x, w = tf.placeholder(tf.float64, [None, width]), weights(width)

    def fetches(mode):
        derivatives = [flow(x, w)[:, :1]]
        for order in range(3):
            derivatives.append(tf.gradients(derivatives[-1], x, mode=mode)[0][:, order % width, None])
        return [*derivatives, *tf.gradients(tf.reduce_sum(tf.square(tf.add_n(derivatives))), w)]

    feeds = {x: np.random.default_rng(1).normal(size=(7, width))}
    with driven():
        wanted = run(fetches("reverse"), feeds, "numpy")
    for got, want in zip(run(fetches("auto"), feeds, "numpy"), wanted):
        np.testing.assert_allclose(got, want, rtol=1e-9)


@pytest.mark.slow
@pytest.mark.opencl
def test_all_orders_share_one_loop_that_stores_nothing():
    x, w = tf.placeholder(tf.float64, [None, 1]), weights(1)
    derivatives = [flow(x, w)]
    for _ in range(4):
        derivatives += tf.gradients(derivatives[-1], x)
    counting = Counting("opencl")
    run(derivatives, {x: np.ones((3, 1))}, counting)
    (body,) = counting.bodies
    assert len(body.kept) == 5
    assert sum(value.primitive is tf.ir.Primitive.DOT for value in body.values) == 2 * 5


def test_a_narrow_loop_on_many_rows_is_replayed_where_tiles_can_take_it():
    x, w = tf.placeholder(tf.float64, [None, 1]), weights(1)
    u = flow(x, w, steps=2)
    residual = tf.gradients(tf.gradients(u, x), x)[0] + u
    counting = Counting("numpy")
    run(tf.gradients(tf.reduce_mean(residual**2), w), {x: np.ones((40_000, 1))}, counting)
    outputs = [value for program in counting.programs for value in program.outputs]
    assert max(value.size for value in outputs) <= 2 * 40_000  # no hidden layer is ever stored


def test_a_derivative_inside_the_body_holds_the_carried_value_fixed():
    x = tf.placeholder(tf.float64, [None])

    def body(i, h):
        return i + 1, h + tf.gradients(h * x * x, x)[0]

    last = tf.while_loop(lambda i, h: i < 2, body, (0, tf.ones_like(x)))[1]  # (1 + 2x) squared
    value, (slope,) = run([last, tf.gradients(last, x)], {x: [1.0, 2.0]}, "numpy")
    assert value.tolist() == [9, 25] and slope.tolist() == [12, 20]
