"""Draws by rejection, from the gamma and Poisson distributions.

All the tries are made at once, and the first that is accepted counts. There are so many that all fail less than once
in ten million draws; the draw is then one near the mean. Rejection has no derivative, so a
gamma draw brings its own: that of the quantile at which it lies (Figurnov, Mohamed and Mnih, arXiv:1805.08498).
"""

from typing import Any

import numpy as np

from ..base import dtypes
from ..graph import Tensor, TensorLike, convert_to_tensor, name_scope
from ..ops.arrays import creation
from ..ops.arrays.joining import concat
from ..ops.arrays.shaping import broadcast_like, shape as shape_of, sum_to
from ..ops.control.loops import while_loop
from ..ops.core.basics import stop_gradient
from ..ops.math.elementwise import abs, cast, exp, floor, log, log1p, maximum, minimum, rsqrt, sqrt, square
from ..ops.math.logic import is_finite, select
from ..ops.math.random import random_normal, random_uniform
from ..ops.math.reductions import reduce_any, reduce_sum
from ..ops.math.scans import cumprod, cumsum
from ..ops.math.special import digamma, lgamma
from .custom import custom_gradient

GAMMA_TRIES = 6  # each is accepted 95 times in 100, or more
POISSON_TRIES = 12  # each is accepted 75 times in 100, or more
SMALL_RATE, SMALL_COUNTS = 10, 40  # below this rate a count is found by inversion, among so many


class _Noise:
    """Independent draws of one shape, which all follow from one seed."""

    def __init__(self, shape: Tensor, dtype: dtypes.DType, seed: int | None) -> None:
        self._shape, self._dtype, self._seed, self._count = shape, dtype, seed, 0

    def _next_seed(self) -> int | None:
        self._count += 1
        return None if self._seed is None else hash((self._seed, self._count))

    def normal(self) -> Tensor:
        return random_normal(self._shape, dtype=self._dtype, seed=self._next_seed())

    def uniform(self) -> Tensor:
        """Above 0 and up to 1."""
        return 1 - random_uniform(self._shape, dtype=self._dtype, seed=self._next_seed())


def random_gamma(
    shape: TensorLike,
    alpha: TensorLike,
    beta: TensorLike = None,
    dtype: Any = dtypes.float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`shape` draws from each gamma distribution of concentration `alpha` and rate `beta`, differentiable by both.

    >>> random_gamma([5], [1.0, 2.0]).shape.as_list()
    [5, 2]
    """
    dtype = dtypes.as_dtype(dtype)
    with name_scope(name, "random_gamma", [shape, alpha, beta]):
        alpha, beta = convert_to_tensor(alpha, dtype), convert_to_tensor(1 if beta is None else beta, dtype)
        alpha = cast(broadcast_like(alpha, alpha + beta), dtypes.float32 if dtype is dtypes.float16 else dtype)
        noise = _Noise(concat([cast(shape, dtypes.int32), shape_of(alpha)], 0), alpha.dtype, seed)
        draws = _differentiable(alpha, _standard_gamma(stop_gradient(alpha), noise))
        return maximum(cast(draws, dtype) / beta, _tiniest(dtype))


def _tiniest(dtype: dtypes.DType) -> float:
    return float(np.finfo(dtype.numpy).tiny)


def _standard_gamma(alpha: Tensor, noise: _Noise) -> Tensor:
    """Marsaglia and Tsang's method, which needs a concentration of 1 or more. A smaller one is raised by 1."""
    is_small = alpha < 1
    centre = select(is_small, alpha + 1, alpha) - 1 / 3
    result = centre
    for _ in range(GAMMA_TRIES):
        normal = noise.normal()
        step = normal * rsqrt(9 * centre)
        excess = step * (3 + step * (3 + step))  # of (1 + step) ** 3 over 1
        bound = square(normal) / 2 + centre * (3 * log1p(maximum(step, -1)) - excess)
        result = select(log(noise.uniform()) < bound, centre * (1 + excess), result)
    result = select(is_small, result * exp(log(noise.uniform()) / alpha), result)
    return select(alpha > 0, maximum(result, _tiniest(alpha.dtype)), float("nan"))


def _differentiable(alpha: Tensor, draws: Tensor) -> Tensor:
    """`draws`, which move with `alpha` so as to stay at their quantiles. The slope is of the result, so it does too."""

    @custom_gradient
    def attach(alpha: Tensor) -> Any:
        return draws, lambda head: sum_to(head * _slope_of_quantile(alpha, result), alpha)

    result: Tensor = attach(alpha)
    return result


def _slope_of_quantile(alpha: Tensor, draws: Tensor) -> Tensor:
    """dx/da = x/a * sum over n of t(n) * (digamma(a + n + 1) - log x), where t(n) = x^n / ((a + 1) ... (a + n)).

    That is the series of the distribution function, differentiated by a and divided by the density. Its terms cancel
    in the upper tail, which is why it is summed in float64.
    """
    x = cast(draws, dtypes.float64)
    a = broadcast_like(cast(alpha, dtypes.float64), x)

    def add_term(n: Tensor, term: Tensor, factor: Tensor, total: Tensor) -> tuple[Tensor, ...]:
        return n + 1, term * x / (a + n + 1), factor + 1 / (a + n + 1), total + term * factor

    first = [creation.zeros([], x.dtype), creation.ones_like(x), digamma(a + 1) - log(x), creation.zeros_like(x)]
    *_, total = while_loop(lambda n, term, *_: reduce_any(is_finite(term) & (term > 1e-20)), add_term, first)
    return cast(x / a * total, draws.dtype)


def random_poisson(
    lam: TensorLike, shape: TensorLike, dtype: Any = dtypes.float32, seed: int | None = None, name: str | None = None
) -> Tensor:
    """`shape` draws from each Poisson distribution of rate `lam`."""
    with name_scope(name, "random_poisson", [lam, shape]) as scope:
        rate = stop_gradient(cast(lam, dtypes.float64))  # float32 cannot tell the odds of neighbouring large counts
        noise = _Noise(concat([cast(shape, dtypes.int32), shape_of(rate)], 0), rate.dtype, seed)
        small, large = _by_inversion(minimum(rate, SMALL_RATE), noise), _by_rejection(maximum(rate, SMALL_RATE), noise)
        return cast(select(rate < SMALL_RATE, small, large), dtype, scope)


def _by_inversion(rate: Tensor, noise: _Noise) -> Tensor:
    counts = creation.range(1, SMALL_COUNTS, dtype=rate.dtype)
    odds = concat([creation.ones_like(rate)[..., None], cumprod(rate[..., None] / counts, -1)], -1)
    bounds = cumsum(odds, -1) * exp(-rate)[..., None]
    return reduce_sum(cast(noise.uniform()[..., None] > bounds, rate.dtype), -1)


def _by_rejection(rate: Tensor, noise: _Noise) -> Tensor:
    """Hörmann's transformed rejection, with his constants, for a rate of 10 or more."""
    width = 0.931 + 2.53 * sqrt(rate)
    tail, scale = -0.059 + 0.02483 * width, 1.1239 + 1.1328 / (width - 3.4)
    result = floor(rate)
    for _ in range(POISSON_TRIES):
        offset = noise.uniform() - 0.5
        margin = 0.5 - abs(offset)
        count = floor((2 * tail / margin + width) * offset + rate + 0.43)
        envelope = log(noise.uniform() * scale / (tail / square(margin) + width))
        result = select((count >= 0) & (envelope <= count * log(rate) - rate - lgamma(count + 1)), count, result)
    return result
