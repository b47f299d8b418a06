"""Losses for each example. `tf.losses` weights and sums them."""

from typing import Any

from ...base import dtypes
from ...graph import Tensor, TensorLike, convert_to_tensor, name_scope
from ...ops._shared import either
from ...ops.core.basics import stop_gradient
from ...ops.math.elementwise import add, as_one_dtype, cast, multiply, square
from ...ops.math.reductions import reduce_sum
from ...ops.nn.activations import SIGMOID_CROSS_ENTROPY, SOFTPLUS
from ...ops.nn.softmax import CROSS_ENTROPY, SPARSE_CROSS_ENTROPY
from ...ops.nn.statistics import widened
from .activations import class_axis


def _require_keywords(function: str, sentinel: Any, labels: Any, logits: Any) -> None:
    """The two changed places in TensorFlow 1.0, so an older script would silently swap them."""
    if sentinel is not None:
        raise ValueError(f"Call {function} with named arguments (labels=..., logits=...)")
    if labels is None or logits is None:
        raise ValueError(f"{function} needs both labels and logits")


def softmax_cross_entropy_with_logits_v2(
    labels: TensorLike, logits: TensorLike, axis: int | None = None, name: str | None = None, dim: int | None = None
) -> Tensor:
    """`-sum(labels * log_softmax(logits))` along `axis`. Gradients flow to the labels too."""
    with name_scope(name, "softmax_cross_entropy_with_logits", [logits, labels]) as scope:
        logits = convert_to_tensor(logits, name="logits")
        return CROSS_ENTROPY(logits, _like(labels, logits), axis=_from_the_end(axis, dim, logits), name=scope)


def _like(labels: TensorLike, logits: Tensor) -> Tensor:
    return cast(convert_to_tensor(labels, name="labels", preferred_dtype=logits.dtype), logits.dtype)


def _from_the_end(axis: int | None, dim: int | None, logits: Tensor) -> int:
    """So that it means the same for labels of a lower rank."""
    axis, rank = class_axis(axis, dim), logits.type.rank
    return axis - rank if rank is not None and 0 <= axis < rank else axis


def softmax_cross_entropy_with_logits(
    _sentinel: Any = None,
    labels: TensorLike = None,
    logits: TensorLike = None,
    dim: int | None = None,
    name: str | None = None,
    axis: int | None = None,
) -> Tensor:
    """Like `softmax_cross_entropy_with_logits_v2`, but no gradient flows to the labels."""
    _require_keywords("softmax_cross_entropy_with_logits", _sentinel, labels, logits)
    with name_scope(name, "softmax_cross_entropy_with_logits_sg", [logits, labels]) as scope:
        logits = convert_to_tensor(logits, name="logits")
        labels = stop_gradient(_like(labels, logits), "labels_stop_gradient")
        return softmax_cross_entropy_with_logits_v2(labels, logits, axis, scope, dim)


def sparse_softmax_cross_entropy_with_logits(
    _sentinel: Any = None, labels: TensorLike = None, logits: TensorLike = None, name: str | None = None
) -> Tensor:
    """`-log_softmax(logits)[label]` for each row. A label that is no class fails the run."""
    _require_keywords("sparse_softmax_cross_entropy_with_logits", _sentinel, labels, logits)
    with name_scope(name, SPARSE_CROSS_ENTROPY.name, [logits, labels]):
        return SPARSE_CROSS_ENTROPY(logits, labels, name=name)


def sigmoid_cross_entropy_with_logits(
    _sentinel: Any = None, labels: TensorLike = None, logits: TensorLike = None, name: str | None = None
) -> Tensor:
    """`-labels * log(sigmoid(logits)) - (1 - labels) * log(1 - sigmoid(logits))`, element by element."""
    _require_keywords("sigmoid_cross_entropy_with_logits", _sentinel, labels, logits)
    return SIGMOID_CROSS_ENTROPY(logits, labels, name=name or "logistic_loss")


def weighted_cross_entropy_with_logits(
    labels: TensorLike = None,
    logits: TensorLike = None,
    pos_weight: TensorLike = None,
    name: str | None = None,
    targets: TensorLike = None,
) -> Tensor:
    """The sigmoid cross entropy, where missing a positive label costs `pos_weight` times as much."""
    labels = either("labels", labels, "targets", targets)
    with name_scope(name, "logistic_loss", [logits, labels]) as scope:
        logits, labels, pos_weight = as_one_dtype(logits, labels, pos_weight)
        logits.shape.assert_is_compatible_with(labels.shape)
        return add(pos_weight * labels * SOFTPLUS(-logits), (1 - labels) * SOFTPLUS(logits), scope)


def l2_loss(t: TensorLike, name: str | None = None) -> Tensor:
    """Half the sum of the squares."""
    with name_scope(name, "L2Loss", [t]) as scope:
        t = convert_to_tensor(t)
        if t.dtype is dtypes.float16:
            return cast(l2_loss(widened(t)), t.dtype, scope)
        return multiply(reduce_sum(square(t)), 0.5, scope)
