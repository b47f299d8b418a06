"""The series behind the error and gamma functions agree with SciPy or mpmath, in one stage."""

import functools

import mpmath
import numpy as np
import pytest
from scipy import special

import tensorstream_py as tf

RANDOM = np.random.default_rng(0)
POSITIVE = np.concatenate([np.exp(RANDOM.uniform(-14, 14, 500)), RANDOM.uniform(0, 12, 1500), [1, 2, 0.5, 1.5]])
NEGATIVE = -RANDOM.integers(0, 30, 300) - RANDOM.uniform(0.01, 0.99, 300)
BELOW_ONE = np.concatenate([RANDOM.uniform(-1, 1, 1000), 1 - np.exp(RANDOM.uniform(-16, 0, 500)), POSITIVE / 2e6])

# The function, a reference, the points, and the size below which the error is an absolute one.
CASES = {
    "erfc": (tf.erfc, special.erfc, np.concatenate([POSITIVE[POSITIVE < 9], NEGATIVE]), 0),
    "erfinv": (tf.math.erfinv, special.erfinv, BELOW_ONE, 0),
    "lgamma": (tf.lgamma, np.vectorize(lambda x: float(mpmath.loggamma(x))), POSITIVE, 1e-30),
    "lgamma, left": (tf.lgamma, special.gammaln, NEGATIVE, 3),
    "digamma": (tf.digamma, special.digamma, np.concatenate([POSITIVE, NEGATIVE]), 3),
    **{
        f"polygamma {n}": (functools.partial(tf.polygamma, n), functools.partial(special.polygamma, n), points, floor)
        for n, points, floor in [(1, POSITIVE, 0), (2, NEGATIVE, 100), (3, NEGATIVE, 0), (5, POSITIVE + 0.01, 1e-20)]
    },
}


@pytest.mark.parametrize(
    "evaluator", ["numpy", pytest.param("opencl", marks=[pytest.mark.opencl, pytest.mark.slow])], indirect=True
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", CASES)
def test_accuracy(name, dtype, evaluator):
    function, reference, points, floor = CASES[name]
    x, session = tf.placeholder(dtype, [None]), tf.Session()
    y, feed = function(x), {x: points.astype(dtype)}
    want = reference(feed[x].astype(np.float64))
    errors = abs(session.run(y, feed) - want) / np.maximum(abs(want), floor)
    assert errors.max() < 40 * np.finfo(dtype).eps
    assert "Stage 2" not in session.explain(y, feed)


def test_poles_and_ends():
    x, inf, nan = tf.placeholder(tf.float32, [None]), np.inf, np.nan
    fetches = [tf.erfc(x), tf.math.erfinv(x), tf.lgamma(x), tf.digamma(x), tf.polygamma(1, x)]
    got = tf.Session(evaluator="numpy").run(fetches, {x: [-inf, -1, 0, inf, nan]})
    want = [[2, special.erfc(-1), 1, 0, nan], [nan, -inf, 0, nan, nan], [inf, inf, inf, inf, nan]]
    want += [[nan, nan, -inf, inf, nan], [nan, inf, inf, 0, nan]]
    np.testing.assert_allclose(got, want, rtol=1e-6)


def test_polygamma_of_orders_that_are_fed():
    orders = tf.placeholder(tf.float64, [None])
    got = tf.Session(evaluator="numpy").run(tf.polygamma(orders, 2.5), {orders: [1, 30]})
    np.testing.assert_allclose(got, special.polygamma([1, 30], 2.5))
