"""Distributions of bits, classes and counts, and the smooth ones that stand in for them."""

from typing import Any

from ...autodiff.rejection import random_poisson
from ...base import dtypes
from ...graph import Tensor, TensorLike, TensorShape, convert_to_tensor
from ...networks.nn.activations import log_softmax, softmax
from ...ops.arrays.creation import ones_like, range as arange, zeros_like
from ...ops.arrays.gathering import gather
from ...ops.arrays.joining import concat
from ...ops.arrays.selection import one_hot, sequence_mask
from ...ops.arrays.shaping import broadcast_to, reshape, shape, size, transpose
from ...ops.core.assertions import assert_less_equal, assert_near, assert_non_negative
from ...ops.core.basics import control_dependencies, identity
from ...ops.math.elementwise import cast, floor, log, log1p, sigmoid
from ...ops.math.logic import equal, is_finite, select
from ...ops.math.norms import reduce_logsumexp
from ...ops.math.random import categorical, random_uniform
from ...ops.math.reductions import argmax, reduce_max, reduce_sum
from ...ops.math.special import lgamma, log_sigmoid, xlogy
from .base import FULLY_REPARAMETERIZED, NOT_REPARAMETERIZED, Family, RegisterKL
from .locations import open_uniform


def _weighted(weight: Tensor, log_chance: Tensor) -> Tensor:
    """Their product, in which an outcome of no weight counts for nothing even if it is impossible."""
    return weight * select(equal(weight, 0) & ~is_finite(log_chance), zeros_like(log_chance), log_chance)


class _Odds(Family):
    """It is given either `logits` or `probs`, and has both."""

    def __init__(
        self,
        logits: TensorLike = None,
        probs: TensorLike = None,
        dtype: Any = dtypes.int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str | None = None,
    ) -> None:
        if (logits is None) == (probs is None):
            raise ValueError(f"{type(self).__name__} needs either logits or probs")
        given = {"probs": probs} if logits is None else {"logits": logits}
        (x,) = self._define(given, validate_args, allow_nan_stats, name, dtype=dtype)
        if validate_args and logits is None:
            with control_dependencies([assert_non_negative(x), assert_less_equal(x, 1), *self._more_checks(x)]):
                x = identity(x)
        self._take(x, is_logits=probs is None)

    def _more_checks(self, probs: Tensor) -> list[Any]:
        return []

    def _take(self, x: Tensor, is_logits: bool) -> None:
        raise NotImplementedError


class Bernoulli(_Odds):
    """One with the chance `probs`, or `sigmoid(logits)`, and otherwise zero."""

    def _take(self, x: Tensor, is_logits: bool) -> None:
        self._log_yes, self._log_no = (log_sigmoid(x), log_sigmoid(-x)) if is_logits else (log(x), log1p(-x))
        self.logits, self.probs = (x, sigmoid(x)) if is_logits else (self._log_yes - self._log_no, x)
        self._no = sigmoid(-x) if is_logits else 1 - x

    def _sample_n(self, n: Tensor, seed: int | None) -> Tensor:
        return cast(random_uniform(self._draws_shape(n), dtype=self.probs.dtype, seed=seed) < self.probs, self.dtype)

    def _log_prob(self, x: Tensor) -> Tensor:
        x = cast(x, self.probs.dtype)
        return _weighted(x, self._log_yes) + _weighted(1 - x, self._log_no)

    def _entropy(self) -> Tensor:
        return -_weighted(self.probs, self._log_yes) - _weighted(self._no, self._log_no)

    def _mean(self) -> Tensor:
        return identity(self.probs)

    def _variance(self) -> Tensor:
        return self.probs * self._no

    def _mode(self) -> Tensor:
        return cast(self.probs > 0.5, self.dtype)


@RegisterKL(Bernoulli, Bernoulli)
def _bernoulli_divergence(a: Bernoulli, b: Bernoulli, name: str | None = None) -> Tensor:
    return _weighted(a.probs, a._log_yes - b._log_yes) + _weighted(a._no, a._log_no - b._log_no)


class _Classes(_Odds):
    """Its parameters have one number for each class along their last axis."""

    _event_rank = 1

    def _more_checks(self, probs: Tensor) -> list[Any]:
        return [assert_near(reduce_sum(probs, -1), 1.0, message="probs must sum to one")]

    def _take(self, x: Tensor, is_logits: bool) -> None:
        self.logits, self.probs = (x, softmax(x)) if is_logits else (log(x), x)
        self._shares = self.probs if is_logits else x / reduce_sum(x, -1, keepdims=True)
        self._log_shares, self.event_size = log_softmax(x) if is_logits else log(self._shares), shape(x)[-1]

    def _classes_drawn(self, n: Tensor, seed: int | None) -> Tensor:
        draws = categorical(reshape(self.logits, [-1, self.event_size]), n, dtypes.int32, seed)
        return reshape(transpose(draws), self._draws_shape(n)[:-1])

    def _shannon_entropy(self) -> Tensor:
        return -reduce_sum(_weighted(self._shares, self._log_shares), -1)


