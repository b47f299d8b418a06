"""What all metrics do: line up their arguments, and keep running totals."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from ...base import dtypes
from ...graph import GraphKeys, Tensor, TensorLike, convert_to_tensor
from ...ops.arrays.shaping import broadcast_to, expand_dims, reshape, shape, squeeze
from ...ops.core.basics import ensure_like, identity
from ...ops.math.elementwise import cast
from ...ops.state.updates import assign_add
from ...ops.state.variables import Variable

Keys = Iterable[str] | None
Metric = tuple[Tensor, Tensor]  # the value so far, and the update, which gives the value after it


def accumulated(
    increments: Mapping[str, Tensor], formula: Callable[..., Tensor], value_keys: Keys, update_keys: Keys
) -> Metric:
    """`formula` of the totals of `increments`. Each is kept in a variable of its name."""
    totals = [running_total(name, x) for name, x in increments.items()]
    value = identity(formula(*totals), "value")
    update = identity(formula(*map(assign_add, totals, increments.values())), "update_op")
    return collected(value, update, value_keys, update_keys)


def running_total(name: str, increment: Tensor) -> Variable:
    zeros = np.zeros(increment.shape.as_list(), increment.dtype.numpy)
    return Variable(zeros, False, [GraphKeys.LOCAL_VARIABLES, GraphKeys.METRIC_VARIABLES], name=name)


def collected(value: Tensor, update: Tensor, value_keys: Keys, update_keys: Keys) -> Metric:
    value.graph.add_to_collections(value_keys or (), value)
    value.graph.add_to_collections(update_keys or (), update)
    return value, update


def paired(labels: TensorLike, predictions: TensorLike) -> tuple[Tensor, Tensor]:
    """The two in one shape. One may have an extra last axis of size 1; they never broadcast."""
    labels, predictions = convert_to_tensor(labels), convert_to_tensor(predictions)
    ranks = labels.type.rank, predictions.type.rank
    if ranks[0] is None or ranks[1] is None:
        return reshape(labels, shape(predictions)), predictions
    if ranks[0] == ranks[1] + 1:
        labels = squeeze(labels, [-1])
    elif ranks[1] == ranks[0] + 1:
        predictions = squeeze(predictions, [-1])
    return ensure_like(labels, predictions), predictions


def weights_for(values: Tensor, weights: TensorLike, dtype: dtypes.DType = dtypes.float32) -> Tensor:
    """A weight for each of `values`. Those given may lack the last axis, or have one more of size 1."""
    weights = cast(1 if weights is None else weights, dtype)
    if weights.type.rank and values.type.rank is not None:
        if weights.type.rank == values.type.rank + 1:
            weights = squeeze(weights, [-1])
        elif weights.type.rank == values.type.rank - 1:
            weights = expand_dims(weights, -1)
        elif weights.type.rank != values.type.rank:
            raise ValueError(f"Weights of shape {weights.shape} do not fit values of shape {values.shape}")
    return broadcast_to(weights, shape(values))
