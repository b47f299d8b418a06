"""Normalization by the batch, the example, the channel or a group of channels."""

from collections.abc import Callable, Iterable
from typing import Any

from ...base import dtypes, nest
from ...graph import GraphKeys, Tensor, TensorLike, convert_to_tensor, name_scope
from ...ops.arrays.shaping import reshape, shape as shape_of
from ...ops.core.basics import control_dependencies, identity
from ...ops.math.elementwise import rsqrt, square
from ...ops.math.reductions import reduce_sum
from ...ops.nn.statistics import widened
from .. import initializers
from ..layers import normalization
from ..layers._shared import known_size
from ..nn.normalization import batch_normalization, moments
from ..sharing.store import get_variable
from ._shared import channels, delivered, model_scope
from .arg_scopes import add_arg_scope


class _BatchNorm(normalization.BatchNormalization):
    def _is_fused(self, rank: int) -> bool:
        return self.fused is not False and rank in (2, 4)

    def add_update(self, updates: Tensor | Iterable[Tensor], inputs: Any = None) -> None:
        self.updates += nest.flatten(updates)  # `batch_norm` decides where they go


class _BetaFirst(_BatchNorm):
    """Unless the updates go to their usual collection, TensorFlow makes these two variables in the other order."""

    def _add_scale_and_shift(self, shape: list[int]) -> None:
        self.beta = self._add_as("beta", "beta", shape) if self.center else None
        self.gamma = self._add_as("gamma", "gamma", shape) if self.scale else None


@add_arg_scope
def batch_norm(
    inputs: TensorLike,
    decay: TensorLike = 0.999,
    center: bool = True,
    scale: bool = False,
    epsilon: float = 0.001,
    activation_fn: Callable[[Tensor], Tensor] | None = None,
    param_initializers: dict[str, Any] | None = None,
    param_regularizers: dict[str, Any] | None = None,
    updates_collections: Any = GraphKeys.UPDATE_OPS,
    is_training: TensorLike = True,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    batch_weights: TensorLike = None,
    fused: bool | None = None,
    data_format: str = "NHWC",
    zero_debias_moving_mean: bool = False,
    scope: Any = None,
    renorm: bool = False,
    renorm_clipping: Any = None,
    renorm_decay: float = 0.99,
) -> Tensor:
    """Like `tf.layers.batch_normalization`, but in training mode and without `scale` by default.

    With `updates_collections=None` the moving averages are updated whenever the result is computed.
    """
    if batch_weights is not None or zero_debias_moving_mean or renorm:
        raise NotImplementedError("batch_norm does not support batch_weights, zero_debias_moving_mean or renorm")
    settings = {f"{name}_initializer": value for name, value in (param_initializers or {}).items()}
    settings |= {f"{name}_regularizer": value for name, value in (param_regularizers or {}).items()}
    axis = 1 if channels(data_format) == "channels_first" else -1
    with model_scope(scope, "BatchNorm", inputs, reuse, variables_collections) as opened:
        kind = _BatchNorm if updates_collections == GraphKeys.UPDATE_OPS else _BetaFirst
        layer = kind(axis, decay, epsilon, center, scale, fused=fused, trainable=trainable, _scope=opened, **settings)
        outputs = layer(inputs, training=is_training)
        if updates_collections is None:
            with control_dependencies(layer.updates):
                outputs = identity(outputs)
        for update in layer.updates:
            outputs.graph.add_to_collections(updates_collections or (), update)
        return delivered(outputs, outputs_collections, opened.name, activation_fn)


@add_arg_scope
def layer_norm(
    inputs: TensorLike,
    center: bool = True,
    scale: bool = True,
    activation_fn: Callable[[Tensor], Tensor] | None = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    begin_norm_axis: int = 1,
    begin_params_axis: int = -1,
    scope: Any = None,
) -> Tensor:
    """Normalize each example over its axes from `begin_norm_axis` on. `beta` and `gamma` span the last axes."""
    with model_scope(scope, "LayerNorm", inputs, reuse, variables_collections) as opened:
        x = convert_to_tensor(inputs)
        if x.type.rank is None or max(begin_norm_axis, begin_params_axis) >= x.type.rank:
            raise ValueError(f"layer_norm needs an input with the axes that it is to begin at, but got shape {x.shape}")
        shape = x.shape[begin_params_axis:]
        beta = get_variable("beta", shape, x.dtype, initializers.zeros, trainable=trainable) if center else None
        gamma = get_variable("gamma", shape, x.dtype, initializers.ones, trainable=trainable) if scale else None
        mean, variance = moments(widened(x), list(range(x.type.rank))[begin_norm_axis:], keepdims=True)
        outputs = batch_normalization(x, mean, variance, beta, gamma, 1e-3 if x.dtype is dtypes.float16 else 1e-12)
        return delivered(outputs, outputs_collections, opened.name, activation_fn)


