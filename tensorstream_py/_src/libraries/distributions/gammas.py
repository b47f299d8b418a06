"""The distributions that are built from the gamma function."""

from ...autodiff.rejection import random_gamma
from ...graph import Tensor, TensorLike
from ...ops.arrays.creation import ones_like
from ...ops.arrays.diagonals import matrix_diag
from ...ops.arrays.joining import stack
from ...ops.math.elementwise import expm1, log, log1p
from ...ops.math.logic import select
from ...ops.math.reductions import reduce_all, reduce_sum
from ...ops.math.special import digamma, lgamma, xlogy
from .base import Family, RegisterKL
from .locations import open_uniform


class Gamma(Family):
    """The distribution whose density goes as `x ** (concentration - 1) * exp(-rate * x)`."""

    def __init__(
        self,
        concentration: TensorLike,
        rate: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str | None = None,
    ) -> None:
        given = {"concentration": concentration, "rate": rate}
        self.concentration, self.rate = self._define(given, validate_args, allow_nan_stats, name, " ".join(given))

    def _sample_n(self, n: Tensor, seed: int | None) -> Tensor:
        return random_gamma([n], self.concentration, self.rate, self.dtype, seed)

    def _log_prob(self, x: Tensor) -> Tensor:
        a = self.concentration
        return _log_power(x, a - 1) - self.rate * x + a * log(self.rate) - lgamma(a)

    def _entropy(self) -> Tensor:
        a = self.concentration
        return a - log(self.rate) + lgamma(a) + (1 - a) * digamma(a)

    def _mean(self) -> Tensor:
        return self.concentration / self.rate

    def _variance(self) -> Tensor:
        return self._mean() / self.rate

    def _mode(self) -> Tensor:
        return self._if_defined(self.concentration > 1, (self.concentration - 1) / self.rate)


def _log_power(x: Tensor, power: Tensor) -> Tensor:
    """`log(x ** power)`. Unlike `xlogy`, it keeps its slope by `power` where that is zero and `x` is not."""
    return select(x > 0, power * log(x), xlogy(power, x))


@RegisterKL(Gamma, Gamma)
def _gamma_divergence(p: Gamma, q: Gamma, name: str | None = None) -> Tensor:
    a, b, ratio = p.concentration, q.concentration, q.rate / p.rate
    return (a - b) * digamma(a) + lgamma(b) - lgamma(a) - b * log(ratio) + a * (ratio - 1)


class Exponential(Gamma):
    """The distribution of density `rate * exp(-rate * x)`."""

    def __init__(
        self, rate: TensorLike, validate_args: bool = False, allow_nan_stats: bool = True, name: str | None = None
    ) -> None:
        (self.rate,) = self._define({"rate": rate}, validate_args, allow_nan_stats, name, positive="rate")
        self.concentration = ones_like(self.rate)

    def _sample_n(self, n: Tensor, seed: int | None) -> Tensor:
        return -log(open_uniform(self._draws_shape(n), self.dtype, seed)) / self.rate

    def _log_prob(self, x: Tensor) -> Tensor:
        return log(self.rate) - self.rate * x

    def _cdf(self, x: Tensor) -> Tensor:
        return -expm1(-self.rate * x)

    def _log_survival_function(self, x: Tensor) -> Tensor:
        return -self.rate * x

    def _quantile(self, p: Tensor) -> Tensor:
        return -log1p(-p) / self.rate


def _log_beta(concentration: Tensor) -> Tensor:
    return reduce_sum(lgamma(concentration), -1) - lgamma(reduce_sum(concentration, -1))


class Dirichlet(Family):
    """The distribution of vectors that sum to one, whose density goes as the product of `x ** (concentration - 1)`."""

    _event_rank = 1

    def __init__(
        self,
        concentration: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str | None = None,
    ) -> None:
        given = {"concentration": concentration}
        (self.concentration,) = self._define(given, validate_args, allow_nan_stats, name, positive="concentration")
        self.total_concentration = reduce_sum(self.concentration, -1)

    def _sample_n(self, n: Tensor, seed: int | None) -> Tensor:
        draws = random_gamma([n], self.concentration, None, self.dtype, seed)
        return draws / reduce_sum(draws, -1, keepdims=True)

    def _log_prob(self, x: Tensor) -> Tensor:
        return reduce_sum(_log_power(x, self.concentration - 1), -1) - _log_beta(self.concentration)

    def _mean_log(self) -> Tensor:
        return digamma(self.concentration) - digamma(self.total_concentration)[..., None]

    def _entropy(self) -> Tensor:
        return _log_beta(self.concentration) - reduce_sum((self.concentration - 1) * self._mean_log(), -1)

    def _mean(self) -> Tensor:
        return self.concentration / self.total_concentration[..., None]

    def _variance(self) -> Tensor:
        return self._mean() * (1 - self._mean()) / (self.total_concentration[..., None] + 1)

    def _covariance(self) -> Tensor:
        mean = self._mean()
        return (matrix_diag(mean) - mean[..., None] * mean[..., None, :]) / (
            self.total_concentration[..., None, None] + 1
        )

    def _mode(self) -> Tensor:
        excess = self.concentration - 1
        return self._if_defined(reduce_all(excess > 0, -1, True), excess / reduce_sum(excess, -1, keepdims=True))


@RegisterKL(Dirichlet, Dirichlet)
def _dirichlet_divergence(p: Dirichlet, q: Dirichlet, name: str | None = None) -> Tensor:
    a, b = p.concentration, q.concentration
    return reduce_sum((a - b) * p._mean_log(), -1) + _log_beta(b) - _log_beta(a)


class Beta(Family):
    """The distribution whose density goes as `x ** (concentration1 - 1) * (1 - x) ** (concentration0 - 1)`."""

    def __init__(
        self,
        concentration1: TensorLike,
        concentration0: TensorLike,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str | None = None,
    ) -> None:
        given = {"concentration1": concentration1, "concentration0": concentration0}
        both = self._define(given, validate_args, allow_nan_stats, name, positive=" ".join(given))
        self.concentration1, self.concentration0 = both
        self._pair = Dirichlet(stack(list(map(self._spread, both)), -1), allow_nan_stats=allow_nan_stats)  # x and 1 - x
        self.total_concentration = self._pair.total_concentration

    def _sample_n(self, n: Tensor, seed: int | None) -> Tensor:
        return self._pair.sample(n, seed)[..., 0]

    def _log_prob(self, x: Tensor) -> Tensor:
        return self._pair.log_prob(stack([x, 1 - x], -1))

    def _entropy(self) -> Tensor:
        return self._pair.entropy()

    def _mean(self) -> Tensor:
        return self._pair.mean()[..., 0]

    def _variance(self) -> Tensor:
        return self._pair.variance()[..., 0]

    def _mode(self) -> Tensor:
        return self._pair.mode()[..., 0]


@RegisterKL(Beta, Beta)
def _beta_divergence(p: Beta, q: Beta, name: str | None = None) -> Tensor:
    return p._pair.kl_divergence(q._pair)
