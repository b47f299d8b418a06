"""The distributions that shift and scale a standard one."""

import math
from typing import Any

import numpy as np

from ...autodiff.rejection import random_gamma
from ...graph import Tensor, TensorLike, convert_to_tensor
from ...networks.nn.activations import softplus
from ...ops.arrays.creation import ones_like, zeros_like
from ...ops.arrays.diagonals import matrix_diag
from ...ops.core.assertions import assert_less
from ...ops.core.basics import control_dependencies, identity
from ...ops.math.elementwise import cast, exp, log, log1p, maximum, minimum, rsqrt, sigmoid, sqrt, square
from ...ops.math.logic import is_nan, select
from ...ops.math.norms import clip_by_value
from ...ops.math.random import random_normal, random_uniform
from ...ops.math.reductions import reduce_sum
from ...ops.math.special import digamma, erfc, erfinv, lgamma, log_sigmoid
from .base import Family, RegisterKL

_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


def open_uniform(sizes: Tensor, dtype: Any, seed: int | None) -> Tensor:
    """Draws strictly between 0 and 1, so that their logs are finite."""
    return maximum(random_uniform(sizes, dtype=dtype, seed=seed), np.finfo(dtype.numpy).tiny)


class _Symmetric(Family):
    """A subclass describes its standard member, which is symmetric about zero."""

    _standard_entropy: TensorLike
    _standard_stddev: float

    def __init__(
        self,
        loc: TensorLike,
        scale: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str | None = None,
    ) -> None:
        given = {"loc": loc, "scale": scale}
        self.loc, self.scale = self._define(given, validate_args, allow_nan_stats, name, positive="scale")

    def _standard(self, what: str, x: Tensor) -> Tensor:
        return self._computed(f"standard_{what}", x)

    def _z(self, x: Tensor) -> Tensor:
        return (x - self.loc) / self.scale

    def _sample_n(self, n: Tensor, seed: int | None) -> Tensor:
        return self.loc + self.scale * self._standard_draws(self._draws_shape(n), seed)

    def _standard_draws(self, sizes: Tensor, seed: int | None) -> Tensor:
        return self._standard("quantile", open_uniform(sizes, self.dtype, seed))

    def _log_prob(self, x: Tensor) -> Tensor:
        return self._standard("log_prob", self._z(x)) - log(self.scale)

    def _cdf(self, x: Tensor) -> Tensor:
        return self._standard("cdf", self._z(x))

    def _log_cdf(self, x: Tensor) -> Tensor:
        return self._standard("log_cdf", self._z(x))

    def _survival_function(self, x: Tensor) -> Tensor:
        return self._standard("cdf", -self._z(x))

    def _log_survival_function(self, x: Tensor) -> Tensor:
        return self._standard("log_cdf", -self._z(x))

    def _quantile(self, p: Tensor) -> Tensor:
        return self.loc + self.scale * self._standard("quantile", p)

    def _entropy(self) -> Tensor:
        return self._spread(log(self.scale) + self._standard_entropy)

    def _mode(self) -> Tensor:
        return self._spread(self.loc)

    def _mean(self) -> Tensor:
        return self._spread(self.loc)

    def _stddev(self) -> Tensor:
        return self._spread(self.scale * self._standard_stddev)


class Normal(_Symmetric):
    """The normal distribution of mean `loc` and deviation `scale`."""

    _standard_entropy, _standard_stddev = 0.5 + _LOG_ROOT_TWO_PI, 1.0

    def _standard_draws(self, sizes: Tensor, seed: int | None) -> Tensor:
        return random_normal(sizes, dtype=self.dtype, seed=seed)

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        return -square(z) / 2 - _LOG_ROOT_TWO_PI

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return erfc(-z * math.sqrt(0.5)) / 2

    def _standard_log_cdf(self, z: Tensor) -> Tensor:
        """Before the cdf underflows, its asymptotic series takes over: pdf / -z * (1 - 1/z^2 + 3/z^4 - ...)."""
        edge = -30 if z.dtype.size > 4 else -10
        far, series = minimum(z, edge), ones_like(z)
        for odd in (11, 9, 7, 5, 3, 1):
            series = 1 - odd / square(far) * series
        tail = self._standard_log_prob(far) - log(-far) + log(series)
        beyond = self._standard_cdf(select(z > 0, -z, maximum(z, edge)))
        return select(z > 0, log1p(-beyond), select(z < edge, tail, log(beyond)))

    def _standard_quantile(self, p: Tensor) -> Tensor:
        """`2 * p - 1` loses the digits of a small p, so Newton's method on the log of the cdf restores them."""
        small = select(p > 0.5, 1 - p, p)
        z = select(small > 1e-4, math.sqrt(2) * erfinv(2 * small - 1), -sqrt(-2 * log(small)))
        for _ in range(5):
            log_cdf = self._standard_log_cdf(z)
            z = select(small > 0, z - (log_cdf - log(small)) * exp(log_cdf - self._standard_log_prob(z)), z)
        return select(p > 0.5, -z, z)


@RegisterKL(Normal, Normal)
def _normal_divergence(a: Normal, b: Normal, name: str | None = None) -> Tensor:
    ratio = a.scale / b.scale
    return (square((a.loc - b.loc) / b.scale) + square(ratio) - 1) / 2 - log(ratio)


class Laplace(_Symmetric):
    """The distribution of density `exp(-abs(x - loc) / scale) / (2 * scale)`."""

    _standard_entropy, _standard_stddev = 1 + math.log(2), math.sqrt(2)

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        return -abs(z) - math.log(2)

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return select(z < 0, exp(z) / 2, 1 - exp(-z) / 2)

    def _standard_log_cdf(self, z: Tensor) -> Tensor:
        return select(z < 0, z - math.log(2), log1p(-exp(-z) / 2))

    def _standard_quantile(self, p: Tensor) -> Tensor:
        return select(p < 0.5, log(2 * p), -log(2 - 2 * p))


