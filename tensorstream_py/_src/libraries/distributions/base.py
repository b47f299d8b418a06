"""What every distribution has, and the table of divergences between them."""

import enum
import functools
import operator
from collections.abc import Callable
from typing import Any

from ...base import dtypes
from ...base.naming import named
from ...graph import Tensor, TensorLike, TensorShape, convert_to_tensor, name_scope
from ...graph.conversion import first_tensor
from ...ops.arrays.joining import concat
from ...ops.arrays.shaping import broadcast_to, reshape, shape
from ...ops.core.assertions import assert_positive
from ...ops.core.basics import control_dependencies, identity
from ...ops.math.elementwise import cast, exp, log, log1p, sqrt, square
from ...ops.math.logic import select
from ...ops.math.reductions import reduce_prod


class ReparameterizationType(enum.Enum):
    """Whether samples have derivatives by the parameters."""

    FULLY_REPARAMETERIZED = enum.auto()
    NOT_REPARAMETERIZED = enum.auto()


FULLY_REPARAMETERIZED = ReparameterizationType.FULLY_REPARAMETERIZED
NOT_REPARAMETERIZED = ReparameterizationType.NOT_REPARAMETERIZED

# For a method that a subclass leaves out: the one that it follows from, and how.
_DERIVED: dict[str, tuple[str, Callable[[Tensor], Tensor]]] = {
    "prob": ("log_prob", exp),
    "log_prob": ("prob", log),
    "cdf": ("log_cdf", exp),
    "log_cdf": ("cdf", log),
    "survival_function": ("cdf", lambda below: 1 - below),
    "log_survival_function": ("cdf", lambda below: log1p(-below)),
    "stddev": ("variance", sqrt),
    "variance": ("stddev", square),
}


def _of_value(method: str, doc: str) -> Callable[..., Tensor]:
    def function(self: "Distribution", value: TensorLike, name: str = method) -> Tensor:
        with name_scope(f"{self.name}/{name}", values=[value]):
            return self._computed(method, convert_to_tensor(value, preferred_dtype=self._value_dtype))

    return named(function, method, doc)


def _statistic(method: str, doc: str) -> Callable[..., Tensor]:
    def function(self: "Distribution", name: str = method) -> Tensor:
        with name_scope(f"{self.name}/{name}"):
            return self._computed(method)

    return named(function, method, doc)


class Distribution:
    """A subclass defines `_sample_n(n, seed)`, `_batch_shape`, `_event_shape` and their `_tensor` forms.

    It also defines those of `_log_prob(value)`, `_mean()` and their like that it has.
    """

    def __init__(
        self,
        dtype: Any,
        reparameterization_type: ReparameterizationType,
        validate_args: bool,
        allow_nan_stats: bool,
        parameters: dict[str, Any] | None = None,
        graph_parents: Any = None,
        name: str | None = None,
    ) -> None:
        self.dtype = self._value_dtype = dtype and dtypes.as_dtype(dtype)
        self.reparameterization_type, self.name = reparameterization_type, (name or type(self).__name__).rstrip("/")
        self.validate_args, self.allow_nan_stats, self.parameters = validate_args, allow_nan_stats, parameters or {}

    def _computed(self, method: str, *args: Any) -> Any:
        if own := getattr(self, f"_{method}", None):
            return own(*args)
        source, derive = _DERIVED.get(method, (method, identity))
        if not hasattr(self, f"_{source}"):
            raise NotImplementedError(f"{type(self).__name__} does not offer {method}")
        return derive(getattr(self, f"_{source}")(*args))

    def sample(self, sample_shape: TensorLike = (), seed: int | None = None, name: str = "sample") -> Tensor:
        """Draws, of shape `sample_shape + batch_shape + event_shape`."""
        with name_scope(f"{self.name}/{name}", values=[sample_shape]):
            sizes = reshape(cast(convert_to_tensor(sample_shape, preferred_dtype=dtypes.int32), dtypes.int32), [-1])
            draws = self._computed("sample_n", reduce_prod(sizes), seed)
            return reshape(draws, concat([sizes, shape(draws)[1:]], 0))

    log_prob = _of_value("log_prob", "The log of the density or the mass at `value`.")
    prob = _of_value("prob", "The density or the mass at `value`.")
    cdf = _of_value("cdf", "The chance of a draw that is at most `value`.")
    log_cdf = _of_value("log_cdf", "The log of `cdf`.")
    survival_function = _of_value("survival_function", "The chance of a draw that exceeds `value`.")
    log_survival_function = _of_value("log_survival_function", "The log of `survival_function`.")
    quantile = _of_value("quantile", "The inverse of `cdf`.")
    entropy = _statistic("entropy", "The entropy, in nats.")
    mean = _statistic("mean", "The mean.")
    mode = _statistic("mode", "The likeliest value.")
    variance = _statistic("variance", "The variance of each element.")
    stddev = _statistic("stddev", "The standard deviation of each element.")
    covariance = _statistic("covariance", "The covariance between the elements of a vector.")
    batch_shape_tensor = _statistic("batch_shape_tensor", "`batch_shape`, as it is while the graph runs.")
    event_shape_tensor = _statistic("event_shape_tensor", "`event_shape`, as it is while the graph runs.")

    @property
    def batch_shape(self) -> TensorShape:
        """The shape of the batch of distributions."""
        return TensorShape(self._batch_shape())

    @property
    def event_shape(self) -> TensorShape:
        """The shape of one draw from one of them."""
        return TensorShape(self._event_shape())

    def _batch_shape(self) -> Any:
        return None

    def _event_shape(self) -> Any:
        return None

    def kl_divergence(self, other: "Distribution", name: str = "kl_divergence") -> Tensor:
        """The mean under this distribution of its log density less that of `other`."""
        return kl_divergence(self, other, name=name)

    def cross_entropy(self, other: "Distribution", name: str = "cross_entropy") -> Tensor:
        """The mean under this distribution of the negated log density of `other`."""
        return self.entropy() + kl_divergence(self, other, name=name)

    def __repr__(self) -> str:
        return f"<tf.distributions.{type(self).__name__} batch_shape={self.batch_shape} event_shape={self.event_shape}>"


