"""An Adam step on the marginal likelihood of a Gaussian process: 1,000 points in four dimensions, in float64."""

import functools
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
from problems import Data, Function, Step, Tensor, uniform

from . import steps

POINTS, DIMENSIONS = 1000, 4


def data() -> Data:
    """The logarithms of the length scales, of the signal's variance and of the noise's."""
    x = uniform(POINTS, DIMENSIONS).astype(np.float64)
    y = np.sin(3 * x).sum(1, keepdims=True) + steps.normal(0.1, POINTS, 1)
    return [np.zeros(DIMENSIONS), np.zeros(1), np.full(1, -3.0)], [x, y]


def in_tf1(tf: ModuleType, params: list[Tensor], x: Tensor, y: Tensor) -> Sequence[Any]:
    lengths, signal, noise = map(tf.exp, params)
    scaled = x / lengths
    halves = tf.reduce_sum(tf.square(scaled), 1) / 2
    kernel = signal * tf.exp(tf.matmul(scaled, scaled, transpose_b=True) - halves[:, None] - halves)
    factor = tf.linalg.cholesky(kernel + noise * tf.eye(tf.shape(x)[0], dtype=x.dtype))
    fit = tf.reduce_sum(tf.square(tf.linalg.triangular_solve(factor, y))) / 2
    return steps.tf1_adam(tf, fit + tf.reduce_sum(tf.log(tf.linalg.diag_part(factor))))


def surprise(xp: ModuleType, solve_lower: Function, params: list[Tensor], x: Tensor, y: Tensor) -> Tensor:
    """The negative log-likelihood, but for a constant. `xp` is `jax.numpy` or PyTorch."""
    lengths, signal, noise = map(xp.exp, params)
    scaled = x / lengths
    halves = (scaled * scaled).sum(1) / 2
    kernel = signal * xp.exp(scaled @ scaled.T - halves[:, None] - halves)
    factor = xp.linalg.cholesky(kernel + noise * xp.eye(POINTS, dtype=x.dtype))
    return (solve_lower(factor, y) ** 2).sum() / 2 + xp.log(factor.diagonal()).sum()


def in_jax(params: list[np.ndarray], *arrays: np.ndarray) -> Step:
    import jax

    jax.config.update("jax_enable_x64", True)
    solve_lower = functools.partial(jax.scipy.linalg.solve_triangular, lower=True)
    return steps.jax_adam(functools.partial(surprise, jax.numpy, solve_lower), params, arrays)


def in_torch(params: list[np.ndarray], *arrays: np.ndarray) -> Step:
    import torch

    solve_lower = functools.partial(torch.linalg.solve_triangular, upper=False)
    return steps.torch_adam(functools.partial(surprise, torch, solve_lower), params, arrays)
