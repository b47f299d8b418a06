"""The layers that have no weights."""

from collections.abc import Callable
from typing import Any

from ...base.naming import named
from ...graph import Tensor, TensorLike, convert_to_tensor, name_scope
from ...ops.arrays.selection import one_hot
from ...ops.arrays.shaping import reshape, shape
from ...ops.core.basics import stop_gradient
from ...ops.math.reductions import reduce_max
from ..layers import core, pooling
from ..layers._shared import known_size
from ..nn import activations
from ..sharing.scopes import variable_scope
from ._shared import channels, delivered
from .arg_scopes import add_arg_scope


def _pooling(pool: Callable[..., Tensor], public_name: str, default_scope: str) -> Callable[..., Tensor]:
    def function(
        inputs: TensorLike,
        kernel_size: Any,
        stride: Any = 2,
        padding: str = "VALID",
        data_format: str = "NHWC",
        outputs_collections: Any = None,
        scope: str | None = None,
    ) -> Tensor:
        with name_scope(scope, default_scope, [inputs]) as opened:
            outputs = pool(inputs, kernel_size, stride, padding, channels(data_format))
            return delivered(outputs, outputs_collections, opened)

    return add_arg_scope(named(function, public_name, f"Like `tf.layers.{pool.__name__}`."))


max_pool2d = _pooling(pooling.max_pooling2d, "max_pool2d", "MaxPool2D")
avg_pool2d = _pooling(pooling.average_pooling2d, "avg_pool2d", "AvgPool2D")
max_pool3d = _pooling(pooling.max_pooling3d, "max_pool3d", "MaxPool3D")
avg_pool3d = _pooling(pooling.average_pooling3d, "avg_pool3d", "AvgPool3D")


@add_arg_scope
def dropout(
    inputs: TensorLike,
    keep_prob: TensorLike = 0.5,
    noise_shape: TensorLike = None,
    is_training: TensorLike = True,
    outputs_collections: Any = None,
    scope: str | None = None,
    seed: int | None = None,
) -> Tensor:
    """While training, keep each element with the chance `keep_prob` and divide it by that; zero the others."""
    with variable_scope(scope, "Dropout", [inputs]) as opened:
        outputs = core.Dropout(1 - keep_prob, noise_shape, seed, _scope=opened)(inputs, training=is_training)
        return delivered(outputs, outputs_collections, opened.name)


@add_arg_scope
def flatten(inputs: TensorLike, outputs_collections: Any = None, scope: str | None = None) -> Tensor:
    """Reshape to one row for each example."""
    with name_scope(scope, "Flatten", [inputs]) as opened:
        return delivered(core.flatten(inputs), outputs_collections, opened)


@add_arg_scope
def softmax(logits: TensorLike, scope: str | None = None) -> Tensor:
    """`tf.nn.softmax` along the last axis."""
    with name_scope(scope, "softmax", [logits]):
        return activations.softmax(logits)


@add_arg_scope
def one_hot_encoding(
    labels: TensorLike,
    num_classes: TensorLike,
    on_value: TensorLike = 1.0,
    off_value: TensorLike = 0.0,
    outputs_collections: Any = None,
    scope: str | None = None,
) -> Tensor:
    """`tf.one_hot` along a new last axis."""
    with name_scope(scope, "OneHotEncoding", [labels]) as opened:
        return delivered(one_hot(labels, num_classes, on_value, off_value), outputs_collections, opened)


@add_arg_scope
def maxout(inputs: TensorLike, num_units: int, axis: int = -1, scope: str | None = None) -> Tensor:
    """The maximum of each of `num_units` runs of neighbours along `axis`."""
    with name_scope(scope, "MaxOut", [inputs]):
        x = convert_to_tensor(inputs)
        count, axis = known_size(x.shape, axis, "maxout"), axis % len(x.shape)
        if count % num_units:
            raise ValueError(f"maxout cannot part axis {axis} of shape {x.shape} into {num_units} units")
        sizes = [shape(x)[each] for each in range(len(x.shape))]
        return reduce_max(reshape(x, [*sizes[:axis], num_units, count // num_units, *sizes[axis + 1 :]]), axis + 1)


def scale_gradient(inputs: TensorLike, gradient_multiplier: TensorLike) -> Tensor:
    """The value of `inputs`, with a gradient that is multiplied by `gradient_multiplier`."""
    fixed = stop_gradient(inputs)
    return fixed + (inputs - fixed) * stop_gradient(convert_to_tensor(gradient_multiplier, fixed.dtype))
