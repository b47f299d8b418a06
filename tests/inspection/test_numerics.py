"""The mode that finds the first op to make a NaN or an infinity."""

import numpy as np
import pytest

import tensorstream_py as tf
from tensorstream_py import ir, nd
from tensorstream_py._src.ir.passes.influence import influences

pytestmark = pytest.mark.usefixtures("evaluator")
on_numpy = pytest.mark.parametrize("evaluator", ["numpy"], indirect=True)
VALUES = [4.0, 0.0, -1.0]


@pytest.fixture(autouse=True)
def checking():
    tf.debugging.enable_check_numerics()
    yield
    tf.debugging.disable_check_numerics()


@pytest.fixture
def x(fresh_default_graph):
    return tf.placeholder(tf.float32, [None], "x")


def report(fetches, feed_dict=None, session=None):
    with pytest.raises(tf.errors.InvalidArgumentError) as caught:
        (session or tf.Session()).run(fetches, feed_dict)
    return caught.value.message


def test_the_first_op_is_found_inside_a_fused_kernel_even_if_the_result_is_finite(x):
    large = tf.exp(30 * x, name="large")
    lines = report(tf.reduce_sum(tf.tanh(2 * large)), {x: VALUES}).splitlines()
    assert lines[:2] == [
        "exp 'large' made inf at [0], and 1 of its 3 elements are not finite.",
        "  'mul' is 120.0 there",
    ]
    assert "test_numerics.py" in lines[2] and "large = tf.exp" in lines[2]


@on_numpy
@pytest.mark.parametrize("mode", ["auto", "reverse"])
def test_a_derivative_is_blamed_on_the_line_of_its_op(x, mode):
    root = tf.sqrt(tf.abs(x), name="root")
    message = report(tf.gradients(3 * root, x, mode=mode), {x: VALUES})
    assert "/root_" in message and "made inf at [1]" in message and "root = tf.sqrt" in message


def test_a_failed_step_changes_no_variable_and_a_good_one_does(x):
    w = tf.Variable(1.0)
    step = tf.train.GradientDescentOptimizer(0.5).minimize(tf.reduce_sum(w * tf.log(x)))
    session = tf.Session()
    session.run(w.initializer)
    assert report(step, {x: VALUES}, session).startswith("log 'Log' made -inf at [1], and 2 of")
    session.run(step, {x: [1, 1, np.e]})
    assert session.run(w) == pytest.approx(0.5)
    tf.debugging.disable_check_numerics()
    session.run(step, {x: VALUES})
    assert np.isnan(session.run(w))


def through_a_loop(y):
    return tf.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, y + 1), (0, y))[1]


DETOURS = {
    "directly": lambda y: y,
    "moved": lambda y: tf.transpose(tf.stack([y, y]))[::-1][::-1, 1],
    "gathered": lambda y: tf.gather(tf.gather(y, [2, 0, 1]), [1, 2, 0]),
    "in rows of a product": lambda y: tf.reduce_sum(y[:, None] @ [[1.0, 2.0]], 1),
    "through a branch": lambda y: tf.cond(tf.is_nan(y[2]), lambda: y + 1, lambda: y),
    "through a loop": through_a_loop,
}


@on_numpy
@pytest.mark.parametrize("detour", DETOURS)
def test_only_what_where_selects_counts(x, detour):
    y = DETOURS[detour](tf.log(x))
    assert np.isfinite(tf.Session().run(tf.where(x > 0, y, x), {x: VALUES})).all()
    assert report(tf.where(x > 0, x, y), {x: VALUES}).startswith("log 'Log' made -inf at [1], and 2 of")
    assert report(tf.where(tf.equal(x, 0), x, y), {x: VALUES}).startswith("log 'Log' made nan at [2], and 1 of")


@pytest.mark.parametrize("mode", ["auto", pytest.param("reverse", marks=pytest.mark.slow)])
def test_derivatives_of_a_branch_that_was_not_selected_do_not_count(x, mode):
    y = tf.where(x > 0, tf.nn.relu(tf.log(x)) + tf.maximum(tf.sqrt(x), 1.0), x)
    (slope,) = tf.gradients(y, x, mode=mode)
    results = tf.Session().run([slope, *tf.gradients(slope, x, mode=mode)], {x: VALUES})
    np.testing.assert_allclose(results, [[0.5, 1, 1], [-3 / 32, 0, 0]], rtol=1e-6)


