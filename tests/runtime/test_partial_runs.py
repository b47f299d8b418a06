import numpy as np
import pytest

import tensorstream_py as tf


def test_no_update_or_callback_runs_twice():
    count, x, calls = tf.Variable(0.0), tf.placeholder(tf.float32, []), []
    noted = tf.py_func(lambda value: calls.append(value) or value, [count.assign_add(1.0)], tf.float32)
    step = tf.group(noted)
    with tf.control_dependencies([step]):
        late = x + noted
    with tf.Session() as session:
        session.run(count.initializer)
        handle = session.partial_run_setup([step, late, noted], [x])
        session.partial_run(handle, step)
        assert session.partial_run(handle, {"late": late, "noted": noted}, {x: 5}) == {"late": 6, "noted": 1}
        assert (session.run(count), calls) == (1, [1])


def test_derivative_sees_the_draws_of_an_earlier_step():
    x, head = tf.ones([3, 20]), tf.placeholder(tf.float32, [3, 20])
    y = tf.map_fn(lambda row: tf.nn.dropout(row, 0.5), x)
    (slope,) = tf.gradients(y, x, head)
    with tf.Session() as session:
        handle = session.partial_run_setup([y, slope], [head])
        value = session.partial_run(handle, y)
        between = session.run(y)
        np.testing.assert_array_equal(session.partial_run(handle, slope, {head: np.ones([3, 20])}), value)
        assert not np.array_equal(between, value) and not np.array_equal(between, session.run(y))


def test_misuse_is_refused():
    x = tf.placeholder_with_default(1.0, [])
    y, session = x + 1, tf.Session()
    handle = session.partial_run_setup([y], [x])
    for fetch, feed, reason in [(y, {}, "not fed yet"), (x * 2, {x: 1}, "not listed"), (y, {y: 1}, "not listed")]:
        with pytest.raises(tf.errors.InvalidArgumentError, match=reason):
            session.partial_run(handle, fetch, feed)
    assert session.partial_run(handle, y, {x: 2}) == 3
    with pytest.raises(tf.errors.InvalidArgumentError, match="already"):
        session.partial_run(handle, y)
