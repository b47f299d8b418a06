import numpy as np
import pytest

import tensorstream_py as tf


def test_branch_may_return_a_training_step():
    weight, trains = tf.Variable(3.0), tf.placeholder(tf.bool)
    step = tf.cond(trains, lambda: tf.train.GradientDescentOptimizer(0.5).minimize(weight), tf.no_op)
    with tf.Session() as session:
        session.run(weight.initializer)
        for flag in (True, False, True):
            session.run(step, {trains: flag})
        assert session.run(weight) == 2


def test_gradient_is_zero_on_the_side_that_ignores_x(evaluator):
    x, unused, flag = tf.constant([2.0, 3.0]), tf.constant(1.0), tf.placeholder(tf.bool, [])
    y, _ = tf.cond(flag, lambda: (x**3, unused), lambda: (tf.ones([2]), -unused))
    first, by_unused = tf.gradients(y, [x, unused])
    assert by_unused is None
    with tf.Session() as session:
        results = [session.run(tf.gradients(first, x)[0], {flag: value}) for value in (True, False)]
    np.testing.assert_allclose(results, [[12, 18], [0, 0]], rtol=1e-6)


def test_case_checks_how_many_predicates_hold():
    x = tf.placeholder(tf.int32, [])
    pairs = [(x > 0, lambda: 1), (x > 5, lambda: 2)]
    with tf.Session() as session:
        assert session.run(tf.case(pairs), {x: 9}) == 1
        with pytest.raises(tf.errors.InvalidArgumentError, match="or a default"):
            session.run(tf.case(pairs), {x: -1})
        with pytest.raises(tf.errors.InvalidArgumentError, match="but 2 do"):
            session.run(tf.case(pairs, lambda: 0, exclusive=True), {x: 9})


def test_switch_case_falls_back_on_the_last_branch():
    index = tf.placeholder(tf.int32, [])
    y = tf.switch_case(index, [lambda: 10, lambda: 11, lambda: 12])
    with tf.Session() as session:
        assert [session.run(y, {index: value}) for value in (0, 1, 2, 7)] == [10, 11, 12, 12]


@pytest.mark.parametrize(
    ("pred", "true_fn", "false_fn", "error"),
    [
        (True, 1.0, lambda: 2.0, TypeError),
        (1.0, lambda: 1.0, lambda: 2.0, TypeError),
        ([True, False], lambda: 1.0, lambda: 2.0, ValueError),
        (True, lambda: 1.0, lambda: 2, ValueError),
        (True, lambda: (1.0, 2.0), lambda: 2.0, ValueError),
        (True, lambda: None, lambda: None, ValueError),
    ],
)
def test_malformed_cond_is_refused(pred, true_fn, false_fn, error):
    with pytest.raises(error, match="cond"):
        tf.cond(pred, true_fn, false_fn)
