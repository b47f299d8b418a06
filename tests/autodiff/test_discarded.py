"""What a script discards stays out of the derivatives: they are what they would be without it."""

import numpy as np
import pytest

import tensorstream_py as tf
from tensorstream_py import ir
from tensorstream_py._src.ir.passes import drop_needless_selections

RNG = np.random.default_rng(0)
POINTS, WEIGHTS = RNG.uniform(0.5, 1.5, (4, 3)), RNG.uniform(0.2, 0.6, (3, 3))
KEPT = np.array([True, True, True, False])


def repeated(step, h):
    return tf.while_loop(lambda i, h: i < 2, lambda i, h: (i + 1, step(h)), [0, h])[1]


# Each takes [rows, 3] and weights. No row of the result depends on a later one.
CROSSINGS = {
    "nothing": lambda h, w: h * w[0],
    "pad": lambda h, w: tf.pad(h * w[0], [[0, 0], [1, 1]])[:, 1:4],
    "layers": lambda h, w: tf.tanh(tf.nn.relu(h @ w + w[0]) @ w) @ w,
    "columns": lambda h, w: tf.transpose(tf.sin(w @ tf.sin(w @ tf.transpose(h)))),
    "einsum": lambda h, w: tf.einsum("ij,jk->ik", tf.sin(h), w),
    "convolution": lambda h, w: tf.nn.conv2d(h[:, None, None], w[None, None], [1, 1, 1, 1], "SAME")[:, 0, 0],
    "softmax": lambda h, w: tf.nn.softmax(h @ w) * tf.reduce_max(h, 1, keepdims=True),
    "gather": lambda h, w: tf.gather(tf.sin(h @ w), tf.range(tf.shape(h)[0])),
    "cumsum": lambda h, w: tf.cumsum(h @ w),
    "cumprod": lambda h, w: tf.cumprod(h @ w) + tf.cumprod(h, exclusive=True),
    "branch": lambda h, w: tf.cond(w[0, 0] > 0, lambda: tf.sin(h @ w), lambda: h),
    "loop": lambda h, w: repeated(lambda h: tf.sin(h @ w), h),
    "captured": lambda h, w: repeated(lambda state: state + tf.sin(h @ w), tf.zeros_like(h)),
    "map": lambda h, w: tf.map_fn(lambda row: tf.sin(row * w[0]), h),
    "scan": lambda h, w: tf.scan(lambda state, row: tf.sin(state[None] @ w + row)[0], h, w[0]),
}
DISCARDS = {
    "where": lambda y: tf.where(KEPT, y, tf.zeros_like(y)),
    "boolean_mask": lambda y: tf.boolean_mask(y, KEPT),
    "gather": lambda y: tf.gather(y, [2, 0, 1]),
    "gather_nd": lambda y: tf.gather_nd(y, [[0], [1], [2]]),
    "slice": lambda y: y[:3],
    "split": lambda y: tf.split(y, [3, 1])[0],
    "in_a_branch": lambda y: tf.cond(tf.size(y) > 0, lambda: y[:-1], lambda: y[:1]),
    "in_a_loop": lambda y: tf.map_fn(lambda i: y[i], tf.range(3), y.dtype),
}
QUICK = {(crossing, list(DISCARDS)[number % len(DISCARDS)]) for number, crossing in enumerate(CROSSINGS)}


def derivatives(crossing, discard, points):
    x, w = tf.placeholder(tf.float64, [None, 3]), tf.Variable(WEIGHTS)
    loss = tf.reduce_sum(tf.square(discard(crossing(tf.sqrt(x), w))))
    first = list(map(tf.convert_to_tensor, tf.gradients(loss, [x, w])))
    second = tf.gradients(sum(tf.reduce_sum(tf.square(each)) for each in first), [x, w])
    with tf.Session(evaluator="numpy") as session:
        session.run(w.initializer)
        by_x, by_w, again_by_x, again_by_w = session.run([*first, *map(tf.convert_to_tensor, second)], {x: points})
    assert not by_x[3:].any() and not again_by_x[3:].any()
    return np.concatenate([by_x[:3], by_w, again_by_x[:3], again_by_w])


@pytest.mark.parametrize(
    ("crossing", "discard"),
    [
        pytest.param(crossing, discard, marks=() if (crossing, discard) in QUICK else pytest.mark.slow)
        for crossing in CROSSINGS
        for discard in DISCARDS
    ],
)
def test_a_discarded_row_of_nan_changes_nothing(crossing, discard):
    with tf.Graph().as_default():
        got = derivatives(CROSSINGS[crossing], DISCARDS[discard], np.where(KEPT[:, None], POINTS, -1))
        wanted = derivatives(CROSSINGS[crossing], tf.identity, POINTS[:3])
    assert np.isfinite(wanted).all()
    np.testing.assert_allclose(got, wanted, rtol=1e-9)


