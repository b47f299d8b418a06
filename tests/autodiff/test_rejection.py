"""Gamma and Poisson draws against SciPy's distributions."""

import numpy as np
import pytest
from scipy import stats

import tensorstream_py as tf


def test_gamma_draws_follow_their_distribution():
    alphas = [0.1, 1.0, 3.5, 1e4]
    draws = tf.Session().run(tf.random_gamma([20_000], alphas, 2.0, seed=1))
    for alpha, column in zip(alphas, draws.T):
        assert stats.kstest(column, stats.gamma(alpha, scale=0.5).cdf).pvalue > 1e-3


@pytest.mark.slow
def test_gamma_draws_move_so_as_to_keep_their_quantiles():
    values, step = np.tile([0.3, 2.0, 40.0], 5), 1e-3
    alpha = tf.constant(values)
    x = tf.random_gamma([], alpha, dtype=tf.float64, seed=2)
    (slope,) = tf.gradients(x, alpha)
    x, slope, bend = tf.Session().run([x, slope, *tf.gradients(slope, alpha)])
    below, above = (stats.gamma(values + shift).ppf(stats.gamma(values).cdf(x)) for shift in (-step, step))
    np.testing.assert_allclose(slope, (above - below) / (2 * step), rtol=2e-3)
    np.testing.assert_allclose(bend, (above - 2 * x + below) / step**2, rtol=2e-3, atol=1e-6)


@pytest.mark.parametrize("rate", [0.0, 0.4, 9.9, 10.0, 1e5])
@pytest.mark.slow
def test_poisson_draws_follow_their_distribution(rate):
    draws = np.sort(tf.Session().run(tf.random_poisson(rate, [20_000], tf.int64, seed=3)))
    counts = np.unique(draws)
    seen = np.searchsorted(draws, counts, "right") / len(draws)
    assert np.abs(seen - stats.poisson(rate).cdf(counts)).max() < 0.012
