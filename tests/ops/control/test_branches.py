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


# What was built in a branch, and is asked for outside it

ASKING = {
    "fetched": lambda update: update,
    "as_an_op": lambda update: update.op,
    "grouped": tf.group,
    "awaited_by_a_tensor": lambda update: tf.tuple([tf.constant(0)], control_inputs=[update]),
    "awaited_in_another_branch": lambda update: tf.cond(tf.constant(True), lambda: tf.group(update), tf.no_op),
}


@pytest.mark.parametrize("name", ASKING)
def test_update_in_nested_branches_runs_once_and_only_if_both_are_taken(name):
    count, outer, inner = tf.Variable(0), tf.placeholder(tf.bool, []), tf.placeholder(tf.bool, [])
    position, updates = tf.placeholder(tf.int32, []), []

    def updating():
        updates.append(count.assign_add(tf.gather([1], position)))
        return updates[0]

    chosen = tf.cond(outer, lambda: tf.cond(inner, lambda: 0, updating), lambda: 0)
    asked = ASKING[name](updates[0])
    with tf.Session() as session:
        session.run(count.initializer)
        session.graph.finalize()
        for flags in [(False, False), (True, True), (False, True)]:  # Nothing that leads to the update runs either.
            session.run(asked, {outer: flags[0], inner: flags[1], position: 7})
        assert session.run(count) == 0
        for fetches in (asked, [asked, chosen]):
            session.run(fetches, {outer: True, inner: False, position: 0})
        assert session.run(count) == 2


def test_tensor_that_needs_an_update_of_a_branch_that_is_not_taken_fails():
    count, flag, inside = tf.Variable(0), tf.placeholder(tf.bool, []), []
    tf.cond(flag, lambda: inside.append(2 * count.assign_add(1)) or 0, lambda: 0)
    with tf.Session() as session:
        session.run(count.initializer)
        assert session.run(inside, {flag: True}) == [2]
        with pytest.raises(tf.errors.InvalidArgumentError, match="to be taken"):
            session.run(inside, {flag: False})


def test_variable_that_is_made_in_a_branch_is_initialized_without_its_predicate():
    tf.cond(tf.placeholder(tf.bool, []), lambda: tf.Variable(3) + 1, lambda: 0)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        assert session.run(tf.global_variables()) == [3]


@pytest.mark.slow
def test_many_branches_and_their_derivatives():
    x, index = tf.constant(2.0), tf.placeholder(tf.int32, [])
    functions = [lambda k=k: k * x for k in range(200)]
    ys = [tf.switch_case(index, functions, lambda: -x)]
    ys.append(tf.case([((index >= 0) & (index <= k), f) for k, f in enumerate(functions)], lambda: -x))
    slopes = [tf.gradients(y, x)[0] for y in ys]
    with tf.Session(evaluator="numpy") as session:
        for k in (-1, 0, 101, 199, 200):
            assert session.run(slopes, {index: k}) == [k if k in range(200) else -1] * 2


@pytest.mark.parametrize("gather", [tf.add_n, tf.stack, tf.tuple, lambda updates: tf.identity(updates[0]) + updates[1]])
def test_an_update_taken_as_a_value_runs_only_with_its_branch(gather):
    with tf.Graph().as_default(), tf.Session() as session:
        count, outer, inner, updates = tf.Variable(0.0), tf.placeholder(tf.bool), tf.placeholder(tf.bool), []

        def adding(step):
            return lambda: updates.append(tf.assign_add(count, step)) or 0.0

        tf.cond(outer, lambda: tf.cond(inner, adding(1.0), lambda: 0.0), adding(10.0))
        gathered = gather(updates)
        for taken, expected in [((True, True), 1), ((True, False), 0), ((False, True), 10)]:
            session.run(count.initializer)
            session.run(gathered, dict(zip([outer, inner], taken)))
            assert session.run(count) == expected