def slope(function, point, mode="auto", dtype=tf.float64):
    x = tf.placeholder(dtype, [None])
    return tf.Session(evaluator="numpy").run(tf.gradients(function(x), x, mode=mode)[0], {x: point}).tolist()


def test_an_unused_loop_variable_may_have_an_infinite_slope():
    def used(x):
        return tf.while_loop(lambda i, a, b: i < 2, lambda i, a, b: (i + 1, a + b, tf.sqrt(b - 1)), [0, x, x])[1]

    assert slope(used, [2]) == [2.5]  # the last root is that of zero


def test_an_iteration_may_discard_what_the_one_before_made():
    def step(h):
        return tf.sqrt(tf.where(tf.is_nan(h), tf.ones_like(h), h))

    assert slope(lambda x: repeated(step, x), [-1, 1]) == [0, 0.25]


def test_a_branch_that_is_not_taken_discards_what_it_would_have_used():
    def chosen(x):
        root = tf.sqrt(x)
        return tf.foldl(lambda total, i: tf.cond(i > 5, lambda: root, lambda: total + x), tf.range(2), x)

    assert slope(chosen, [-1]) == [3]


def test_a_nan_that_is_kept_is_not_hidden():
    assert np.isnan(slope(lambda x: tf.sqrt(x)[:2], [-1, 1, -1])).tolist() == [True, False, False]


@pytest.mark.parametrize("extreme", [tf.reduce_max, tf.reduce_min, lambda x: tf.unsorted_segment_max(x, [0, 0, 0], 1)])
def test_the_gradient_of_an_extreme_shows_its_nan(extreme):
    assert np.isnan(slope(extreme, [1, np.nan, 2])).any()


@pytest.mark.parametrize("mode", ["auto", "reverse"])
@pytest.mark.parametrize(
    ("function", "wanted"),
    [
        (lambda z: tf.exp(-tf.exp(z)), 0),
        (lambda z: tf.log(1 + tf.exp(z)), 20),
        (lambda z: tf.tanh(tf.sinh(z)), 0),
        (lambda z: tf.sigmoid(0.5 * np.e**z), 0),
        (lambda z: tf.log(tf.exp(z) + tf.exp(-z)), 20),
        (lambda z: tf.log(tf.cosh(z)), 20),
    ],
)
def test_a_slope_is_finite_where_only_a_tangent_would_overflow(function, wanted, mode):
    np.testing.assert_allclose(slope(lambda x: function(20 * x), [4.35], mode, tf.float32), [wanted], rtol=1e-5)


def program_of_selections(seed):
    rng = np.random.default_rng(seed)
    inputs = [ir.input_(np.float64, shape, tag) for tag, shape in enumerate([(3, 3), (3, 3), (3, 1), ()])]
    pool, tests = inputs[:2], [x > 0 for x in inputs[1:]]
    tests += [tests[0] & tests[1], ~tests[1], tests[1] | tests[2], ir.reshape(tests[1], (1, 3))]
    moves = [
        *[lambda x, y, test: ir.select(test, x, 0)] * 3,
        lambda x, y, test: ir.select(test, x, y),
        lambda x, y, test: ir.select(x > y, y, x),
        lambda x, y, test: x * y + 1,
        lambda x, y, test: ir.transpose(x, [1, 0]),
        lambda x, y, test: y + ir.reduce("add", x, [0]),
    ]
    for _ in range(8):
        move, test = moves[rng.integers(len(moves))], tests[rng.integers(len(tests))]
        pool.append(move(pool[-1], pool[rng.integers(len(pool))], test))
    return ir.Program(tuple(inputs), (pool[-1],)), [rng.uniform(-1, 1, x.shape) for x in inputs]


def test_dropping_selections_changes_no_result():
    shorter = 0
    for program, arrays in map(program_of_selections, range(400)):
        simpler = drop_needless_selections(program)
        np.testing.assert_array_equal(ir.interpret(simpler, arrays), ir.interpret(program, arrays))
        shorter += len(simpler.values) < len(program.values)
    assert shorter > 50


@pytest.mark.parametrize(
    "second_of",
    [
        lambda roots: tf.tensor_scatter_nd_update(roots, [[0]], [0.0]),
        lambda roots: tf.tensor_scatter_nd_update(tf.zeros([1]), [[0], [0]], roots),
        lambda roots: tf.TensorArray(tf.float32, 2).unstack(roots).read(1),
        lambda roots: tf.TensorArray(tf.float32, 2).write(0, roots[0]).write(1, roots[1]).stack()[1],
        lambda roots: tf.sparse.to_dense(tf.SparseTensor([[0], [1]], roots, [2]))[1],
    ],
)
def test_what_is_overwritten_or_never_read_stays_out(second_of):
    with tf.Graph().as_default(), tf.Session() as session:
        x = tf.constant([-1.0, 4.0])
        (slopes,) = tf.gradients(second_of(tf.sqrt(x)), x)
        np.testing.assert_allclose(session.run([slopes, tf.gradients(slopes, x)[0]]), [[0, 1 / 4], [0, -1 / 32]])
