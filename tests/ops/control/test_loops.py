import numpy as np
import pytest

import tensorstream_py as tf


def run(fetches, feed=None):
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        return session.run(fetches, feed)


def derivatives(y, x, order):
    results = [y]
    for _ in range(order):
        results += tf.gradients(results[-1], x)
    return results


def assert_same_derivatives(looped, unrolled, x, feed, order=3):
    got, wanted = run([derivatives(tf.sin(y), x, order) for y in (looped, unrolled)], feed)
    for a, b in zip(got, wanted):
        np.testing.assert_allclose(a, b, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("count", [0, 1, 3])
def test_while_loop_differentiates_like_its_unrolling(count):
    x, limit = tf.placeholder(tf.float64, [None]), tf.placeholder(tf.int32, [])

    def step(h):
        return tf.tanh(h * x + 0.3)

    _, looped = tf.while_loop(lambda i, h: i < limit, lambda i, h: (i + 1, step(h)), [0, x * x])
    unrolled = x * x
    for _ in range(count):
        unrolled = step(unrolled)
    assert_same_derivatives(looped, unrolled, x, {x: [0.4, -0.9], limit: count})


def test_loop_whose_value_grows_differentiates():
    x = tf.placeholder(tf.float64, [2])

    def grow(row):
        return tf.concat([row, tf.sin(row[-2:]) * x], 0)

    looped = tf.while_loop(lambda row: tf.size(row) < 8, grow, [x], [tf.TensorShape([None])])
    assert_same_derivatives(looped, grow(grow(grow(x))), x, {x: [0.4, -0.9]})


@pytest.mark.parametrize("reverse", [False, True])
def test_scan_with_a_branch_inside_differentiates(evaluator, reverse):
    x = tf.placeholder(tf.float64, [3, 2])

    def step(state, row):
        return tf.cond(row[0] > 0, lambda: state * tf.sqrt(row[0]), lambda: tf.cos(state + row))

    states = [x[-1 if reverse else 0]]
    for index in [1, 0] if reverse else [1, 2]:
        states.append(step(states[-1], x[index]))
    unrolled = tf.stack(states[::-1] if reverse else states)
    feed = {x: [[0.5, 1.0], [-0.7, 0.2], [1.3, -0.4]]}
    assert_same_derivatives(tf.scan(step, x, reverse=reverse), unrolled, x, feed, order=2)


def test_nested_loops_differentiate_to_third_order():
    x = tf.placeholder(tf.float64, [2, 3])
    looped = tf.map_fn(lambda row: tf.foldl(lambda product, element: product * element + x[0, 0], row), x)
    unrolled = (x[:, 0] * x[:, 1] + x[0, 0]) * x[:, 2] + x[0, 0]
    assert_same_derivatives(looped, unrolled, x, {x: np.arange(6).reshape(2, 3) / 5})


def test_foldr_starts_from_the_end():
    assert run(tf.foldr(lambda number, digit: 10 * number + digit, tf.constant([1, 2, 3]))) == 321


def test_map_over_no_rows_gives_an_empty_gradient():
    x = tf.placeholder(tf.float32, [None, None])
    assert run(tf.gradients(tf.map_fn(tf.sin, x), x)[0], {x: np.zeros((0, 3))}).shape == (0, 3)


def test_derivative_sees_the_random_numbers_of_each_iteration():
    x = tf.ones([4, 5])
    y = tf.map_fn(lambda row: row * tf.random_uniform([5]), x)
    value, (gradient,) = run([y, tf.gradients(y, x)])
    np.testing.assert_array_equal(value, gradient)
    assert len(np.unique(value)) == 20


def test_derivative_repeats_no_effect(capfd):
    calls, count, x = [], tf.Variable(0), tf.constant([1.0, 2.0])

    def next_number():
        calls.append(None)
        return np.float32(len(calls))

    def body(element):
        with tf.control_dependencies([count.assign_add(1)]):
            return tf.square(tf.Print(element, [element], "seen")) * tf.py_func(next_number, [], tf.float32)

    y = tf.map_fn(body, x)
    with tf.Session() as session:
        session.run(count.initializer)
        assert session.run([y, tf.gradients(y, x)[0]])[1].tolist() == [2, 8]
        assert (session.run(count), len(calls), capfd.readouterr().err.count("seen")) == (2, 2, 2)


@pytest.mark.parametrize("in_a_branch", [False, True])
@pytest.mark.slow
def test_derivative_sees_each_value_of_a_variable_that_the_loop_updates(evaluator, in_a_branch):
    scale, x, flag = tf.Variable(1.0), tf.constant([1.0, 2.0, 3.0]), tf.placeholder(tf.bool, [])

    def term(element):
        before = scale * element**2
        with tf.control_dependencies([scale.assign_add(element)]):
            return before + scale * element**3

    y = tf.map_fn(lambda e: tf.cond(flag, lambda: term(e), lambda: e) if in_a_branch else term(e), x)
    with tf.Session() as session:
        session.run(scale.initializer)
        _, first, second = session.run(derivatives(y, x, 2), {flag: True})
        assert session.run(scale) == 7
    values, before, after = np.array([1, 2, 3]), np.array([1, 2, 4]), np.array([2, 4, 7])
    np.testing.assert_allclose(first, 2 * before * values + 3 * after * values**2)
    np.testing.assert_allclose(second, 2 * before + 6 * after * values)


def test_unrelated_values_have_no_gradient():
    x, other = tf.constant(2.0), tf.constant(0.0)
    _, y, _ = tf.while_loop(lambda i, *_: i < 2, lambda i, y, z: (i + 1, y * x, tf.sqrt(z)), [0, 1.0, other])
    by_x, by_other = tf.gradients(y, [x, other])
    assert by_other is None
    assert run(by_x) == 4


def test_failed_loop_changes_no_variable():
    total, table = tf.Variable(0), tf.constant([1, 2])

    def body(i):
        with tf.control_dependencies([total.assign_add(tf.gather(table, i))]):
            return i + 1

    limit = tf.placeholder(tf.int32, [])
    loop = tf.while_loop(lambda i: i < limit, body, [0])
    with tf.Session() as session:
        session.run(total.initializer)
        with pytest.raises(tf.errors.InvalidArgumentError):
            session.run(loop, {limit: 3})
        assert session.run(total) == 0
        session.run(tf.group(loop), {limit: 2})
        assert session.run(total) == 3


def test_what_cannot_loop_is_refused():
    inside = []
    rows = tf.placeholder(tf.int32, [None])
    ragged = tf.map_fn(lambda n: inside.append(n) or tf.range(n), rows)
    with pytest.raises(tf.errors.InvalidArgumentError, match="one shape in all iterations"):
        run(ragged, {rows: [1, 2]})
    with pytest.raises(tf.errors.InvalidArgumentError, match="return it from the body"):
        run(inside[0])
    with pytest.raises(tf.errors.InvalidArgumentError, match="sequences of one length"):
        run(tf.map_fn(sum, (rows, tf.range(3)), tf.int32), {rows: [1, 2]})
    with pytest.raises(ValueError, match="becomes float32"):
        tf.while_loop(lambda i: i < 3, lambda i: tf.cast(i, tf.float32), [0])


@pytest.mark.parametrize(
    "function, width",
    [
        (lambda row, x: tf.concat([row, [1.0]], 0), 4),
        (lambda row, x: tf.linalg.matvec(tf.ones([5, 3]), row), 5),
        (lambda row, x: tf.fill(2 * x, 1.0), 6),
    ],
)
@pytest.mark.slow
def test_map_over_no_rows_has_the_width_that_a_row_would(evaluator, function, width):
    x = tf.placeholder(tf.float32, [None, None])
    sizes = tf.shape(x)[1:]
    assert run(tf.map_fn(lambda row: function(row, sizes), x), {x: np.zeros([0, 3])}).shape == (0, width)
