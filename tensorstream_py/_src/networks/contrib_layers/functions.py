"""Dense, convolutional and pooling layers. Unlike those of `tf.layers`, they apply relu unless told otherwise."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...base.naming import named
from ...graph import Tensor, TensorLike, name_scope
from .. import initializers
from ..layers import convolutional, core, pooling
from ..nn.activations import relu
from ..sharing import layer as sharing_layer
from ._shared import channels, delivered, model_scope


def _affine(
    make_layer: Callable[..., sharing_layer.Layer],
    default_scope: str,
    inputs: TensorLike,
    /,
    activation_fn: Callable[[Tensor], Tensor] | None = relu,
    normalizer_fn: Callable[..., Tensor] | None = None,
    normalizer_params: dict[str, Any] | None = None,
    weights_initializer: Any = initializers.glorot_uniform,
    weights_regularizer: Any = None,
    biases_initializer: Any = initializers.zeros,
    biases_regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> Tensor:
    with model_scope(scope, default_scope, inputs, reuse, variables_collections) as opened:
        layer = make_layer(
            use_bias=normalizer_fn is None and biases_initializer is not None,
            kernel_initializer=weights_initializer,
            bias_initializer=biases_initializer,
            kernel_regularizer=weights_regularizer,
            bias_regularizer=biases_regularizer,
            trainable=trainable,
            _scope=opened,
        )
        outputs = layer(inputs)
        if normalizer_fn is not None:
            outputs = normalizer_fn(outputs, **normalizer_params or {})
        return delivered(outputs, outputs_collections, activation_fn)


def fully_connected(inputs: TensorLike, num_outputs: int, *args: Any, **kwargs: Any) -> Tensor:
    """`activation_fn(inputs @ weights + biases)`, where a `normalizer_fn` takes the place of the biases.

    The other arguments are `activation_fn`, `normalizer_fn`, `normalizer_params`, `weights_initializer`,
    `weights_regularizer`, `biases_initializer`, `biases_regularizer`, `reuse`, `variables_collections`,
    `outputs_collections`, `trainable` and `scope`.
    """
    return _affine(partial(core.Dense, num_outputs), "fully_connected", inputs, *args, **kwargs)


def linear(inputs: TensorLike, num_outputs: int, *args: Any, activation_fn: Any = None, **kwargs: Any) -> Tensor:
    """`fully_connected`, by default without an activation."""
    return fully_connected(inputs, num_outputs, *args, activation_fn=activation_fn, **kwargs)


def conv2d(
    inputs: TensorLike,
    num_outputs: int,
    kernel_size: Any,
    stride: Any = 1,
    padding: str = "SAME",
    data_format: str | None = None,
    rate: Any = 1,
    *args: Any,
    **kwargs: Any,
) -> Tensor:
    """A convolution, with the other arguments of `fully_connected`."""
    layer = partial(convolutional.Conv2D, num_outputs, kernel_size, stride, padding, channels(data_format), rate)
    return _affine(layer, "Conv", inputs, *args, **kwargs)


def conv2d_transpose(
    inputs: TensorLike,
    num_outputs: int,
    kernel_size: Any,
    stride: Any = 1,
    padding: str = "SAME",
    data_format: str = "NHWC",
    *args: Any,
    **kwargs: Any,
) -> Tensor:
    """The adjoint of a convolution, with the other arguments of `fully_connected`."""
    layer = partial(convolutional.Conv2DTranspose, num_outputs, kernel_size, stride, padding, channels(data_format))
    return _affine(layer, "Conv2d_transpose", inputs, *args, **kwargs)


convolution2d, convolution2d_transpose = conv2d, conv2d_transpose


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
        with name_scope(scope, default_scope, [inputs]):
            return delivered(pool(inputs, kernel_size, stride, padding, channels(data_format)), outputs_collections)

    return named(function, public_name, f"Like `tf.layers.{pool.__name__}`.")


max_pool2d = _pooling(pooling.max_pooling2d, "max_pool2d", "MaxPool2D")
avg_pool2d = _pooling(pooling.average_pooling2d, "avg_pool2d", "AvgPool2D")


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
    outputs = core.dropout(inputs, 1 - keep_prob, noise_shape, seed, is_training, scope or "Dropout")
    return delivered(outputs, outputs_collections)


def flatten(inputs: TensorLike, outputs_collections: Any = None, scope: str | None = None) -> Tensor:
    """Reshape to one row for each example."""
    with name_scope(scope, "Flatten", [inputs]):
        return delivered(core.flatten(inputs), outputs_collections)
