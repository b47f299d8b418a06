"""Batch and layer normalization."""

from collections.abc import Callable, Iterable
from typing import Any

from ...base import dtypes, nest
from ...graph import GraphKeys, Tensor, TensorLike, convert_to_tensor
from ...ops.core.basics import control_dependencies, identity
from .. import initializers
from ..layers import normalization
from ..nn.normalization import batch_normalization, moments
from ..sharing.store import get_variable
from ._shared import channels, delivered, model_scope


class _BatchNorm(normalization.BatchNormalization):
    def _is_fused(self, rank: int) -> bool:
        return self.fused is not False and rank in (2, 4)

    def add_update(self, updates: Tensor | Iterable[Tensor]) -> None:
        self.updates += nest.flatten(updates)  # `batch_norm` decides where they go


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
        layer = _BatchNorm(
            axis, decay, epsilon, center, scale, fused=fused, trainable=trainable, _scope=opened, **settings
        )
        outputs = layer(inputs, training=is_training)
        if updates_collections is None:
            with control_dependencies(layer.updates):
                outputs = identity(outputs)
        for update in layer.updates:
            outputs.graph.add_to_collections(updates_collections or (), update)
        return delivered(outputs, outputs_collections, activation_fn)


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
    with model_scope(scope, "LayerNorm", inputs, reuse, variables_collections):
        x = convert_to_tensor(inputs)
        if x.type.rank is None or max(begin_norm_axis, begin_params_axis) >= x.type.rank:
            raise ValueError(f"layer_norm needs an input with the axes that it is to begin at, but got shape {x.shape}")
        shape = x.shape[begin_params_axis:]
        beta = get_variable("beta", shape, x.dtype, initializers.zeros, trainable=trainable) if center else None
        gamma = get_variable("gamma", shape, x.dtype, initializers.ones, trainable=trainable) if scale else None
        mean, variance = moments(x, list(range(x.type.rank))[begin_norm_axis:], keepdims=True)
        outputs = batch_normalization(x, mean, variance, beta, gamma, 1e-3 if x.dtype is dtypes.float16 else 1e-12)
        return delivered(outputs, outputs_collections, activation_fn)