@on_numpy
def test_testing_for_nan_is_no_use_of_it_but_comparing_is(x):
    y = tf.log(x)
    guarded = tf.where(tf.is_finite(y), y, x) + tf.where(tf.is_nan(y) | tf.is_inf(y), x, y)
    assert tf.Session().run(guarded, {x: VALUES})[2] == -2
    assert "'Log' made" in report(tf.where(y > 1, x, -x), {x: VALUES})


@on_numpy
def test_infinities_that_the_script_supplies_are_allowed_until_they_make_a_nan(x):
    masked = x + tf.constant([0, -np.inf, 0]) + tf.negative(np.inf) * tf.constant([1.0, 1.0, 1.0])
    assert tf.Session().run(tf.exp(masked) + tf.sigmoid(-1000 * x), {x: VALUES}).tolist() == [0, 0.5, 1]
    assert report(tf.multiply(masked, x, "product"), {x: VALUES}).startswith("mul 'product' made nan at [1]")


@on_numpy
def test_where_else_a_bad_value_can_come_from(x):
    w, session = tf.Variable([1.0, np.nan], name="w"), tf.Session()
    w.load([1, np.nan], session)
    assert report(w + 1, session=session).startswith("variable 'w' holds nan at [1]")
    assert report(x + 1, {x: [np.nan]}).startswith("placeholder 'x' holds nan at [0]")
    assert report(tf.log(0.0, "folded") * 0).startswith("log 'folded' made -inf.")
    assert report(x + tf.constant(np.nan, name="typo"), {x: VALUES}).startswith("const 'typo' holds nan")
    assert "'host' made inf" in report(tf.py_func(lambda: np.inf, [], tf.float64, name="host") + 1)
    squared = tf.while_loop(lambda y: y[0] < np.inf, lambda y: tf.square(y, "again"), [x])
    assert "again' made inf at [0]" in report(squared, {x: VALUES})
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"(?s)made nan.*roots = nd.sqrt"):
        roots = nd.sqrt(nd.array(VALUES))
        (roots + 1).asnumpy()


WINDOW = ir.Window((2, 1), (1, 1), (1, 0))
PRIMITIVES = {
    "reduce": lambda x: ir.reduce("add", x, [0, 2]),
    "scan": lambda x: ir.scan("add", x, 1),
    "dot": lambda x: ir.dot(x, ir.constant(np.ones((3, 5, 2))), ir.Contraction((0,), (2,), (1,), (0,))),
    "dot's right side": lambda x: ir.dot(ir.constant(np.ones((4, 5))), x, ir.Contraction((0,), (2,))),
    "gather": lambda x: ir.gather(x, ir.constant(np.array([2, 7, 0])), 1),
    "scatter": lambda x: ir.scatter("set", x, ir.constant(np.array([1])), ir.constant(np.ones((1, 3, 4, 1)))),
    "windows": lambda x: ir.Value(ir.Primitive.WINDOWS, (x,), (WINDOW, 0.0), x.dtype, (2, 2, 3, 2, 2, 1)),
}


@on_numpy
@pytest.mark.parametrize("name", PRIMITIVES)
def test_the_elements_that_matter_are_those_from_which_a_nan_would_spread(name):
    x = ir.input_(np.float64, (2, 3, 4, 1), 0)
    value = PRIMITIVES[name](x)
    wanted = np.random.default_rng(1).random(value.shape) < 0.15
    wanted.flat[1] = True

    def args(elements):
        return [elements if arg is x else arg.constant for arg in value.args]

    spoiled = np.where(np.eye(x.size), np.nan, 1).reshape(-1, *x.shape)
    expected = [np.isnan(ir.compute(value, args(elements))[wanted]).any() for elements in spoiled]
    mask = influences(value, wanted, args(np.ones(x.shape)))[value.args.index(x)]
    assert np.broadcast_to(mask, x.shape).ravel().tolist() == expected