def _shift_and_scale(x: Tensor, axis: int, wanted: dict[str, bool], first: Any, trainable: bool) -> list[Tensor | None]:
    """`beta` and `gamma`, each with a number for each place along `axis`, shaped to broadcast against `x`."""
    size, first = (
        known_size(x.shape, axis, "A normalization"),
        {"beta": initializers.zeros, "gamma": initializers.ones} | (first or {}),
    )
    spread = [size, *[1] * (len(x.shape) - 1 - axis)]
    return [
        reshape(get_variable(name, [size], x.dtype, first[name], trainable=trainable), spread) if is_wanted else None
        for name, is_wanted in wanted.items()
    ]


@add_arg_scope
def instance_norm(
    inputs: TensorLike,
    center: bool = True,
    scale: bool = True,
    epsilon: float = 1e-6,
    activation_fn: Callable[[Tensor], Tensor] | None = None,
    param_initializers: dict[str, Any] | None = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    data_format: str = "NHWC",
    scope: Any = None,
) -> Tensor:
    """Normalize each channel of each example."""
    with model_scope(scope, "InstanceNorm", inputs, reuse, variables_collections) as opened:
        x = convert_to_tensor(inputs)
        axis = 1 if channels(data_format) == "channels_first" else len(x.shape) - 1
        beta, gamma = _shift_and_scale(x, axis, {"beta": center, "gamma": scale}, param_initializers, trainable)
        mean, variance = moments(widened(x), [side for side in range(1, len(x.shape)) if side != axis], keepdims=True)
        outputs = batch_normalization(x, mean, variance, beta, gamma, epsilon)
        return delivered(outputs, outputs_collections, opened.name, activation_fn)


@add_arg_scope
def group_norm(
    inputs: TensorLike,
    groups: int = 32,
    channels_axis: int = -1,
    reduction_axes: Iterable[int] = (-3, -2),
    center: bool = True,
    scale: bool = True,
    epsilon: float = 1e-6,
    activation_fn: Callable[[Tensor], Tensor] | None = None,
    param_initializers: dict[str, Any] | None = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
    mean_close_to_zero: bool = False,
) -> Tensor:
    """Normalize each of `groups` runs of neighbouring channels, over those channels and the `reduction_axes`."""
    with model_scope(scope, "GroupNorm", inputs, reuse, variables_collections) as opened:
        x = convert_to_tensor(inputs)
        axis, *sides = (each % len(x.shape) for each in [channels_axis, *reduction_axes])
        count = known_size(x.shape, axis, "group_norm")
        if count % groups or axis in sides:
            raise ValueError(f"group_norm cannot part axis {axis} of shape {x.shape} into {groups} groups over {sides}")
        beta, gamma = _shift_and_scale(x, axis, {"beta": center, "gamma": scale}, param_initializers, trainable)
        sizes = [shape_of(x)[each] for each in range(len(x.shape))]
        grouped = reshape(x, [*sizes[:axis], groups, count // groups, *sizes[axis + 1 :]])
        mean, variance = moments(widened(grouped), [axis + 1, *(side + (side > axis) for side in sides)], keepdims=True)
        outputs = reshape(batch_normalization(grouped, mean, variance, None, None, epsilon), sizes)
        outputs = outputs if gamma is None else outputs * gamma
        return delivered(outputs if beta is None else outputs + beta, outputs_collections, opened.name, activation_fn)


@add_arg_scope
def unit_norm(inputs: TensorLike, dim: int, epsilon: float = 1e-7, scope: str | None = None) -> Tensor:
    """`inputs`, scaled to a length of one along the axis `dim`."""
    with name_scope(scope, "UnitNorm", [inputs]):
        return inputs * rsqrt(epsilon + reduce_sum(square(inputs), dim, keepdims=True))