class Family(Distribution):
    """A distribution that takes its shapes from its parameters."""

    _event_rank = 0

    def _define(
        self,
        given: dict[str, TensorLike],
        validate_args: bool,
        allow_nan_stats: bool,
        name: str | None,
        positive: str = "",
        dtype: Any = None,  # of the samples, if they are discrete
    ) -> list[Tensor]:
        """Set the distribution up, and give its parameters as floats of one dtype."""
        kind = FULLY_REPARAMETERIZED if dtype is None else NOT_REPARAMETERIZED
        leader = first_tensor(given.values())
        floats = getattr(leader, "dtype", None) or convert_to_tensor(next(iter(given.values()))).dtype
        floats = floats if floats.is_floating else dtypes.float32
        super().__init__(dtype or floats, kind, validate_args, allow_nan_stats, given, name=name)
        with name_scope(self.name, values=given.values()):
            tensors = {key: convert_to_tensor(value, floats, key) for key, value in given.items()}
            for key in positive.split() if validate_args else ():
                with control_dependencies([assert_positive(tensors[key], message=f"{key} must be positive")]):
                    tensors[key] = identity(tensors[key])
            self._value_dtype = floats
            self._template: Tensor = functools.reduce(operator.add, tensors.values())  # only its shape is ever used
        return list(tensors.values())

    def _batch_shape(self) -> TensorShape:
        return self._template.shape[: -self._event_rank or None]

    def _event_shape(self) -> TensorShape:
        return self._template.shape[-1:] if self._event_rank else TensorShape([])

    def _batch_shape_tensor(self) -> Tensor:
        return shape(self._template)[: -self._event_rank or None]

    def _event_shape_tensor(self) -> Tensor:
        return shape(self._template)[-1:] if self._event_rank else convert_to_tensor([], dtypes.int32)

    def _spread(self, x: TensorLike) -> Tensor:
        """`x`, for each distribution of the batch."""
        return broadcast_to(convert_to_tensor(x, self._value_dtype), shape(self._template))

    def _draws_shape(self, n: Tensor) -> Tensor:
        return concat([[n], shape(self._template)], 0)

    def _if_defined(self, is_defined: Tensor, statistic: Tensor) -> Tensor:
        """NaN where a statistic does not exist, or without `allow_nan_stats` an error."""
        checks = [] if self.allow_nan_stats else [assert_positive(cast(is_defined, dtypes.int32), message="Undefined")]
        with control_dependencies(checks):
            return select(is_defined, statistic, float("nan"))


Divergence = Callable[..., Tensor]
_DIVERGENCES: dict[tuple[type, type], Divergence] = {}


class RegisterKL:
    """A decorator for the function `(a, b, name=None)` that `kl_divergence` is to use for these two classes."""

    def __init__(self, dist_cls_a: type, dist_cls_b: type) -> None:
        self._pair = dist_cls_a, dist_cls_b

    def __call__(self, kl_fn: Divergence) -> Divergence:
        if _DIVERGENCES.setdefault(self._pair, kl_fn) is not kl_fn:
            raise ValueError(f"The divergence of {self._pair[0].__name__} from {self._pair[1].__name__} is taken")
        return kl_fn


def kl_divergence(
    distribution_a: Distribution, distribution_b: Distribution, allow_nan_stats: bool = True, name: str | None = None
) -> Tensor:
    """The Kullback-Leibler divergence, KL(a || b), by the function that is registered for the nearest bases."""
    bases_a, bases_b = type(distribution_a).__mro__, type(distribution_b).__mro__
    known = [(a, b) for a in bases_a for b in bases_b if (a, b) in _DIVERGENCES]
    if not known:
        raise NotImplementedError(f"No divergence of {bases_a[0].__name__} from {bases_b[0].__name__} is registered")
    nearest = min(known, key=lambda pair: bases_a.index(pair[0]) + bases_b.index(pair[1]))
    with name_scope(name, "KullbackLeibler"):
        return _DIVERGENCES[nearest](distribution_a, distribution_b, name=name)
