"""Rewrites for the ops of neural networks, and for summaries."""

from collections.abc import Callable
from typing import Any

from ....graph import Tensor
from ....ops.arrays.selection import IS_HOT
from ....ops.arrays.shaping import reshape, shape
from ....ops.arrays.transposing import as_matrix, swap_axes
from ....ops.math.logic import equal, select
from ....ops.math.reductions import reduce_sum
from ....ops.nn.activations import SOFTPLUS
from ....ops.nn.pooling import MAX_POOL
from ....ops.nn.softmax import LOG_SOFTMAX
from ... import protos
from .raw import raw
from .rewrites import as_int32, zero_like


def _along_any_axis(op: str) -> Callable[..., Tensor]:
    def rewrite(logits: Tensor, *, axis: int) -> Tensor:
        if axis in (-1, (logits.type.rank or 0) - 1):
            return raw(op, logits)
        return swap_axes(raw(op, swap_axes(logits, axis, -1)), axis, -1)

    return rewrite


def _weighted(weight: Tensor, x: Tensor) -> Tensor:
    """`weight * x`, where a weight of zero cancels even an infinity."""
    return weight * select(equal(weight, 0) & ~(abs(x) < float("inf")), zero_like(x), x)


def _sparse_cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    losses = raw("SparseSoftmaxCrossEntropyWithLogits", as_matrix(logits, -1), as_int32(reshape(labels, [-1])))
    return reshape(losses, shape(labels))


def _max_pool_derivative(op: str) -> Callable[..., Tensor]:
    return lambda images, grad, **attrs: raw(op, images, MAX_POOL(images, **attrs), grad, **attrs)


def _text_summary(tag: Tensor, strings: Tensor) -> Tensor:
    metadata = protos.SummaryMetadata(plugin_data={"plugin_name": "text"})
    return raw("TensorSummaryV2", tag, strings, metadata.SerializeToString())


REWRITES: dict[str, Callable[..., Any]] = {
    "BiasAdd": lambda value, bias: None if (value.type.rank or 0) >= 2 else value + bias,
    "Softmax": _along_any_axis("Softmax"),
    "LogSoftmax": _along_any_axis("LogSoftmax"),
    "SigmoidCrossEntropyWithLogits": lambda logits, labels: (
        _weighted(labels, SOFTPLUS(-logits)) + _weighted(1 - labels, SOFTPLUS(logits))
    ),
    "SoftmaxCrossEntropyWithLogits": lambda logits, labels, *, axis: reduce_sum(
        _weighted(labels, -LOG_SOFTMAX(logits, axis=axis)), axis
    ),
    "SparseSoftmaxCrossEntropyWithLogits": _sparse_cross_entropy,
    "IsLabel": lambda logits, labels: IS_HOT(labels, shape(logits)[-1], axis=-1),
    "MaxPoolGrad": _max_pool_derivative("MaxPoolGrad"),
    "MaxPoolGradGrad": _max_pool_derivative("MaxPoolGradGrad"),
    "AvgPoolGrad": lambda images, grad, **attrs: raw("AvgPoolGrad", shape(images), grad, **attrs),
    "DecodePng": lambda contents, *, ratio, **attrs: raw("DecodePng", contents, **attrs),
    "DecodeJpeg": lambda contents, *, dtype, **attrs: raw("DecodeJpeg", contents, **attrs),
    "EncodePng": lambda image, *, format, compress_level: raw("EncodePng", image, compression=compress_level),
    "TextSummary": _text_summary,
}