class Logistic(_Symmetric):
    """The distribution whose cdf is `sigmoid((x - loc) / scale)`."""

    _standard_entropy, _standard_stddev = 2.0, math.pi / math.sqrt(3)

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        return -z - 2 * softplus(-z)

    def _standard_cdf(self, z: Tensor) -> Tensor:
        return sigmoid(z)

    def _standard_log_cdf(self, z: Tensor) -> Tensor:
        return log_sigmoid(z)

    def _standard_quantile(self, p: Tensor) -> Tensor:
        return log(p) - log1p(-p)


class StudentT(_Symmetric):
    """Student's distribution with `df` degrees of freedom, shifted and scaled."""

    def __init__(
        self,
        df: TensorLike,
        loc: TensorLike,
        scale: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str | None = None,
    ) -> None:
        given = {"df": df, "loc": loc, "scale": scale}
        self.df, self.loc, self.scale = self._define(given, validate_args, allow_nan_stats, name, positive="df scale")

    def _standard_draws(self, sizes: Tensor, seed: int | None) -> Tensor:
        half = self._spread(self.df / 2)
        precision = random_gamma(sizes[:1], half, half, self.dtype, None if seed is None else seed + 1)
        return random_normal(sizes, dtype=self.dtype, seed=seed) * rsqrt(precision)

    def _log_normalizer(self) -> Tensor:
        return log(math.pi * self.df) / 2 + lgamma(self.df / 2) - lgamma((self.df + 1) / 2)

    def _standard_log_prob(self, z: Tensor) -> Tensor:
        return -(self.df + 1) / 2 * log1p(square(z) / self.df) - self._log_normalizer()

    def _entropy(self) -> Tensor:
        power = (self.df + 1) / 2
        return self._spread(log(self.scale) + self._log_normalizer() + power * (digamma(power) - digamma(self.df / 2)))

    def _mean(self) -> Tensor:
        return self._if_defined(self.df > 1, self._spread(self.loc))

    def _stddev(self) -> Tensor:
        spread = select(self.df > 2, self.scale * sqrt(self.df / (self.df - 2)), math.inf)
        return self._if_defined(self.df > 1, self._spread(spread))


class Uniform(Family):
    """The uniform distribution from `low` up to `high`."""

    def __init__(
        self,
        low: TensorLike = 0.0,
        high: TensorLike = 1.0,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str | None = None,
    ) -> None:
        self.low, self.high = self._define({"low": low, "high": high}, validate_args, allow_nan_stats, name)
        if validate_args:
            with control_dependencies([assert_less(self.low, self.high, message="low must be less than high")]):
                self.low = identity(self.low)

    def range(self, name: str = "range") -> Tensor:
        """`high - low`"""
        return self.high - self.low

    def _sample_n(self, n: Tensor, seed: int | None) -> Tensor:
        return self._quantile(random_uniform(self._draws_shape(n), dtype=self.dtype, seed=seed))

    def _prob(self, x: Tensor) -> Tensor:
        return select(is_nan(x), x, cast((x >= self.low) & (x < self.high), self.dtype) / self.range())

    def _cdf(self, x: Tensor) -> Tensor:
        return clip_by_value((x - self.low) / self.range(), 0.0, 1.0)

    def _quantile(self, p: Tensor) -> Tensor:
        return self.low + p * self.range()

    def _entropy(self) -> Tensor:
        return log(self.range())

    def _mean(self) -> Tensor:
        return (self.low + self.high) / 2

    def _stddev(self) -> Tensor:
        return self.range() / math.sqrt(12)


class MultivariateNormalDiag(Family):
    """Vectors of independent normals, whose deviations are `scale_diag + scale_identity_multiplier`, by default one."""

    _event_rank = 1

    def __init__(
        self,
        loc: TensorLike = None,
        scale_diag: TensorLike = None,
        scale_identity_multiplier: TensorLike = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str | None = None,
    ) -> None:
        if loc is None and scale_diag is None:
            raise ValueError("MultivariateNormalDiag needs loc or scale_diag, to know the length of its vectors")
        given = {"loc": zeros_like(scale_diag) if loc is None else loc, "scale_diag": scale_diag}
        if scale_identity_multiplier is not None:
            shared = convert_to_tensor(scale_identity_multiplier, convert_to_tensor(given["loc"]).dtype)[..., None]
            given["scale_diag"] = shared if scale_diag is None else shared + scale_diag
        elif scale_diag is None:
            given["scale_diag"] = 1.0
        self.loc, scale = self._define(given, validate_args, allow_nan_stats, name)
        self._elements = Normal(self.loc, abs(scale), validate_args)

    def _sample_n(self, n: Tensor, seed: int | None) -> Tensor:
        return self._elements.sample(n, seed)

    def _log_prob(self, x: Tensor) -> Tensor:
        return reduce_sum(self._elements.log_prob(x), -1)

    def _entropy(self) -> Tensor:
        return reduce_sum(self._elements.entropy(), -1)

    def _mean(self) -> Tensor:
        return self._elements.mean()

    _mode = _mean

    def _stddev(self) -> Tensor:
        return self._elements.stddev()

    def _covariance(self) -> Tensor:
        return matrix_diag(self._elements.variance())


@RegisterKL(MultivariateNormalDiag, MultivariateNormalDiag)
def _diagonal_divergence(a: MultivariateNormalDiag, b: MultivariateNormalDiag, name: str | None = None) -> Tensor:
    return reduce_sum(a._elements.kl_divergence(b._elements), -1)
