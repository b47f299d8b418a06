"""TensorFlow's ops for neural networks, and the fused ops that its gradients are made of."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from ....autodiff import gradients
from ....base import dtypes
from ....graph import OpType, Tensor, constant, static_value
from ....networks.nn import activations, cross_entropy, images as nn_images, normalization, ranking
from ....networks.nn.activations import bias_add, leaky_relu, log_softmax, softmax
from ....networks.nn.normalization import normalized_along, unbiased
from ....ops.arrays import creation, joining, selection, shaping, slice_and_pad
from ....ops.core import basics
from ....ops.math import elementwise, reductions
from ....ops.math.logic import kink, mask
from ....ops.nn import convolution, pooling
from ....ops.nn.activations import SELU_ALPHA, SELU_SCALE

# Convolution and pooling


def _windowed(function: Callable[..., Tensor] | OpType) -> Callable[..., Tensor]:
    """`function(*inputs, **attrs)` gets the attributes checked, and as our ops have them."""

    def converter(
        *inputs: Tensor,
        strides: Sequence[int],
        padding: str,
        data_format: str = "NHWC",
        explicit_paddings: Sequence[int] = (),
        dilations: Sequence[int] | None = None,
        ksize: Sequence[int] | None = None,
    ) -> Tensor:
        pairs = list(zip(explicit_paddings[::2], explicit_paddings[1::2]))
        per_axis = {"dilations": dilations} if ksize is None else {"ksize": ksize}
        return function(
            *inputs, **nn_images.sliding(strides, pairs if padding == "EXPLICIT" else padding, data_format, **per_axis)
        )

    return converter


def adjoint(function: Callable[[Tensor], Tensor], sizes: Tensor, grad: Tensor) -> Tensor:
    """The gradient through a linear function whose input has these sizes."""
    like = creation.zeros(sizes, grad.dtype)
    return gradients.gradients(function(like), like, grad, mode="reverse")[0]


def _depthwise_by_input(sizes: Tensor, kernel: Tensor, grad: Tensor, **attrs: Any) -> Tensor:
    return adjoint(lambda images: convolution.depthwise(images, kernel, **attrs), sizes, grad)


def _depthwise_by_filter(images: Tensor, sizes: Tensor, grad: Tensor, **attrs: Any) -> Tensor:
    return adjoint(lambda kernel: convolution.depthwise(images, kernel, **attrs), sizes, grad)


def _space_to_batch(x: Tensor, block: Tensor, paddings: Tensor) -> Tensor:
    """TensorFlow dilates a convolution by wrapping it in this and its inverse."""
    steps = static_value(block).tolist()  # type: ignore[union-attr]
    count, rest = len(steps), len(x.shape) - len(steps) - 1
    x = slice_and_pad.pad(x, joining.concat([[[0, 0]], paddings, creation.zeros([rest, 2], paddings.dtype)], 0))
    batch, *sizes = joining.unstack(shaping.shape(x))
    coarse = [size // step for size, step in zip(sizes, steps)]
    x = shaping.reshape(x, [batch, *itertools.chain(*zip(coarse, steps)), *sizes[count:]])
    order = [*range(2, 2 * count + 1, 2), 0, *range(1, 2 * count, 2), *range(2 * count + 1, len(x.shape))]
    return shaping.reshape(shaping.transpose(x, order), [-1, *coarse, *sizes[count:]])


def _batch_to_space(x: Tensor, block: Tensor, crops: Tensor) -> Tensor:
    steps = static_value(block).tolist()  # type: ignore[union-attr]
    count, (_, *sizes) = len(steps), joining.unstack(shaping.shape(x))
    x = shaping.reshape(x, [*steps, -1, *sizes])
    pairs = itertools.chain(*((count + 1 + axis, axis) for axis in range(count)))
    fine = [size * step for size, step in zip(sizes, steps)]
    x = shaping.reshape(
        shaping.transpose(x, [count, *pairs, *range(2 * count + 1, len(x.shape))]), [-1, *fine, *sizes[count:]]
    )
    amounts = joining.unstack(shaping.reshape(elementwise.cast(crops, dtypes.int32), [-1]), 2 * count)
    return x[(slice(None), *map(slice, amounts[::2], map(elementwise.subtract, fine, amounts[1::2])))]


# Normalization


def _batch_norm(
    x: Tensor,
    scale: Tensor,
    offset: Tensor,
    *given: Tensor,
    epsilon: float = 0.0001,
    exponential_avg_factor: float = 1.0,
    data_format: str = "NHWC",
    is_training: bool = True,
) -> list[Tensor]:
    """The result, the averages to keep, and the statistics that it used, which its gradient takes."""
    wide, channels = (
        elementwise.cast(basics.ensure_shape(x, [None] * len(data_format)), scale.dtype),
        data_format.index("C"),
    )
    used = kept = given
    if is_training:
        used = normalization.moments(wide, [axis for axis in range(len(data_format)) if axis != channels])
        kept = (used[0], unbiased(used[1], wide))
        if exponential_avg_factor != 1:
            kept = tuple(old + exponential_avg_factor * (new - old) for old, new in zip(given, kept))
    y = normalized_along(channels, wide, used[0], used[1], offset, scale, epsilon)
    return [elementwise.cast(y, x.dtype), *kept, *used, creation.zeros([], scale.dtype)]


def _batch_norm_grad(
    grad: Tensor,
    x: Tensor,
    *per_channel: Tensor,
    epsilon: float = 0.0001,
    data_format: str = "NHWC",
    is_training: bool = True,
) -> list[Tensor]:
    axes = [axis for axis, letter in enumerate(data_format) if letter != "C"]
    scale, mean, variance = (
        shaping.reshape(each, [-1 if c == "C" else 1 for c in data_format]) for each in per_channel[:3]
    )
    wide = inner = elementwise.cast(grad, scale.dtype)
    precision = elementwise.rsqrt(variance + epsilon)
    normal = (elementwise.cast(x, scale.dtype) - mean) * precision
    if is_training:
        inner = (
            wide - reductions.reduce_mean(wide, axes, True) - normal * reductions.reduce_mean(wide * normal, axes, True)
        )
    by_x, unused = elementwise.cast(inner * (scale * precision), x.dtype), creation.zeros([0], scale.dtype)
    return [by_x, reductions.reduce_sum(wide * normal, axes), reductions.reduce_sum(wide, axes), unused, unused]


def _global_batch_norm(
    x: Tensor,
    mean: Tensor,
    variance: Tensor,
    offset: Tensor,
    scale: Tensor,
    *,
    variance_epsilon: float,
    scale_after_normalization: bool,
) -> Tensor:
    scaling = scale if scale_after_normalization else None
    return normalization.batch_normalization(x, mean, variance, offset, scaling, variance_epsilon)


def _global_batch_norm_grad(
    x: Tensor,
    mean: Tensor,
    variance: Tensor,
    scale: Tensor,
    grad: Tensor,
    *,
    variance_epsilon: float,
    scale_after_normalization: bool,
) -> list[Tensor]:
    precision = elementwise.rsqrt(variance + variance_epsilon)
    slope = precision * scale if scale_after_normalization else precision
    total, along_x = (reductions.reduce_sum(each, [0, 1, 2]) for each in (grad, grad * (x - mean)))
    by_scale = along_x * precision if scale_after_normalization else creation.zeros_like(scale)
    return [grad * slope, -total * slope, -0.5 * along_x * slope * elementwise.square(precision), total, by_scale]


def _local_response(
    x: Tensor, *, depth_radius: int = 5, bias: float = 1, alpha: float = 1, beta: float = 0.5
) -> Tensor:
    return normalization.lrn(x, depth_radius, bias, alpha, beta)


# Losses and the gradients of activations


def _cross_entropy(logits: Tensor, labels: Tensor) -> list[Tensor]:
    return [cross_entropy.softmax_cross_entropy_with_logits_v2(labels, logits), softmax(logits) - labels]


def _sparse_cross_entropy(logits: Tensor, labels: Tensor) -> list[Tensor]:
    losses = cross_entropy.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
    return [losses, softmax(logits) - selection.one_hot(labels, shaping.shape(logits)[-1], dtype=logits.dtype)]


def _bias_add_grad(grad: Tensor, *, data_format: str = "NHWC") -> Tensor:
    rank = shaping.rank(grad)
    return reductions.reduce_sum(
        grad, joining.concat([[0], creation.range(2, rank)], 0) if data_format == "NCHW" else creation.range(rank - 1)
    )


CONVERTERS: dict[str, Callable[..., Any]] = {
    "Elu": activations.elu,
    "Relu": activations.relu,
    "Relu6": activations.relu6,
    "Selu": activations.selu,
    "Softmax": activations.softmax,
    "Softplus": activations.softplus,
    "Softsign": activations.softsign,
    "LogSoftmax": log_softmax,
    "L2Loss": cross_entropy.l2_loss,
    "LeakyRelu": lambda x, *, alpha=0.2: leaky_relu(x, alpha),
    **dict.fromkeys(["BiasAdd", "BiasAddV1"], lambda x, bias, *, data_format=None: bias_add(x, bias, data_format)),
    "SoftmaxCrossEntropyWithLogits": _cross_entropy,
    "SparseSoftmaxCrossEntropyWithLogits": _sparse_cross_entropy,
    "InTopK": lambda predictions, targets, *, k: ranking.in_top_k(predictions, targets, k),
    "InTopKV2": lambda predictions, targets, k: ranking.in_top_k(predictions, targets, k),
    "Conv2D": _windowed(convolution.CONV2D),
    "DepthwiseConv2dNative": _windowed(convolution.depthwise),
    "MaxPool": _windowed(pooling.MAX_POOL),
    "AvgPool": _windowed(pooling.AVG_POOL),
    "SpaceToBatchND": _space_to_batch,
    "BatchToSpaceND": _batch_to_space,
    "SpaceToBatch": lambda x, paddings, *, block_size: _space_to_batch(x, constant([block_size] * 2), paddings),
    "BatchToSpace": lambda x, crops, *, block_size: _batch_to_space(x, constant([block_size] * 2), crops),
    "LRN": _local_response,
    "BatchNormWithGlobalNormalization": _global_batch_norm,
    "BatchNormWithGlobalNormalizationGrad": _global_batch_norm_grad,
    **{f"FusedBatchNorm{version}": _batch_norm for version in ("", "V2", "V3")},
    # Gradients
    **{f"FusedBatchNormGrad{version}": _batch_norm_grad for version in ("", "V2", "V3")},
    "Conv2DBackpropInput": _windowed(convolution.CONV2D_BACKPROP_INPUT),
    "Conv2DBackpropFilter": _windowed(convolution.CONV2D_BACKPROP_FILTER),
    "DepthwiseConv2dNativeBackpropInput": _windowed(_depthwise_by_input),
    "DepthwiseConv2dNativeBackpropFilter": _windowed(_depthwise_by_filter),
    "MaxPoolGrad": _windowed(lambda x, y, grad, **attrs: pooling.MAX_POOL_GRAD(x, grad, **attrs)),
    "MaxPoolGradGrad": _windowed(lambda x, y, grad, **attrs: pooling.MAX_POOL_GRAD_GRAD(x, grad, **attrs)),
    "AvgPoolGrad": _windowed(
        lambda sizes, grad, **attrs: pooling.AVG_POOL_GRAD(creation.zeros(sizes, grad.dtype), grad, **attrs)
    ),
    "BiasAddGrad": _bias_add_grad,
    "SigmoidGrad": elementwise.sigmoid_grad,
    "TanhGrad": lambda y, grad: grad * (1 - elementwise.square(y)),
    "SqrtGrad": lambda y, grad: 0.5 * (grad / y),
    "RsqrtGrad": lambda y, grad: -0.5 * (grad * (y * elementwise.square(y))),
    **dict.fromkeys(["ReciprocalGrad", "InvGrad"], lambda y, grad: -(grad * elementwise.square(y))),
    "ReluGrad": lambda grad, x: mask(kink(x > 0, x), grad),
    "Relu6Grad": lambda grad, x: mask(kink((x > 0) & (x < 6), x), grad),
    "LeakyReluGrad": lambda grad, x, *, alpha=0.2: selection.where_v2(kink(x > 0, x), grad, alpha * grad),
    "EluGrad": lambda grad, y: selection.where_v2(y < 0, grad * (y + 1), grad),
    "SeluGrad": lambda grad, y: selection.where_v2(y < 0, grad * (y + SELU_SCALE * SELU_ALPHA), SELU_SCALE * grad),
    "SoftplusGrad": lambda grad, x: grad * elementwise.sigmoid(x),
    "SoftsignGrad": lambda grad, x: grad / elementwise.square(1 + abs(x)),
}
