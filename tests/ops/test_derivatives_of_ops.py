"""What the rules of the array ops promise beyond TensorFlow's: forward mode, and no needless NaN."""

import numpy as np
import pytest

import tensorstream_py as tf

POINTS = np.random.default_rng(0).uniform(-1, 1, (5, 1))
WEIGHTS = np.random.default_rng(1).uniform(-1, 1, (1, 4))

# Each takes a matrix of four columns.
WITHIN_ROWS = {
    "where": lambda h: tf.where(h > 0, tf.sqrt(h + 1), h * h),
    "where by rows": lambda h: tf.where(h[:, 0] > 0, h, h * h),
    "clip": lambda h: tf.clip_by_value(h, -0.3, 0.3) * tf.clip_by_norm(h, 0.5, [1]),
    "tile": lambda h: tf.tile(h, [1, 2]),
    "pad": lambda h: tf.pad(h, [[0, 0], [1, 2]], constant_values=0.5),
    "mirror pad": lambda h: tf.pad(h, [[0, 0], [1, 2]], "REFLECT"),
    "slice": lambda h: tf.slice(h, [0, 1], [-1, 2]),
    "reverse and roll": lambda h: tf.reverse(h, [1]) * tf.roll(h, 1, -1),
    "scans": lambda h: tf.cumsum(h, 1) * tf.cumprod(h, 1, reverse=True),
    "prod": lambda h: tf.reduce_prod(tf.reshape(h, [-1, 2, 2]), [1, 2]),
    "norms": lambda h: tf.norm(h, axis=1) * tf.reduce_logsumexp(h, 1) * tf.math.reduce_std(h, 1),
    "sort": lambda h: tf.sort(h)[:, :2] * tf.top_k(h, 2).values,
    "gather": lambda h: tf.gather(h, [3, 0, 0], axis=1),
    "batch_gather": lambda h: tf.batch_gather(h, tf.argsort(h)),
    "repeat": lambda h: tf.repeat(h, 2, axis=1) * tf.repeat(h, [1, 2, 5, 0], axis=1),
    "einsum": lambda h: tf.einsum("ni,nj,i->jn", h, h, WEIGHTS[0]),
    "tensordot": lambda h: tf.tensordot(h, WEIGHTS, [[1], [1]]),
    "diagonals": lambda h: tf.trace(tf.matrix_band_part(tf.matrix_diag(h) + h[:, None], 1, 0)),
    "depth_to_space": lambda h: tf.depth_to_space(tf.reshape(h, [-1, 1, 1, 4]), 2),
    "checks": lambda h: tf.check_numerics(tf.Print(h, [tf.reduce_sum(h)], first_n=0), "h"),
}
ACROSS_ROWS = {
    "tile": lambda h: tf.tile(h, [2, 1]),
    "pad and slice": lambda h: tf.slice(tf.pad(h, [[1, 0], [0, 0]]), [0, 0], tf.shape(h)),
    "reverse": lambda h: tf.reverse(h, [0]),
    "roll": lambda h: tf.roll(h, [1, 1], [1, -2]),
    "scans": lambda h: tf.cumsum(h) * tf.cumprod(h),
    "sort": lambda h: tf.sort(h, 0),
    "einsum": lambda h: tf.einsum("ni,mi->ni", h, h),
    "boolean_mask": lambda h: tf.boolean_mask(h, h[:, 0] > 0),
}


def third_derivatives(function):
    """In the mode that is chosen and in reverse mode, with the explanation of the first."""
    x = tf.placeholder(tf.float64, [None, 1])
    results = []
    for mode in ("auto", "reverse"):
        y = tf.sin(function(tf.tanh(x @ WEIGHTS)))
        for _ in range(3):
            (y,) = tf.gradients(y, x, mode=mode)
        results.append(y)
    with tf.Session(evaluator="numpy") as session:
        chosen, reverse = session.run(results, {x: POINTS})
        np.testing.assert_allclose(chosen, reverse, rtol=1e-8, atol=1e-10, equal_nan=False)
        return session.explain(results[0], {x: POINTS})


@pytest.mark.parametrize("name", WITHIN_ROWS)
def test_ops_that_keep_rows_apart_stay_in_forward_mode(name):
    explanation = third_derivatives(WITHIN_ROWS[name])
    assert "forward mode" in explanation and "reverse mode" not in explanation


@pytest.mark.parametrize("name", ACROSS_ROWS)
def test_ops_that_mix_rows_need_reverse_mode(name):
    assert "reverse mode" in third_derivatives(ACROSS_ROWS[name])


@pytest.mark.parametrize("length", [0, 1, 2, 3, 5, 8, 9, 18])
@pytest.mark.parametrize("exclusive", [False, True])
def test_gradient_of_cumprod_at_every_length(length, exclusive):
    point, head = np.random.default_rng(length).uniform(0.5, 1.5, (2, length))
    point[length // 2 : length // 2 + 1] = 0
    x = tf.placeholder(tf.float64, [None])
    (gradient,) = tf.gradients(tf.cumprod(x, exclusive=exclusive), x, tf.constant(head), mode="reverse")
    want = [
        sum(head[i] * np.delete(point[: i + 1 - exclusive], k).prod() for i in range(k + exclusive, length))
        for k in range(length)
    ]
    np.testing.assert_allclose(tf.Session(evaluator="numpy").run(gradient, {x: point}), want)


def test_product_along_computed_axes_of_unknown_rank():
    point = np.arange(12.0).reshape(2, 3, 2) / 6 - 0.5
    x, axes = tf.placeholder(tf.float64), tf.placeholder(tf.int32)
    with tf.Session(evaluator="numpy"):
        assert tf.check_gradients(tf.reduce_prod(x, axes), [x], {x: point, axes: [-1, 0]}, order=2) < 1e-6


FINITE_AT_ZERO = {
    "norm": tf.norm,
    "norm of order 3": lambda x: tf.norm(x, 3),
    "global_norm": lambda x: tf.global_norm([x]),
    "clip_by_global_norm": lambda x: tf.clip_by_global_norm([x], 1.0)[0][0],
    "clip_by_norm": lambda x: tf.clip_by_norm(x, 1.0),
    "l2_normalize": tf.math.l2_normalize,
    "reduce_std": tf.math.reduce_std,
    "div_no_nan": lambda x: tf.div_no_nan(x + 1, x),
    "xlogy": lambda x: tf.math.xlogy(x, x),
    "xdivy": lambda x: tf.math.xdivy(x, x),
}


@pytest.mark.parametrize("name", FINITE_AT_ZERO)
@pytest.mark.parametrize("mode", ["auto", "reverse"])
def test_derivatives_at_zero_are_finite(name, mode):
    x = tf.placeholder(tf.float64, [2])
    derivatives = [tf.exp(FINITE_AT_ZERO[name](x))]
    for _ in range(3):
        derivatives += tf.gradients(derivatives[-1], x, mode=mode)
    for value in tf.Session(evaluator="numpy").run(derivatives, {x: [0, 0]}):
        assert np.isfinite(value).all()


def test_slope_of_xlogy_by_a_weight_of_zero():
    x = tf.constant(0.0)
    assert tf.Session(evaluator="numpy").run(tf.gradients(tf.math.xlogy(x, np.e), x)) == [pytest.approx(1)]
