"""Initializers and regularizers for weights."""

import numbers
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ...base import dtypes
from ...graph import GraphKeys, Tensor, TensorLike, constant, get_default_graph, name_scope
from ...ops.math.elementwise import add_n, multiply
from ...ops.math.reductions import reduce_sum
from ..initializers import TRUNCATED_STDDEV, Initializer, VarianceScaling
from ..nn.cross_entropy import l2_loss
from ..sharing.scopes import no_regularizer

Regularizer = Callable[[Tensor], Tensor | None]


def variance_scaling_initializer(
    factor: float = 2.0,
    mode: str = "FAN_IN",
    uniform: bool = False,
    seed: int | None = None,
    dtype: Any = dtypes.float32,
) -> Initializer:
    """Weights of variance `factor / n`, where `mode` says what n counts."""
    if uniform:
        return VarianceScaling(factor, mode.lower(), "uniform", seed, dtype)
    # Here TensorFlow makes up for the truncation by a round 1.3.
    return VarianceScaling(1.3 * TRUNCATED_STDDEV**2 * factor, mode.lower(), "truncated_normal", seed, dtype)


def xavier_initializer(uniform: bool = True, seed: int | None = None, dtype: Any = dtypes.float32) -> Initializer:
    """Weights of variance `2 / (fan_in + fan_out)`."""
    return variance_scaling_initializer(1.0, "FAN_AVG", uniform, seed, dtype)


xavier_initializer_conv2d = xavier_initializer


def _scaled(penalty: Callable[[Tensor], Tensor], scale: TensorLike, name: str) -> Regularizer:
    if isinstance(scale, numbers.Real) and scale < 0:
        raise ValueError(f"A regularizer needs a scale that is not negative, but got {scale}")

    def regularizer(weights: Tensor) -> Tensor:
        with name_scope(name, values=[weights]) as scope:
            return multiply(scale, penalty(weights), scope)

    return no_regularizer if isinstance(scale, numbers.Real) and scale == 0 else regularizer


def l1_regularizer(scale: TensorLike, scope: str | None = None) -> Regularizer:
    """`scale * sum(abs(weights))`"""
    return _scaled(lambda weights: reduce_sum(abs(weights)), scale, scope or "l1_regularizer")


def l2_regularizer(scale: TensorLike, scope: str | None = None) -> Regularizer:
    """`scale * sum(weights ** 2) / 2`"""
    return _scaled(l2_loss, scale, scope or "l2_regularizer")


def l1_l2_regularizer(scale_l1: TensorLike = 1.0, scale_l2: TensorLike = 1.0, scope: str | None = None) -> Regularizer:
    """The sum of `l1_regularizer(scale_l1)` and `l2_regularizer(scale_l2)`."""
    return sum_regularizer([l1_regularizer(scale_l1), l2_regularizer(scale_l2)], scope or "l1_l2_regularizer")


def sum_regularizer(regularizer_list: Iterable[Regularizer | None], scope: str | None = None) -> Regularizer:
    """A regularizer that adds up the penalties of those in the list, skipping None."""
    parts = [part for part in regularizer_list if part is not None]

    def regularizer(weights: Tensor) -> Tensor | None:
        penalties = [penalty for part in parts if (penalty := part(weights)) is not None]
        return add_n(penalties, scope or "sum_regularizer") if penalties else None

    return regularizer


def apply_regularization(regularizer: Regularizer, weights_list: Sequence[Tensor] | None = None) -> Tensor:
    """The total penalty, which also joins the regularization losses. By default, of `GraphKeys.WEIGHTS`."""
    graph = get_default_graph()
    weights_list = weights_list or graph.get_collection(GraphKeys.WEIGHTS)
    if not weights_list:
        raise ValueError("apply_regularization needs weights, in weights_list or in GraphKeys.WEIGHTS")
    penalties = [penalty for weights in weights_list if (penalty := regularizer(weights)) is not None]
    total = add_n(penalties or [constant(0.0)], "get_regularization_penalty")
    graph.add_to_collection(GraphKeys.REGULARIZATION_LOSSES, total)
    return total
