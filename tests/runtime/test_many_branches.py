"""Many predicates share one program, which gives what a stage for each path gives."""

import itertools
import random

import numpy as np
import pytest
from sized_graphs import Interpreter, weights

import tensorstream_py as tf
from tensorstream_py._src.runtime.compiler import lowering

FLAGS = 4


def random_block(choices, x, earlier, flags, depth=0):
    """A side may use earlier results, nest, share its predicate or its work with others, and depend on the data."""
    w = weights(6, 6) * choices.uniform(1, 2)
    shared, other = tf.tanh(x @ w), choices.choice(earlier)
    sides = [
        lambda: x,
        lambda: shared,
        lambda: x + tf.nn.relu(shared) @ w,
        lambda: tf.nn.softmax(other * x) + tf.reduce_mean(shared, 0),
        lambda: tf.sort(tf.cumsum(tf.sin(other), 1), 1) + tf.zeros_like(x),
        lambda: tf.concat([shared[:, :2], tf.gather(x, [5, 0, 0, 2], axis=1)], 1),
        lambda: random_block(choices, x, earlier, flags, depth + 1) if depth < 2 else -x,
    ]
    flag = flags[choices.randrange(FLAGS)]
    pred = choices.choice([flag, flag, ~flag, flag & (tf.reduce_sum(x) > 0.123)])
    return tf.cond(pred, choices.choice(sides), choices.choice(sides))


def check(seed, evaluator, monkeypatch, rows=(5, 9)):
    choices, x, flags = random.Random(seed), tf.placeholder("float64", [None, 6]), tf.placeholder("bool", [FLAGS])
    results = [x]
    for _ in range(5):
        results.append(random_block(choices, results[-1], results, flags))
    fetches = [results[-1], *tf.gradients(tf.reduce_sum(tf.sin(results[-1] + x)), x)]
    paths = choices.sample(list(itertools.product([False, True], repeat=FLAGS)), 6)
    rng = np.random.default_rng(seed)
    feeds = [{x: rng.uniform(-1, 1, (choices.choice(rows), 6)), flags: path} for path in paths]
    expected = [tf.Session(evaluator=Interpreter()).run(fetches, feed) for feed in feeds]
    session = tf.Session(evaluator=evaluator)
    for feed, arrays in zip(feeds, expected):
        np.testing.assert_allclose(session.run(fetches, feed), arrays, rtol=1e-9, atol=1e-10)
        monkeypatch.setattr(lowering.Lowering, "finish", lambda self: pytest.fail("lowered again"))


@pytest.mark.parametrize("seed", [1, 2, 4, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (0, 3, 5))])
def test_random_branches_are_lowered_once_for_all_paths(seed, monkeypatch):
    check(seed, "numpy", monkeypatch, rows=(5, 9) if seed % 3 else (5000, 5003))


@pytest.mark.opencl
@pytest.mark.slow
@pytest.mark.parametrize("seed", [10, 11, 12])
def test_the_same_holds_on_opencl(seed, monkeypatch):
    check(seed, "opencl", monkeypatch)


def among_many(pred, then, otherwise):
    """A `cond`, in a run that has three more predicates."""
    result = tf.cond(pred, then, otherwise)
    for _ in range(3):
        result = tf.cond(tf.random_uniform([]) < 2, lambda result=result: result + 0, lambda result=result: -result)
    return result


def test_only_the_side_that_is_taken_can_fail():
    x, index = tf.placeholder("float", [None]), tf.placeholder("int32", [])
    picked = among_many(index < 10, lambda: tf.gather(x, index), lambda: -1.0)
    first = among_many(tf.reduce_sum(x) > 0, lambda: x[0], lambda: -1.0)
    session = tf.Session(evaluator="numpy")
    assert [session.run(picked, {x: [3, 4], index: number}) for number in (1, 10)] == [4, -1]
    assert [session.run(first, {x: array}) for array in ([], [3, 4])] == [-1, 3]
    with pytest.raises(tf.errors.InvalidArgumentError, match="but got 7"):
        session.run(picked, {x: [3, 4], index: 7})


def test_only_the_side_that_is_taken_has_effects(capfd):
    flag, count = tf.placeholder("bool", []), tf.Variable(0.0)
    counted = among_many(flag, lambda: tf.assign_add(count, 1), lambda: tf.Print(5.0, [], "untaken"))
    endless = among_many(flag, lambda: 1.0, lambda: tf.while_loop(lambda x: x > 0, lambda x: x * 1, [1.0]))
    session = tf.Session(evaluator="numpy")
    session.run(count.initializer)
    assert session.run([counted, endless], {flag: True}) == [1, 1]
    assert "untaken" not in capfd.readouterr().err
    assert (session.run(counted, {flag: False}), session.run(count)) == (5, 1)


def test_sides_may_differ_in_shape():
    flag = tf.placeholder("bool", [])
    result, session = among_many(flag, lambda: tf.ones([2]), lambda: tf.ones([3])), tf.Session(evaluator="numpy")
    assert [len(session.run(result, {flag: each})) for each in (True, False)] == [2, 3]


def test_no_nan_comes_from_the_side_that_is_not_taken(evaluator):
    x = tf.placeholder("float", [])
    roots = tf.sqrt(x * tf.ones([3]))
    (slope,) = tf.gradients(among_many(x > 0, lambda: tf.reduce_sum(roots), lambda: x), x)
    session = tf.Session()
    np.testing.assert_allclose([session.run(slope, {x: number}) for number in (4, -4, 0)], [0.75, 1, 1])


def test_the_products_of_an_untaken_side_are_skipped(evaluator):
    x, flag = tf.placeholder("float", [3, 3]), tf.placeholder("bool", [])
    product = among_many(flag, lambda: x @ x, lambda: x)
    text = tf.Session().explain(product, {x: np.eye(3), flag: True})
    after = text.split("void matmul_")[1].split("for (")[0] if evaluator == "opencl" else text.split("matmul(")[0][-20:]
    assert "Stage 2" not in text and "if " in after


def test_a_gradient_of_no_rows_passes_joined_branches():
    with tf.Graph().as_default(), tf.Session() as session:
        x, flags = tf.placeholder(tf.float32, [None, 2]), [tf.placeholder(tf.bool, []) for _ in range(3)]
        grown = tf.exp(x)
        y = sum(tf.cond(flag, lambda: grown * x, lambda: tf.zeros_like(x)) for flag in flags)
        (slopes,) = tf.gradients(y, x)
        for rows in 0, 3:
            result = session.run(slopes, {x: np.zeros((rows, 2)), **dict(zip(flags, [True, False, True]))})
            np.testing.assert_array_equal(result, np.full((rows, 2), 2))
