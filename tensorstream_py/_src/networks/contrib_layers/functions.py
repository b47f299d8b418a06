"""The layers that have weights. Unlike those of `tf.layers`, they apply relu unless told otherwise."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...base.naming import named
from ...graph import Tensor, TensorLike, convert_to_tensor
from ...ops.arrays.tiling import tile
from .. import initializers
from ..layers import convolutional, core
from ..layers._shared import known_size
from ..nn import activations
from ..nn.activations import relu
from ..nn.convolutions import depthwise_conv2d
from ..nn.embeddings import embedding_lookup
from ..sharing import layer as sharing_layer
from ..sharing.store import get_variable
from ._shared import channels, delivered, model_scope
from .arg_scopes import add_arg_scope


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
        return delivered(outputs, outputs_collections, opened.name, activation_fn)


@add_arg_scope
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


def _convolution(public_name: str, rank: int | None) -> Callable[..., Tensor]:
    def function(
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
        inputs = convert_to_tensor(inputs)
        kind = _CONVOLUTIONS.get(rank or len(inputs.shape) - 2)
        if kind is None:
            raise ValueError(
                f"{public_name} needs a batch of sequences, images or volumes, but got shape {inputs.shape}"
            )
        layer = partial(kind, num_outputs, kernel_size, stride, padding, channels(data_format), rate)
        return _affine(layer, "Conv", inputs, *args, **kwargs)

    return add_arg_scope(named(function, public_name, "A convolution, with the other arguments of `fully_connected`."))


_CONVOLUTIONS = {1: convolutional.Conv1D, 2: convolutional.Conv2D, 3: convolutional.Conv3D}

# The long names are the functions' own, since `repeat` and `stack` name scopes after them.
convolution = _convolution("convolution", None)
conv1d = convolution1d = _convolution("convolution1d", 1)
conv2d = convolution2d = _convolution("convolution2d", 2)
conv3d = convolution3d = _convolution("convolution3d", 3)


@add_arg_scope
def convolution2d_transpose(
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


@add_arg_scope
def separable_convolution2d(
    inputs: TensorLike,
    num_outputs: int | None,
    kernel_size: Any,
    depth_multiplier: int = 1,
    stride: Any = 1,
    padding: str = "SAME",
    data_format: str = "NHWC",
    rate: Any = 1,
    *args: Any,
    pointwise_initializer: Any = None,
    **kwargs: Any,
) -> Tensor:
    """Convolve each channel on its own, then mix them unless `num_outputs` is None. See `fully_connected` too."""

    def layer(kernel_initializer: Any, kernel_regularizer: Any, **settings: Any) -> sharing_layer.Layer:
        kind = convolutional.DepthwiseConv2D if num_outputs is None else convolutional.SeparableConv2D
        return kind(
            *(num_outputs or 0, kernel_size, stride, padding, channels(data_format), rate, depth_multiplier),
            depthwise_initializer=kernel_initializer,
            pointwise_initializer=pointwise_initializer or kernel_initializer,
            depthwise_regularizer=kernel_regularizer,
            pointwise_regularizer=kernel_regularizer,
            **settings,
        )

    return _affine(layer, "SeparableConv2d", inputs, *args, **kwargs)


class _InPlane(convolutional.Conv2D):
    """All channels share one kernel."""

    def build(self, input_shape: Any) -> None:
        self._count = self._channels(input_shape)
        self._add_weights([*self.kernel_size, 1, 1], self._count)
        self.built = True

    def call(self, inputs: Tensor) -> Tensor:
        kernel = tile(self.kernel, [1, 1, self._count, 1])
        return self._finish(depthwise_conv2d(inputs, kernel, self.strides, **self._geometry()))


@add_arg_scope
def convolution2d_in_plane(
    inputs: TensorLike, kernel_size: Any, stride: Any = 1, padding: str = "SAME", *args: Any, **kwargs: Any
) -> Tensor:
    """Convolve every channel with the same kernel, with the other arguments of `fully_connected`."""
    return _affine(partial(_InPlane, 1, kernel_size, stride, padding), "ConvInPlane", inputs, *args, **kwargs)


conv2d_transpose, conv2d_in_plane = convolution2d_transpose, convolution2d_in_plane
separable_conv2d = separable_convolution2d


@add_arg_scope
def bias_add(
    inputs: TensorLike,
    activation_fn: Callable[[Tensor], Tensor] | None = None,
    initializer: Any = initializers.zeros,
    regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    data_format: str = "NHWC",
    scope: Any = None,
) -> Tensor:
    """Add a learned number to each channel."""
    with model_scope(scope, "BiasAdd", inputs, reuse, variables_collections) as opened:
        x = convert_to_tensor(inputs)
        count = known_size(x.shape, 1 if channels(data_format) == "channels_first" else -1, "bias_add")
        biases = get_variable("biases", [count], x.dtype, initializer, regularizer, trainable)
        return delivered(activations.bias_add(x, biases, data_format), outputs_collections, opened.name, activation_fn)


def embed_sequence(
    ids: TensorLike,
    vocab_size: int | None = None,
    embed_dim: int | None = None,
    unique: bool = False,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    scope: Any = None,
    reuse: Any = None,
) -> Tensor:
    """A learned vector for each id. The sizes may be left out if the variable is reused."""
    with model_scope(scope, "EmbedSequence", ids, reuse, None):
        sizes = None if vocab_size is None or embed_dim is None else [vocab_size, embed_dim]
        return embedding_lookup(get_variable("embeddings", sizes, None, initializer, regularizer, trainable), ids)