class Categorical(_Classes):
    """The number of a class, drawn by `probs` or by `softmax(logits)`."""

    def _event_shape(self) -> TensorShape:
        return TensorShape([])

    def _event_shape_tensor(self) -> Tensor:
        return convert_to_tensor([], dtypes.int32)

    def _sample_n(self, n: Tensor, seed: int | None) -> Tensor:
        return cast(self._classes_drawn(n, seed), self.dtype)

    def _log_prob(self, x: Tensor) -> Tensor:
        """One index into all the batch's classes picks the answer. Gathering from a range first refuses a bad class."""
        classes = gather(arange(self.event_size), cast(x, dtypes.int32))
        firsts = reshape(arange(0, size(self._log_shares), self.event_size), self._batch_shape_tensor())
        return gather(reshape(self._log_shares, [-1]), firsts + classes)

    def _cdf(self, x: Tensor) -> Tensor:
        """As in TensorFlow 1, it is the chance of the classes strictly below `x`."""
        return reduce_sum(self._shares * sequence_mask(cast(x, dtypes.int32), self.event_size, self._value_dtype), -1)

    _entropy = _Classes._shannon_entropy

    def _mode(self) -> Tensor:
        return cast(argmax(self.logits, -1), self.dtype)


class OneHotCategorical(_Classes):
    """A `Categorical` whose draws are one-hot vectors."""

    def _sample_n(self, n: Tensor, seed: int | None) -> Tensor:
        return one_hot(self._classes_drawn(n, seed), self.event_size, dtype=self.dtype)

    def _log_prob(self, x: Tensor) -> Tensor:
        return reduce_sum(_weighted(cast(x, self._value_dtype), self._log_shares), -1)

    _entropy = _Classes._shannon_entropy

    def _mode(self) -> Tensor:
        return one_hot(argmax(self.logits, -1), self.event_size, dtype=self.dtype)


@RegisterKL(Categorical, Categorical)
@RegisterKL(OneHotCategorical, OneHotCategorical)
def _categorical_divergence(a: _Classes, b: _Classes, name: str | None = None) -> Tensor:
    return reduce_sum(_weighted(a._shares, a._log_shares - b._log_shares), -1)


class Multinomial(_Classes):
    """How often each class comes up in `total_count` draws."""

    def __init__(self, total_count: TensorLike, logits: TensorLike = None, probs: TensorLike = None, **options: Any):
        super().__init__(logits, probs, **options)
        self.dtype, self.total_count = self._value_dtype, cast(total_count, self._value_dtype)
        self._template = self._template + self.total_count[..., None]
        self.logits = self._spread(self.logits)

    def _sample_n(self, n: Tensor, seed: int | None) -> Tensor:
        counts = broadcast_to(cast(self.total_count, dtypes.int32), self._batch_shape_tensor())
        most = reduce_max(counts)
        draws = reshape(self._classes_drawn(n * most, seed), concat([[n, most], shape(counts)], 0))
        turns = reshape(arange(most), concat([[most], ones_like(shape(counts))], 0))
        return reduce_sum(one_hot(select(turns < counts, draws, -1), self.event_size, dtype=self.dtype), 1)

    def _log_prob(self, x: Tensor) -> Tensor:
        return lgamma(self.total_count + 1) + reduce_sum(_weighted(x, self._log_shares) - lgamma(x + 1), -1)

    def _mean(self) -> Tensor:
        return self.total_count[..., None] * self._shares

    def _variance(self) -> Tensor:
        return self._mean() * (1 - self._shares)


class RelaxedOneHotCategorical(_Classes):
    """The Gumbel-softmax: smooth draws that near one-hot vectors as `temperature` falls (Maddison et al., 2017)."""

    def __init__(self, temperature: TensorLike, logits: TensorLike = None, probs: TensorLike = None, **options: Any):
        super().__init__(logits, probs, **options)
        self.dtype, self.reparameterization_type = self._value_dtype, FULLY_REPARAMETERIZED
        self.temperature = convert_to_tensor(temperature, self.dtype)
        self._template = self._template + self.temperature[..., None]

    def _sample_n(self, n: Tensor, seed: int | None) -> Tensor:
        gumbel = -log(-log(open_uniform(self._draws_shape(n), self.dtype, seed)))
        return softmax((self.logits + gumbel) / self.temperature[..., None])

    def _log_prob(self, x: Tensor) -> Tensor:
        count, scores = cast(self.event_size, self.dtype), self.logits - self.temperature[..., None] * log(x)
        normalizer = lgamma(count) + (count - 1) * log(self.temperature)
        return normalizer + reduce_sum(scores - log(x), -1) - count * reduce_logsumexp(scores, -1)


class Poisson(Family):
    """The number of events, where `rate` of them are expected."""

    def __init__(
        self, rate: TensorLike, *, validate_args: bool = False, allow_nan_stats: bool = True, name: str | None = None
    ) -> None:
        (self.rate,) = self._define({"rate": rate}, validate_args, allow_nan_stats, name, positive="rate")
        self.reparameterization_type = NOT_REPARAMETERIZED

    def _sample_n(self, n: Tensor, seed: int | None) -> Tensor:
        return random_poisson(self.rate, [n], self.dtype, seed)

    def _log_prob(self, x: Tensor) -> Tensor:
        return xlogy(x, self.rate) - self.rate - lgamma(x + 1)

    def _mean(self) -> Tensor:
        return identity(self.rate)

    _variance = _mean

    def _mode(self) -> Tensor:
        return floor(self.rate)
