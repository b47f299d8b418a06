import numpy as np
import pytest

import tensorstream_py as tf

POINTS = np.array([[0.3, -0.8], [1.1, 0.4], [-0.6, 0.9]])
X, Y = POINTS.T[..., None]


def run(fetches, feed=None):
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        return session.run(fetches, feed)


def assert_close(got, wanted):
    assert np.shape(got) == np.shape(wanted)
    np.testing.assert_allclose(got, wanted, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize(("rows", "columns"), [(2, 3), (3, 2), (20, 30), (30, 20)])
@pytest.mark.parametrize("sizes_known", [True, False])
def test_jacobian_and_its_own_derivative(rows, columns, sizes_known):
    matrix, point = np.random.default_rng(0).normal(size=(rows, columns)), np.linspace(-1, 1, columns)[:, None]
    x = tf.placeholder(tf.float64, [columns if sizes_known else None, 1])
    jacobian = tf.jacobian(tf.sin(matrix @ x)[:, 0], x)
    got, (gradient,) = run([jacobian, tf.gradients(jacobian, x)], {x: point})
    assert_close(got, (np.cos(matrix @ point) * matrix)[..., None])
    assert_close(gradient, -matrix.T @ (np.sin(matrix @ point) * matrix.sum(1, keepdims=True)))


@pytest.mark.parametrize("copies", [1, 2])
def test_infinite_slope_spoils_no_other_entry_of_a_jacobian(copies):
    x = tf.constant([0.0, 4.0], tf.float64)
    assert_close(run(tf.jacobian(tf.stack([tf.sqrt(x)] * copies), x)), [[[np.inf, 0], [0, 0.25]]] * copies)


@pytest.mark.parametrize(
    "rearrange",
    [tf.transpose, lambda x: tf.reshape(x, [-1]), lambda x: tf.concat([x, x], 0)[:1], lambda x: tf.stack([x])[0]],
)
def test_mask_of_where_follows_rearranged_elements(rearrange):
    x = tf.constant([[-1.0, 4.0]], tf.float64)
    root = rearrange(tf.sqrt(x))
    (first,) = tf.gradients(tf.where(rearrange(x) > 0, root, tf.zeros_like(root)), x, mode="reverse")
    assert_close(run(first), [[0, 0.25]])


def test_hessians_of_a_matrix_and_of_a_variable():
    x, scale = tf.constant(POINTS), tf.Variable(2.0, dtype=tf.float64)
    by_x, by_scale = run(tf.hessians(scale**2 * x**3, [x, scale]))
    assert_close(by_x, np.diag(24 * POINTS.ravel()).reshape(3, 2, 3, 2))
    assert_close(by_scale, 2 * (POINTS**3).sum())


def test_jvp_follows_an_x_that_depends_on_another():
    x = tf.constant(2.0, tf.float64)
    t, unrelated = x * x, tf.constant([1.0, 2.0])
    rates = run(tf.jvp({"u": x * t, "still": unrelated}, [x, t], [1.0, 10.0]))
    assert (rates["u"], rates["still"].tolist()) == (3 * 4 + 10 * 2, [0, 0])


def test_jvp_differentiates_by_its_tangent():
    x, tangent = tf.constant(POINTS), tf.zeros([3, 2], tf.float64)
    assert_close(run(tf.gradients(tf.jvp(tf.exp(x), x, tangent), tangent)[0]), np.exp(POINTS))


def test_laplacian_of_columns_and_of_one_input(evaluator):
    x, y, points = (tf.placeholder(tf.float64, [None, width]) for width in (1, 1, 2))

    def fields(x, y):
        return tf.concat([tf.sin(x) * y**3, x * x], 1)

    joined = fields(points[:, :1], points[:, 1:])
    results = run([tf.laplacian(fields(x, y), [x, y]), tf.laplacian(joined, points)], {x: X, y: Y, points: POINTS})
    for result in results:
        assert_close(result, np.hstack([np.sin(X) * (6 * Y - Y**3), 2 + 0 * X]))


def test_derivative_pairs_up_the_columns():
    points = tf.placeholder(tf.float64, [None, 2])
    x, y = points[:, :1], points[:, 1:]
    cases = [
        (tf.exp(2 * points), 8 * np.exp(2 * POINTS)),
        (x**3 * y**4, np.hstack([6 * Y**4, 24 * X**3 * Y])),
        ((x**3 * y**4)[:, 0], np.hstack([6 * Y**4, 24 * X**3 * Y])),
        (tf.concat([x**3 * y, x * y], 1), np.hstack([6 * Y, 0 * X])),
    ]
    for u, wanted in cases:
        assert_close(run(tf.derivative(u, points, order=3), {points: POINTS}), wanted)
    with pytest.raises(ValueError, match="one column of u at a time"):
        tf.derivative(tf.concat([x, y, x], 1), points)


def test_derivative_sees_through_branches_and_custom_gradients():
    x = tf.placeholder(tf.float64, [None, 1])
    sine = tf.custom_gradient(lambda z: (tf.sin(z), lambda head: head * tf.cos(z)))
    u = tf.cond(tf.size(x) > 1, lambda: sine(2 * x), lambda: x)
    assert_close(run(tf.derivative(u, x, order=2), {x: X}), -4 * np.sin(2 * X))


@pytest.mark.parametrize("tool", [tf.derivative, tf.laplacian])
def test_mixing_rows_is_an_error_that_names_the_op(tool):
    x = tf.placeholder(tf.float64, [None, 1])
    with pytest.raises(ValueError, match=r"(?s)mean 'centre' mixes the rows.*test_tools\.py"):
        tool(tf.tanh(x - tf.reduce_mean(x, 0, name="centre")), x)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_check_gradients_finds_the_first_wrong_order(dtype):
    x = tf.placeholder(dtype, [None, 2])
    right_once = tf.custom_gradient(lambda z: (tf.sin(z), lambda head: head * tf.stop_gradient(tf.cos(z))))(x)
    assert tf.check_gradients(right_once, x, {x: POINTS}) < 1e-2
    assert tf.check_gradients(x * x, x, {x: POINTS}, order=6) < 1e-2
    with pytest.raises(AssertionError, match="order 2"):
        tf.check_gradients(right_once, x, {x: POINTS}, order=3)


def test_check_gradients_holds_random_numbers_and_variables_still():
    weight, runs = tf.Variable(POINTS), tf.Variable(0)
    with tf.control_dependencies([runs.assign_add(1)]):
        y = tf.tanh(weight * tf.random_normal([3, 2], dtype=tf.float64))
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        assert tf.check_gradients(y, weight, order=2) < 1e-6
        assert session.run(runs) == 0


def test_custom_gradient_of_a_method_with_variables():
    class Scaler:
        factor = tf.Variable(3.0)

        @tf.custom_gradient
        def scale(self, x):
            return self.factor * x, lambda head, variables: (2 * head, [5 * head for _ in variables])

    x = tf.constant(1.0)
    assert run(tf.gradients(Scaler().scale(x), [x, Scaler.factor])) == [2, 5]
    with pytest.raises(TypeError, match="`variables` argument"):
        tf.custom_gradient(lambda z: (z * Scaler.factor, lambda head: head))(x)


def repeated(times, step, first):
    return tf.while_loop(lambda i, h: i < times, lambda i, h: (i + 1, step(h)), [0, first])[1]


@pytest.mark.parametrize(
    "cube",
    [
        lambda x: repeated(2, lambda h: h * x, x),
        lambda x: repeated(3, lambda h: h * x, tf.ones_like(x)),
        lambda x: tf.map_fn(lambda row: repeated(2, lambda h: h * row, row), x),
        lambda x: tf.scan(lambda state, row: state * row, tf.stack([x, x, x]))[-1],
    ],
)
def test_derivative_through_loops_that_keep_rows_apart(cube):
    x = tf.placeholder(tf.float64, [None, 1])
    assert_close(run(tf.derivative(cube(x), x, order=2), {x: X}), 6 * X)


@pytest.mark.parametrize(
    "mixed",
    [
        lambda x: repeated(2, lambda h: h * x + tf.reduce_sum(h), tf.ones_like(x)),
        lambda x: tf.scan(lambda state, row: state * row, x),
        lambda x: tf.map_fn(lambda row: row * x, x),
        lambda x: tf.map_fn(lambda row: tf.map_fn(lambda other: row * other, x), x),
    ],
)
def test_derivative_refuses_loops_that_mix_rows(mixed):
    x = tf.placeholder(tf.float64, [None, 1])
    with pytest.raises(ValueError, match="mixes the rows"):
        tf.derivative(mixed(x), x)


def test_derivative_says_what_defeats_it():
    x = tf.placeholder(tf.float64, [2, 2])
    with pytest.raises(ValueError, match="along axis 0"):
        tf.derivative(tf.transpose(x @ POINTS[:2]), x)
    column = tf.placeholder(tf.float64, [None, 1])
    with pytest.raises(ValueError, match=r"give tf\.squeeze its axis"):
        tf.derivative(tf.squeeze(column), column)


def test_jvp_takes_tangents_in_the_structure_of_xs():
    x, t = tf.constant([1.0, 2.0]), tf.constant([3.0, 4.0])
    rates = [tf.jvp(x * t, [x, t], [[1, 0], [0, 1]]), tf.jvp(x * t, {"x": x, "t": t}, {"t": [0, 1], "x": [1, 0]})]
    assert_close(run(rates), [[3, 2], [3, 2]])
    with pytest.raises(ValueError, match=r"The tangent .* has shape \(3,\), but .* has \(2,\)"):
        tf.jvp(x * t, x, [1, 2, 3])


def test_a_custom_gradient_need_not_have_symmetric_second_derivatives():
    swirl = tf.custom_gradient(lambda x, t: (x * t, lambda head: (head * t * t, head * x)))
    x, t = (tf.placeholder(tf.float64, [None, 1]) for _ in range(2))
    u = swirl(x, t)
    mixed = [tf.derivative(tf.derivative(u, first), second) for first, second in [(x, t), (t, x)]]
    assert_close(run(mixed, {x: X, t: Y}), [2 * Y, np.ones_like(Y)])


def test_an_override_by_a_built_in_rule_keeps_the_attributes():
    images = tf.constant(np.arange(4.0).reshape(1, 2, 2, 1))
    with images.graph.gradient_override_map({"MaxPool": "AvgPool", "Sum": "Mean", "LeakyRelu": "Identity"}):
        pooled = tf.nn.max_pool(images, [1, 2, 2, 1], [1, 2, 2, 1], "VALID")
        ys = [pooled, tf.reduce_sum(images), tf.nn.leaky_relu(-images) / -4]
    assert_close(run([tf.gradients(y, images)[0] for y in ys]), np.full((3, 1, 2, 2, 1), 0.25))


@pytest.mark.parametrize("outputs", [1, 5])
def test_a_jacobian_across_a_cast_has_the_dtype_of_x(outputs):
    x = tf.ones([2])
    assert tf.jacobian(tf.cast(tf.reduce_sum(x * x), tf.float64) * np.ones(outputs), x).dtype == tf.float32
